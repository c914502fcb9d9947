#include "operators/match/match_output.h"

#include <algorithm>

#include "base/clock.h"
#include "base/text.h"

namespace tailrace {

MatchOutput::MatchOutput(const MatchLayout& layout, bool keys_only) : layout_(layout), outputs_(layout.outputs) {
  if (keys_only) outputs_ = outputs_.first(layout.node.ordering.partition.size());
  for (const MatchValue& output : outputs_) {
    members_of_.push_back(std::ranges::find(members_, output.row.among, &Members::variables) - members_.begin());
    if (members_of_.back() == members_.size() && !output.row.among.empty()) members_.push_back({output.row.among});
    aggregates_.emplace_back();
    if (output.kind != MatchValue::Kind::kAggregate) continue;
    std::unique_ptr<Accumulator> accumulator = MakeAccumulator(output, totals_layout_);
    Tally tally(output, *accumulator);
    aggregates_.back().emplace(Aggregate{std::move(accumulator), std::move(tally)});
  }
}

void MatchOutput::Add(const Match& match, const PartitionRows& partition) {
  if (match.Size() == 0 && !match.unmatched && layout_.node.rows == RowsPerMatch::kAllButEmpty) return;
  FindMembers(match);
  if (totals_layout_.End() > 0) totals_.emplace(totals_layout_);
  for (std::optional<Aggregate>& aggregate : aggregates_) {
    if (aggregate) aggregate->added = 0;
  }
  if (!layout_.node.GivesAllRows() || match.Size() == 0) {
    for (Members& members : members_) members.so_far = members.positions.size();
    return AddRow(match, partition, match.start);
  }
  for (int64_t i = 0; i < match.Size(); ++i) {
    const Automaton::State& state = layout_.automaton.states[match.states[i]];
    for (Members& members : members_) members.so_far += members.variables[state.variable] ? 1 : 0;
    if (!state.excluded) AddRow(match, partition, match.start + i);
  }
}

void MatchOutput::FindMembers(const Match& match) {
  for (Members& members : members_) {
    members.positions.clear();
    members.so_far = 0;
    for (int64_t position = match.start; position < match.start + match.Size(); ++position) {
      if (members.variables[VariableAt(match, position)]) members.positions.push_back(position);
    }
  }
}

size_t MatchOutput::VariableAt(const Match& match, int64_t position) const {
  const int64_t index = position - match.start;
  return index >= 0 && index < match.Size() ? layout_.automaton.states[match.states[index]].variable : kNoVariable;
}

void MatchOutput::AddRow(const Match& match, const PartitionRows& partition, int64_t current) {
  if (batch_.columns.empty()) {
    for (const MatchValue& output : outputs_) batch_.columns.emplace_back(output.field.type, kBatchRows);
    batch_.columns.emplace_back(TypeId::kBigInt, kBatchRows);
  }
  try {
    for (size_t i = 0; i < outputs_.size(); ++i) {
      Column& column = batch_.columns[i];
      if (aggregates_[i]) {
        Accumulate(i, match, partition);
        aggregates_[i]->accumulator->Finish(totals_->Words(), column, batch_.rows);
        continue;
      }
      Read(i, match, partition, current);
      if (*value_.null) {
        column.SetNull(batch_.rows);
      } else {
        WithStorage(column.GetType(),
                    [&]<typename T>(std::type_identity<T>) { column.Set(batch_.rows, value_.Get<T>()); });
      }
    }
  } catch (const Error& error) {
    for (Column& column : batch_.columns) column.MutableNulls()[batch_.rows] = false;
    return Reject(error, partition, current);
  }
  batch_.columns.back().Set(batch_.rows, stamp);
  if (++batch_.rows == kBatchRows) Seal();
}

// A row whose argument fails is not passed, so all later rows of the match fail too.
void MatchOutput::Accumulate(size_t output, const Match& match, const PartitionRows& partition) {
  Aggregate& aggregate = *aggregates_[output];
  const Members& members = members_[members_of_[output]];
  const size_t count = outputs_[output].row.final ? members.positions.size() : members.so_far;
  for (; aggregate.added < count; ++aggregate.added) {
    const int64_t position = members.positions[aggregate.added];
    aggregate.tally.Add(totals_->Words(), partition, position, VariableAt(match, position));
  }
}

int64_t MatchOutput::Locate(size_t output, int64_t current) const {
  const MatchRow& row = outputs_[output].row;
  if (row.from == MatchRow::From::kCurrent) return current;
  const Members& members = members_[members_of_[output]];
  const auto count = static_cast<int64_t>(row.final ? members.positions.size() : members.so_far);
  if (row.skip >= count) return kNoRow;
  return members.positions[row.from == MatchRow::From::kFirst ? row.skip : count - 1 - row.skip] + row.shift;
}

void MatchOutput::Read(size_t output, const Match& match, const PartitionRows& partition, int64_t current) const {
  const MatchValue& value = outputs_[output];
  switch (value.kind) {
    case MatchValue::Kind::kMatchNumber:
      return match.timed_out ? value_.SetNull() : value_.Set(partition.matches + 1);
    case MatchValue::Kind::kMatchTime:
      if (match.timed_out) return value_.Set(std::min(partition.Deadline(match.start), kNever - 1) + 1);
      return partition.rows.Read(match.start + std::max<int64_t>(match.Size() - 1, 0),
                                 layout_.node.ordering.order[0].column, value_);
    case MatchValue::Kind::kTimedOut:
      return value_.Set(match.timed_out);
    case MatchValue::Kind::kMatched:
      return value_.Set(!match.unmatched);
    default:
      const int64_t position = Locate(output, current);
      partition.Read(value, position, VariableAt(match, position), value_);
  }
}

void MatchOutput::Seal() {
  ThrowIfInterrupted();
  for (Column& column : batch_.columns) column = column.Slice(0, batch_.rows);
  if (batch_.rows > 0) full_.push_back(std::move(batch_));
  batch_ = {};
}

Wave MatchOutput::TakeRows() {
  Seal();
  return std::exchange(full_, {});
}

void MatchOutput::Reject(const Error& error, const PartitionRows& partition, int64_t position) {
  const std::string row = partition.rows.Describe(position, layout_.stored, layout_.names);
  problems_.push_back({stamp, false, {Rejection::Reason::kExpression, "", error, row}});
}

void MatchOutput::ExceedBudget(int64_t threads, const PartitionRows& partition, int64_t position) const {
  const ColumnList& keys = layout_.node.ordering.partition;
  const std::string key = keys.empty() ? "" : " for the key " + partition.rows.Describe(position, keys, layout_.names);
  const std::string excess =
      threads > layout_.most_threads
          ? fmt::format("{} different partial matches{} (max_pattern_states)", layout_.most_threads, key)
          : fmt::format("{} different partial matches in all ({} times max_pattern_states), {} of them{}",
                        kKeysInBudget * layout_.most_threads, kKeysInBudget, threads, key);
  throw Error(WorkLimits::kExceeded, "pattern {} has over {}", Excerpt(layout_.automaton.text, 60), excess)
      .WithHint(
          "Conditions on earlier rows keep them apart. Let fewer variables fit the same row, add WITHIN or a bound to "
          "the quantifiers, or SET max_pattern_states higher.");
}

}  // namespace tailrace
