#pragma once

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/random.h"
#include "operator_harness.h"

// Random window functions, and their results straight from the definitions.
namespace tailrace::over_twin {

// The limit columns hold the order column plus each of kLimitOffsets.
enum InputColumn : uint8_t { kKey, kOrder, kValue, kFirstLimit };
inline constexpr int64_t kLimitOffsets[] = {-7, -2, 0, 2, 7};
inline constexpr int64_t kDistances[] = {0, 2, 7};

using Edge = Frame::Edge;
using Function = OverCall::Function;

inline IntRow MakeRow(int64_t key, int64_t order, int64_t value) {
  IntRow row = {key, order, value};
  for (const int64_t offset : kLimitOffsets) row.push_back(order == kNullValue ? order : order + offset);
  return row;
}

inline Frame::Bound MakeBound(Edge edge, int64_t distance, Frame::Unit unit, bool descending = false) {
  if (edge != Edge::kPreceding && edge != Edge::kFollowing) return {edge};
  if (unit != Frame::Unit::kRange) return {edge, distance};
  const int64_t offset = (edge == Edge::kPreceding) != descending ? -distance : distance;
  return {edge, 0, kFirstLimit + (std::ranges::find(kLimitOffsets, offset) - kLimitOffsets), distance};
}

inline OverCall MakeCall(Function function, Frame frame = {}, AggregateKind kind = AggregateKind::kSum) {
  OverCall call{.function = function, .frame = frame, .result = {"result", TypeId::kBigInt}};
  if (function == Function::kPercentRank || function == Function::kCumeDist) call.result.type = TypeId::kDouble;
  if (function >= Function::kLag && function <= Function::kNthValue) call.value = kValue;
  if (function == Function::kAggregate) call.aggregate = {kind, kValue};
  return call;
}

// Unless it `sees_end`, a call does not need the end of its partition.
inline OverCall RandomCall(Random& random, const Ordering& ordering, bool sees_end) {
  auto function = random.Below(3) == 0 ? Function::kAggregate : static_cast<Function>(random.Below(12));
  if (!sees_end && function >= Function::kPercentRank && function <= Function::kNtile) function = Function::kLead;
  Frame frame{.unit = static_cast<Frame::Unit>(random.Below(3))};
  const int64_t start = random.Below(4);
  const int64_t least_end = std::max<int64_t>(start, 1);
  const int64_t end = least_end + random.Below((sees_end ? 5 : 4) - least_end);
  const auto bound = [&](int64_t edge) {
    if (ordering.order.empty() && frame.unit == Frame::Unit::kRange && edge % 2 == 1) return Frame::Bound();
    const bool descending = !ordering.order.empty() && ordering.order[0].descending;
    return MakeBound(static_cast<Edge>(edge), kDistances[random.Below(3)], frame.unit, descending);
  };
  frame.start = bound(start);
  frame.end = bound(end);
  if (sees_end && random.Below(6) == 0) frame = {.end = {Edge::kUnboundedFollowing}};
  if (random.Below(2) == 0) frame.exclude = static_cast<Frame::Exclude>(random.Below(4));

  constexpr AggregateKind kKinds[] = {AggregateKind::kSum, AggregateKind::kMax, AggregateKind::kCount};
  OverCall call = MakeCall(function, function >= Function::kFirstValue ? frame : Frame(), kKinds[random.Below(3)]);
  const bool is_neighbour = function == Function::kLag || function == Function::kLead;
  call.count = random.Below(4) + (is_neighbour ? 0 : 1);
  call.ignore_nulls = call.value && random.Below(2) == 0;
  if (is_neighbour && random.Below(2) == 0) call.fallback = kKey;
  return call;
}

class Partition {
 public:
  Partition(const Ordering& ordering, std::vector<IntRow> rows) : rows_(std::move(rows)) {
    if (!ordering.order.empty()) order_ = ordering.order[0];
    const auto place = [&](const IntRow& row) {
      return std::tuple(Place(row[kOrder]), row[kValue] == kNullValue, row[kValue], row[kOrder] == kNullValue,
                        row[kOrder]);
    };
    std::ranges::sort(rows_, {}, place);
    for (size_t i = 0; i < rows_.size(); ++i) {
      places_.push_back(Place(rows_[i][kOrder]));
      groups_.push_back(i == 0 ? 1 : groups_.back() + (places_[i] != places_[i - 1] ? 1 : 0));
    }
  }

