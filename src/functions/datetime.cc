// Making dates, times and intervals from numbers, moving them between zones, and binning them.

#include "functions/named_zone.h"

namespace tailrace {
namespace {

using std::optional;

// A negative year is BC.
Date MakeDate(int64_t year, int64_t month, int64_t day) {
  if (year != 0 && year >= -kMaxYear && year <= kMaxYear && month >= 1 && month <= 12) {
    const CivilDate first{year < 0 ? year + 1 : year, static_cast<int>(month), 1};
    if (day >= 1 && day <= DaysInMonth(first.year, first.month)) return {Midnight(first) + (day - 1) * kDay};
  }
  throw Error(sqlstate::kDatetimeOverflow, "date field value out of range: {}-{:02}-{:02}", year, month, day);
}

Time MakeTime(int64_t hour, int64_t minute, double second) {
  if (hour >= 0 && hour <= 24 && minute >= 0 && minute < 60 && second >= 0 && second <= 60) {
    const int64_t time = hour * kHour + minute * kMinute + std::llrint(second * kSecond);
    if (time <= kDay) return {time};
  }
  throw Error(sqlstate::kDatetimeOverflow, "time field value out of range: {}:{:02}:{:02}", hour, minute, second);
}

Timestamp MakeTimestamp(int64_t year, int64_t month, int64_t day, int64_t hour, int64_t minute, double second) {
  return {MakeDate(year, month, day).micros + MakeTime(hour, minute, second).micros};
}

TimestampTz MakeInstant(KernelCall& call, int64_t year, int64_t month, int64_t day, int64_t hour, int64_t minute,
                        double second, optional<Prepared<NamedZone>> named) {
  return {(named ? (*named)->zone : call.zone).ToInstant(MakeTimestamp(year, month, day, hour, minute, second).micros)};
}

Interval MakeInterval(int64_t years, optional<int64_t> months, optional<int64_t> weeks, optional<int64_t> days,
                      optional<int64_t> hours, optional<int64_t> minutes, optional<double> seconds) {
  const auto count = [](optional<int64_t> value) { return static_cast<long double>(value.value_or(0)); };
  return Interval::FromFractions(
      count(years) * 12 + count(months), count(weeks) * 7 + count(days),
      count(hours) * kHour + count(minutes) * kMinute + std::rint(seconds.value_or(0) * kSecond));
}

TimestampTz FromEpoch(double seconds) {
  constexpr int64_t kFirst = kMinTime / kSecond;
  constexpr int64_t kLast = kMaxTime / kSecond + 1;
  if (!(seconds >= kFirst && seconds <= kLast)) ThrowOutOfRange(TypeId::kTimestampTz);
  // Scaled together, a large whole part would round the fraction a second time.
  const double whole = std::floor(seconds);
  return {static_cast<int64_t>(whole) * kSecond + std::llrint((seconds - whole) * kSecond)};
}

Timestamp ToWallClock(Prepared<NamedZone> named, TimestampTz time) { return {named->zone.ToLocal(time.micros)}; }
TimestampTz FromWallClock(Prepared<NamedZone> named, Timestamp time) { return {named->zone.ToInstant(time.micros)}; }

int64_t FixedOffset(Interval offset) {
  if (offset.months == 0 && offset.days == 0 && std::abs(offset.micros) <= kDay) return offset.micros;
  throw Error(sqlstate::kBadParameter, "interval time zone \"{}\" must be a number of hours", IntervalText(offset));
}

Timestamp ToOffset(Interval offset, TimestampTz time) { return {time.micros + FixedOffset(offset)}; }
TimestampTz FromOffset(Interval offset, Timestamp time) { return {time.micros - FixedOffset(offset)}; }

Timestamp Bin(Interval stride, Timestamp time, Timestamp origin) {
  if (stride.months != 0) {
    throw Error(sqlstate::kNotSupported, "timestamps cannot be binned into intervals containing months or years");
  }
  const Int128 length = stride.Span();
  if (length <= 0) throw Error(sqlstate::kDatetimeOverflow, "stride must be greater than zero");
  if (length > kMaxTime - kMinTime) ThrowOutOfRange(TypeId::kInterval);
  return {time.micros - FloorMod(time.micros - origin.micros, static_cast<int64_t>(length))};
}

}  // namespace

void RegisterDatetime(FunctionRegistry& registry) {
  using enum TypeId;
  registry.Add<MakeDate>("make_date", {"A date from year, month and day.", "make_date(2013, 7, 15)", "2013-07-15"});
  registry.Add<MakeTime>("make_time", {"A time from hour, minute and second.", "make_time(8, 15, 23.5)", "08:15:23.5"});
  registry.Add<MakeTimestamp>("make_timestamp", {"A timestamp from its six fields.",
                                                 "make_timestamp(2013, 7, 15, 8, 15, 0)", "2013-07-15 08:15:00"});
  registry.Add<MakeInstant>("make_timestamptz",
                            {"An instant from six fields, in the session's zone or a given one.",
                             "make_timestamptz(2013, 7, 15, 8, 15, 0, 'Asia/Tokyo')", "2013-07-14 23:15:00+00"});
  registry.Add<MakeInterval>("make_interval",
                             {"An interval from years, months, weeks, days, hours, minutes and seconds.",
                              "make_interval(1, 0, 2)", "1 year 14 days"});
  registry.Add<FromEpoch>("to_timestamp",
                          {"An instant from seconds since 1970, or from a text and a format like `to_char`'s.",
                           "to_timestamp(1284352323)", "2010-09-13 04:32:03+00"});
  registry.Add<ToWallClock>(
      "timezone", {"The wall clock of a zone at an instant, or the reverse. Also written `time AT TIME ZONE zone`.",
                   "timezone('Asia/Tokyo', TIMESTAMPTZ '2020-01-01 00:00Z')", "2020-01-01 09:00:00"});
  registry.Add<FromWallClock>("timezone");
  registry.Add<ToOffset>("timezone");
  registry.Add<FromOffset>("timezone");
  registry.Add<Bin>("date_bin", {"The start of the stride, counted from an origin, that holds a time.",
                                 "date_bin('15 minutes', TIMESTAMP '2020-02-11 15:44:17', TIMESTAMP '2001-01-01')",
                                 "2020-02-11 15:30:00"});
  registry.Add<Bin>("date_bin").Signature({kInterval, kTimestampTz, kTimestampTz}, kTimestampTz);
}

}  // namespace tailrace
