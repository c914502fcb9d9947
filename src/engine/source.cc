#include "engine/source.h"

#include <algorithm>

namespace tailrace {

void Origins::Add(const Origins& other) {
  for (const std::shared_ptr<Feed>& feed : other.feeds) {
    if (std::ranges::find(feeds, feed) == feeds.end()) feeds.push_back(feed);
  }
  table = table || other.table;
  rejected_log = rejected_log || other.rejected_log;
  policy = std::max(policy, other.policy);
}

Origins OriginsOf(const Plan& plan) {
  Origins origins;
  for (const Plan* node : NodesOf(plan)) {
    const auto* scan = node->As<ScanNode>();
    if (scan != nullptr && !scan->snapshot) origins.Add(SourceOf(*node)->GetOrigins());
  }
  return origins;
}

RowCursor ReadBatches(Wave batches) {
  return [batches = std::move(batches), next = size_t{0}, begin = size_t{0}]() mutable {
    Wave wave;
    for (size_t rows = 0; rows < kWaveRows && next < batches.size();) {
      const size_t count = std::min(kBatchRows, batches[next].rows - begin);
      if (count > 0) wave.push_back(batches[next].Slice(begin, count));
      rows += count;
      begin += count;
      if (begin < batches[next].rows) continue;
      batches[next++] = {};
      begin = 0;
    }
    return wave;
  };
}

}  // namespace tailrace
