#include "data/interval.h"

#include <cmath>

#include "base/text.h"
#include "data/number_text.h"
#include "data/time_text.h"
#include "data/type.h"

namespace tailrace {
namespace {

struct Unit {
  std::string_view names;
  Interval length;
};

constexpr Unit kUnits[] = {
    {"microsecond microseconds us usec usecs", {0, 0, 1}},
    {"millisecond milliseconds ms msec msecs", {0, 0, kMillisecond}},
    {"second seconds s sec secs", {0, 0, kSecond}},
    {"minute minutes m min mins", {0, 0, kMinute}},
    {"hour hours h hr hrs", {0, 0, kHour}},
    {"day days d", {0, 1, 0}},
    {"week weeks w", {0, 7, 0}},
    {"month months mon mons", {1, 0, 0}},
    {"quarter quarters", {3, 0, 0}},
    {"year years y yr yrs", {12, 0, 0}},
    {"decade decades", {120, 0, 0}},
    {"century centuries", {1200, 0, 0}},
    {"millennium millennia", {12000, 0, 0}},
};

// Adds up "quantity unit" pairs.
class IntervalReader {
 public:
  explicit IntervalReader(std::string_view text) : rest_(Trim(text)) {}

  std::optional<Interval> Read() {
    if (rest_.empty() || !(rest_[0] == 'P' ? ReadIso() : ReadWords())) return std::nullopt;
    return Interval::FromFractions(sign_ * months_, sign_ * days_, sign_ * micros_);
  }

 private:
  std::string_view TakeWhile(bool (*belongs)(char)) {
    size_t size = 0;
    while (size < rest_.size() && belongs(rest_[size])) ++size;
    const std::string_view taken = rest_.substr(0, size);
    rest_ = Trim(rest_.substr(size));
    return taken;
  }

  std::string_view TakeQuantity() {
    return TakeWhile([](char c) { return IsDigit(c) || c == '.' || c == '-' || c == '+' || c == ':'; });
  }

  bool Add(std::string_view quantity, std::string_view unit_name) {
    const std::optional<Interval> unit = FindIntervalUnit(unit_name);
    if (!unit || !ParseDouble(quantity)) return false;
    const long double count = std::stold(std::string(quantity));
    months_ += unit->months >= 12 ? std::round(count * unit->months) : count * unit->months;
    days_ += count * unit->days;
    micros_ += count * unit->micros;
    return true;
  }

  // [-]H:MM[:SS.f], or [-]M:SS.f
  bool AddClock(std::string_view clock) {
    const std::string sign = clock.starts_with('-') ? "-" : "";
    if (clock.starts_with('-') || clock.starts_with('+')) clock.remove_prefix(1);
    const std::vector<std::string_view> parts = Split(clock, ':');
    if (parts.size() > 3) return false;
    const std::string_view units = parts.size() == 2 && parts[1].find('.') != std::string_view::npos ? "ms" : "hms";
    for (size_t i = 0; i < parts.size(); ++i) {
      if (parts[i].empty() || !IsDigit(parts[i][0]) || (i > 0 && ParseDouble(parts[i]) > 60)) return false;
      if (!Add(sign + std::string(parts[i]), units.substr(i, 1))) return false;
    }
    return true;
  }

  // [-]Y-M
  bool AddYearsAndMonths(std::string_view quantity, size_t dash) {
    const std::optional<int64_t> months = ParseInteger(quantity.substr(dash + 1));
    if (!months || *months < 0 || *months > 11 || !LooksLikeInteger(quantity.substr(0, dash))) return false;
    months_ += quantity[0] == '-' ? -*months : *months;
    return Add(quantity.substr(0, dash), "year");
  }

