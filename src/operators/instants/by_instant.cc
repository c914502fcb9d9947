#include "operators/instants/by_instant.h"

#include <algorithm>

#include "data/sort.h"

namespace tailrace {
namespace {

// Without a branch on the comparison, which is as good as random.
void MergeRuns(const int64_t* instants, Selection first, Selection second, uint32_t* out) {
  size_t i = 0;
  size_t j = 0;
  while (i < first.size() && j < second.size()) {
    const bool takes_second = instants[second[j]] < instants[first[i]];
    *out++ = takes_second ? second[j] : first[i];
    j += static_cast<size_t>(takes_second);
    i += static_cast<size_t>(!takes_second);
  }
  out = std::copy(first.begin() + static_cast<ptrdiff_t>(i), first.end(), out);
  std::copy(second.begin() + static_cast<ptrdiff_t>(j), second.end(), out);
}

}  // namespace

Batch SortedByInstant(const Batch& batch) {
  if (std::ranges::is_sorted(InstantsOf(batch))) return batch;
  return batch.Take(SortedRows({batch.rows, {batch.instants}}, LeadingColumns(1)));
}

Batch MergeByInstant(Wave parts) {
  std::erase_if(parts, [](const Batch& part) { return part.rows == 0; });
  if (parts.empty()) return {};
  const Batch all = Batch::Concat(parts);
  if (parts.size() == 1 || std::ranges::is_sorted(InstantsOf(all))) return all;
  std::vector<size_t> starts = {0};
  for (const Batch& part : parts) starts.push_back(starts.back() + part.rows);
  const auto start = [&](size_t part) { return starts[std::min(part, parts.size())]; };
  RowList order(AllRows(all.rows).begin(), AllRows(all.rows).end());
  RowList merged(all.rows);
  for (size_t width = 1; width < parts.size(); width *= 2) {
    const auto run = [&](size_t part) {
      return Selection(order).subspan(start(part), start(part + width) - start(part));
    };
    for (size_t part = 0; part < parts.size(); part += 2 * width) {
      MergeRuns(all.instants.Values<int64_t>(), run(part), run(part + width), merged.data() + start(part));
    }
    order.swap(merged);
  }
  return all.Take(order);
}

}  // namespace tailrace
