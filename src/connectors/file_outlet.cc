#include <xxhash.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/serial.h"
#include "connectors/file_bookmark.h"
#include "connectors/outlet.h"

// The file only ever gets the rows of steps that are durable, so each row in it is final. A receipt says where the
// bytes of some steps go and has their hash. Recovery keeps the stretches that are whole, cuts off a torn one, and
// asks for the steps after them.

namespace tailrace {
namespace {

// The state in a checkpoint: all up to the end of `tail` is synced.
struct FileSinkState {
  static auto Members(auto& self) { return std::tie(self.head, self.tail); }

  Fingerprint head;
  Fingerprint tail;
};

struct FileReceipt {
  static auto Members(auto& self) { return std::tie(self.begin, self.end, self.hash); }

  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t hash = 0;  // XXH3, 64 bits.
};

class RunningHash {
 public:
  RunningHash() { XXH3_64bits_reset(state_.get()); }
  void Add(std::string_view bytes) { XXH3_64bits_update(state_.get(), bytes.data(), bytes.size()); }
  uint64_t Take() {
    const uint64_t hash = XXH3_64bits_digest(state_.get());
    XXH3_64bits_reset(state_.get());
    return hash;
  }

 private:
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state_{XXH3_createState(), XXH3_freeState};
};

// Until `visit` says false.
void ForEachPiece(const InputFile& file, uint64_t begin, uint64_t end,
                  const std::function<bool(std::string_view)>& visit) {
  std::string piece(std::min<uint64_t>(end - begin, 1 << 20), '\0');
  for (; begin < end; begin += piece.size()) {
    piece.resize(std::min<uint64_t>(piece.size(), end - begin));
    if (!visit({piece.data(), file.ReadAt(begin, piece)})) return;
  }
}

// A loss of power can leave zeros, which no row has.
uint64_t EndOfWholeLines(const InputFile& file, uint64_t at, bool has_quotes) {
  uint64_t end = at;
  bool quoted = false;
  ForEachPiece(file, at, file.Status().size, [&](std::string_view piece) {
    for (const char c : piece) {
      if (c == '\0') return false;
      ++at;
      quoted ^= c == '"' && has_quotes;
      if (c == '\n' && !quoted) end = at;
    }
    return true;
  });
  return end;
}

uint64_t EndOfWholeMembers(const InputFile& file, uint64_t at, Compression compression) {
  uint64_t end = at;
  const std::unique_ptr<Decompressor> decompressor = Decompressor::For(compression);
  std::string text(size_t{64} << 10, '\0');
  ForEachPiece(file, at, file.Status().size, [&](std::string_view piece) {
    at += piece.size();
    while (!piece.empty()) {
      if (decompressor->AtBoundary() && piece[0] == '\0') return false;
      std::span<char> room(text);
      try {
        decompressor->Run(piece, room);
      } catch (const Error&) {
        return false;
      }
      // A zstd frame has no checksum to show zeros in place of its bytes.
      if (std::string_view(text.data(), room.data()).find('\0') != std::string_view::npos) return false;
      if (decompressor->AtBoundary()) end = at - piece.size();
    }
    return true;
  });
  return end;
}

Error ChangedByOthers(const std::string& path, std::string_view how) {
  return Error(sqlstate::kWrongState, "\"{}\", which a sink writes to, was {} by something else", path, how)
      .WithHint("Put the file back as it was, or drop the sink and create it again.");
}

// The open file, which errands write to.
class SinkFile {
 public:
  SinkFile(Disk& disk, std::string path, uint64_t size)
      : disk_(disk), path_(std::move(path)), file_(disk.Append(path_, size)), status_(disk.Status(path_)) {}

  void Write(std::string_view bytes) { file_->Write(bytes); }
  void Sync() { file_->Sync(); }

  void Expect(uint64_t least, uint64_t most) const {
    const std::optional<FileStatus> now = disk_.Status(path_);
    if (!now || !status_) throw ChangedByOthers(path_, "removed");
    if (now->identity != status_->identity) throw ChangedByOthers(path_, "replaced");
    if (now->size < least) throw ChangedByOthers(path_, "shortened");
    if (now->size > most) throw ChangedByOthers(path_, "added to");
  }

 private:
  Disk& disk_;
  std::string path_;
  std::unique_ptr<DiskFile> file_;
  std::optional<FileStatus> status_;
};

class FileOutlet final : public Outlet {
 public:
  FileOutlet(std::string path, Guarantee guarantee, Framing framing, Disk& disk,
             const std::optional<SinkHistory>& history)
      : path_(std::move(path)), waits_(guarantee == Guarantee::kExactlyOnce), disk_(disk) {
    if (history) Recover(*history, framing);
    file_ = std::make_shared<SinkFile>(disk_, path_, size_);
    // What is cut off must not come back, since it would pass for another's.
    file_->Sync();
    disk_.SyncFolder(FolderOf(path_));
    sealed_ = synced_ = size_;
    has_start = size_ > 0;
  }

