#include "storage/journal.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "base/bytes.h"
#include "storage/frame.h"

namespace tailrace {
namespace {

constexpr std::string_view kJournalFile = "journal";

}  // namespace

struct Journal::File {
  std::optional<FrameWriter> writer;  // The lane's.
  std::mutex mutex;
  ByteWriter waiting;
};

void Journal::Recover(uint64_t first, const std::function<void(std::string_view)>& visit) {
  const std::vector<uint64_t> numbers = folder_.Numbers(kJournalFile);
  const uint64_t last = numbers.empty() ? first : std::max(first, numbers.back());
  uint64_t end = 0;
  for (number_ = first; number_ <= last; ++number_) {
    const FrameReader file(folder_.Files(), folder_.PathOf(kJournalFile, number_));
    for (end = 0; end < file.Size();) {
      const std::optional<std::string> frame = file.TryRead(end);
      if (!frame) break;
      for (ByteReader in(*frame); !in.AtEnd();) visit(in.GetText());
      end += kFrameHeaderBytes + frame->size();
    }
    if (end < file.Size() && (number_ < last || file.HasFrameAfter(end))) throw file.DamagedAt(end);
  }
  number_ = last;
  if (folder_.IsReadOnly()) return;
  file_ = std::make_shared<File>();
  // What was read may never have been synced.
  file_->writer.emplace(folder_.Files(), folder_.PathOf(kJournalFile, number_), end).Sync();
}

void Journal::StartAfresh() {
  for (const uint64_t number : folder_.Numbers(kJournalFile)) {
    if (number == 1 && FrameReader(folder_.Files(), folder_.PathOf(kJournalFile, number)).Size() == 0) continue;
    throw Damaged(folder_.PathOf(kManifestFile), "the file is missing");
  }
}

void Journal::Append(std::string_view record) {
  const std::lock_guard lock(file_->mutex);
  file_->waiting.PutText(record);
  uncommitted_bytes_ += record.size();
}

void Journal::Commit() {
  if (uncommitted_bytes_ == 0) return;
  lane_.AwaitRoom();
  // The records are taken when the task runs, so those that come during one sync share the next.
  const auto write = [file = file_] {
    std::unique_lock lock(file->mutex);
    const ByteWriter records = std::exchange(file->waiting, {});
    lock.unlock();
    if (records.Bytes().empty()) return;
    file->writer->Write(records.Bytes());
    file->writer->Sync();
  };
  lane_.Add(write, std::exchange(uncommitted_bytes_, 0));
}

uint64_t Journal::StartFile() {
  Commit();
  file_ = std::make_shared<File>();
  lane_.Add([&folder = folder_, file = file_, number = ++number_] {
    file->writer.emplace(folder.Files(), folder.PathOf(kJournalFile, number), 0);
    folder.Sync();
  });
  return number_;
}

void Journal::RemoveBefore(uint64_t number) const {
  for (const uint64_t old : folder_.Numbers(kJournalFile)) {
    if (old < number) folder_.Files().Remove(folder_.PathOf(kJournalFile, old));
  }
}

void Journal::StartIn(const DataFolder& folder, uint64_t number) {
  folder.Files().Append(folder.PathOf(kJournalFile, number), 0);
}

}  // namespace tailrace
