#include "formats/value_writer.h"

#include <charconv>

#include "base/calendar.h"
#include "data/value_text.h"

namespace tailrace {
namespace {

constexpr size_t kRoom = 32;  // For an integer or a timestamp.

char* WriteTwoDigits(uint32_t value, char* to) {
  to[0] = static_cast<char>('0' + value / 10);
  to[1] = static_cast<char>('0' + value % 10);
  return to + 2;
}

bool HasFourDigitYear(int64_t time) { return time >= Midnight({1, 1, 1}) && time < Midnight({10000, 1, 1}); }

}  // namespace

void Appender::Grow(size_t size) {
  // The string's capacity doubles by itself. A larger step here would only fill more of it with zeros.
  constexpr size_t kStep = 4096;
  const size_t used = next_ - out_.data();
  out_.resize(used + size + kStep);
  next_ = out_.data() + used;
  end_ = out_.data() + out_.size();
}

std::string_view ValueWriter::Text(size_t row) {
  if (column_.GetType().id == TypeId::kText) return column_.Get<std::string_view>(row);
  scratch_.clear();
  AppendValue(scratch_, column_, row, zone_);
  return scratch_;
}

void ValueWriter::Write(size_t row, Appender& out) {
  const Type type = column_.GetType();
  if (type.IsInteger()) {
    char* to = out.Reserve(kRoom);
    return out.Advance(std::to_chars(to, to + kRoom, column_.Get<int64_t>(row)).ptr);
  }
  const bool in_utc = type.id == TypeId::kTimestampTz && zone_.IsUtc();
  if ((type.id == TypeId::kTimestamp || in_utc) && HasFourDigitYear(column_.Get<int64_t>(row))) {
    out.Advance(WriteTimestamp(column_.Get<int64_t>(row), out.Reserve(kRoom)));
    if (in_utc) out.Append("+00");
    return;
  }
  out.Append(Text(row));
}

char* ValueWriter::WriteTimestamp(int64_t time, char* to) {
  if (const int64_t day = FloorDiv(time, kDay); day != day_) {
    day_ = day;
    const CivilDate date = CivilFromDays(day);
    const auto year = static_cast<uint32_t>(date.year);
    *WriteTwoDigits(year % 100, WriteTwoDigits(year / 100, date_.data())) = '-';
    *WriteTwoDigits(date.month, &date_[5]) = '-';
    WriteTwoDigits(date.day, &date_[8]);
  }
  const int64_t of_day = time - day_ * kDay;
  const auto seconds = static_cast<uint32_t>(of_day / kSecond);
  const auto micros = static_cast<uint32_t>(of_day % kSecond);
  to = std::copy(date_.begin(), date_.end(), to);
  *to = ' ';
  to = WriteTwoDigits(seconds / 3600, to + 1);
  *to = ':';
  to = WriteTwoDigits(seconds / 60 % 60, to + 1);
  *to = ':';
  to = WriteTwoDigits(seconds % 60, to + 1);
  if (micros == 0) return to;
  *to = '.';
  to = WriteTwoDigits(micros % 100, WriteTwoDigits(micros / 100 % 100, WriteTwoDigits(micros / 10000, to + 1)));
  while (to[-1] == '0') --to;
  return to;
}

}  // namespace tailrace
