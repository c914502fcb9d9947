#include "connectors/compression.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace tailrace {
namespace {

constexpr int kGzipWindowBits = 16 + MAX_WBITS;  // 16 asks zlib for the gzip header.

void SetBuffers(z_stream& stream, std::string_view in, std::span<char> out) {
  stream.next_in = reinterpret_cast<const Bytef*>(in.data());
  stream.avail_in = static_cast<uInt>(in.size());
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = static_cast<uInt>(out.size());
}

class Gunzip final : public Decompressor {
 public:
  Gunzip() { TR_CHECK(inflateInit2(&stream_, kGzipWindowBits) == Z_OK); }
  ~Gunzip() override { inflateEnd(&stream_); }

  void Run(std::string_view& in, std::span<char>& out) override {
    // Like gzip, this takes zeros after a member for padding.
    if (at_boundary_) in.remove_prefix(std::min(in.find_first_not_of('\0'), in.size()));
    if (at_boundary_ && in.empty()) return;
    SetBuffers(stream_, in, out);
    const int status = inflate(&stream_, Z_NO_FLUSH);
    in.remove_prefix(in.size() - stream_.avail_in);
    out = out.last(stream_.avail_out);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      throw Error(sqlstate::kBadRecord, "the gzip data is damaged: {}", stream_.msg != nullptr ? stream_.msg : "");
    }
    at_boundary_ = status == Z_STREAM_END;
    if (at_boundary_) inflateReset(&stream_);
  }
  bool AtBoundary() const override { return at_boundary_; }

 private:
  z_stream stream_{};
  bool at_boundary_ = true;
};

class Unzstd final : public Decompressor {
 public:
  ~Unzstd() override { ZSTD_freeDStream(stream_); }

  void Run(std::string_view& in, std::span<char>& out) override {
    if (at_boundary_ && in.empty()) return;
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const size_t status = ZSTD_decompressStream(stream_, &to, &from);
    in.remove_prefix(from.pos);
    out = out.subspan(to.pos);
    if (ZSTD_isError(status) != 0) {
      throw Error(sqlstate::kBadRecord, "the zstd data is damaged: {}", ZSTD_getErrorName(status));
    }
    at_boundary_ = status == 0;
  }
  bool AtBoundary() const override { return at_boundary_; }

 private:
  ZSTD_DStream* stream_ = ZSTD_createDStream();
  bool at_boundary_ = true;
};

}  // namespace

std::optional<Compression> DetectCompression(std::string_view head, bool at_end) {
  constexpr std::pair<std::string_view, Compression> kMagic[] = {
      {"\x1f\x8b", Compression::kGzip},
      {"\x28\xb5\x2f\xfd", Compression::kZstd},
      {"\x50\x2a\x4d\x18", Compression::kZstd},  // The skippable frame that pzstd starts with.
  };
  for (const auto& [magic, compression] : kMagic) {
    if (head.starts_with(magic)) return compression;
    if (magic.starts_with(head) && !at_end) return std::nullopt;
  }
  return Compression::kNone;
}

Compression TakeCompressionEnding(std::string_view& path) {
  const std::string lower = ToLower(path);
  const bool gzip = lower.ends_with(".gz");
  if (!gzip && !lower.ends_with(".zst")) return Compression::kNone;
  path = path.substr(0, path.rfind('.'));
  return gzip ? Compression::kGzip : Compression::kZstd;
}

std::unique_ptr<Decompressor> Decompressor::For(Compression compression) {
  if (compression == Compression::kGzip) return std::make_unique<Gunzip>();
  return compression == Compression::kZstd ? std::make_unique<Unzstd>() : nullptr;
}

std::string Compress(Compression compression, std::string_view bytes) {
  std::string packed;
  if (compression == Compression::kZstd) {
    packed.resize(ZSTD_compressBound(bytes.size()));
    packed.resize(ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), ZSTD_CLEVEL_DEFAULT));
    return packed;
  }
  z_stream stream{};
  TR_CHECK(deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWindowBits, 8, Z_DEFAULT_STRATEGY) == Z_OK);
  packed.resize(deflateBound(&stream, bytes.size()));
  SetBuffers(stream, bytes, packed);
  TR_CHECK(deflate(&stream, Z_FINISH) == Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

}  // namespace tailrace
