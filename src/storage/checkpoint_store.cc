#include "storage/checkpoint_store.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/serial.h"

namespace tailrace {
namespace {

// Reading one more extent costs about as much as reading this many bytes.
constexpr uint64_t kBytesPerExtent = 4096;

}  // namespace

class CheckpointStore::Home final : public StateHome {
 public:
  Home(CheckpointStore& store, uint64_t owner) : store_(store), owner_(owner) {}

  DeltaSink& SinkFor(size_t container) override { return Of(container); }
  const SavedParts& SavedBy(size_t container) override { return Of(container); }

 private:
  struct Place final : DeltaSink, SavedParts {
    Place(CheckpointStore& in, ContainerId as) : store(in), id(as) {}

    void Write(Delta delta) override {
      const size_t bytes = delta.changes.Bytes().capacity();
      store.lane_.AwaitRoom();
      store.lane_.Add([&to = store, as = id, held = std::move(delta)] { to.Write(as, held); }, bytes);
    }
    std::vector<PartId> Parts() const override { return store.opened_->PartsOf(id); }
    void Read(PartId part, const std::function<void(std::string_view)>& take) const override {
      store.opened_->Read(id, part, take);
    }

    CheckpointStore& store;
    ContainerId id;
  };

  Place& Of(size_t place) { return places_.try_emplace(place, store_, ContainerId{owner_, place}).first->second; }

  CheckpointStore& store_;
  uint64_t owner_;
  std::map<size_t, Place> places_;
};

CheckpointStore::CheckpointStore(const DataFolder& folder, Lane& lane, StoreOptions options)
    : folder_(folder), lane_(lane), options_(options), merge_lane_(options.has_threads) {
  if (const std::optional<std::string> manifest = folder_.Read(kManifestFile)) {
    last_ = FromBytes<Manifest>(*manifest);
  } else if (!folder_.Numbers(kStateFile).empty()) {
    throw Damaged(folder_.PathOf(kManifestFile), "the file is missing");
  }
  map_ = opened_.emplace(folder_, last_.files, last_.census).Map();
  open_file_ = last_.files.empty() ? StateFileInfo{.number = 1} : last_.files.back();
  if (!folder_.IsReadOnly()) RemoveUnnamedFiles();
}

CheckpointStore::~CheckpointStore() { is_closing_ = true; }

std::unique_ptr<StateHome> CheckpointStore::HomeOf(uint64_t owner) { return std::make_unique<Home>(*this, owner); }

void CheckpointStore::Write(ContainerId container, const Delta& delta) {
  if (folder_.IsReadOnly()) return;
  if (!writer_) writer_.emplace(folder_, open_file_);
  map_.Add(open_file_.number, writer_->Write(container, delta));
}

CheckpointStore::Sizes CheckpointStore::Commit(uint64_t journal, Census census, std::string image) {
  const uint64_t size_before = open_file_.size;
  if (writer_) {
    open_file_ = writer_->Seal();
    if (size_before == 0) last_.files.emplace_back();
    last_.files.back() = open_file_;
  }
  const uint64_t added = open_file_.size - size_before;
  ++last_.number;
  last_.journal = journal;
  last_.census = std::move(census);
  last_.image = std::move(image);
  map_.KeepOnly(last_.census);

  const bool has_merged = merge_ticket_ && merge_lane_.IsDone(*merge_ticket_);
  if (has_merged) AdoptMerge();
  const uint64_t manifest_bytes = WriteManifest();
  if (has_merged) RemoveUnnamedFiles();
  if (!merge_ticket_ && IsWorthMerging()) StartMerge();
  return {.written = added + manifest_bytes, .total = TotalBytes() + manifest_bytes};
}

void CheckpointStore::FinishMerge() {
  if (!merge_ticket_) return;
  AdoptMerge();
  WriteManifest();
  RemoveUnnamedFiles();
}

void CheckpointStore::CopyTo(const DataFolder& target) const {
  for (const StateFileInfo& file : last_.files) {
    folder_.CopyTo(target, DataFolder::NameOf(kStateFile, file.number), file.size);
  }
  target.Sync();
  target.Replace(kManifestFile, ToBytes(last_));
}

uint64_t CheckpointStore::WriteManifest() {
  const std::string bytes = ToBytes(last_);
  folder_.Replace(kManifestFile, bytes);
  return kFrameHeaderBytes + bytes.size();
}

uint64_t CheckpointStore::TotalBytes() const {
  uint64_t total = 0;
  for (const StateFileInfo& file : last_.files) total += file.size;
  return total;
}

bool CheckpointStore::IsWorthMerging() const {
  const uint64_t cost_to_read = TotalBytes() + map_.CountSurplusExtents() * kBytesPerExtent;
  const uint64_t live = map_.EstimateLiveBytes(last_.census, merged_.number, merged_census_);
  if (cost_to_read > 2 * live + options_.slack_bytes) return true;
  // The estimate misses a few large entries that change often among many small ones that do not.
  return TotalBytes() > 8 * last_.merged_bytes + 128 * options_.slack_bytes;
}

void CheckpointStore::StartMerge() {
  merged_ = {.number = open_file_.number + 1};
  open_file_ = {.number = merged_.number + 1};
  merged_census_ = last_.census;
  writer_.reset();
  merge_ticket_ = merge_lane_.Add([this, files = last_.files, census = last_.census] {
    const SavedState old(folder_, files, census);
    StateFileWriter out(folder_, merged_);
    for (const auto& [container, parts] : old.Map().Containers()) {
      for (const auto& [part, extents] : parts) {
        if (is_closing_) return;
        std::vector<std::string> changes;
        old.Read(container, part, [&](std::string_view some) { changes.emplace_back(some); });
        const Delta net = NetChanges(part, changes);
        if (net.count > 0) out.Write(container, net);
      }
    }
    merged_ = out.Seal();
  });
}

void CheckpointStore::AdoptMerge() {
  merge_lane_.Await(*std::exchange(merge_ticket_, std::nullopt));
  std::erase_if(last_.files, [&](const StateFileInfo& file) { return file.number < merged_.number; });
  last_.files.insert(last_.files.begin(), merged_);
  last_.merged_bytes = merged_.size;
  map_ = SavedState(folder_, last_.files, last_.census).Map();
}

void CheckpointStore::RemoveUnnamedFiles() const {
  for (const uint64_t number : folder_.Numbers(kStateFile)) {
    const bool is_named = std::ranges::find(last_.files, number, &StateFileInfo::number) != last_.files.end();
    if (!is_named) folder_.Files().Remove(folder_.PathOf(kStateFile, number));
  }
}

}  // namespace tailrace
