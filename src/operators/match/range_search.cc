#include "operators/match/range_search.h"

#include <algorithm>

namespace tailrace {
namespace {

// The marks of an item.
constexpr size_t kVisited = 1;
constexpr size_t kOverBudget = 2;

}  // namespace

void RangeSearch::Note(Item& item) {
  if (item.mark != 0) return;
  item.mark = kVisited;
  visited_.push_back(&item);
}

template <typename Work>
void RangeSearch::Visit(Item& item, int64_t time, const Work& work) {
  if (item.mark == kOverBudget) return;
  try {
    item.As<Search>().PassTime(time, worker_, release_.stamp == MatchRelease::Stamp::kTime);
    work(item.As<Search>());
  } catch (const Error& error) {
    if (error.state != WorkLimits::kExceeded) throw;
    item.mark = kOverBudget;
    worker_.decided.clear();
    worker_.output.Fail(error);
    failed_at_ = std::min({failed_at_, worker_.output.stamp, kNever - 1});
  }
}

void RangeSearch::AddRows(const KeyRange& range) {
  for (const MatchRelease::Slice& slice : release_.slices) searches_.Fetch(slice.keys.rows, range);
  for (size_t row = 0; row < release_.rows; ++row) {
    MatchRelease::Slice& slice = release_.slices[row / kBatchRows];
    const KeyedRow& key = slice.keys.rows[row % kBatchRows];
    if (!range.Holds(key)) continue;
    const int64_t time = release_.times != nullptr ? release_.times[row] : kDawn;
    const int64_t stamp = release_.stamp == MatchRelease::Stamp::kTime      ? time
                          : release_.stamp == MatchRelease::Stamp::kArrival ? static_cast<int64_t>(row)
                                                                            : kNever;
    if (stamp > failed_at_) return;
    int64_t* cells = &slice.cells[row % kBatchRows * layout_.cells.Words()];
    Item* item = searches_.Find(key);
    if (item == nullptr && layout_.IsIrrelevant(cells)) continue;
    if (item == nullptr) item = &searches_.Insert(key);
    Note(*item);
    worker_.output.stamp = stamp;
    Visit(*item, time, [&](Search& search) {
      worker_.output.stamp = stamp;
      search.Add(cells, worker_);
    });
  }
}

std::vector<RangeSearch::Item*> RangeSearch::Run(const KeyRange& range) {
  AddRows(range);
  for (Item* item : searches_.TakeDue(range, release_.watermark)) Note(*item);
  for (Item* item : visited_) {
    if (failed_at_ != kNever && release_.stamp != MatchRelease::Stamp::kTime) break;
    worker_.output.stamp = kNever;
    Visit(*item, std::min(release_.watermark, failed_at_), [&](Search& search) {
      worker_.output.stamp = kNever;
      if (release_.ended && failed_at_ == kNever) search.Finish(worker_);
    });
    item->mark = 0;
  }
  return std::move(visited_);
}

}  // namespace tailrace
