#include "formats/cell_reader.h"

#include <cmath>

#include "base/calendar.h"
#include "base/text.h"
#include "data/decimal.h"
#include "data/number_text.h"
#include "formats/inference.h"
#include "formats/number_spelling.h"
#include "formats/time_spelling.h"
#include "formats/windows_1252.h"

namespace tailrace {
namespace {

// A type that nobody asked for must give back what was written.
void CheckNothingIsLost(std::string_view text, const SpelledNumber& number, Type type) {
  const auto refuse = [&](std::string_view what) {
    throw Error(sqlstate::kBadText, "{} has {}, which type {} would drop", Excerpt(text), what, type.Name());
  };
  if (number.has_leading_zero) refuse("a leading zero");
  if (IsTelephoneNumber(number)) refuse("a plus sign");
  if (type.id == TypeId::kDecimal && number.Places() > type.scale) refuse("further places");
  if (type.IsFloat() && IsTooLongForDouble(number)) refuse("last digits");
}

std::string DateText(const WrittenTime& time) {
  const CivilDate date = DateOf(time.local);
  return fmt::format("{} {}", date.day, kMonthNames[date.month - 1]);
}

}  // namespace

CellReader::CellReader(const FormatOptions& options, Conventions conventions, Column& column)
    : options_(options),
      spelling_(options.spelling),
      conventions_(conventions),
      rules_{.zone = options.zone, .offset_to_utc = true, .json_arrays = true},
      column_(column),
      type_(column.GetType()) {}

std::optional<BadCell> CellReader::Read(std::string_view text, size_t row) {
  std::string recoded;
  try {
    if (!IsValidUtf8(text)) text = recoded = Recode(text);
    if (type_.GetStorage() != Storage::kText && spelling_.MeansNull(text)) {
      column_.SetNull(row);
    } else if (type_.IsNumber()) {
      StoreNumber(text, row);
    } else if (type_.IsPointInTime()) {
      StoreTime(text, row);
    } else {
      ParseValue(text, rules_, column_, row);
    }
    return std::nullopt;
  } catch (const Unclear& error) {
    column_.SetNull(row);
    return BadCell{.error = static_cast<const Error&>(error), .unclear = true};
  } catch (const Error& error) {
    column_.SetNull(row);
    return BadCell{.error = error, .wider = options_.inferred ? WiderType(type_, text, options_) : Type()};
  }
}

std::string CellReader::Recode(std::string_view bytes) {
  std::optional<std::string> text = spelling_.may_be_windows_1252 ? FromWindows1252(bytes) : std::nullopt;
  if (!text) {
    throw Unclear(Error(sqlstate::kBadEncoding, "invalid UTF-8 in {}", Excerpt(bytes))
                      .WithHint("If the file has another encoding, name it, as in encoding = 'windows-1251'."));
  }
  remark_ = {"encoding", 0,
             fmt::format("text that is not UTF-8 is read as Windows-1252, here {}; the option encoding names another",
                         Excerpt(*text, 40))};
  return std::move(*text);
}

void CellReader::StoreNumber(std::string_view text, size_t row) {
  const NumberReadings readings(text, spelling_.thousands);
  if (!readings.point && !readings.comma) return ParseValue(text, rules_, column_, row);  // NaN, or the usual error.

  const DecimalMark mark = conventions_.mark;
  const bool open = mark == DecimalMark::kEither || mark == DecimalMark::kPointOrUnknownComma;
  if (open && readings.Differ() && (mark == DecimalMark::kEither || !readings.point->has_mark || type_.IsInteger())) {
    throw Unclear(Error(sqlstate::kBadText, "{} may be {} or {}, and the data does not settle which", Excerpt(text),
                        readings.point->plain, readings.comma->plain)
                      .WithHint("Say decimal_separator = '.' or decimal_separator = ','."));
  }
  const bool by_comma = open ? !readings.point : mark == DecimalMark::kComma;
  const std::optional<SpelledNumber>& number = by_comma ? readings.comma : readings.point;
  if (!number) {
    throw Unclear(Error(sqlstate::kBadText, "invalid input syntax for type {} with a decimal {}: {}", type_.Name(),
                        by_comma ? "comma" : "point", Excerpt(text))
                      .WithHint(fmt::format(
                          "If the column has the other, say decimal_separator = '{}'. If it has both, declare it TEXT.",
                          by_comma ? '.' : ',')));
  }
  if (options_.inferred) CheckNothingIsLost(text, *number, type_);
  // pandas writes 12.0 for the integers of a column that has gaps.
  const bool whole = type_.IsInteger() && (number->has_mark || number->exponent) && number->Places() == 0;
  std::string plain = number->plain;
  if (const std::optional<Decimal> value = whole ? ParseDecimal(plain, 0) : std::nullopt)
    AppendDecimal(plain = "", *value);
  try {
    ParseValue(plain, rules_, column_, row);
  } catch (Error& error) {
    if (plain != text) error.message += fmt::format(", written {}", Excerpt(text));
    throw;
  }
}

void CellReader::StoreTime(std::string_view text, size_t row) {
  std::optional<WrittenTime> time = ReadAnyTime(text);
  if (!time) time = ParseTimestamp(text);
  if (!time) {
    try {
      return ParseValue(text, rules_, column_, row);
    } catch (const Error& error) {
      if (error.state == sqlstate::kDatetimeOverflow) throw;
      throw error.WithHint(LooksLikeNumber(text)
                               ? "Say what it counts, as in timestamp_format = 'epoch_s', 'epoch_ms' or 'spreadsheet'."
                               : "A format can be given, as in timestamp_format = '%d/%m/%Y %H:%M'.");
    }
  }
  if (options_.inferred && type_.id == TypeId::kDate && FloorMod(time->local, kDay) != 0) {
    throw Error(sqlstate::kBadDatetime, "{} has a time of day, which type date would drop", Excerpt(text));
  }
  column_.Set(row, PointInTime(*time, type_.id, rules_));
}

std::optional<WrittenTime> CellReader::ReadAnyTime(std::string_view text) {
  // One file may have times in several forms, so what does not match the format is read without it.
  if (spelling_.time_pattern) {
    if (std::optional<WrittenTime> time = spelling_.time_pattern->Read(text, options_.zone)) return time;
    if (spelling_.time_pattern->HasDayBetweenYearAndMonth()) {
      throw Unclear(Error(sqlstate::kBadDatetime, "{} does not match timestamp_format", Excerpt(text)));
    }
  }
  const bool spells_date = type_.id == TypeId::kDate && text.size() == 8 && ParseTimestamp(text);
  if (conventions_.epoch != nullptr && !spells_date && LooksLikeNumber(text)) return ReadEpoch(text);

  const TimeReadings readings = ReadTime(text, options_.zone);
  if (!readings.Any()) return std::nullopt;
  if (!readings.swappable) return readings.day_first;
  if (conventions_.order == DateOrder::kYearInDoubt) {
    throw Unclear(Error(sqlstate::kBadDatetime, "{} is ambiguous: its year may be first or last", Excerpt(text))
                      .WithHint("Give a format that matches all of it, as in timestamp_format = '%y/%m/%d'."));
  }
  if (conventions_.order == DateOrder::kEither) {
    if (!readings.Differ()) return readings.day_first ? readings.day_first : readings.month_first;
    throw Unclear(
        Error(sqlstate::kBadDatetime, "{} is ambiguous: it may be {} or {}, and the data does not settle which",
              Excerpt(text), DateText(*readings.day_first), DateText(*readings.month_first))
            .WithHint("Say timestamp_format = 'day_first' or 'month_first', or a format such as '%d/%m/%Y'."));
  }
  const bool day_first = conventions_.order == DateOrder::kDayFirst;
  if (const std::optional<WrittenTime>& time = day_first ? readings.day_first : readings.month_first) return time;
  throw Unclear(
      Error(sqlstate::kDatetimeOverflow, "{} is no date with the {} first", Excerpt(text), day_first ? "day" : "month")
          .WithHint("The order comes from timestamp_format, or else from the other dates."));
}

std::optional<WrittenTime> CellReader::ReadEpoch(std::string_view text) {
  const Epoch& unit = *conventions_.epoch;
  const std::optional<WrittenTime> time = unit.Read(text);
  if (time && time->local >= kFirstUsualTime) return time;
  const Epoch* likely = Epoch::Likely(text);
  if (!time) {
    throw Unclear(
        Error(sqlstate::kDatetimeOverflow, "{} is out of range as {}", Excerpt(text), unit.name)
            .WithHint(likely != nullptr ? fmt::format("It looks like timestamp_format = '{}'.", likely->name) : ""));
  }
  if (likely != nullptr) {
    remark_ = {"epoch", 0,
               fmt::format("{} is in 1970 as {}; it looks like timestamp_format = '{}'", Excerpt(text), unit.name,
                           likely->name)};
  }
  return time;
}

bool CanSpell(std::string_view text, Type type, const FormatOptions& options) {
  Column column(type, 1);
  Conventions conventions = options.spelling.presumed;
  if (!options.spelling.states_mark) conventions.mark = DecimalMark::kEither;
  if (conventions.epoch == nullptr && type.IsPointInTime()) conventions.epoch = Epoch::Likely(text);
  const std::optional<BadCell> bad = CellReader(options, conventions, column).Read(text, 0);
  return text.empty() || !bad || bad->unclear;
}

}  // namespace tailrace
