#include "base/time_zone.h"

#include <absl/time/time.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>

#include "base/calendar.h"
#include "base/error.h"
#include "base/text.h"

namespace tailrace {

struct TimeZone::Zone {
  std::string name;
  absl::TimeZone rules;
};

namespace {

// [UTC|GMT]{+|-}H[:MM], as seconds east.
std::optional<int> ParsePosixOffset(std::string_view name) {
  if (name.starts_with("utc") || name.starts_with("gmt")) name.remove_prefix(3);
  if (name.size() < 2 || (name[0] != '+' && name[0] != '-')) return std::nullopt;
  int seconds = 0;
  int unit = 3600;
  for (const std::string_view part : Split(name.substr(1), ':')) {
    if (unit == 0 || part.empty() || part.size() > 2 || !std::ranges::all_of(part, IsDigit)) return std::nullopt;
    seconds += std::stoi(std::string(part)) * unit;
    unit /= 60;
  }
  if (seconds > 16 * 3600) return std::nullopt;
  return name[0] == '+' ? -seconds : seconds;
}

// The database's own spelling of `name`. Only what is listed in its folder can match, so a name is never a path.
std::optional<std::string> FindInDatabase(std::string_view name) {
  const char* configured = std::getenv("TZDIR");
  const std::filesystem::path root = configured != nullptr ? configured : "/usr/share/zoneinfo";
  std::filesystem::path found;
  for (const std::string_view part : Split(name, '/')) {
    std::error_code ignored;
    const std::filesystem::directory_iterator entries(root / found, ignored);
    const auto entry = std::find_if(begin(entries), end(entries), [&](const std::filesystem::directory_entry& e) {
      return EqualsIgnoringCase(e.path().filename().native(), part);
    });
    if (entry == end(entries)) return std::nullopt;
    found /= entry->path().filename();
  }
  return found.native();
}

}  // namespace

TimeZone TimeZone::Named(std::string_view name) {
  const std::string key = ToLower(name);
  TimeZone result;
  if (key == "utc" || key == "gmt" || key == "z") return result;

  static std::mutex mutex;
  static std::map<std::string, Zone> zones;
  const std::lock_guard lock(mutex);
  auto known = zones.find(key);
  if (known == zones.end()) {
    Zone zone{std::string(name), {}};
    if (const std::optional<int> offset = ParsePosixOffset(key)) {
      zone.rules = absl::FixedTimeZone(*offset);
    } else if (const auto spelling = FindInDatabase(name); spelling && absl::LoadTimeZone(*spelling, &zone.rules)) {
      zone.name = *spelling;
    } else {
      throw Error(sqlstate::kBadParameter, "time zone {} not recognized", Excerpt(name))
          .WithHint("Use a name such as 'Europe/Berlin'.");
    }
    known = zones.emplace(key, std::move(zone)).first;
  }
  result.zone_ = &known->second;
  return result;
}

std::string TimeZone::Name() const { return IsUtc() ? "UTC" : zone_->name; }

int64_t TimeZone::LookUpOffset(int64_t instant) const {
  return zone_->rules.At(absl::FromUnixMicros(instant)).offset * kSecond;
}

std::string TimeZone::AbbreviationAt(int64_t instant) const {
  return IsUtc() ? "UTC" : zone_->rules.At(absl::FromUnixMicros(instant)).zone_abbr;
}

int64_t TimeZone::LastTransition(int64_t instant) const {
  absl::TimeZone::CivilTransition transition;
  const absl::Time after = absl::FromUnixSeconds(FloorDiv(instant, kSecond) + 1);
  if (IsUtc() || !zone_->rules.PrevTransition(after, &transition)) return kDawn;
  return absl::ToUnixMicros(zone_->rules.At(transition.to).trans);
}

int64_t TimeZone::ToInstant(int64_t local) const {
  if (IsUtc()) return local;
  const absl::TimeZone::TimeInfo info = zone_->rules.At(absl::CivilSecond(1970) + FloorDiv(local, kSecond));
  const absl::Time second = info.kind == absl::TimeZone::TimeInfo::REPEATED ? info.post : info.pre;
  return absl::ToUnixMicros(second) + FloorMod(local, kSecond);
}

}  // namespace tailrace
