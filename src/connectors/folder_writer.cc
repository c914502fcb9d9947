#include "connectors/folder_writer.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "base/serial.h"
#include "connectors/part_folder.h"
#include "connectors/partitioner.h"

// Each partition has at most one open part. A checkpoint syncs the parts and records their sizes, and once it counts,
// those that were closed before it are published. Recovery finishes that, cuts the open ones back, removes all later
// ones, and asks for every step since the checkpoint. If rows may repeat, a part is published as soon as it is closed.

namespace tailrace {
namespace {

constexpr size_t kMostOpenParts = 16384;  // Beyond this, the oldest are closed.
constexpr size_t kPieceBytes = size_t{256} << 10;

struct FolderSinkState {
  static auto Members(auto& self) { return std::tie(self.last_number, self.open, self.closed); }

  uint64_t last_number = 0;
  std::vector<Part> open;
  std::vector<Part> closed;
};

// The size of the fewest whole records, one at least, that have `least` bytes together, or else of all.
size_t RecordsFor(std::string_view text, size_t least, bool has_quotes) {
  if (text.size() <= least) return text.size();
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    quoted ^= text[i] == '"' && has_quotes;
    if (text[i] == '\n' && !quoted && i + 1 >= least) return i + 1;
  }
  return text.size();
}

std::string EndingOf(const FileSink& sink) {
  const char* format = sink.json ? ".jsonl" : sink.encoding.delimiter == '\t' ? ".tsv" : ".csv";
  if (sink.compression == Compression::kNone) return format;
  return fmt::format("{}.{}", format, sink.compression == Compression::kGzip ? "gz" : "zst");
}

class FolderWriter final : public SinkWriter {
 public:
  FolderWriter(const FileSink& sink, const Schema& schema, const SinkWorld& world,
               const std::optional<SinkHistory>& history)
      : sink_(sink),
        options_(*sink_.folder),
        world_(world),
        recovers_(world.await_errands != nullptr),
        waits_(recovers_ && sink.guarantee == Guarantee::kExactlyOnce),
        partitioner_(schema, options_.partition_by, sink.encoding.zone),
        encoder_(sink.MakeEncoder(partitioner_.FileSchema())),
        folder_(std::make_shared<PartFolder>(world.disk, sink.path, EndingOf(sink))),
        steps_written_(history ? history->step : 0) {
    encoder_->Begin(header_);
    Lock();
    if (history && !history->state.empty()) {
      Recover(FromBytes<FolderSinkState>(history->state));
    } else {
      StartAfresh(/*has_published=*/history && !waits_);
    }
  }

  // Without recovery, the rows before a stop or an error have no later chance.
  ~FolderWriter() override {
    try {
      if (!recovers_ && !is_flushing_) End();
    } catch (const Error& error) {
      world_.notice(error.message);
    }
  }

  void Write(const Wave& wave) override {
    std::vector<std::vector<std::pair<Partitioner::Share, std::string>>> encoded(wave.size());
    world_.workers.For(wave.size(), CountRows(wave), [&](size_t i) {
      std::string text;  // Copied, since an encoder leaves much room in it.
      for (Partitioner::Share& share : partitioner_.Split(wave[i])) {
        text.clear();
        encoder_->Encode(std::exchange(share.rows, {}), text);
        encoded[i].emplace_back(std::move(share), text);
      }
    });
    CloseOldParts();
    for (const auto& shares : encoded) {
      for (const auto& [share, text] : shares) Add(share, text);
    }
    Flush(held_bytes_ >= kMostHeldBytes ? 1 : kPieceBytes);
  }

  void EndStep() override { Release(); }

  void Release() override {
    CloseOldParts();
    if (!closing_.empty()) Flush(kPieceBytes);
  }

  int64_t ReleaseTime() const override {
    if (open_.empty()) return kNever;
    const Int128 due = Int128{open_.begin()->second.part.opened_at} + options_.roll_interval;
    return static_cast<int64_t>(std::min<Int128>(due, kNever));
  }

  void End() override {
    CloseAll();
    if (!recovers_) folder_->RemoveUnfinished({});
  }

