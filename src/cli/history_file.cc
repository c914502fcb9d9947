#include "cli/history_file.h"

#include <fcntl.h>
#include <re2/re2.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

namespace tailrace {
namespace {

std::string HistoryPath() {
  if (const char* path = std::getenv("TAILRACE_HISTORY")) return path;
  const char* state = std::getenv("XDG_STATE_HOME");
  if (state != nullptr && state[0] == '/') return std::string(state) + "/tailrace/history";
  const char* home = std::getenv("HOME");
  return home == nullptr || home[0] == '\0' ? "" : std::string(home) + "/.local/state/tailrace/history";
}

// A value that starts with ${ comes from the environment, and gives nothing away.
bool SpellsOutSecret(std::string_view entry) {
  static const RE2 secret(R"((?i)(password|passwd|secret|token|api_?key)\w*["']?\s*(=>?)?\s*E?'([^$']|\$[^{]))"
                          R"(|://[^/\s:']*:([^$/\s']|\$[^{])[^/\s']*@|bearer\s+[^$\s'])");
  return RE2::PartialMatch({entry.data(), entry.size()}, secret);
}

std::string AsLine(std::string_view entry) {
  std::string line;
  for (const char c : entry) {
    if (c == '\n' || c == '\\') line += '\\';
    line += c == '\n' ? 'n' : c;
  }
  return line + '\n';
}

std::string FromLine(std::string_view line) {
  std::string entry;
  for (size_t i = 0; i < line.size(); ++i) {
    const bool escaped = line[i] == '\\' && i + 1 < line.size();
    if (escaped) ++i;
    entry += escaped && line[i] == 'n' ? '\n' : line[i];
  }
  return entry;
}

void WriteHistory(const std::string& path, int how, std::string_view lines) {
  constexpr mode_t kPrivate = S_IRUSR | S_IWUSR;
  for (size_t slash = path.find('/', 1); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    mkdir(path.substr(0, slash).c_str(), S_IRWXU);
  }
  const int file = open(path.c_str(), how | O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, kPrivate);
  if (file < 0) return;
  struct stat status {};
  if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && fchmod(file, kPrivate) == 0) {
    [[maybe_unused]] const ssize_t written = write(file, lines.data(), lines.size());
  }
  close(file);
}

}  // namespace

HistoryFile::HistoryFile() : path_(HistoryPath()) {}

std::vector<std::string> HistoryFile::Load() const {
  struct stat status {};
  if (stat(path_.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  std::vector<std::string> entries;
  std::ifstream file(path_);
  for (std::string line; std::getline(file, line);) entries.push_back(FromLine(line));
  if (entries.size() <= kMaxEntries) return entries;
  const bool overgrown = entries.size() > 2 * kMaxEntries;
  entries.erase(entries.begin(), entries.end() - kMaxEntries);
  if (overgrown) {
    std::string lines;
    for (const std::string& entry : entries) lines += AsLine(entry);
    WriteHistory(path_, O_TRUNC, lines);
  }
  return entries;
}

void HistoryFile::Append(std::string_view entry) const {
  if (!SpellsOutSecret(entry)) WriteHistory(path_, O_APPEND, AsLine(entry));
}

}  // namespace tailrace
