#include "server/http/upload_body.h"

#include <algorithm>

#include "base/text.h"
#include "connectors/compression.h"
#include "server/http/refusal.h"

namespace tailrace::http {
namespace {

constexpr size_t kUnpackedAtOnce = 64 << 10;

Compression CompressionOf(const ByteBuffer& body) { return *DetectCompression(body.View(), /*at_end=*/true); }

}  // namespace

void CheckContentEncoding(const Head& head) {
  const std::string coding = ToLower(head.Field("content-encoding").value_or("identity"));
  if (coding == "identity" || coding == "gzip" || coding == "x-gzip" || coding == "zstd") return;
  throw Refusal(415, Error(sqlstate::kNotSupported, "Content-Encoding can be gzip or zstd, not {}", Excerpt(coding)));
}

ByteBuffer Unpack(ByteBuffer body, size_t most_bytes) {
  const std::unique_ptr<Decompressor> decompressor = Decompressor::For(CompressionOf(body));
  if (!decompressor) return body;
  ByteBuffer unpacked;
  std::span<char> room;
  // While the room is filled, more may be waiting inside the decompressor.
  for (std::string_view rest = body.View(); !rest.empty() || room.empty();) {
    room = unpacked.Room(kUnpackedAtOnce);
    decompressor->Run(rest, room);
    unpacked.Resize(unpacked.Size() + kUnpackedAtOnce - room.size());
    if (unpacked.Size() <= most_bytes) continue;
    throw Refusal(413, Error(sqlstate::kLimitExceeded, "unpacked, the body is over the limit of {} bytes", most_bytes)
                           .WithHint("Send it in parts, or raise --max-upload-size."));
  }
  if (!decompressor->AtBoundary()) throw Error(sqlstate::kBadRecord, "the compressed body is cut short");
  // The engine would unpack that too, past the limit.
  if (CompressionOf(unpacked) != Compression::kNone) throw Error(sqlstate::kBadRecord, "the body is compressed twice");
  return unpacked;
}

}  // namespace tailrace::http