  void Write(std::string_view bytes) override {
    size_ += bytes.size();
    head_ += bytes.substr(0, Fingerprint::kBytes - head_.size());
    tail_ += bytes.substr(bytes.size() - std::min(bytes.size(), Fingerprint::kBytes));
    tail_.erase(0, tail_.size() - std::min(tail_.size(), Fingerprint::kBytes));
    if (!waits_) return file_->Write(bytes);
    hash_.Add(bytes);
    held_ += bytes;
    if (held_.size() >= kMostHeldBytes) Spool();
  }

  bool Holds() const override { return waits_ && size_ > sealed_; }

  Handover Seal() override {
    const FileReceipt receipt{std::exchange(sealed_, size_), size_, hash_.Take()};
    const auto bytes = std::make_shared<const std::string>(std::exchange(held_, {}));
    spool_ = nullptr;
    return {ToBytes(receipt), bytes->size(), [file = file_, spooled = std::exchange(spooled_, {}), bytes, receipt] {
              file->Expect(receipt.begin, receipt.begin);
              const auto copy = [&](std::string_view piece) { return file->Write(piece), true; };
              if (spooled) ForEachPiece(*spooled, 0, receipt.end - receipt.begin - bytes->size(), copy);
              file->Write(*bytes);
            }};
  }

  SinkCut Cut() override {
    SinkCut cut{ToBytes(FileSinkState{Fingerprint::Of(head_, head_.size()), Fingerprint::Of(tail_, size_)})};
    if (std::exchange(synced_, size_) == size_) return cut;
    cut.prepare = [file = file_, size = size_] {
      file->Expect(size, UINT64_MAX);
      file->Sync();
    };
    return cut;
  }

 private:
  std::string SpoolPath() const {
    const size_t name = path_.rfind('/') + 1;
    return fmt::format("{}.{}.pending", path_.substr(0, name), path_.substr(name));
  }

  // A step with a lot of output waits in a file without a name.
  void Spool() {
    if (!spool_) {
      spool_ = disk_.Append(SpoolPath(), 0);
      spooled_ = disk_.Open(SpoolPath());
      disk_.Remove(SpoolPath());
    }
    spool_->Write(held_);
    held_.clear();
  }

  void Recover(const SinkHistory& history, Framing framing) {
    const auto state = history.state.empty() ? FileSinkState() : FromBytes<FileSinkState>(history.state);
    steps_written = history.step;
    if (disk_.Status(SpoolPath())) disk_.Remove(SpoolPath());
    if (!disk_.Status(path_)) {
      if (state.tail.end > 0) throw ChangedByOthers(path_, "removed");
      return;
    }
    const std::unique_ptr<InputFile> file = disk_.Open(path_);
    size_ = state.tail.end;
    if (file->Status().size < size_) throw ChangedByOthers(path_, "shortened");
    if (!state.head.IsIn(*file) || !state.tail.IsIn(*file)) throw ChangedByOthers(path_, "changed");
    if (waits_) {
      FollowReceipts(*file, history);
    } else if (framing.compression == Compression::kNone) {
      size_ = EndOfWholeLines(*file, size_, framing.has_quotes);
    } else {
      size_ = EndOfWholeMembers(*file, size_, framing.compression);
    }
    head_ = Fingerprint::BytesBefore(*file, std::min(size_, Fingerprint::kBytes));
    tail_ = Fingerprint::BytesBefore(*file, size_);
  }

  // Runs that crashed while they recovered may have cut the same steps into other stretches.
  void FollowReceipts(const InputFile& file, const SinkHistory& history) {
    std::map<uint64_t, int64_t> steps = {{size_, history.step}};  // By where the whole stretches end.
    const uint64_t size = file.Status().size;
    uint64_t promised = size_;
    for (const auto& [step, bytes] : history.receipts) {
      const auto receipt = FromBytes<FileReceipt>(bytes);
      promised = std::max(promised, receipt.end);
      if (receipt.end > size || !steps.contains(receipt.begin)) continue;
      ForEachPiece(file, receipt.begin, receipt.end, [&](std::string_view piece) { return hash_.Add(piece), true; });
      if (hash_.Take() == receipt.hash) steps[receipt.end] = step;
    }
    if (size > promised) throw ChangedByOthers(path_, "added to");
    std::tie(size_, steps_written) = *steps.rbegin();
  }

  std::string path_;
  bool waits_;
  Disk& disk_;
  std::shared_ptr<SinkFile> file_;
  uint64_t size_ = 0;  // With all that is yet to be published.
  uint64_t sealed_ = 0;
  uint64_t synced_ = 0;
  std::string head_;
  std::string tail_;

  // Of the bytes since the last seal.
  RunningHash hash_;
  std::unique_ptr<DiskFile> spool_;
  std::shared_ptr<InputFile> spooled_;
  std::string held_;  // Those after the spool's.
};

}  // namespace

std::unique_ptr<Outlet> OpenFileOutlet(const std::string& path, Guarantee guarantee, Framing framing,
                                       const SinkWorld& world, const std::optional<SinkHistory>& history) {
  return std::make_unique<FileOutlet>(path, guarantee, framing, world.disk, history);
}

}  // namespace tailrace
