#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tailrace {

// The entries of earlier shells, one to a line. Each is appended as it is typed, so shells that run side by side lose
// none. A file that cannot be read or written is no history, and no error.
class HistoryFile {
 public:
  static constexpr size_t kMaxEntries = 5000;

  // $TAILRACE_HISTORY, or tailrace/history in the XDG state folder.
  HistoryFile();

  // The newest ones, in their order. It cuts down a file that has many more.
  std::vector<std::string> Load() const;
  // Unless it spells out a password or the like.
  void Append(std::string_view entry) const;

 private:
  std::string path_;
};

}  // namespace tailrace
