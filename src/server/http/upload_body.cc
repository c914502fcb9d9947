#include "server/http/upload_body.h"

#include <algorithm>

#include "base/text.h"
#include "connectors/compression.h"
#include "server/http/refusal.h"

namespace tailrace::http {
namespace {

constexpr size_t kLeastUnpackedPiece = 64 << 10;
constexpr size_t kMostUnpackedPiece = 4 << 20;

Compression CompressionOf(const std::vector<std::string>& pieces) {
  return pieces.empty() ? Compression::kNone : *DetectCompression(pieces[0], /*at_end=*/true);
}

}  // namespace

void CheckContentEncoding(const Head& head) {
  const std::string coding = ToLower(head.Field("content-encoding").value_or("identity"));
  if (coding == "identity" || coding == "gzip" || coding == "x-gzip" || coding == "zstd") return;
  throw Refusal(415, Error(sqlstate::kNotSupported, "Content-Encoding can be gzip or zstd, not {}", Excerpt(coding)));
}

std::vector<std::string> Unpack(std::vector<std::string> pieces, size_t most_bytes) {
  const std::unique_ptr<Decompressor> decompressor = Decompressor::For(CompressionOf(pieces));
  if (!decompressor) return pieces;
  std::vector<std::string> unpacked;
  std::span<char> room;
  size_t total = 0;
  for (const std::string& piece : pieces) {
    // While the room is filled, more may be waiting inside the decompressor.
    for (std::string_view rest = piece; !rest.empty() || room.empty();) {
      if (room.empty()) room = unpacked.emplace_back(std::clamp(total, kLeastUnpackedPiece, kMostUnpackedPiece), '\0');
      const size_t before = room.size();
      decompressor->Run(rest, room);
      total += before - room.size();
      if (total <= most_bytes) continue;
      throw Refusal(413, Error(sqlstate::kLimitExceeded, "unpacked, the body is over the limit of {} bytes", most_bytes)
                             .WithHint("Send it in parts, or raise --max-upload-size."));
    }
  }
  if (!decompressor->AtBoundary()) throw Error(sqlstate::kBadRecord, "the compressed body is cut short");
  unpacked.back().resize(unpacked.back().size() - room.size());
  if (unpacked.back().empty()) unpacked.pop_back();
  // The engine would unpack that too, past the limit.
  if (CompressionOf(unpacked) != Compression::kNone) throw Error(sqlstate::kBadRecord, "the body is compressed twice");
  return unpacked;
}

}  // namespace tailrace::http
