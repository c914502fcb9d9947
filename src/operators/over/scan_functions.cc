// OverScan: the results of the current row, once its frames are found.

#include <algorithm>

#include "operators/over/scan.h"

namespace tailrace {
namespace {

using Function = OverCall::Function;
using Method = OverLayout::Method;

// The first size % tiles tiles have one row more than the others.
int64_t TileOf(int64_t position, int64_t size, int64_t tiles) {
  const int64_t small = size / tiles;
  const int64_t in_large_tiles = size % tiles * (small + 1);
  return 1 + (position < in_large_tiles ? position / (small + 1) : size % tiles + (position - in_large_tiles) / small);
}

}  // namespace

// `follows` says that the last of `results` but one is the row before.
void OverScan::Evaluate(const OverSummary& summary, bool follows, OverArguments& arguments, OverResults& results) {
  const RowFormat& format = layout_.format;
  const size_t row = results.Size() - 1;
  for (size_t i = 0; i < lanes_.size(); ++i) {
    const Call& call = layout_.calls[i];
    Column& result = results.ResultOf(i);
    if (call.method == Method::kRanking) {
      Rank(call, summary.rows, result, row);
    } else if (call.method == Method::kAggregate) {
      Aggregate(i, follows, arguments, results);
    } else if (call.method == Method::kExtreme) {
      Extreme(i, arguments, result, row);
    } else if (call.method >= Method::kTotal) {
      summary.errors[i] ? results.Fail(i, *summary.errors[i]) : results.Copy(i, summary.values[i]);
    } else if (const auto value = call.method == Method::kPick ? Pick(call, lanes_[i]) : Neighbour(call, lanes_[i])) {
      format.Read(*value, *call.value, result, row);
    } else if (call.fallback) {
      format.Read(format.Value(*At(current_).record, *call.fallback), *call.fallback, result, row);
    } else {
      result.SetNull(row);
    }
  }
}

void OverScan::Rank(const Call& call, int64_t size, Column& result, size_t row) const {
  const auto ratio = [](int64_t part, int64_t whole) { return static_cast<double>(part) / static_cast<double>(whole); };
  switch (call.function) {
    case Function::kRowNumber:
      return result.Set(row, current_ + 1);
    case Function::kRank:
      return result.Set(row, peers_.begin + 1);
    case Function::kDenseRank:
      return result.Set(row, current_group_);
    case Function::kPercentRank:
      return result.Set(row, size > 1 ? ratio(peers_.begin, size - 1) : 0.0);
    case Function::kCumeDist:
      return result.Set(row, ratio(peers_.end, size));
    default:
      return result.Set(row, TileOf(current_, size, call.count));
  }
}

std::optional<std::string_view> OverScan::Neighbour(const Call& call, const Lane& lane) const {
  if (call.count == 0) return layout_.format.Value(*At(current_).record, *call.value);
  const auto count = static_cast<size_t>(call.count);
  // An index before the first wraps around, to after the last.
  const size_t index = call.function == Function::kLag ? lane.CandidatesBefore(current_) - count
                                                       : lane.CandidatesBefore(current_ + 1) + (count - 1);
  if (index >= lane.candidates.Size()) return std::nullopt;
  return lane.candidates[index].value;
}

std::optional<std::string_view> OverScan::Pick(const Call& call, const Lane& lane) const {
  std::optional<std::string_view> last;
  size_t skipped = call.function == Function::kNthValue ? call.count - 1 : 0;
  for (const Span& piece : PiecesOf(call, lane)) {
    if (piece.begin == piece.end) continue;
    const size_t first = lane.CandidatesBefore(piece.begin);
    const size_t count = lane.CandidatesBefore(piece.end) - first;
    if (call.function == Function::kLastValue) {
      if (count > 0) last = lane.candidates[first + count - 1].value;
    } else if (skipped < count) {
      return lane.candidates[first + skipped].value;
    } else {
      skipped -= count;
    }
  }
  return last;
}

void OverScan::Aggregate(size_t index, bool follows, OverArguments& arguments, OverResults& results) {
  const Call& call = layout_.calls[index];
  Lane& lane = lanes_[index];
  Entry entry = call.StartsAtFirstRow() ? running_.Words() : sliding_.Words();
  bool is_unchanged = follows;
  const auto add = [&](int64_t begin, int64_t end, int64_t weight) {
    for (; begin < end; ++begin, is_unchanged = false) arguments.Add(index, entry, *At(begin).record, weight);
  };
  const Pieces pieces = PiecesOf(call, lane);
  for (size_t i = 0; i < pieces.size(); ++i) {
    const Span before = std::exchange(lane.accumulated[i], pieces[i]);
    add(std::max(before.end, pieces[i].begin), pieces[i].end, 1);
    add(before.begin, std::min(before.end, pieces[i].begin), -1);
  }
  // Peers often share a frame, and finishing an aggregate may take as long as its group is large.
  if (is_unchanged && results.Repeat(index)) return;
  try {
    call.accumulator->Finish(entry, results.ResultOf(index), results.Size() - 1);
  } catch (const Error& error) {
    results.Fail(index, error);
  }
}

void OverScan::Extreme(size_t index, OverArguments& arguments, Column& result, size_t row) {
  const Call& call = layout_.calls[index];
  const RowFormat& format = layout_.format;
  Lane& lane = lanes_[index];
  Fifo<int64_t>& unbeaten = lane.unbeaten;
  const Span frame = PiecesOf(call, lane)[0];
  const Span before = std::exchange(lane.accumulated[0], frame);
  while (!unbeaten.Empty() && unbeaten[0] < frame.begin) unbeaten.Pop(1);
  const auto merit = [&](int64_t position) { return format.OrderEntry(*At(position).record, call.argument_entry); };
  for (int64_t position = std::max(before.end, frame.begin); position < frame.end; ++position) {
    if (!arguments.Admits(index, *At(position).record)) continue;
    const std::string_view newest = merit(position);
    while (!unbeaten.Empty() && newest <= merit(unbeaten.Back())) unbeaten.Truncate(unbeaten.Size() - 1);
    unbeaten.Push(position);
  }
  if (unbeaten.Empty()) return result.SetNull(row);
  const size_t argument = *call.aggregate.argument;
  format.Read(format.Value(*At(unbeaten[0]).record, argument), argument, result, row);
}

}  // namespace tailrace