  std::optional<Handover> Seal() override { return std::nullopt; }

  SinkCut Cut(bool last) override {
    last ? CloseAll() : Flush(1);
    FolderSinkState state{.last_number = last_number_, .closed = std::exchange(closed_, {})};
    for (const auto& [number, open] : open_) state.open.push_back(open.part);
    std::ranges::sort(unsynced_);
    unsynced_.erase(std::unique(unsynced_.begin(), unsynced_.end()), unsynced_.end());
    return {ToBytes(state), [folder = folder_, numbers = std::exchange(unsynced_, {})] { folder->Sync(numbers); },
            [folder = folder_, closed = state.closed, last] {
              folder->Publish(closed, /*durably=*/true);
              if (last) folder->RemoveUnfinished({});
            }};
  }

  bool WantsCheckpoint() const override { return !closed_.empty(); }
  int64_t StepsWritten() const override { return steps_written_; }

 private:
  struct OpenPart {
    Part part;
    std::vector<std::string> held;  // Text that is not on disk yet, in pieces that are packed side by side.
    size_t held_bytes = 0;
  };

  void Lock() {
    if (folder_->TryLock()) return;
    if (recovers_) world_.await_errands();  // Those of a sink that has just been dropped.
    if (folder_->TryLock()) return;
    throw Error(sqlstate::kInUse, "the folder \"{}\" is in use", sink_.path)
        .WithHint("Each sink needs a folder of its own. To replace a sink, drop it first.");
  }

  void StartAfresh(bool has_published) {
    if (options_.if_exists == IfExists::kReplace && !has_published) folder_->RemovePublished();
    const std::vector<std::string> parts = NumberAfterPublished();
    if (options_.if_exists == IfExists::kFail && !has_published && !parts.empty()) {
      throw Error(sqlstate::kWrongState, "the folder \"{}\" has the output of another run, such as \"{}\"", sink_.path,
                  parts[0])
          .WithHint("Say if_exists = 'replace' to remove it, or if_exists = 'append' to add to it.");
    }
    folder_->RemoveUnfinished({});
  }

  std::vector<std::string> NumberAfterPublished() {
    std::vector<std::string> parts = folder_->ListPublished();
    for (const std::string& path : parts) last_number_ = std::max(last_number_, PartFolder::NumberIn(path));
    return parts;
  }

  void Recover(FolderSinkState state) {
    last_number_ = state.last_number;
    if (!waits_) {
      NumberAfterPublished();
      std::erase_if(state.open,
                    [&](const Part& part) { return folder_->IsPublished(part) || !folder_->IsUnfinished(part); });
    }
    // One that is in neither place has been taken away by its reader.
    std::erase_if(state.closed,
                  [&](const Part& part) { return folder_->IsPublished(part) || !folder_->IsUnfinished(part); });
    folder_->Publish(state.closed, /*durably=*/true);
    for (const Part& part : state.open) {
      folder_->RollBack(part);
      unsynced_.push_back(part.number);
      by_folder_[part.folder] = &(open_[part.number] = {part});
    }
    folder_->RemoveUnfinished(state.open);
  }

  void Add(const Partitioner::Share& share, std::string_view text) {
    if (share.shortened && !std::exchange(has_shortened_, true)) {
      world_.notice(fmt::format(
          "a value of partition_by is too long for the name of a folder in \"{}\", and is shortened", sink_.path));
    }
    while (!text.empty()) {
      OpenPart& open = PartFor(share.folder);
      const size_t room = options_.roll_size - std::min(options_.roll_size, open.part.text_size);
      const size_t size = RecordsFor(text, room, !sink_.json);
      Hold(open, text.substr(0, size));
      text.remove_prefix(size);
      if (open.part.text_size >= options_.roll_size) Close(open);
    }
  }

  OpenPart& PartFor(const std::string& folder) {
    if (const auto found = by_folder_.find(folder); found != by_folder_.end()) return *found->second;
    if (open_.size() >= kMostOpenParts) Close(open_.begin()->second);
    OpenPart& open = open_[++last_number_];
    open.part = {.number = last_number_, .folder = folder, .opened_at = world_.now()};
    by_folder_[folder] = &open;
    Hold(open, header_);
    return open;
  }

