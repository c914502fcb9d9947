#include "storage/state_map.h"

#include <algorithm>

namespace tailrace {

void StateMap::Add(uint64_t file, const DeltaEntry& delta) {
  Parts& parts = containers_[delta.container];
  if (delta.replaces) parts.erase(delta.part);
  if (delta.count > 0) parts[delta.part].push_back({file, delta.offset, delta.size, delta.count});
}

void StateMap::KeepOnly(const Census& census) {
  std::erase_if(containers_, [&](const auto& container) { return !census.contains(container.first); });
}

uint64_t StateMap::EstimateLiveBytes(const Census& census, uint64_t merged_file, const Census& merged_census) const {
  uint64_t live = 0;
  for (const auto& [id, parts] : containers_) {
    uint64_t bytes = 0;
    uint64_t changes = 0;
    uint64_t merged_bytes = 0;
    for (const auto& [part, extents] : parts) {
      for (const Extent& extent : extents) {
        bytes += extent.size;
        changes += extent.count;
        if (extent.file == merged_file) merged_bytes += extent.size;
      }
    }
    const auto live_share = [entries = census.at(id)](uint64_t size, uint64_t count) {
      return count == 0 ? 0 : static_cast<uint64_t>(UInt128{size} * std::min(count, entries) / count);
    };
    const auto merged = merged_census.find(id);
    live += std::max(live_share(bytes, changes),
                     live_share(merged_bytes, merged != merged_census.end() ? merged->second : 0));
  }
  return live;
}

uint64_t StateMap::CountSurplusExtents() const {
  uint64_t surplus = 0;
  for (const auto& [id, parts] : containers_) {
    for (const auto& [part, extents] : parts) surplus += extents.size() - 1;
  }
  return surplus;
}

SavedState::SavedState(const DataFolder& folder, const std::vector<StateFileInfo>& files, const Census& census) {
  for (const StateFileInfo& info : files) {
    const FrameReader& file =
        files_.try_emplace(info.number, folder.Files(), folder.PathOf(kStateFile, info.number)).first->second;
    for (const DeltaEntry& delta : ReadIndex(file, info)) {
      if (census.contains(delta.container)) map_.Add(info.number, delta);
    }
  }
}

std::vector<PartId> SavedState::PartsOf(ContainerId container) const {
  std::vector<PartId> ids;
  const auto found = map_.Containers().find(container);
  if (found == map_.Containers().end()) return ids;
  for (const auto& [part, extents] : found->second) ids.push_back(part);
  return ids;
}

void SavedState::Read(ContainerId container, PartId part, const std::function<void(std::string_view)>& take) const {
  const auto parts = map_.Containers().find(container);
  if (parts == map_.Containers().end()) return;
  const auto extents = parts->second.find(part);
  if (extents == parts->second.end()) return;
  for (const StateMap::Extent& extent : extents->second) take(files_.at(extent.file).Read(extent.offset));
}

}  // namespace tailrace
