#include "connectors/file_names.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "connectors/compression.h"
#include "data/number_text.h"

namespace tailrace {
namespace {

constexpr std::string_view kRotationCharacters = "0123456789.-_:T";

bool IsRotationEnding(std::string_view ending) {
  return ending.size() >= 2 && std::string_view(".-_").find(ending[0]) != std::string_view::npos &&
         IsDigit(ending[1]) && ending.find_first_not_of(kRotationCharacters) == std::string_view::npos;
}

// Removes the ".1" of app.log.1 and the "-20240131" of messages-20240131, and gives it.
std::string_view TakeRotationEnding(std::string_view& path) {
  const size_t stem = path.find_last_not_of(kRotationCharacters) + 1;
  for (size_t at = std::max<size_t>(stem, path.rfind('/') + 2); at < path.size(); ++at) {
    const std::string_view ending = path.substr(at);
    if (!IsRotationEnding(ending)) continue;
    path = path.substr(0, at);
    return ending;
  }
  return {};
}

// Numbers are padded so that they sort by value.
std::string NaturalKey(std::string_view text) {
  std::string key;
  for (size_t i = 0; i < text.size(); ++i) {
    if (IsDigit(text[i]) && (i == 0 || !IsDigit(text[i - 1]))) {
      const size_t digits = std::min(text.find_first_not_of("0123456789", i), text.size()) - i;
      key.append(24 - std::min<size_t>(digits, 24), '0');
    }
    key += text[i];
  }
  return key;
}

// The log, then its age by number, then its date. `logs` are the files that are known to be rotated.
std::tuple<std::string, int64_t, std::string> SortKeyOf(std::string_view path, const std::vector<std::string>& logs) {
  TakeCompressionEnding(path);
  std::string_view log = path;
  const std::string_view ending = TakeRotationEnding(log);
  if (ending.empty() || !(ToLower(log).ends_with("log") || std::binary_search(logs.begin(), logs.end(), log))) {
    return {NaturalKey(path), 0, ""};
  }
  const std::optional<int64_t> age =
      ending[0] == '.' && ending.size() <= 5 ? ParseInteger(ending.substr(1)) : std::nullopt;
  return {NaturalKey(log), -1 - age.value_or(0), NaturalKey(ending)};
}

}  // namespace

void SortOldestFirst(std::vector<std::string>& paths) {
  std::sort(paths.begin(), paths.end());
  std::vector<std::pair<std::tuple<std::string, int64_t, std::string>, std::string>> keyed;
  for (const std::string& path : paths) keyed.emplace_back(SortKeyOf(path, paths), path);
  std::sort(keyed.begin(), keyed.end());
  for (size_t i = 0; i < paths.size(); ++i) paths[i] = std::move(keyed[i].second);
}

std::vector<std::string> ListFiles(FileSystem& files, const std::string& pattern) {
  std::vector<std::string> paths = files.Match(pattern);
  SortOldestFirst(paths);
  return paths;
}

std::vector<std::string> ListWithRotations(FileSystem& files, const std::string& pattern) {
  std::vector<std::string> paths = files.Match(pattern);
  for (std::string& path : files.Match(pattern + "[-._][0-9]*")) {
    if (HasRotationEnding(path)) paths.push_back(std::move(path));
  }
  return paths;
}

Error NoFileMatches(const std::string& pattern) {
  if (pattern.find_first_of("*?[") != std::string::npos) {
    return {sqlstate::kUndefinedFile, "no file matches \"{}\"", pattern};
  }
  return {sqlstate::kUndefinedFile, "file \"{}\" does not exist", pattern};
}

bool IsRotationOf(std::string_view path, std::string_view original) {
  if (path == original) return false;
  TakeCompressionEnding(path);
  return path == original || (path.starts_with(original) && IsRotationEnding(path.substr(original.size())));
}

bool HasRotationEnding(std::string_view path) {
  TakeCompressionEnding(path);
  return !TakeRotationEnding(path).empty();
}

std::string_view LogOf(std::string_view path) {
  TakeCompressionEnding(path);
  TakeRotationEnding(path);
  return path;
}

}  // namespace tailrace
