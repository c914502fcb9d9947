#include "state/row_drain.h"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <utility>

#include "state/row_index_part.h"

namespace tailrace {
namespace {

using DrainedKeys = std::vector<RowDrain::Key>;

DrainedKeys Merged(std::span<const RowDrain::Key> a, std::span<const RowDrain::Key> b) {
  DrainedKeys merged;
  merged.reserve(a.size() + b.size());
  std::merge(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(merged));
  return merged;
}

}  // namespace

RowDrain::Key::Key(RecordList list, int64_t due) : time(due), size(list.Size()), rows(list) {
  const Record& first = *rows.Front();
  std::memcpy(head.data(), first.Data(), std::min<size_t>(first.size, sizeof head));
  for (uint64_t& word : head) word = __builtin_bswap64(word);
}

RowDrain::RowDrain(RowIndex& index, int64_t limit, bool by_time, Parallel& workers)
    : index_(index), limit_(limit), by_time_(by_time), workers_(workers) {
  std::vector<size_t> groups;
  for (size_t group = 0; group < kKeyGroups; ++group) {
    if (!index_.parts_[group]) continue;
    groups.push_back(group);
    if (!index_.parts_[group]->evicted) continue;
    next_on_disk_.resize(kKeyGroups);
    next_on_disk_[group] = KeyPlace{kDawn};
  }
  resident_ = Take(groups, /*fetches=*/false);
}

RowDrain::~RowDrain() {
  for (DrainedKeys* keys : {&resident_, &fetched_, &given_}) Free(*keys);
}

DrainedKeys RowDrain::Take(std::span<const size_t> groups, bool fetches) {
  constexpr size_t kLookAhead = 8;
  const size_t rows = index_.Size();
  std::vector<DrainedKeys> shares(workers_.TasksFor(rows));
  workers_.For(shares.size(), rows, [&](size_t task) {
    std::vector<RecordList> lists;
    for (size_t i = task * groups.size() / shares.size(); i < (task + 1) * groups.size() / shares.size(); ++i) {
      RowIndex::Part& part = *index_.parts_[groups[i]];
      if (fetches) next_on_disk_[groups[i]] = index_.FetchNext(part, limit_, by_time_);
      index_.ExtractResident(part, limit_, lists);
    }
    DrainedKeys& share = shares[task];
    share.reserve(lists.size());
    for (size_t i = 0; i < lists.size(); ++i) {
      if (i + 2 * kLookAhead < lists.size()) lists[i + 2 * kLookAhead].Prefetch();
      if (i + kLookAhead < lists.size()) __builtin_prefetch(lists[i + kLookAhead].Front());
      share.emplace_back(lists[i], by_time_ ? index_.TimeOf(lists[i]) : 0);
    }
    std::sort(share.begin(), share.end());
  });
  for (size_t gap = 1; gap < shares.size(); gap *= 2) {
    for (size_t i = 0; i + gap < shares.size(); i += 2 * gap)
      shares[i] = Merged(shares[i], std::exchange(shares[i + gap], {}));
  }
  return std::move(shares.front());
}

// Only the key groups that are behind read on, so that none gets far ahead.
void RowDrain::Refill() {
  std::vector<size_t> groups;
  for (size_t group = 0; group < next_on_disk_.size(); ++group) {
    if (next_on_disk_[group]) groups.push_back(group);
  }
  std::sort(groups.begin(), groups.end(), [&](size_t a, size_t b) { return *next_on_disk_[a] < *next_on_disk_[b]; });
  groups.resize((groups.size() + 1) / 2);
  if (!groups.empty()) fetched_ = Merged(fetched_, Take(groups, /*fetches=*/true));
}

std::span<RowDrain::Key> RowDrain::Next() {
  Free(given_);
  given_.clear();
  if (next_on_disk_.empty()) return given_ = std::exchange(resident_, {});
  for (const KeyPlace* first_on_disk = nullptr; given_.empty(); first_on_disk = nullptr) {
    Refill();
    for (const std::optional<KeyPlace>& next : next_on_disk_) {
      if (next && (first_on_disk == nullptr || *next < *first_on_disk)) first_on_disk = &*next;
    }
    const auto is_before = [&](const Key& key) {
      return first_on_disk == nullptr || std::pair(key.time, key.rows.Front()->Bytes()) <
                                             std::pair(first_on_disk->time, std::string_view(first_on_disk->key));
    };
    const auto from = resident_.begin() + static_cast<ptrdiff_t>(resident_given_);
    const std::span resident(from, std::partition_point(from, resident_.end(), is_before));
    const auto fetched_end = std::partition_point(fetched_.begin(), fetched_.end(), is_before);
    given_ = Merged(resident, {fetched_.begin(), fetched_end});
    for (Key& key : resident) key.rows = {};
    resident_given_ += resident.size();
    fetched_.erase(fetched_.begin(), fetched_end);
    if (first_on_disk == nullptr) break;
  }
  return given_;
}

void RowDrain::Free(std::span<Key> keys) const {
  for (Key& key : keys) {
    if (!key.rows.Empty()) index_.Free(std::exchange(key.rows, {}));
  }
}

void RowDrain::Finish() {
  if (!next_on_disk_.empty()) index_.Drop({0, 0, kKeyGroups}, limit_);
}

}  // namespace tailrace
