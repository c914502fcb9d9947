#include "connectors/part_folder.h"

#include <algorithm>
#include <charconv>
#include <set>
#include <utility>

#include "base/error.h"
#include "connectors/compression.h"

namespace tailrace {
namespace {

constexpr std::string_view kPartPrefix = "part-";
constexpr size_t kPartDigits = 8;

bool IsPartName(std::string_view name) {
  TakeCompressionEnding(name);
  const size_t dot = name.find_first_not_of("0123456789", kPartPrefix.size());
  if (!name.starts_with(kPartPrefix) || dot == std::string_view::npos || dot < kPartPrefix.size() + kPartDigits)
    return false;
  return name.substr(dot) == ".csv" || name.substr(dot) == ".tsv" || name.substr(dot) == ".jsonl";
}

Error MeddledWith(const std::string& path, std::string_view how) {
  return Error(sqlstate::kWrongState, "\"{}\", which belongs to a sink, was {} by something else", path, how)
      .WithHint("Put the folder back as it was, or drop the sink and create it again.");
}

}  // namespace

PartFolder::PartFolder(Disk& disk, std::string path, std::string ending)
    : disk_(disk), path_(std::move(path)), ending_(std::move(ending)) {
  while (path_.size() > 1 && path_.ends_with('/')) path_.pop_back();
  if (disk_.Status(path_).value_or(FileStatus()).regular) {
    throw Error(sqlstate::kWrongObjectType, "\"{}\" is a file, but the sink needs a folder", path_);
  }
  disk_.MakeFolder(path_);
  path_ += '/';
  unfinished_ = path_ + ".unfinished/";
}

bool PartFolder::TryLock() { return (lock_ = disk_.Lock(path_)) != nullptr; }

std::string PartFolder::UnfinishedPath(uint64_t number) const { return unfinished_ + std::to_string(number); }

std::string PartFolder::PublishedPath(const Part& part) const {
  return fmt::format("{}{}{}{:0{}}{}", path_, part.folder, kPartPrefix, part.number, kPartDigits, ending_);
}

void PartFolder::Walk(const std::string& folder, std::vector<std::string>& parts) const {
  for (const std::string& name : disk_.List(folder)) {
    if (IsPartName(name)) {
      parts.push_back(folder + name);
    } else if (name.find('=') != std::string::npos &&
               !disk_.Status(folder + name).value_or(FileStatus{.regular = true}).regular) {
      Walk(folder + name + "/", parts);
    }
  }
}

std::vector<std::string> PartFolder::ListPublished() const {
  std::vector<std::string> parts;
  Walk(path_, parts);
  return parts;
}

uint64_t PartFolder::NumberIn(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1 + kPartPrefix.size());
  uint64_t number = 0;
  std::from_chars(path.data(), path.data() + path.size(), number);
  return number;
}

void PartFolder::RemovePublished() const {
  std::set<std::string, std::greater<>> folders;  // Each before its parent.
  for (const std::string& path : ListPublished()) {
    disk_.Remove(path);
    for (std::string folder = FolderOf(path); folder.size() > path_.size(); folder = FolderOf(folder))
      folders.insert(folder);
  }
  for (const std::string& folder : folders)
    disk_.List(folder).empty() ? disk_.Remove(folder) : disk_.SyncFolder(folder);
  disk_.SyncFolder(path_);
}

void PartFolder::Append(Part& part, std::span<const std::string> pieces) const {
  const std::string path = UnfinishedPath(part.number);
  if (part.size == 0) {
    disk_.MakeFolder(unfinished_);
  } else if (disk_.Status(path).value_or(FileStatus()).size != part.size) {
    throw MeddledWith(path, "changed or removed");
  }
  const std::unique_ptr<DiskFile> file = disk_.Append(path, part.size);
  for (const std::string& piece : pieces) {
    file->Write(piece);
    part.size += piece.size();
  }
}

void PartFolder::Sync(std::span<const uint64_t> numbers) const {
  for (const uint64_t number : numbers) {
    try {
      disk_.SyncFile(UnfinishedPath(number));
    } catch (const Error& error) {
      if (error.state != sqlstate::kUndefinedFile) throw;
    }
  }
  if (!numbers.empty()) disk_.SyncFolder(unfinished_);
}

void PartFolder::Publish(std::span<const Part> parts, bool durably) const {
  std::set<std::string> folders;
  for (const Part& part : parts) {
    const std::string from = UnfinishedPath(part.number);
    const std::string to = PublishedPath(part);
    const std::optional<FileStatus> status = disk_.Status(from);
    if (!status || status->size != part.size) throw MeddledWith(from, "changed or removed");
    // After a loss of power, a file may have both its names.
    if (disk_.Status(to).value_or(*status).identity != status->identity) throw MeddledWith(to, "created");
    if (folders.insert(path_ + part.folder).second) disk_.MakeFolder(path_ + part.folder);
    disk_.Rename(from, to);
  }
  if (!durably || parts.empty()) return;
  for (const std::string& folder : folders) disk_.SyncFolder(folder);
  // Or else a part that its reader has taken away could come back.
  disk_.SyncFolder(unfinished_);
}

bool PartFolder::IsUnfinished(const Part& part) const { return disk_.Status(UnfinishedPath(part.number)).has_value(); }

bool PartFolder::IsPublished(const Part& part) const {
  if (!disk_.Status(PublishedPath(part))) return false;
  disk_.SyncFolder(path_ + part.folder);  // Its writer may have died before it could.
  return true;
}

void PartFolder::RollBack(const Part& part) const {
  const std::string path = UnfinishedPath(part.number);
  if (disk_.Status(path).value_or(FileStatus()).size < part.size) throw MeddledWith(path, "shortened or removed");
  disk_.Append(path, part.size);
}

void PartFolder::RemoveUnfinished(std::span<const Part> except) const {
  std::set<std::string> kept;
  for (const Part& part : except) kept.insert(UnfinishedPath(part.number));
  for (const std::string& name : disk_.List(unfinished_)) {
    if (!kept.contains(unfinished_ + name)) disk_.Remove(unfinished_ + name);
  }
  if (kept.empty() && disk_.Status(unfinished_)) disk_.Remove(unfinished_);
}

}  // namespace tailrace
