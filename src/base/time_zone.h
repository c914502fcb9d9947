#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tailrace {

// A handle to a zone of the system's time zone database, or to a fixed offset. Cheap to copy; UTC by default.
class TimeZone {
 public:
  TimeZone() = default;
  // Throws if there is no such zone. Case does not matter. As in PostgreSQL, "UTC+2" is two hours west.
  static TimeZone Named(std::string_view name);

  bool IsUtc() const { return zone_ == nullptr; }
  std::string Name() const;
  // Microseconds east of Greenwich.
  int64_t OffsetAt(int64_t instant) const { return IsUtc() ? 0 : LookUpOffset(instant); }
  std::string AbbreviationAt(int64_t instant) const;
  // The last change of offset at or before `instant`, or kDawn.
  int64_t LastTransition(int64_t instant) const;

  int64_t ToLocal(int64_t instant) const { return instant + OffsetAt(instant); }
  // As in PostgreSQL, a skipped time takes the offset from before the change and a repeated one that from after it.
  int64_t ToInstant(int64_t local) const;

  bool operator==(const TimeZone&) const = default;

 private:
  struct Zone;
  int64_t LookUpOffset(int64_t instant) const;

  const Zone* zone_ = nullptr;
};

}  // namespace tailrace