  void Hold(OpenPart& open, std::string_view text) {
    if (open.held.empty() || open.held.back().size() >= kPieceBytes) open.held.emplace_back();
    open.held.back() += text;
    if (open.held_bytes < kPieceBytes && open.held_bytes + text.size() >= kPieceBytes)
      full_.push_back(open.part.number);
    open.held_bytes += text.size();
    open.part.text_size += text.size();
    held_bytes_ += text.size();
  }

  void Close(OpenPart& open) {
    by_folder_.erase(open.part.folder);
    closing_.push_back(std::move(open_.extract(open.part.number).mapped()));
  }

  void CloseOldParts() {
    while (!open_.empty() && ReleaseTime() <= world_.now()) Close(open_.begin()->second);
  }

  void CloseAll() {
    while (!open_.empty()) Close(open_.begin()->second);
    Flush(1);
  }

  // Writes what is held for the parts that are closing, and for those that hold at least `least` bytes.
  void Flush(size_t least) {
    is_flushing_ = true;
    std::vector<OpenPart> closing = std::exchange(closing_, {});
    std::vector<OpenPart*> parts;
    parts.reserve(closing.size());
    for (OpenPart& open : closing) parts.push_back(&open);
    for (const uint64_t number : std::exchange(full_, {})) {
      if (least == kPieceBytes && open_.contains(number)) parts.push_back(&open_[number]);
    }
    for (auto open = open_.begin(); least < kPieceBytes && open != open_.end(); ++open) parts.push_back(&open->second);
    Store(parts);

    std::vector<uint64_t> numbers;
    for (OpenPart& open : closing) {
      numbers.push_back(open.part.number);
      closed_.push_back(std::move(open.part));
    }
    if (recovers_ && !waits_) folder_->Sync(numbers);
    if (!waits_) folder_->Publish(std::exchange(closed_, {}), /*durably=*/recovers_);
    is_flushing_ = false;
  }

  void Store(std::span<OpenPart* const> parts) {
    std::vector<std::string*> pieces;
    const size_t held_before = held_bytes_;
    for (OpenPart* open : parts) {
      for (std::string& piece : open->held) pieces.push_back(&piece);
      held_bytes_ -= std::exchange(open->held_bytes, 0);
    }
    if (sink_.compression != Compression::kNone) {
      constexpr size_t kBytesInARow = 64;
      world_.workers.For(pieces.size(), (held_before - held_bytes_) / kBytesInARow,
                         [&](size_t i) { *pieces[i] = Compress(sink_.compression, *pieces[i]); });
    }
    for (OpenPart* open : parts) {
      if (open->held.empty()) continue;
      folder_->Append(open->part, std::exchange(open->held, {}));
      if (recovers_) unsynced_.push_back(open->part.number);
    }
  }

  FileSink sink_;
  const FolderOptions& options_;
  SinkWorld world_;
  bool recovers_;
  bool waits_;  // For a checkpoint, to publish.
  Partitioner partitioner_;
  std::unique_ptr<Encoder> encoder_;
  std::string header_;
  std::shared_ptr<PartFolder> folder_;
  int64_t steps_written_;
  bool has_shortened_ = false;
  bool is_flushing_ = false;  // It stays so after a failure, which leaves the parts incomplete.

  uint64_t last_number_ = 0;
  std::map<uint64_t, OpenPart> open_;  // By number, and so by age.
  std::unordered_map<std::string, OpenPart*> by_folder_;
  std::vector<uint64_t> full_;  // They hold a whole piece.
  std::vector<OpenPart> closing_;
  std::vector<Part> closed_;
  std::vector<uint64_t> unsynced_;
  size_t held_bytes_ = 0;
};

}  // namespace

std::unique_ptr<SinkWriter> StartFolderWriter(const FileSink& sink, const Schema& schema, const SinkWorld& world,
                                              const std::optional<SinkHistory>& history) {
  return std::make_unique<FolderWriter>(sink, schema, world, history);
}

}  // namespace tailrace
