#include "operators/rules/lane_choice.h"

#include <algorithm>

namespace tailrace {
namespace {

// So that all lanes get on at the same pace, and none waits for another's output to be taken.
constexpr size_t kFiringsInTurn = 128;

// `wanted` is over the definition's values. False if it has to go by another key, or by none.
bool RequireLaneKey(const RuleDefinition& definition, Exprs wanted, std::optional<Exprs>& key) {
  const auto is_settled = [&](const ExprPtr& part) { return ReadsOnly(*part, 0, definition.events[0].CountValues()); };
  const auto is_same = [](const ExprPtr& a, const ExprPtr& b) { return SameExpr(*a, *b); };
  if (!std::ranges::all_of(wanted, is_settled)) return false;
  for (ExprPtr& part : wanted) part = ShiftColumns(part, 1);
  if (!key) key = wanted;
  return std::ranges::equal(*key, wanted, is_same);
}

// The definitions of the rule that an event reads have to store their events in the lane that looks for them.
bool RequireKeyOfProducers(const RuleSet& rules, const RuleEvent& event, std::vector<std::optional<Exprs>>& keys) {
  for (size_t i = 0; i < rules.definitions.size(); ++i) {
    const RuleDefinition& producer = rules.definitions[i];
    if (producer.rule != event.source.number) continue;
    Exprs columns = producer.outputs;
    columns.insert(columns.begin(), MakeColumnRef(producer.values.size(), rules.instant_type));  // Not a value.
    Exprs wanted;
    for (size_t part = 0; part < event.key.size(); ++part)
      wanted.push_back(Substitute(event.source.outputs[1 + part], columns));
    if (!RequireLaneKey(producer, std::move(wanted), keys[i])) return false;
  }
  return true;
}

std::vector<uint8_t> KeyGroupsOf(const Exprs& key, const Batch& terminators, Parallel& workers) {
  std::vector<Type> types;
  for (const ExprPtr& part : key) types.push_back(part->type);
  const RowFormat format(types, ColumnRange(0, key.size()));
  std::vector<uint8_t> groups(terminators.rows);
  workers.For((terminators.rows + kBatchRows - 1) / kBatchRows, terminators.rows, [&](size_t piece) {
    const size_t first = piece * kBatchRows;
    const Batch some = terminators.Slice(first, std::min(kBatchRows, terminators.rows - first));
    Evaluator evaluator(some, /*now=*/0);  // A key that fails will fail again, before it changes anything.
    Batch keys{some.rows};
    for (const ExprPtr& part : key) {
      const Column column = evaluator.Evaluate(*part, AllRows(some.rows));
      keys.columns.push_back(column.Size() < some.rows ? column.Repeat(some.rows) : column);
    }
    const PackedRows packed = format.PackKeys(keys);
    for (size_t row = 0; row < some.rows; ++row)
      groups[first + row] = static_cast<uint8_t>(packed.rows[row].KeyGroup());
  });
  return groups;
}

}  // namespace

LaneChoice::LaneChoice(const RuleSet& rules) : keys_(rules.definitions.size()) {
  std::vector<bool> is_keyed(keys_.size(), true);
  bool feeds_back = false;
  for (size_t i = 0; i < keys_.size(); ++i) {
    const RuleDefinition& definition = rules.definitions[i];
    for (const RuleEvent& event : definition.events) {
      const bool is_fed = event.source.kind == RuleSource::Kind::kRule;
      feeds_back = feeds_back || is_fed;
      if (!is_fed && !event.consumed && !SpanTotals::CanSlide(event)) continue;
      is_keyed[i] = is_keyed[i] && event.role != RuleEvent::Role::kTerminator &&
                    RequireLaneKey(definition, event.key, keys_[i]) &&
                    (!is_fed || RequireKeyOfProducers(rules, event, keys_));
    }
  }
  const bool shares_none = feeds_back && std::ranges::count(is_keyed, false) > 0;
  for (size_t i = 0; i < keys_.size(); ++i) {
    if (shares_none || !is_keyed[i]) keys_[i] = Exprs();
  }
}

std::vector<RowList> LaneChoice::Share(const Firings& firings, size_t lanes, Parallel& workers) const {
  const Selection all = AllRows(firings.all.size());
  if (lanes == 1) return {RowList(all.begin(), all.end())};
  // Only the rows of these firings: a timer has a batch of terminators worked on in many turns.
  std::vector<RowList> rows(keys_.size());
  for (const Firings::One& firing : firings.all) rows[firing.definition].push_back(firing.row);
  std::vector<std::vector<uint8_t>> groups(keys_.size());
  for (size_t i = 0; i < keys_.size(); ++i) {
    if (rows[i].empty() || !keys_[i] || keys_[i]->empty()) continue;
    groups[i] = KeyGroupsOf(*keys_[i], firings.rows[i].Slice(rows[i].front(), rows[i].size()), workers);
  }
  const size_t turn = std::clamp<size_t>(all.size() / lanes, 1, kFiringsInTurn);
  std::vector<RowList> shares(lanes);
  for (const uint32_t i : all) {
    const auto [time, definition, row] = firings.all[i];
    const std::vector<uint8_t>& own = groups[definition];
    const size_t lane = !keys_[definition] ? i / turn % lanes
                        : own.empty()      ? 0
                                           : own[row - rows[definition].front()] * lanes / kKeyGroups;
    shares[lane].push_back(i);
  }
  return shares;
}

}  // namespace tailrace
