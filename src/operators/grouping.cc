#include "operators/grouping.h"

#include <algorithm>
#include <map>
#include <utility>

#include "functions/distinct_counts.h"

namespace tailrace {
namespace {

KeyLayout LeadingKey(const PlanColumns& input, size_t keys) {
  std::vector<Type> types = TypesOf(input);
  types.resize(keys);
  return KeyLayout(std::move(types));
}

}  // namespace

Selection AdmittedRows(const Batch& batch, const AggregateCall& call, Selection rows, RowList& scratch) {
  const auto narrow = [&](const auto& keep) {
    scratch.resize(batch.rows);
    size_t count = 0;
    for (const uint32_t row : rows) {
      scratch[count] = row;
      count += keep(row) ? 1 : 0;
    }
    rows = Selection(scratch.data(), count);
  };
  for (const std::optional<size_t> column : {call.argument, call.filter}) {
    const bool* nulls = column ? batch.columns[*column].Nulls() : nullptr;
    if (nulls != nullptr) narrow([nulls](uint32_t row) { return !nulls[row]; });
  }
  if (call.filter) narrow([holds = batch.columns[*call.filter].Values<bool>()](uint32_t row) { return holds[row]; });
  return rows;
}

void FinishRows(const Accumulator& accumulator, Entries groups, uint32_t from, size_t to, Column& result,
                std::vector<RowError>& errors) {
  for (uint32_t row = from; row < to; ++row) {
    try {
      accumulator.Finish(groups[row], result, row);
    } catch (const Error& error) {
      result.SetNull(row);
      errors.push_back({row, error});
    }
  }
}

void AddByLegs(const Accumulator& accumulator, const AggregateCall& call, const Batch& batch, Entries groups,
               Selection rows, std::span<const Stops::Leg> legs, absl::FunctionRef<void(uint32_t, uint32_t)> look) {
  const Column none;
  const Column& values = call.argument ? batch.columns[*call.argument] : none;
  RowList scratch;
  const Selection admitted = AdmittedRows(batch, call, rows, scratch);
  size_t added = 0;
  uint32_t begin = 0;
  for (const auto [due, end] : legs) {
    size_t upto = admitted.size() == rows.size() ? due : added;
    while (upto < admitted.size() && due > 0 && admitted[upto] <= rows[due - 1]) ++upto;
    if (upto > added) accumulator.Add({groups, admitted.subspan(added, upto - added), values, batch.Weights()});
    added = upto;
    look(std::exchange(begin, end), end);
  }
}

Grouping::Grouping(const PlanColumns& input, size_t keys, std::span<const AggregateCall> calls, GroupChanges changes,
                   StateStore& state, bool is_traced)
    : layout_(LeadingKey(input, keys)), row_count_{layout_.payload.End()} {
  if (std::ranges::any_of(calls, ForgetsBetweenSteps)) steps_ = &state.Create<Cell>(0).value;
  AddAggregate({}, {}, changes);
  if (changes == GroupChanges::kInserts && !is_traced) ShareDistinctValues(input, calls);
  for (const AggregateCall& call : calls) {
    results_.push_back(std::ranges::find(aggregates_, call, &Aggregate::call) - aggregates_.begin());
    if (results_.back() == aggregates_.size())
      AddAggregate(call, call.argument ? input[*call.argument].type : Type(), changes);
  }
}

void Grouping::EndStep() {
  if (steps_ != nullptr) ++*steps_;
}

void Grouping::ShareDistinctValues(const PlanColumns& input, std::span<const AggregateCall> calls) {
  std::map<size_t, std::vector<AggregateCall>> by_argument;
  for (const AggregateCall& call : calls) {
    if (call.kind != AggregateKind::kCount || !call.distinct) continue;
    std::vector<AggregateCall>& alike = by_argument[*call.argument];
    if (alike.size() < kMaxDistinctCounts && std::ranges::find(alike, call) == alike.end()) alike.push_back(call);
  }
  for (const auto& [argument, alike] : by_argument) {
    if (alike.size() < 2) continue;
    std::vector<Slot<int64_t>> counts;
    for (const AggregateCall& call : alike) {
      const size_t word = counts.emplace_back(Slot<int64_t>{layout_.payload.End()}).word;
      aggregates_.push_back({call, TypeId::kBigInt, MakeAccumulator({}, {}, GroupChanges::kInserts, layout_.payload),
                             word, /*owns_state=*/false});
    }
    shared_.push_back({alike, MakeDistinctCounts(input[argument].type, std::move(counts), layout_.payload)});
  }
}

void Grouping::AddAggregate(const AggregateCall& call, Type argument, GroupChanges changes) {
  const auto owner =
      std::ranges::find_if(aggregates_, [&](const Aggregate& other) { return SameState(call, other.call); });
  const bool owns_state = owner == aggregates_.end();
  const size_t first_word = owns_state ? layout_.payload.End() : owner->first_word;
  PayloadLayout borrowed(first_word);
  aggregates_.push_back({call, AggregateType(call, argument),
                         MakeAccumulator(call, argument, changes, owns_state ? layout_.payload : borrowed, steps_),
                         first_word, owns_state});
}

void Grouping::Add(const Batch& batch, Entries groups, Selection rows) const {
  const Column none;
  RowList scratch;
  for (const Aggregate& aggregate : aggregates_) {
    if (!aggregate.owns_state) continue;
    const AggregateCall& call = aggregate.call;
    const Column& values = call.argument ? batch.columns[*call.argument] : none;
    aggregate.accumulator->Add({groups, AdmittedRows(batch, call, rows, scratch), values, batch.Weights()});
  }
  for (const auto& [calls, accumulator] : shared_) {
    std::vector<int64_t> bits(batch.rows);
    for (size_t i = 0; i < calls.size(); ++i) {
      for (const uint32_t row : AdmittedRows(batch, calls[i], rows, scratch)) bits[row] |= int64_t{1} << i;
    }
    const AggregateCall unfiltered{.argument = calls[0].argument};
    accumulator->Add(
        {groups, AdmittedRows(batch, unfiltered, rows, scratch), batch.columns[*calls[0].argument], bits.data()});
  }
}

void Grouping::Merge(Entries into, Entries from) const {
  for (const Aggregate& aggregate : aggregates_) {
    if (aggregate.owns_state) aggregate.accumulator->Merge(into, from, 1);
  }
  for (const DistinctCounts& counts : shared_) counts.accumulator->Merge(into, from, 1);
}

void Grouping::Slide(Entries windows, Entries slices, int64_t sign) const {
  for (const Aggregate& aggregate : aggregates_) {
    if (aggregate.owns_state) aggregate.accumulator->Slide(windows, slices, sign);
  }
  for (const DistinctCounts& counts : shared_) counts.accumulator->Slide(windows, slices, sign);
}

void Grouping::MergeInto(PaneTable& table, Entries from) const {
  std::vector<Entry> into(from.size());
  table.FindOrInsert(from, into.data());
  Merge(into, from);
}

Failures Grouping::Finish(Entries groups, std::vector<Column> leading, size_t calls) const {
  Failures finished{.batch = {groups.size(), std::move(leading)}};
  std::vector<Column>& columns = finished.batch.columns;
  for (Column& key : layout_.key.Decode(groups)) columns.push_back(std::move(key));
  for (size_t call = 0; call < std::min(calls, results_.size()); ++call) {
    const Aggregate& aggregate = aggregates_[results_[call]];
    Column& result = columns.emplace_back(aggregate.type, groups.size());
    FinishRows(*aggregate.accumulator, groups, 0, groups.size(), result, finished.errors);
  }
  KeepFirstErrors(finished.errors);
  return finished;
}

Failures Grouping::StartGlobalGroup(KeyedState& state) const {
  std::vector<int64_t> words;
  std::vector<Entry> group;
  layout_.key.Encode({.rows = 1}, words, group);
  state.Table(state.ShardOf(group[0]), 0).FindOrInsert(group, group.data());
  return Finish(group, {});
}

Grouping::Trace Grouping::AddAndTrace(const Batch& batch, Entries groups, Selection rows, const Stops& stops) const {
  TR_CHECK(shared_.empty());
  const size_t count = stops.groups.size();
  Trace trace{{.batch = {count, layout_.key.Decode(stops.groups)}}};
  std::vector<Column> results;
  for (const Aggregate& aggregate : aggregates_) results.emplace_back(aggregate.type, count);

  for (const Aggregate& owner : aggregates_) {
    if (!owner.owns_state) continue;
    ColumnList readers;
    for (size_t i = 0; i < aggregates_.size(); ++i) {
      if (aggregates_[i].first_word == owner.first_word) readers.push_back(i);
    }
    AddByLegs(*owner.accumulator, owner.call, batch, groups, rows, stops.legs, [&](uint32_t from, uint32_t to) {
      for (const size_t i : readers) {
        FinishRows(*aggregates_[i].accumulator, stops.groups, from, to, results[i], trace.finished.errors);
      }
    });
  }
  KeepFirstErrors(trace.finished.errors);
  for (const size_t aggregate : results_) trace.finished.batch.columns.push_back(results[aggregate]);
  trace.sizes = results[0];
  return trace;
}

int64_t Grouping::Peek(size_t call, const int64_t* group) const {
  thread_local Column value(TypeId::kBigInt, 1);
  aggregates_[results_[call]].accumulator->Finish(group, value, 0);
  return value.Get<int64_t>(0);
}

}  // namespace tailrace
