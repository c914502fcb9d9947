// Digests, and bytes to and from text.

#include <md5.h>
#include <sha2.h>

#include <algorithm>

#include "base/text.h"
#include "data/value_text.h"
#include "functions/row_adapter.h"
#include "functions/text_result.h"

namespace tailrace {
namespace {

using std::string_view;

const uint8_t* Unsigned(string_view bytes) { return reinterpret_cast<const uint8_t*>(bytes.data()); }

string_view Md5(KernelCall& call, string_view bytes) {
  char* const hex = AllocateText(call, MD5_DIGEST_STRING_LENGTH);
  return MD5Data(Unsigned(bytes), bytes.size(), hex);
}

Bytea Sha256(KernelCall& call, Bytea value) {
  char* const digest = AllocateText(call, SHA256_DIGEST_LENGTH);
  SHA2_CTX context;
  SHA256Init(&context);
  SHA256Update(&context, Unsigned(value.bytes), value.bytes.size());
  SHA256Final(reinterpret_cast<uint8_t*>(digest), &context);
  return {{digest, SHA256_DIGEST_LENGTH}};
}

constexpr string_view kBase64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void AppendBase64(std::string& out, string_view bytes) {
  constexpr size_t kBytesPerLine = 57;  // MIME's 76 digits.
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const size_t size = std::min<size_t>(3, bytes.size() - at);
    uint32_t group = 0;
    for (size_t i = 0; i < size; ++i) group |= Unsigned(bytes)[at + i] << (16 - 8 * i);
    for (size_t i = 0; i < 4; ++i) out += i <= size ? kBase64Digits[group >> (18 - 6 * i) & 63] : '=';
    if (size == 3 && (at + 3) % kBytesPerLine == 0) out += '\n';
  }
}

bool ReadBase64(string_view text, std::string& out) {
  uint32_t group = 0;
  size_t digits = 0;
  int padding = 0;
  for (const char c : text) {
    if (IsSpace(c)) continue;
    const size_t value = c == '=' ? 0 : kBase64Digits.find(c);
    if (value == string_view::npos || (c == '=' ? digits % 4 < 2 : padding > 0)) return false;
    padding += c == '=' ? 1 : 0;
    group = group << 6 | static_cast<uint32_t>(value);
    if (++digits % 4 != 0) continue;
    for (int i = 0; i < 3 - padding; ++i) out += static_cast<char>(group >> (16 - 8 * i));
  }
  return digits % 4 == 0;
}

void AppendEscaped(std::string& out, string_view bytes) {
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte == 0 || byte >= 0x80) {
      out += '\\';
      for (const int shift : {6, 3, 0}) out += static_cast<char>('0' + (byte >> shift & 7));
    } else {
      out.append(c == '\\' ? 2 : 1, c);
    }
  }
}

struct Encoding {
  string_view name;
  void (*append)(std::string& out, string_view bytes);
  bool (*read)(string_view text, std::string& out);
  SqlState unreadable;
};

constexpr Encoding kEncodings[] = {
    {"hex", AppendHex, ReadHexBytes, sqlstate::kBadParameter},
    {"base64", AppendBase64, ReadBase64, sqlstate::kBadParameter},
    {"escape", AppendEscaped, ReadEscapedBytes, sqlstate::kBadText},
};

const Encoding& FindEncoding(string_view name) {
  for (const Encoding& encoding : kEncodings) {
    if (EqualsIgnoringCase(encoding.name, name)) return encoding;
  }
  throw Error(sqlstate::kBadParameter, "unrecognized encoding: {}", Excerpt(name))
      .WithHint("Use 'hex', 'base64' or 'escape'.");
}

string_view Encode(KernelCall& call, Bytea value, string_view name) {
  std::string& out = ScratchText();
  FindEncoding(name).append(out, value.bytes);
  return KeepText(call, out);
}

Bytea Decode(KernelCall& call, string_view text, string_view name) {
  const Encoding& encoding = FindEncoding(name);
  std::string& out = ScratchText();
  if (!encoding.read(text, out)) throw Error(encoding.unreadable, "invalid {} data: {}", encoding.name, Excerpt(text));
  return {KeepText(call, out)};
}

void RequireUtf8(string_view name) {
  if (EqualsIgnoringCase(name, "utf8") || EqualsIgnoringCase(name, "utf-8")) return;
  throw Error(sqlstate::kBadParameter, "invalid encoding name {}", Excerpt(name)).WithHint("Only 'UTF8' is known.");
}

Bytea ConvertTo(string_view text, string_view encoding) {
  RequireUtf8(encoding);
  return {text};
}

string_view ConvertFrom(Bytea value, string_view encoding) {
  RequireUtf8(encoding);
  const size_t valid = std::min(ValidUtf8Prefix(value.bytes), value.bytes.find('\0'));
  if (valid == value.bytes.size()) return value.bytes;
  throw Error(sqlstate::kBadEncoding, "invalid byte sequence for encoding \"UTF8\": 0x{:02x}",
              Unsigned(value.bytes)[valid]);
}

}  // namespace

void RegisterBinary(FunctionRegistry& registry) {
  registry.Add<Md5>("md5", {"The MD5 digest, in hexadecimal.", "md5('abc')", "900150983cd24fb0d6963f7d28e17f72"});
  registry.Add<Md5>("md5").Signature({TypeId::kBytea}, TypeId::kText);
  registry.Add<Sha256>("sha256", {"The SHA-256 digest.", "left(encode(sha256('abc'), 'hex'), 8)", "ba7816bf"});
  registry.Add<Encode>("encode", {"Bytes as text in `hex`, `base64` or `escape`.", "encode('abc', 'base64')", "YWJj"});
  registry.Add<Decode>(
      "decode", {"The bytes of a text in `hex`, `base64` or `escape`.", "decode('YWJj', 'base64')", "\\x616263"});
  registry.Add<ConvertTo>("convert_to",
                          {"The bytes of a text. The encoding must be UTF8.", "convert_to('é', 'UTF8')", "\\xc3a9"});
  registry.Add<ConvertFrom>("convert_from",
                            {"Bytes as a text. The encoding must be UTF8.", "convert_from('\\xc3a9', 'UTF8')", "é"});
}

}  // namespace tailrace
