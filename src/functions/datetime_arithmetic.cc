// Operators on dates, times and intervals.

#include "functions/datetime_arithmetic.h"

#include <algorithm>

#include "functions/numbers.h"

namespace tailrace {
namespace {

inline int64_t CheckTime(Int128 time) {
  if (time < kMinTime || time > kMaxTime) ThrowOutOfRange(TypeId::kTimestamp);
  return static_cast<int64_t>(time);
}

int64_t CheckMicros(Int128 micros) {
  if (micros <= INT64_MIN || micros > INT64_MAX) ThrowOutOfRange(TypeId::kInterval);
  return static_cast<int64_t>(micros);
}

// A day that the new month lacks becomes its last.
int64_t AddMonths(int64_t local, int64_t months) {
  const CivilDate date = DateOf(local);
  CivilDate moved = FirstOfMonth(MonthsSince1970(date) + months);
  moved.day = std::min(date.day, DaysInMonth(moved.year, moved.month));
  return CheckTime(Int128{DaysFromCivil(moved)} * kDay + FloorMod(local, kDay));
}

// Months and days move the wall clock, one after the other. The rest is elapsed time.
inline int64_t Move(int64_t time, const Interval& by, const TimeZone& zone) {
  if (by.months != 0) time = zone.ToInstant(AddMonths(zone.ToLocal(time), by.months));
  if (by.days != 0) time = zone.ToInstant(CheckTime(zone.ToLocal(time) + Int128{by.days} * kDay));
  return CheckTime(Int128{time} + by.micros);
}

inline Interval Negate(Interval a) { return {-a.months, -a.days, -a.micros}; }

inline Timestamp AddToTimestamp(Timestamp time, Interval by) { return {Move(time.micros, by, {})}; }
inline TimestampTz AddToInstant(KernelCall& call, TimestampTz time, Interval by) {
  return {Move(time.micros, by, call.zone)};
}
Time AddToTime(Time time, Interval by) { return {FloorMod(time.micros + by.micros % kDay, kDay)}; }
Timestamp AddTimeToDate(Date date, Time time) { return {date.micros + time.micros}; }
Date AddDays(Date date, int64_t days) { return {CheckTime(date.micros + Int128{days} * kDay)}; }

Interval AddIntervals(Interval a, Interval b) {
  return {a.months + b.months, a.days + b.days, CheckMicros(Int128{a.micros} + b.micros)};
}

inline Timestamp SubtractFromTimestamp(Timestamp time, Interval by) { return AddToTimestamp(time, Negate(by)); }
inline TimestampTz SubtractFromInstant(KernelCall& call, TimestampTz time, Interval by) {
  return AddToInstant(call, time, Negate(by));
}
Time SubtractFromTime(Time time, Interval by) { return AddToTime(time, Negate(by)); }
Date SubtractDays(Date date, int64_t days) { return {CheckTime(date.micros - Int128{days} * kDay)}; }
Interval SubtractIntervals(Interval a, Interval b) { return AddIntervals(a, Negate(b)); }

Interval Elapsed(Timestamp a, Timestamp b) { return {0, (a.micros - b.micros) / kDay, (a.micros - b.micros) % kDay}; }
Interval SubtractTimes(Time a, Time b) { return {0, 0, a.micros - b.micros}; }
int32_t SubtractDates(Date a, Date b) { return static_cast<int32_t>((a.micros - b.micros) / kDay); }

Interval Multiply(Interval a, double factor) {
  return Interval::FromFractions(a.months * factor, a.days * factor, a.micros * factor);
}

Interval Divide(Interval a, double divisor) {
  if (divisor == 0) ThrowDivisionByZero();
  return Interval::FromFractions(a.months / divisor, a.days / divisor, a.micros / divisor);
}

// In years, months and days of the calendar. A month that is borrowed has the length of the earlier time's.
Interval Age(Timestamp later, Timestamp earlier) {
  if (later.micros < earlier.micros) return Negate(Age(earlier, later));
  const CivilDate to = DateOf(later.micros);
  const CivilDate from = DateOf(earlier.micros);
  Interval age{MonthsSince1970(to) - MonthsSince1970(from), to.day - from.day,
               FloorMod(later.micros, kDay) - FloorMod(earlier.micros, kDay)};
  if (age.micros < 0) age = {age.months, age.days - 1, age.micros + kDay};
  if (age.days < 0) age = {age.months - 1, age.days + DaysInMonth(from.year, from.month), age.micros};
  return age;
}

Interval AgeInZone(KernelCall& call, TimestampTz later, TimestampTz earlier) {
  return Age({call.zone.ToLocal(later.micros)}, {call.zone.ToLocal(earlier.micros)});
}

Interval JustifyHours(Interval a) {
  const Int128 span = Int128{a.days} * kDay + a.micros;
  return {a.months, static_cast<int64_t>(span / kDay), static_cast<int64_t>(span % kDay)};
}

Interval JustifyDays(Interval a) {
  const int64_t days = a.months * 30 + a.days;
  return {days / 30, days % 30, a.micros};
}

Interval Justify(Interval a) { return JustifyDays(JustifyHours({0, a.months * 30 + a.days, a.micros})); }

// Registers `a + b`, and `b + a` as the same.
template <auto kFunction>
void AddCommutative(FunctionRegistry& registry, std::string_view name) {
  Overload commuted = registry.Add<kFunction>(name);
  std::ranges::reverse(commuted.params);
  commuted.kernel = Swapped<RowAdapter<kFunction>::Run>;
  registry.Add(std::move(commuted));
}

}  // namespace

int64_t AddInterval(int64_t time, const Interval& by, const TimeZone& zone) { return Move(time, by, zone); }

void RegisterDatetimeArithmetic(FunctionRegistry& registry) {
  using enum TypeId;
  registry.Add<AddIntervals>("+");
  AddCommutative<AddToTimestamp>(registry, "+");
  registry.Add<AddToTimestamp>("+").Signature({kDate, kInterval}, kTimestamp);
  registry.Add({.name = "+",
                .params = {kInterval, kDate},
                .result = kTimestamp,
                .kernel = Swapped<RowAdapter<AddToTimestamp>::Run>});
  AddCommutative<AddToInstant>(registry, "+");
  AddCommutative<AddToTime>(registry, "+");
  AddCommutative<AddTimeToDate>(registry, "+");
  AddCommutative<AddDays>(registry, "+");
  registry.Add<Negate>("-");
  registry.Add<SubtractIntervals>("-");
  registry.Add<SubtractFromTimestamp>("-");
  registry.Add<SubtractFromTimestamp>("-").Signature({kDate, kInterval}, kTimestamp);
  registry.Add<SubtractFromInstant>("-");
  registry.Add<SubtractFromTime>("-");
  registry.Add<SubtractDays>("-");
  registry.Add<Elapsed>("-");
  registry.Add<Elapsed>("-").Signature({kTimestampTz, kTimestampTz}, kInterval);
  registry.Add<SubtractTimes>("-");
  registry.Add<SubtractDates>("-");
  AddCommutative<Multiply>(registry, "*");
  registry.Add<Divide>("/");

  registry.Add<Age>("age", {"The first time minus the second, in years, months and days.",
                            "age(DATE '2001-04-10', DATE '1957-06-13')", "43 years 9 mons 27 days"});
  registry.Add<AgeInZone>("age");
  registry.Add<JustifyHours>("justify_hours",
                             {"With each 24 hours as a day.", "justify_hours(INTERVAL '27 hours')", "1 day 03:00:00"});
  registry.Add<JustifyDays>("justify_days",
                            {"With each 30 days as a month.", "justify_days(INTERVAL '35 days')", "1 mon 5 days"});
  registry.Add<Justify>("justify_interval", {"With hours as days, days as months, and one sign throughout.",
                                             "justify_interval(INTERVAL '1 mon -1 hour')", "29 days 23:00:00"});
}

}  // namespace tailrace
