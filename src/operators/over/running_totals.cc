#include "operators/over/running_totals.h"

#include <algorithm>

#include "operators/grouping.h"

namespace tailrace {

// The other aggregates can take as long to finish as their group is large.
bool RunningTotals::Computes(const OverCall& call) {
  if (call.function != OverCall::Function::kAggregate) return call.function == OverCall::Function::kRowNumber;
  const Frame& frame = call.frame;
  return call.aggregate.kind <= AggregateKind::kBitXor && frame.start.edge == Frame::Edge::kUnboundedPreceding &&
         frame.end.edge == Frame::Edge::kCurrentRow && frame.exclude == Frame::Exclude::kNoOthers;
}

RunningTotals::RunningTotals(const Plan& over, PayloadLayout& layout) : order_(over.As<OverNode>()->ordering.order) {
  const std::vector<OverCall>& calls = over.As<OverNode>()->calls;
  for (size_t i = 0; i < calls.size(); ++i) {
    if (!Computes(calls[i])) continue;
    const bool is_aggregate = calls[i].function == OverCall::Function::kAggregate;
    const AggregateCall aggregate = is_aggregate ? calls[i].aggregate : AggregateCall();
    const Type argument = aggregate.argument ? over.columns[*aggregate.argument].type : Type();
    totals_.push_back({i, aggregate, is_aggregate && calls[i].frame.unit != Frame::Unit::kRows,
                       MakeAccumulator(aggregate, argument, GroupChanges::kInserts, layout)});
  }
}

void RunningTotals::Add(const Batch& rows, Entries entries, Failures& results) const {
  std::vector<uint8_t> is_peer;  // Of the row before.
  if (std::ranges::any_of(totals_, &Total::counts_peers)) is_peer = SortAndGroup(rows, order_).ties_with_previous;
  for (const Total& total : totals_) {
    std::vector<Stops::Leg> legs;
    for (uint32_t end = 1; end <= rows.rows; ++end) {
      if (!total.counts_peers || end == rows.rows || is_peer[end] == 0) legs.push_back({end, end});
    }
    AddByLegs(*total.accumulator, total.aggregate, rows, entries, AllRows(rows.rows), legs,
              [&](uint32_t from, uint32_t to) {
                FinishRows(*total.accumulator, entries, from, to, results.batch.columns[total.call], results.errors);
              });
  }
}

}  // namespace tailrace
