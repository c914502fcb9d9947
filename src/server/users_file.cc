#include "server/users_file.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/escaping.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "base/descriptor.h"
#include "base/disk.h"
#include "base/text.h"
#include "server/crypto.h"

namespace tailrace {
namespace {

constexpr std::string_view kRoleNames[] = {"read", "write", "admin"};
constexpr std::string_view kDecoyKeyWord = "decoy-key";
constexpr size_t kMostUserNameBytes = 63;  // PostgreSQL's clients expect no more.

std::vector<std::string> WordsOfLine(std::string_view line) {
  std::istringstream stream{std::string(line)};
  std::vector<std::string> words;
  for (std::string word; stream >> word && !word.starts_with('#');) words.push_back(word);
  return words;
}

// The messages show nothing of the line, where someone may have typed a password.
void ParseUserLine(const std::vector<std::string>& words, UserList& list) {
  if (words.size() == 2 && words[0] == kDecoyKeyWord) {
    list.decoy_key = words[1];
    return;
  }
  const auto refuse = [](std::string_view cause) {
    return Error(sqlstate::kBadParameter, "{}", cause).WithHint("\"tailrace user add\" writes such lines.");
  };
  if (words.size() != 3) throw refuse("a line has a name, a role and a verifier");
  const std::optional<Role> role = RoleNamed(words[1]);
  if (!role) throw refuse("the role has to be admin, write or read");
  const std::optional<ScramVerifier> verifier = ScramVerifier::Parse(words[2]);
  if (!verifier) throw refuse("the third word is not a SCRAM-SHA-256 verifier");
  CheckUserName(words[0]);
  if (std::ranges::count(list.users, words[0], &User::name) > 0) throw refuse("an earlier line has the same name");
  list.users.push_back({words[0], *role, *verifier});
}

UserList ParseUsers(std::string_view text, const std::string& path) {
  UserList list;
  size_t number = 0;
  for (const std::string_view line : Split(text, '\n')) {
    ++number;
    try {
      if (const std::vector<std::string> words = WordsOfLine(line); !words.empty()) ParseUserLine(words, list);
    } catch (const Error& error) {
      throw error.In(fmt::format("{} line {}", path, number));
    }
  }
  return list;
}

std::string WithoutUser(std::string_view text, const std::string& name) {
  std::string kept;
  if (text.ends_with('\n')) text.remove_suffix(1);
  if (text.empty()) return kept;
  for (const std::string_view line : Split(text, '\n')) {
    const std::vector<std::string> words = WordsOfLine(line);
    if (words.size() != 3 || words[0] != name) kept.append(line).push_back('\n');
  }
  return kept;
}

// At once or not at all. A file that exists keeps its owner and its permissions, and a new one is private.
void ReplaceUsersFile(const std::string& given, std::string_view text) {
  const std::string path = std::filesystem::weakly_canonical(given);
  std::string temporary = path + ".XXXXXX";
  const OwnedDescriptor file(mkstemp(temporary.data()), "create", given);
  absl::Cleanup remove = [&] { unlink(temporary.c_str()); };
  const std::unique_ptr<DiskFile> output = LocalDisk().Append(temporary, 0);
  output->Write(text);
  if (struct stat old{}; stat(path.c_str(), &old) == 0) {
    if (fchown(*file, old.st_uid, old.st_gid) != 0 || fchmod(*file, old.st_mode & ACCESSPERMS) != 0) {
      throw SystemError("keep the owner of", given);
    }
  }
  output->Sync();
  LocalDisk().Rename(temporary, path);
  std::move(remove).Cancel();
  LocalDisk().SyncFolder(FolderOf(path));
}

}  // namespace

std::optional<Role> RoleNamed(std::string_view name) {
  const auto* found = std::ranges::find(kRoleNames, name);
  return found == std::end(kRoleNames) ? std::nullopt : std::optional(static_cast<Role>(found - kRoleNames));
}

void CheckUserName(std::string_view name) {
  if (name.empty() || name.size() > kMostUserNameBytes || name.starts_with('#') || Printable(name) != name ||
      name.find_first_of(" :") != std::string_view::npos) {
    throw Error(sqlstate::kBadParameter,
                "a user's name has 1 to {} bytes, without spaces, colons or control characters, and no # in front",
                kMostUserNameBytes);
  }
}

UserList ReadUsersFile(const std::string& path) { return ParseUsers(ReadWholeFile(LocalDisk(), path), path); }

void AddUser(const std::string& path, const User& user) {
  const std::string before = LocalDisk().Status(path) ? ReadWholeFile(LocalDisk(), path) : "";
  std::string text = WithoutUser(before, user.name);
  if (ParseUsers(before, path).decoy_key.empty()) {
    text += fmt::format("{} {}\n", kDecoyKeyWord, absl::Base64Escape(crypto::RandomBytes(crypto::kDigestBytes)));
  }
  text += fmt::format("{} {} {}\n", user.name, kRoleNames[static_cast<size_t>(user.role)], user.verifier.Text());
  ReplaceUsersFile(path, text);
}

void RemoveUser(const std::string& path, const std::string& name) {
  const std::string before = ReadWholeFile(LocalDisk(), path);
  if (std::ranges::count(ParseUsers(before, path).users, name, &User::name) == 0) {
    throw Error(sqlstate::kUndefinedObject, "{} has no user {}", path, Excerpt(name));
  }
  ReplaceUsersFile(path, WithoutUser(before, name));
}

}  // namespace tailrace
