#include "storage/state_file.h"

#include <optional>
#include <utility>

#include "base/serial.h"

namespace tailrace {
namespace {

struct IndexFrame {
  static auto Members(auto& self) { return std::tie(self.previous, self.deltas); }

  std::optional<uint64_t> previous;
  std::vector<DeltaEntry> deltas;
};

}  // namespace

std::vector<DeltaEntry> ReadIndex(const FrameReader& file, const StateFileInfo& info) {
  std::vector<DeltaEntry> backwards;
  for (std::optional<uint64_t> offset = info.last_index; offset;) {
    const auto index = FromBytes<IndexFrame>(file.Read(*offset));
    backwards.insert(backwards.end(), index.deltas.rbegin(), index.deltas.rend());
    offset = index.previous;
  }
  return {backwards.rbegin(), backwards.rend()};
}

DeltaEntry StateFileWriter::Write(ContainerId container, const Delta& delta) {
  DeltaEntry entry{.container = container, .part = delta.part, .replaces = delta.replaces, .count = delta.count};
  if (delta.count > 0) {
    entry.offset = file_.Write(delta.changes.Bytes());
    entry.size = file_.Size() - entry.offset;
  }
  return unlisted_.emplace_back(entry);
}

const StateFileInfo& StateFileWriter::Seal() {
  const bool is_new = info_.size == 0;
  if (unlisted_.empty() && !is_new) return info_;
  const IndexFrame index{is_new ? std::nullopt : std::optional(info_.last_index), std::exchange(unlisted_, {})};
  info_.last_index = file_.Write(ToBytes(index));
  info_.size = file_.Size();
  file_.Sync();
  if (is_new) folder_.Sync();
  return info_;
}

}  // namespace tailrace
