#include "state/record_sort.h"

#include <algorithm>

#include "state/row_index.h"
#include "state/row_index_part.h"

namespace tailrace {

void SortByBytes(std::vector<Record*>& records, const std::function<void()>& now_and_then) {
  constexpr size_t kWorkBetweenCalls = 1 << 15;
  size_t work = 0;
  std::vector<std::pair<uint64_t, Record*>> items;
  items.reserve(records.size());
  for (Record* record : records) {
    if (++work % kWorkBetweenCalls == 0) now_and_then();
    items.emplace_back(HeadOf(*record), record);
  }
  std::sort(items.begin(), items.end(), [&](const auto& a, const auto& b) {
    if (++work % kWorkBetweenCalls == 0) now_and_then();
    return a.first != b.first ? a.first < b.first : a.second->Bytes() < b.second->Bytes();
  });
  for (size_t i = 0; i < items.size(); ++i) records[i] = items[i].second;
}

void SortByBytes(std::vector<Record*>& records) {
  SortByBytes(records, [] {});
}

}  // namespace tailrace
