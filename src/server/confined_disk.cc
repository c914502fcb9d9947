#include "server/confined_disk.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <filesystem>

#include "base/descriptor.h"
#include "base/file_watch.h"
#include "base/text.h"

namespace tailrace {
namespace {

// Where a path leads, or would once its missing folders were made. Nothing if that cannot be known: for a link that
// leads nowhere, and for `..` after a name that is missing.
std::optional<std::string> Destination(std::string path) {
  if (path.empty() || path.size() >= PATH_MAX || path.find('\0') != std::string::npos) return std::nullopt;
  std::string missing;
  std::array<char, PATH_MAX> real;
  while (realpath(path.c_str(), real.data()) == nullptr) {
    while (path.size() > 1 && path.back() == '/') path.pop_back();
    const std::string name = path.substr(path.rfind('/') + 1);
    struct stat status {};
    const bool is_link = lstat(path.c_str(), &status) == 0 && S_ISLNK(status.st_mode);
    if (is_link || name == ".." || path == "." || path == "/") return std::nullopt;
    if (name != ".") missing.insert(0, "/" + name);
    path = FolderOf(path);
  }
  const std::string found = real.data();
  return found == "/" && !missing.empty() ? missing : found + missing;
}

bool IsUnderAny(const std::string& path, const std::vector<std::string>& folders) {
  return std::ranges::any_of(folders, [&](const std::string& folder) {
    return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/' || folder == "/");
  });
}

}  // namespace

ConfinedDisk::ConfinedDisk(const std::vector<std::string>& folders, const std::vector<std::string>& secrets) {
  for (const std::string& folder : folders) {
    std::error_code failure;
    if (!std::filesystem::is_directory(folder, failure)) {
      throw SystemError("allow the folder", folder, failure ? failure.value() : ENOTDIR);
    }
    folders_.push_back(std::filesystem::canonical(folder));
  }
  for (const std::string& secret : secrets) {
    const std::optional<std::string> destination = Destination(secret);
    if (!destination) throw SystemError("find", secret, ENOENT);
    secrets_.push_back(*destination);
  }
}

ConfinedDisk::Verdict ConfinedDisk::Judge(const std::string& path) const {
  const std::optional<std::string> destination = path == "-" ? std::nullopt : Destination(path);
  if (!destination || !IsUnderAny(*destination, folders_)) return Verdict::kOutside;
  return IsUnderAny(*destination, secrets_) ? Verdict::kSecret : Verdict::kAllowed;
}

const std::string& ConfinedDisk::Checked(const std::string& path) const {
  constexpr size_t kShownBytes = 200;
  const Verdict verdict = Judge(path);
  if (verdict == Verdict::kAllowed) return path;
  if (path == "-") throw Error(sqlstate::kNotAllowed, "a server does not read its standard input");
  if (verdict == Verdict::kSecret) {
    throw Error(sqlstate::kNotAllowed, "{} belongs to the server itself", Excerpt(path, kShownBytes))
        .WithHint("SQL cannot reach the data folder, the users file or the TLS key.");
  }
  throw Error(sqlstate::kNotAllowed, "{} is outside the folders that this server may use", Excerpt(path, kShownBytes))
      .WithHint(folders_.empty() ? "It has none. Start it with --allow-folder DIR."
                                 : fmt::format("By --allow-folder, they are: {}.", Join(folders_, ", ")));
}

const std::string& ConfinedDisk::CheckedName(const std::string& path) const {
  Checked(path);
  Checked(FolderOf(path));
  return path;
}

std::optional<FileStatus> ConfinedDisk::Status(const std::string& path) {
  return Judge(path) == Verdict::kAllowed ? disk_.Status(path) : std::nullopt;
}

// Taken as a path, a glob has its wildcards in names that are missing. So all before them has to be allowed.
std::vector<std::string> ConfinedDisk::Match(const std::string& pattern) {
  std::vector<std::string> paths = disk_.Match(Checked(pattern));
  std::erase_if(paths, [&](const std::string& path) { return Judge(path) != Verdict::kAllowed; });
  return paths;
}

std::unique_ptr<FileWatch> ConfinedDisk::Watch() { return disk_.Watch(); }

}  // namespace tailrace
