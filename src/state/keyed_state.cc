#include "state/keyed_state.h"

#include <algorithm>

#include "base/calendar.h"
#include "state/payload.h"

namespace tailrace {
namespace {

constexpr size_t kPortionEntries = size_t{1} << 15;

}  // namespace

Entry KeyedState::Find(size_t shard, int64_t pane, const int64_t* key) const {
  const auto found = shards_[shard].find(pane);
  return found == shards_[shard].end() ? nullptr : found->second.Find(key);
}

void KeyedState::Tidy(size_t shard, int64_t pane) {
  const auto found = shards_[shard].find(pane);
  if (found == shards_[shard].end()) return;
  if (found->second.Size() > 0) return found->second.Shrink();
  shards_[shard].erase(found);
}

int64_t KeyedState::FirstPane() const {
  int64_t first = kNever;
  for (const Panes& panes : shards_) {
    if (!panes.empty()) first = std::min(first, panes.begin()->first);
  }
  return first;
}

KeyedState::Portion KeyedState::NextPortion(int64_t limit) const {
  size_t total = 0;
  for (const Panes& panes : shards_) {
    size_t entries = 0;
    for (auto pane = panes.begin(); pane != panes.end() && pane->first < limit; ++pane) {
      entries += pane->second.Size();
      if (entries * shards_.size() >= kPortionEntries) limit = pane->first + 1;
    }
    total += entries;
  }
  return {limit, total};
}

size_t KeyedState::CountEntries() const {
  size_t entries = 0;
  for (const Panes& panes : shards_) {
    for (const auto& [pane, table] : panes) entries += table.Size();
  }
  return entries;
}

void KeyedState::SaveHead(ByteWriter& out) const {
  for (const Panes& panes : shards_) {
    for (const auto& [pane, table] : panes) {
      std::vector<Entry> entries;
      table.ListEntries(entries);
      for (const int64_t* entry : entries) {
        out.Put(true);
        out.Put(pane);
        layout_.key.Save(entry, out);
        SavePayload(layout_.payload, layout_.key.Words(), entry, out);
      }
    }
  }
  out.Put(false);
}

void KeyedState::RestoreHead(ByteReader& in) {
  std::vector<int64_t> key(layout_.key.Words());
  while (in.Get<bool>()) {
    const auto pane = in.Get<int64_t>();
    Entry entry = key.data();
    layout_.key.Restore(entry, in);
    Table(ShardOf(entry), pane).FindOrInsert({&entry, 1}, &entry);
    RestorePayload(layout_.payload, layout_.key.Words(), entry, in);
  }
}

}  // namespace tailrace
