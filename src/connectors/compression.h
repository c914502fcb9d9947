#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tailrace {

enum class Compression : uint8_t { kNone, kGzip, kZstd };

// By the first bytes, whatever the file is called. Nothing if it takes more of them to tell.
std::optional<Compression> DetectCompression(std::string_view head, bool at_end);
// By the ending of a path, which is removed.
Compression TakeCompressionEnding(std::string_view& path);

// Unpacks a series of gzip members or zstd frames.
class Decompressor {
 public:
  static std::unique_ptr<Decompressor> For(Compression compression);
  virtual ~Decompressor() = default;

  // Moves both spans on past what it has read and written. Throws if the data is damaged.
  virtual void Run(std::string_view& in, std::span<char>& out) = 0;
  // Whether the input may end here.
  virtual bool AtBoundary() const = 0;
};

// One whole member or frame. A file of several reads as their concatenation.
std::string Compress(Compression compression, std::string_view bytes);

}  // namespace tailrace
