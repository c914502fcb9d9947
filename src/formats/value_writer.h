#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "base/time_zone.h"
#include "data/column.h"

// What the encoders share: writing through a plain pointer, which is several times faster than std::string::append.
namespace tailrace {

class Appender {
 public:
  explicit Appender(std::string& out) : out_(out), next_(out.data() + out.size()), end_(next_) {}
  ~Appender() { out_.resize(next_ - out_.data()); }
  Appender(const Appender&) = delete;
  Appender& operator=(const Appender&) = delete;

  // Room for `size` bytes. Say with Advance where the writing stopped.
  char* Reserve(size_t size) {
    if (static_cast<size_t>(end_ - next_) < size) Grow(size);
    return next_;
  }
  void Advance(char* next) { next_ = next; }
  void Append(char c) {
    *Reserve(1) = c;
    ++next_;
  }
  void Append(std::string_view text) { Advance(std::copy(text.begin(), text.end(), Reserve(text.size()))); }

 private:
  void Grow(size_t size);

  std::string& out_;
  char* next_;
  char* end_;
};

// Writes the values of one column as AppendValue does.
class ValueWriter {
 public:
  ValueWriter(const Column& column, const TimeZone& zone) : column_(column), zone_(zone) {}

  bool IsNull(size_t row) const { return column_.IsNull(row); }
  // The value is not NULL. The text lasts until the next call.
  std::string_view Text(size_t row);
  void Write(size_t row, Appender& out);

 private:
  char* WriteTimestamp(int64_t time, char* to);

  const Column& column_;
  TimeZone zone_;
  std::string scratch_;
  int64_t day_ = INT64_MIN;  // Whose text is in `date_`.
  std::array<char, 10> date_{};
};

using SixteenBytes = unsigned char __attribute__((vector_size(16)));

// Whether `test` holds for any byte of the text. It is given single bytes and vectors of them.
template <typename Test>
bool AnyByte(std::string_view text, Test test) {
  using Halves = uint64_t __attribute__((vector_size(16)));
  const auto any = [&](size_t first, size_t second) {
    const Halves bytes = {LoadUnaligned<uint64_t>(&text[first]), LoadUnaligned<uint64_t>(&text[second])};
    const auto found = reinterpret_cast<Halves>(test(reinterpret_cast<SixteenBytes>(bytes)));
    return (found[0] | found[1]) != 0;
  };
  if (text.size() < 8) return std::ranges::any_of(text, [&](unsigned char c) { return test(c) != 0; });
  size_t at = 0;
  for (; at + 16 < text.size(); at += 16) {
    if (any(at, at + 8)) return true;
  }
  return any(std::min(at, text.size() - 8), text.size() - 8);
}

}  // namespace tailrace
