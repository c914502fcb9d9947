#include "data/ordered_bytes.h"

#include <cstring>

namespace tailrace::ordered {
namespace {

uint8_t ByteAt(const char* in, bool descending) { return static_cast<uint8_t>(descending ? ~*in : *in); }

UInt128 ReadBigEndian(const char* in, const char* end, bool descending, UInt128 bits) {
  for (; in != end; ++in) bits = bits << 8 | ByteAt(in, descending);
  return bits;
}

std::string_view ReadText(const char* in, const char* end, bool descending, TextArena& arena) {
  char* const text = arena.Allocate(end - in);
  if (!descending && std::memchr(in, 1, end - in) == nullptr) return {text, std::copy(in, end, text)};
  char* out = text;
  while (in != end) {
    const uint8_t byte = ByteAt(in++, descending);
    *out++ = static_cast<char>(byte == 1 ? ByteAt(in++, descending) - 1 : byte);
  }
  return {text, out};
}

}  // namespace

char* Put(char* out, Int128 value) {
  if (value == static_cast<int64_t>(value)) return Put(out, static_cast<int64_t>(value));
  const auto magnitude = static_cast<UInt128>(value < 0 ? ~value : value);
  int size = 8;
  while (size < 16 && magnitude >> (8 * size) != 0) ++size;
  *out++ = static_cast<char>(value < 0 ? kMiddle - 1 - size : kMiddle + size);
  while (size-- > 0) *out++ = static_cast<char>(value >> (8 * size));
  return out;
}

char* Put(char* out, std::string_view value) {
  *out++ = static_cast<char>(kMiddle);
  if (value.find('\0') == std::string_view::npos && value.find('\1') == std::string_view::npos) {
    out += value.copy(out, value.size());
  } else {
    for (const char byte : value) {
      if (byte == 0 || byte == 1) *out++ = 1;
      *out++ = static_cast<char>(byte == 0 || byte == 1 ? byte + 1 : byte);
    }
  }
  *out = 0;
  return out + 1;
}

const char* Skip(const char* in, Storage storage, bool descending) {
  if (IsNull(in) || storage == Storage::kBool) return in + 1;
  if (storage == Storage::kFloat) return in + 9;
  if (storage != Storage::kText) return in + 1 + IntegerSize(*in);
  if (!descending) return in + std::strlen(in) + 1;
  while (ByteAt(in++, descending) != 0) {
  }
  return in;
}

void Append(std::string& out, const Column& column, size_t row, const SortKey& key) {
  if (column.IsNull(row)) return out.push_back(key.nulls_first ? kNullFirst : kNullLast);
  WithStorage(column.GetType(), [&]<typename T>(std::type_identity<T>) {
    const T value = Canonical(column.Get<T>(row));
    const size_t start = out.size();
    out.resize(start + Room(value));
    const char* end = Put(&out[start], value);
    if (key.descending) Invert(&out[start], end);
    out.resize(end - out.data());
  });
}

const char* Read(const char* in, Column& column, size_t row, bool descending) {
  const char* end = Skip(in, column.GetType().GetStorage(), descending);
  if (IsNull(in)) {
    column.SetNull(row);
    return end;
  }
  const uint8_t tag = ByteAt(in, descending);
  WithStorage(column.GetType(), [&]<typename T>(std::type_identity<T>) {
    T& value = column.MutableValues<T>()[row];
    if constexpr (std::is_same_v<T, bool>) {
      value = tag != kMiddle;
    } else if constexpr (std::is_same_v<T, double>) {
      const auto bits = static_cast<uint64_t>(ReadBigEndian(in + 1, end, descending, 0));
      value = std::bit_cast<double>((bits & kSignBit) != 0 ? bits ^ kSignBit : ~bits);
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      value = ReadText(in + 1, end - 1, descending, column.Arena());
    } else {
      value = static_cast<T>(ReadBigEndian(in + 1, end, descending, tag >= kMiddle ? 0 : ~UInt128{0}));
    }
  });
  return end;
}

}  // namespace tailrace::ordered
