#include "operators/match/range_search.h"

#include <algorithm>

namespace tailrace {
namespace {

// The marks of an item.
constexpr size_t kVisited = 1;
constexpr size_t kOverBudget = 2;

}  // namespace

void PrefetchSearches(std::span<KeyedValues::Item* const> next) {
  constexpr size_t kAhead = 4;
  if (next.size() <= 2 * kAhead) return;
  next[2 * kAhead]->As<Search>().Prefetch();
  next[kAhead]->As<Search>().PrefetchAttempts();
}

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

// Another thread may have packed the slice.
void RangeSearch::Prefetch(const KeyedRow& key, Selection rows, const MatchRelease::Slice& slice) const {
  constexpr size_t kMostRows = 24;
  __builtin_prefetch(key.record);
  for (const uint32_t row : rows.first(std::min(rows.size(), kMostRows))) {
    __builtin_prefetch(&slice.cells[row * layout_.cells.Words()]);
    if (release_.times != nullptr) __builtin_prefetch(&release_.times[slice.first_row + row]);
  }
}

void RangeSearch::AddRowsOfKey(const KeyedRow& key, Selection rows, MatchRelease::Slice& slice) {
  Item* item = searches_.Find(key);
  for (const uint32_t row : rows) {
    const size_t place = slice.first_row + row;
    const int64_t time = release_.times != nullptr ? release_.times[place] : kDawn;
    const int64_t stamp = release_.stamp == MatchRelease::Stamp::kTime      ? time
                          : release_.stamp == MatchRelease::Stamp::kArrival ? static_cast<int64_t>(place)
                                                                            : kNever;
    if (stamp > failed_at_) return;
    int64_t* cells = &slice.cells[row * layout_.cells.Words()];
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

// Key by key, so that each is looked up once and stays in the cache. The stamps put the output in order.
void RangeSearch::AddRows(const KeyRange& range) {
  for (const MatchRelease::Slice& slice : release_.slices) searches_.Fetch(slice.keys.rows, range);
  RowList own;
  for (MatchRelease::Slice& slice : release_.slices) {
    KeyRuns& runs = *slice.runs;
    const auto key_of = [&](size_t run) -> const KeyedRow& { return slice.keys.rows[runs.firsts[run]]; };
    own.clear();
    for (uint32_t run = 0; run < runs.firsts.size(); ++run) {
      if (range.Holds(key_of(run))) own.push_back(run);
    }
    for (size_t i = 0; i < own.size(); ++i) {
      if (i + 1 < own.size()) Prefetch(key_of(own[i + 1]), runs.RowsOf(own[i + 1]), slice);
      AddRowsOfKey(key_of(own[i]), runs.RowsOf(own[i]), slice);
    }
  }
}

std::vector<RangeSearch::Item*> RangeSearch::PassTime(const KeyRange& range) {
  for (Item* item : searches_.TakeDue(range, release_.watermark)) Note(*item);
  for (size_t i = 0; i < visited_.size(); ++i) {
    Item* item = visited_[i];
    PrefetchSearches(std::span(visited_).subspan(i));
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
