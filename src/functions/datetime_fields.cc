// extract, date_part and date_trunc.

#include "base/text.h"
#include "functions/named_zone.h"

namespace tailrace {
namespace {

// Up to kMillennium these are lengths, in order, to which a time can be truncated.
enum class Field : uint8_t {
  kMicrosecond,
  kMillisecond,
  kSecond,
  kMinute,
  kHour,
  kDay,
  kWeek,
  kMonth,
  kQuarter,
  kYear,
  kDecade,
  kCentury,
  kMillennium,
  kEpoch,
  kDayOfWeek,
  kIsoDayOfWeek,
  kDayOfYear,
  kIsoYear,
  kZone,
  kZoneHour,
  kZoneMinute,
};

// In the order of Field. The lengths are also known by every spelling that an interval takes.
constexpr std::string_view kFieldNames[] = {
    "microsecond", "millisecond", "second", "minute",  "hour",     "day",           "week",
    "month",       "quarter",     "year",   "decade",  "century",  "millennium",    "epoch",
    "dow",         "isodow",      "doy",    "isoyear", "timezone", "timezone_hour", "timezone_minute",
};

struct Unit {
  explicit Unit(std::string_view text) : length(FindIntervalUnit(text)) {
    for (size_t i = 0; i < std::size(kFieldNames); ++i) {
      field = static_cast<Field>(i);
      const std::optional<Interval> named = FindIntervalUnit(kFieldNames[i]);
      if (length ? named && named->Span() == length->Span() : EqualsIgnoringCase(kFieldNames[i], text)) return;
    }
    const std::vector<std::string> names(std::begin(kFieldNames), std::end(kFieldNames));
    throw Error(sqlstate::kBadParameter, "unit {} not recognized", Excerpt(text)).WithHint(DidYouMean(text, names));
  }

