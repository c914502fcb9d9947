#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "base/file.h"

namespace tailrace {

// Each file of a source is a partition. It is known by its text, unpacked and converted, so that it is still known
// when it has been renamed, copied or packed. The structs here are saved as base/serial.h lays them out.

// Of the `size` bytes before `end`.
struct Fingerprint {
  static constexpr size_t kBytes = 4096;

  static Fingerprint Of(std::string_view bytes, uint64_t end);
  // The last kBytes before `end`, or as many of them as the file has.
  static std::string BytesBefore(const InputFile& file, uint64_t end);
  static auto Members(auto& self) { return std::tie(self.end, self.size, self.hash); }

  bool IsIn(const InputFile& file) const;
  auto operator<=>(const Fingerprint&) const = default;

  uint64_t end = 0;
  uint64_t size = 0;
  uint64_t hash = 0;
};

struct FileBookmark {
  static auto Members(auto& self) {
    return std::tie(self.name, self.identity, self.offset, self.line, self.bracket_depth, self.skipping_line,
                    self.owes_line_end, self.finished, self.tail, self.stored_tail);
  }

  std::string name;                        // See SourceFolder.
  std::pair<uint64_t, uint64_t> identity;  // Only to choose among files that are alike.
  uint64_t offset = 0;                     // In the text. 0 if no record has been read; then the next three are unset.
  int64_t line = 0;
  int32_t bracket_depth = 0;
  bool skipping_line = false;  // The offset is inside a record that was too long.
  bool owes_line_end = false;  // The last record was read without its line end, which is dropped if it comes.
  bool finished = false;       // All that the file had was read.
  Fingerprint tail;            // Of the last text that was seen, which may go beyond the offset.
  // Of the file's own bytes, which spares unpacking it for a check. A followed file has none.
  std::optional<Fingerprint> stored_tail;
};

// A partition is called "trips.csv#4096-<hash in hex>": the name of its file and the fingerprint of the start of its
// text, both as they were when it was first read. So it can be found without a bookmark. A "+" is added while that
// name is taken.
std::string PartitionOf(std::string_view name, std::string_view head);
std::pair<std::string, Fingerprint> ParsePartition(std::string_view partition);

// What a pass that keeps bookmarks knows of a file.
struct Trail {
  std::string partition;  // Empty until the start of a new file has been read.
  std::optional<FileBookmark> from;
};

// The folder before the first wildcard of a path. Names are relative to it, so that it can be moved.
class SourceFolder {
 public:
  explicit SourceFolder(std::string_view pattern)
      : prefix_(pattern.substr(0, pattern.rfind('/', pattern.find_first_of("*?[{")) + 1)) {}

  std::string NameOf(const std::string& path) const {
    return path.substr(path.starts_with(prefix_) ? prefix_.size() : 0);
  }
  std::string PathOf(const std::string& name) const { return prefix_ + name; }

 private:
  std::string prefix_;
};

}  // namespace tailrace
