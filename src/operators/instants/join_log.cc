#include "operators/instants/join_log.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"

namespace tailrace {

void JoinLog::Pairs::Add(const Change& change, const Record* own, const Record* other, Int128 weight) {
  records[change.side].push_back(own);
  records[1 - change.side].push_back(other);
  weights.push_back(PairWeight(weight));
  instants.push_back(change.instant);
}

JoinLog::JoinLog(const Plan& join, std::span<const JoinSide, 2> sides)
    : node_(*join.As<JoinNode>()), sides_(sides), condition_(join), ends_at_match_(EndsAtMatch(join)) {}

void JoinLog::Add(const Change& change, bool complete) {
  const bool has_candidates = partners_.size() > (changes_.empty() ? 0 : changes_.back().end);
  if (has_candidates || IsPreserved(node_, change.side)) changes_.push_back({change, partners_.size(), complete});
}

Batch JoinLog::Replay(int64_t now, ErrorOutput& errors) {
  if (changes_.empty()) return {};
  ThrowIfInterrupted();
  const RowList matches = Matches(now, errors);
  auto match = matches.begin();
  for (const auto& [change, end, complete] : changes_) {
    for (; match != matches.end() && *match < end; ++match) ReplayMatch(change, *match);
    if (complete) Complete(change);
  }
  Batch batch = Unpack(out_, node_.GivesRight());
  if (node_.kind == JoinNode::Kind::kMark) {
    Column& marks = batch.columns.emplace_back(TypeId::kBoolean, batch.rows);
    std::ranges::copy(marks_, marks.MutableValues<bool>());
  }
  for (auto& records : out_.records) records.clear();
  out_.weights.clear();
  out_.instants.clear();
  marks_.clear();
  changes_.clear();
  partners_.clear();
  weights_.clear();
  return batch;
}

JoinLog::Pairs JoinLog::Candidates() const {
  Pairs pairs;
  size_t at = 0;
  for (const auto& [change, end, complete] : changes_) {
    for (; at < end; ++at) pairs.Add(change, change.row, partners_[at], Int128{change.weight} * weights_[at]);
  }
  return pairs;
}

// The candidates for which the condition holds.
RowList JoinLog::Matches(int64_t now, ErrorOutput& errors) const {
  const Selection all = AllRows(partners_.size());
  if (!node_.condition || all.empty()) return {all.begin(), all.end()};
  std::array<std::vector<const Record*>, 2> records;
  for (auto& side : records) side.resize(all.size());
  size_t at = 0;
  for (const auto& [change, end, complete] : changes_) {
    for (; at < end; ++at) {
      records[change.side][at] = change.row;
      records[1 - change.side][at] = partners_[at];
    }
  }
  std::array<std::vector<Column>, 2> columns;
  for (const size_t side : {kLeftSide, kRightSide}) {
    columns[side] = UnpackOnce(sides_[side].Rows().Format(), records[side], condition_.Reads(side));
  }
  std::vector<RowError> failed;
  RowList kept = condition_.Filter(std::move(columns), all.size(), now, failed);
  if (!failed.empty()) errors.Report({Unpack(Candidates(), /*with_right=*/true), std::move(failed)});
  return kept;
}

void JoinLog::ReplayMatch(const Change& change, uint32_t candidate) {
  Record* partner = partners_[candidate];
  const int64_t weight = weights_[candidate];
  const size_t other = 1 - change.side;
  matches_ += weight;
  if (node_.GivesRight()) out_.Add(change, change.row, partner, Int128{change.weight} * weight);
  if (!IsPreserved(node_, other)) return;
  const bool had_match = partner->Note() != 0;
  partner->Note() += change.weight;
  sides_[other].Rows().Touch(partner);
  if (had_match == (partner->Note() != 0)) return;
  AddAlone(change, other, partner, had_match, -weight);
  AddAlone(change, other, partner, !had_match, weight);
  if (ends_at_match_) settled_.push_back(partner);
}

void JoinLog::Complete(const Change& change) {
  const int64_t matches = std::exchange(matches_, 0);
  if (!IsPreserved(node_, change.side)) return;
  AddAlone(change, change.side, change.row, matches != 0, change.weight);
  if (change.stored == nullptr) return;
  change.stored->Note() = matches;
  if (ends_at_match_ && matches != 0) settled_.push_back(change.stored);
}

void JoinLog::AddAlone(const Change& change, size_t side, const Record* row, bool matched, int64_t weight) {
  if (!GivesAlone(node_, matched)) return;
  out_.Add(change, side == change.side ? row : nullptr, side == change.side ? nullptr : row, weight);
  if (node_.kind == JoinNode::Kind::kMark) marks_.push_back(matched);
}

Batch JoinLog::Unpack(const Pairs& pairs, bool with_right) const {
  Batch batch{.rows = pairs.weights.size(), .instants = IntegerColumn(pairs.instants)};
  if (std::ranges::any_of(pairs.weights, [](int64_t weight) { return weight != 1; }))
    batch.weights = IntegerColumn(pairs.weights);
  for (size_t side = kLeftSide; side <= (with_right ? kRightSide : kLeftSide); ++side) {
    const RowFormat& format = sides_[side].Rows().Format();
    const std::vector<Column> columns = UnpackOnce(format, pairs.records[side], ColumnRange(0, format.Types().size()));
    batch.columns.insert(batch.columns.end(), columns.begin(), columns.end());
  }
  return batch;
}

}  // namespace tailrace