  void AddResults(std::span<const OverCall> calls, ZSet& results) const {
    for (int64_t i = 0; i < std::ssize(rows_); ++i) {
      IntRow row = rows_[i];
      for (const OverCall& call : calls) row.push_back(Result(call, i));
      ++results[row];
    }
  }

 private:
  int64_t Place(int64_t value) const {
    if (!order_) return 0;
    if (value == kNullValue) return order_->nulls_first ? -1'000'000'000 : 1'000'000'000;
    return order_->descending ? -value : value;
  }

  // Negative, zero or positive, as row `j` is before, at or after the bound of row `i`.
  int64_t Side(const Frame& frame, const Frame::Bound& bound, int64_t i, int64_t j) const {
    if (bound.edge == Edge::kUnboundedPreceding) return 1;
    if (bound.edge == Edge::kUnboundedFollowing) return -1;
    if (bound.limit) return places_[j] - Place(rows_[i][*bound.limit]);
    const int64_t offset = bound.edge == Edge::kPreceding ? -bound.distance : bound.distance;
    return (frame.unit == Frame::Unit::kRows ? j - i : groups_[j] - groups_[i]) - offset;
  }

  bool Sees(const OverCall& call, int64_t i, int64_t j) const {
    if (call.function == Function::kLag) return j < i;
    if (call.function == Function::kLead) return j > i;
    const Frame& frame = call.frame;
    if (Side(frame, frame.start, i, j) < 0 || Side(frame, frame.end, i, j) > 0) return false;
    const bool is_peer = groups_[i] == groups_[j];
    const bool excluded[] = {false, i == j, is_peer, is_peer && i != j};
    return !excluded[static_cast<size_t>(frame.exclude)];
  }

  int64_t Ranking(const OverCall& call, int64_t i) const {
    const int64_t size = std::ssize(rows_);
    const int64_t before = std::ranges::lower_bound(groups_, groups_[i]) - groups_.begin();
    const int64_t through = std::ranges::upper_bound(groups_, groups_[i]) - groups_.begin();
    const auto ratio = [](int64_t a, int64_t b) {
      return std::bit_cast<int64_t>(static_cast<double>(a) / static_cast<double>(b));
    };
    int64_t tile = 0;
    for (int64_t dealt = 0; dealt <= i; ++tile) dealt += size / call.count + (tile < size % call.count ? 1 : 0);
    const int64_t results[] = {
        i + 1, before + 1, groups_[i], size > 1 ? ratio(before, size - 1) : 0, ratio(through, size), tile};
    return results[static_cast<size_t>(call.function)];
  }

  int64_t Result(const OverCall& call, int64_t i) const {
    if (call.function <= Function::kNtile) return Ranking(call, i);
    IntRow values;
    const bool skips_nulls = call.ignore_nulls || call.function == Function::kAggregate;
    for (int64_t j = 0, size = std::ssize(rows_); j < size; ++j) {
      if (Sees(call, i, j) && !(skips_nulls && rows_[j][kValue] == kNullValue)) values.push_back(rows_[j][kValue]);
    }
    if (call.function == Function::kAggregate) {
      if (call.aggregate.kind == AggregateKind::kCount) return std::ssize(values);
      if (values.empty()) return kNullValue;
      return call.aggregate.kind == AggregateKind::kMax ? std::ranges::max(values)
                                                        : std::accumulate(values.begin(), values.end(), int64_t{0});
    }
    if (call.function == Function::kLag || call.function == Function::kLastValue) std::ranges::reverse(values);
    const int64_t n = call.function == Function::kFirstValue || call.function == Function::kLastValue ? 1 : call.count;
    if (n == 0) return rows_[i][kValue];
    if (n <= std::ssize(values)) return values[n - 1];
    return call.fallback ? rows_[i][*call.fallback] : kNullValue;
  }

  std::optional<SortKey> order_;
  std::vector<IntRow> rows_;
  IntRow places_;
  IntRow groups_;
};

// The node is partitioned by kKey, has kOrder as its order or none, and breaks ties by kValue and then kOrder.
inline ZSet Recompute(const OverNode& node, const ZSet& input) {
  std::map<int64_t, std::vector<IntRow>> partitions;
  for (const auto& [row, weight] : input) partitions[row[kKey]].insert(partitions[row[kKey]].end(), weight, row);
  ZSet results;
  for (auto& [key, rows] : partitions) Partition(node.ordering, std::move(rows)).AddResults(node.calls, results);
  return results;
}

}  // namespace tailrace::over_twin
