#include "storage/data_folder.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "storage/frame.h"

namespace tailrace {
namespace {

constexpr std::string_view kFormatFile = "FORMAT";
constexpr std::string_view kFormatPrefix = "tailrace data folder, format ";
constexpr std::string_view kDraftSuffix = ".draft";

std::optional<uint64_t> NumberAfter(std::string_view prefix, std::string_view text) {
  if (!text.starts_with(prefix)) return std::nullopt;
  uint64_t number = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data() + prefix.size(), end, number);
  return parsed.ec == std::errc() && parsed.ptr == end ? std::optional(number) : std::nullopt;
}

// What a fresh volume or a file manager leaves in a folder that is otherwise empty.
bool IsClutter(const std::string& name) {
  return name.starts_with('.') || name == "lost+found" || name == fmt::format("{}{}", kFormatFile, kDraftSuffix);
}

}  // namespace

DataFolder::DataFolder(Disk& disk, std::string path, Access access)
    : disk_(disk), path_(std::move(path)), access_(access) {
  const std::optional<FileStatus> status = disk_.Status(path_);
  if (status && status->regular) throw Error(sqlstate::kIo, "{} is a file, not a data folder", path_);
  if (!status && IsReadOnly()) return;
  disk_.MakeFolder(path_);
  lock_ = disk_.Lock(path_);
  if (!lock_) {
    throw Error(sqlstate::kInUse, "the data folder {} is in use by another process", path_)
        .WithHint("Stop that one first, or use another folder.");
  }
  if (disk_.Status(PathOf(kFormatFile))) {
    CheckFormat();
  } else if (!std::ranges::all_of(disk_.List(path_), IsClutter)) {
    throw Error(sqlstate::kWrongState, "{} is not empty, and has no file {} that makes it a data folder", path_,
                kFormatFile)
        .WithHint("Name a folder that is empty or does not exist yet.");
  } else if (!IsReadOnly()) {
    WriteFormat();
  }
  // A process that was killed may have left names that are not yet durable, and this one is about to rely on them.
  if (!IsReadOnly()) Sync();
}

void DataFolder::CheckFormat() const {
  const std::string text = ReadWholeFile(disk_, PathOf(kFormatFile));
  const std::optional<uint64_t> version = NumberAfter(kFormatPrefix, text.substr(0, text.find('\n')));
  if (!version || *version == 0) throw Damaged(PathOf(kFormatFile), "it names no format");
  if (*version > kFormatVersion) {
    throw Error(sqlstate::kNotSupported, "the data folder {} has format {}, and this version reads up to format {}",
                path_, *version, kFormatVersion)
        .WithHint("Use the newer Tailrace that wrote it.");
  }
}

void DataFolder::WriteFormat() const {
  const std::string draft = PathOf(kFormatFile).append(kDraftSuffix);
  const std::unique_ptr<DiskFile> file = disk_.Append(draft, 0);
  file->Write(fmt::format("{}{}\n", kFormatPrefix, kFormatVersion));
  file->Sync();
  disk_.Rename(draft, PathOf(kFormatFile));
}

std::string DataFolder::PathOf(std::string_view name) const {
  return fmt::format("{}{}{}", path_, path_.ends_with('/') ? "" : "/", name);
}

std::string DataFolder::NameOf(std::string_view kind, uint64_t number) { return fmt::format("{}-{:06}", kind, number); }

std::vector<uint64_t> DataFolder::Numbers(std::string_view kind) const {
  const std::string prefix = fmt::format("{}-", kind);
  std::vector<uint64_t> numbers;
  for (const std::string& name : disk_.List(path_)) {
    if (const std::optional<uint64_t> number = NumberAfter(prefix, name)) numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

void DataFolder::Replace(std::string_view name, std::string_view body) const {
  const std::string draft = PathOf(name).append(kDraftSuffix);
  FrameWriter file(disk_, draft, 0);
  file.Write(body);
  file.Sync();
  disk_.Rename(draft, PathOf(name));
  Sync();
}

std::optional<std::string> DataFolder::Read(std::string_view name) const {
  if (!disk_.Status(PathOf(name))) return std::nullopt;
  return FrameReader(disk_, PathOf(name)).Read(0);
}

void DataFolder::CopyTo(const DataFolder& target, std::string_view name, uint64_t size) const {
  // By frames, so that damage is found now and not on the day when the copy is needed.
  const FrameReader from(disk_, PathOf(name));
  FrameWriter to(target.disk_, target.PathOf(name), 0);
  while (to.Size() < size) to.Write(from.Read(to.Size()));
  to.Sync();
}

}  // namespace tailrace