  std::optional<Interval> length;
  Field field{};
};

[[noreturn]] void ThrowUnsupported(Field field, Type type) {
  throw Error(sqlstate::kNotSupported, "unit \"{}\" not supported for type {}", kFieldNames[static_cast<size_t>(field)],
              type.Name());
}

[[noreturn]] void ThrowNoLength(Field field) {
  throw Error(sqlstate::kBadParameter, "cannot truncate to \"{}\"", kFieldNames[static_cast<size_t>(field)]);
}

Decimal Whole(int64_t value) { return {value, 0}; }
// Year 0 is 1 BC, which is written -1.
int64_t WrittenYear(int64_t year) { return year > 0 ? year : year - 1; }
// Centuries and millennia begin with a year that ends in 1.
int64_t PeriodsBefore(int64_t year, int64_t length) { return FloorDiv(year - 1, length); }

inline Decimal ClockField(Field field, int64_t micros, TypeId type) {
  switch (field) {
    case Field::kMicrosecond:
      return Whole(micros % kMinute);
    case Field::kMillisecond:
      return {micros % kMinute, 3};
    case Field::kSecond:
      return {micros % kMinute, 6};
    case Field::kMinute:
      return Whole(micros / kMinute % 60);
    case Field::kHour:
      return Whole(micros / kHour);
    case Field::kEpoch:
      return {micros, 6};
    default:
      ThrowUnsupported(field, type);
  }
}

Decimal CalendarField(Field field, int64_t time) {
  const CivilDate date = DateOf(time);
  switch (field) {
    case Field::kDay:
      return Whole(date.day);
    case Field::kWeek:
      return Whole(IsoWeek(time));
    case Field::kMonth:
      return Whole(date.month);
    case Field::kQuarter:
      return Whole((date.month + 2) / 3);
    case Field::kYear:
      return Whole(WrittenYear(date.year));
    case Field::kDecade:
      return Whole(FloorDiv<int64_t>(date.year, 10));
    case Field::kCentury:
      return Whole(WrittenYear(PeriodsBefore(date.year, 100) + 1));
    case Field::kMillennium:
      return Whole(WrittenYear(PeriodsBefore(date.year, 1000) + 1));
    case Field::kDayOfWeek:
      return Whole(IsoWeekday(time) % 7);
    case Field::kIsoDayOfWeek:
      return Whole(IsoWeekday(time));
    case Field::kDayOfYear:
      return Whole(DayOfYear(time));
    case Field::kIsoYear:
      return Whole(WrittenYear(DateOf(ThursdayOfWeek(time)).year));
    default:
      ThrowUnsupported(field, TypeId::kTimestamp);
  }
}

inline Decimal OfTimestamp(KernelCall& /*call*/, Prepared<Unit> unit, Timestamp time) {
  if (unit->field <= Field::kHour) return ClockField(unit->field, FloorMod(time.micros, kDay), TypeId::kTimestamp);
  return unit->field == Field::kEpoch ? Decimal{time.micros, 6} : CalendarField(unit->field, time.micros);
}

Decimal OfDate(KernelCall& call, Prepared<Unit> unit, Date date) { return OfTimestamp(call, unit, {date.micros}); }

Decimal OfInstant(KernelCall& call, Prepared<Unit> unit, TimestampTz time) {
  if (unit->field == Field::kEpoch) return {time.micros, 6};
  const int64_t offset = call.zone.OffsetAt(time.micros);
  if (unit->field == Field::kZone) return Whole(offset / kSecond);
  if (unit->field == Field::kZoneHour) return Whole(offset / kHour);
  if (unit->field == Field::kZoneMinute) return Whole(offset / kMinute % 60);
  return OfTimestamp(call, unit, {time.micros + offset});
}

Decimal OfTime(KernelCall& /*call*/, Prepared<Unit> unit, Time time) {
  return ClockField(unit->field, time.micros, TypeId::kTime);
}

Decimal OfInterval(KernelCall& /*call*/, Prepared<Unit> unit, Interval interval) {
  switch (unit->field) {
    case Field::kDay:
      return Whole(interval.days);
    case Field::kMonth:
      return Whole(interval.months % 12);
    case Field::kQuarter:
      return Whole(interval.months % 12 / 3 + 1);
    case Field::kYear:
      return Whole(interval.months / 12);
    case Field::kDecade:
      return Whole(interval.months / 120);
    case Field::kCentury:
      return Whole(interval.months / 1200);
    case Field::kMillennium:
      return Whole(interval.months / 12000);
    // A year counts as 365.25 days, which is 126 hours more than twelve months of 30.
    case Field::kEpoch:
      return {interval.Span() + Int128{interval.months / 12} * 126 * kHour, 6};
    default:
      return ClockField(unit->field, interval.micros, TypeId::kInterval);
  }
}

template <typename T, Decimal (*kExtract)(KernelCall&, Prepared<Unit>, T)>
double AsDouble(KernelCall& call, Prepared<Unit> unit, T value) {
  return kExtract(call, unit, value).ToDouble();
}

int64_t TruncateToCalendar(Field field, int64_t time) {
  const CivilDate date = DateOf(time);
  switch (field) {
    case Field::kWeek:
      return Midnight(date) - (IsoWeekday(time) - 1) * kDay;
    case Field::kMonth:
      return Midnight({date.year, date.month, 1});
    case Field::kQuarter:
      return Midnight({date.year, date.month - (date.month - 1) % 3, 1});
    case Field::kYear:
      return Midnight({date.year, 1, 1});
    case Field::kDecade:
      return Midnight({date.year - FloorMod<int64_t>(date.year, 10), 1, 1});
    case Field::kCentury:
      return Midnight({PeriodsBefore(date.year, 100) * 100 + 1, 1, 1});
    case Field::kMillennium:
      return Midnight({PeriodsBefore(date.year, 1000) * 1000 + 1, 1, 1});
    default:
      ThrowNoLength(field);
  }
}

// Each length is a constant of its own case, so that the compiler divides by multiplying.
inline Timestamp TruncateTimestamp(Prepared<Unit> unit, Timestamp time) {
  switch (unit->field) {
    case Field::kMicrosecond:
      return time;
    case Field::kMillisecond:
      return {FloorDiv(time.micros, kMillisecond) * kMillisecond};
    case Field::kSecond:
      return {FloorDiv(time.micros, kSecond) * kSecond};
    case Field::kMinute:
      return {FloorDiv(time.micros, kMinute) * kMinute};
    case Field::kHour:
      return {FloorDiv(time.micros, kHour) * kHour};
    case Field::kDay:
      return {FloorDiv(time.micros, kDay) * kDay};
    default:
      return {TruncateToCalendar(unit->field, time.micros)};
  }
}

// Below a day the offset is kept, so that the two runs of a repeated hour stay apart.
TimestampTz TruncateInstant(KernelCall& call, Prepared<Unit> unit, TimestampTz time,
                            std::optional<Prepared<NamedZone>> named) {
  const TimeZone& zone = named ? (*named)->zone : call.zone;
  const int64_t offset = zone.OffsetAt(time.micros);
  const int64_t local = TruncateTimestamp(unit, {time.micros + offset}).micros;
  return {unit->field < Field::kDay ? local - offset : zone.ToInstant(local)};
}

Interval TruncateInterval(Prepared<Unit> unit, Interval interval) {
  if (unit->field == Field::kWeek) ThrowUnsupported(unit->field, TypeId::kInterval);
  if (!unit->length) ThrowNoLength(unit->field);
  const Interval& length = *unit->length;
  if (length.months > 0) return {interval.months - interval.months % length.months, 0, 0};
  return {interval.months, interval.days, length.days > 0 ? 0 : interval.micros - interval.micros % length.micros};
}

template <typename T, Decimal (*kExtract)(KernelCall&, Prepared<Unit>, T)>
void AddExtraction(FunctionRegistry& registry, const FunctionDoc& extract = {}, const FunctionDoc& date_part = {}) {
  registry.Add<kExtract>("extract", extract).result = Type::Decimal(25, 6);
  registry.Add<kExtract>("extract_whole").result = Type::Decimal(19, 0);
  registry.Add<AsDouble<T, kExtract>>("date_part", date_part);
}

}  // namespace

void RegisterDatetimeFields(FunctionRegistry& registry) {
  AddExtraction<Timestamp, OfTimestamp>(
      registry,
      {"A field as a DECIMAL: `microsecond` to `millennium`, `epoch`, `dow`, `isodow`, `doy`, `isoyear`, `timezone`, "
       "`timezone_hour` or `timezone_minute`.",
       "extract(hour FROM TIMESTAMP '2001-02-16 20:38:40')", "20"},
      {"A field as a DOUBLE PRECISION. The fields are those of `extract`.", "date_part('dow', DATE '2001-02-16')",
       "5"});
  AddExtraction<TimestampTz, OfInstant>(registry);
  AddExtraction<Date, OfDate>(registry);
  AddExtraction<Time, OfTime>(registry);
  AddExtraction<Interval, OfInterval>(registry);
  registry.Add<TruncateTimestamp>("date_trunc",
                                  {"The start of the unit, from `microsecond` to `millennium`, that holds a time, in "
                                   "the session's zone or a given one.",
                                   "date_trunc('hour', TIMESTAMP '2001-02-16 20:38:40')", "2001-02-16 20:00:00"});
  registry.Add<TruncateInstant>("date_trunc");
  registry.Add<TruncateInterval>("date_trunc");
}

}  // namespace tailrace