  bool ReadWords() {
    if (rest_[0] == '@') rest_ = Trim(rest_.substr(1));
    do {
      const std::string_view quantity = TakeQuantity();
      if (quantity.find(':') != std::string_view::npos) {
        if (!AddClock(quantity)) return false;
      } else if (const size_t dash = quantity.find('-', 1); dash != std::string_view::npos) {
        if (!AddYearsAndMonths(quantity, dash)) return false;
      } else {
        const std::string_view unit = TakeWhile(IsLetter);
        // A bare number counts seconds, or days if a clock follows.
        const std::string_view implied = rest_.empty() ? "s" : rest_.find(':') != std::string_view::npos ? "d" : "";
        if (!Add(quantity, unit.empty() ? implied : unit)) return false;
      }
      if (rest_.starts_with(',')) rest_ = Trim(rest_.substr(1));
      if (EqualsIgnoringCase(rest_, "ago")) sign_ = -1;
    } while (!rest_.empty() && sign_ > 0);
    return true;
  }

  bool ReadIso() {
    rest_.remove_prefix(1);
    bool in_time = false;
    do {
      if (rest_.starts_with('T')) {
        in_time = true;
        rest_.remove_prefix(1);
      }
      const std::string_view quantity = TakeQuantity();
      if (rest_.empty() || !Add(quantity, rest_[0] == 'M' && !in_time ? "month" : rest_.substr(0, 1))) return false;
      rest_.remove_prefix(1);
    } while (!rest_.empty());
    return true;
  }

  std::string_view rest_;
  long double months_ = 0;
  long double days_ = 0;
  long double micros_ = 0;
  int sign_ = 1;
};

}  // namespace

Int128 Interval::Pack() const {
  if (months <= -kMonthBias || months >= kMonthBias || days <= -kDayBias || days >= kDayBias || micros == INT64_MIN) {
    ThrowOutOfRange(TypeId::kInterval);
  }
  return Span() << (kMonthBits + kDayBits) | (months + kMonthBias) << kDayBits | (days + kDayBias);
}

Interval Interval::FromFractions(long double months, long double days, long double micros) {
  const auto whole = [](long double value) {
    if (!(std::abs(value) < 9.2e18L)) ThrowOutOfRange(TypeId::kInterval);
    return static_cast<int64_t>(value);
  };
  // A third of a month is ten days, though the arithmetic may come out a hair below that.
  const long double spilled = std::round((months - whole(months)) * 30 * 1e6L) / 1e6L;
  long double fraction = std::round(((days - whole(days)) + (spilled - whole(spilled))) * kDay);
  const int64_t carried = whole(fraction / kDay);
  fraction -= carried * kDay;
  return {whole(months), whole(std::trunc(days) + whole(spilled) + carried), whole(std::rint(micros + fraction))};
}

std::optional<Interval> FindIntervalUnit(std::string_view name) {
  for (const Unit& unit : kUnits) {
    for (const std::string_view spelling : Split(unit.names, ' ')) {
      if (EqualsIgnoringCase(spelling, name)) return unit.length;
    }
  }
  return std::nullopt;
}

std::optional<Interval> ParseInterval(std::string_view text) { return IntervalReader(text).Read(); }

void AppendInterval(std::string& out, const Interval& interval) {
  const size_t start = out.size();
  bool after_negative = false;
  const auto separate = [&](int64_t value) {
    if (out.size() > start) out += ' ';
    if (value > 0 && after_negative) out += '+';
    after_negative = value < 0;
  };
  const auto part = [&](int64_t value, std::string_view unit) {
    if (value == 0) return;
    separate(value);
    out += fmt::format("{} {}{}", value, unit, value == 1 ? "" : "s");
  };
  part(interval.months / 12, "year");
  part(interval.months % 12, "mon");
  part(interval.days, "day");
  if (interval.micros == 0 && out.size() > start) return;
  separate(interval.micros);
  if (interval.micros < 0) out += '-';
  AppendTime(out, std::abs(interval.micros));
}

std::string IntervalText(const Interval& interval) {
  std::string text;
  AppendInterval(text, interval);
  return text;
}

}  // namespace tailrace
