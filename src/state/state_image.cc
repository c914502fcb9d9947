#include "state/state_image.h"

namespace tailrace {

std::string StateImage::Capture(StateStore& state, Parallel& workers) {
  while (state.CountUnsaved() > 0) state.Flush(SIZE_MAX, workers);
  return state.SaveHeads();
}

size_t StateImage::Bytes() const {
  size_t bytes = 0;
  for (const Entries& entries : containers_) {
    for (const auto& [part, changes] : entries.parts) bytes += NetChanges(part, changes).changes.Bytes().size();
  }
  return bytes;
}

StateImage::Entries& StateImage::Of(size_t container) {
  while (containers_.size() <= container) containers_.emplace_back();
  return containers_[container];
}

void StateImage::Entries::Write(Delta delta) {
  constexpr size_t kMostDeltas = 4;  // Few, so that tests load both netted changes and others.
  const std::lock_guard lock(mutex);
  std::vector<std::string>& changes = parts[delta.part];
  if (delta.replaces) changes.clear();
  if (delta.count > 0) changes.push_back(std::move(delta.changes.Bytes()));
  if (changes.size() > kMostDeltas) changes = {std::move(NetChanges(delta.part, changes).changes.Bytes())};
  if (changes.empty() || changes.back().empty()) parts.erase(delta.part);
}

std::vector<PartId> StateImage::Entries::Parts() const {
  std::vector<PartId> all;
  for (const auto& [part, changes] : parts) all.push_back(part);
  return all;
}

void StateImage::Entries::Read(PartId part, const std::function<void(std::string_view)>& take) const {
  for (const std::string& changes : parts.at(part)) take(changes);
}

}  // namespace tailrace
