#include "formats/epoch.h"

#include "base/calendar.h"
#include "base/text.h"
#include "data/decimal.h"
#include "data/number_text.h"

namespace tailrace {
namespace {

constexpr Epoch kEpochs[] = {
    {"epoch_s", 1'000'000'000},
    {"epoch_ms", 1'000'000},
    {"epoch_us", 1'000},
    {"epoch_ns", 1},
    {"spreadsheet", kDay * 1000, Midnight({1899, 12, 30}), /*is_local=*/true},
};

// 2024013115 is an hour of 2024, and as seconds it is in 2034.
bool SpellsAnHour(std::string_view text) {
  return text.size() == 10 && (text.starts_with("19") || text.starts_with("20")) && text.substr(8) < "24" &&
         ParseTimestamp(text.substr(0, 8));
}

}  // namespace

const Epoch* Epoch::Named(std::string_view name) {
  for (const Epoch& epoch : kEpochs) {
    if (EqualsIgnoringCase(name, epoch.name)) return &epoch;
  }
  return nullptr;
}

const Epoch* Epoch::Likely(std::string_view text) {
  if (SpellsAnHour(Trim(text))) return nullptr;
  for (const Epoch& epoch : kEpochs) {
    if (!epoch.is_local && epoch.IsNearPresent(text)) return &epoch;
  }
  return nullptr;
}

std::optional<WrittenTime> Epoch::Read(std::string_view text) const {
  constexpr int kPlaces = 12;
  constexpr Int128 kFarthest = Int128{Midnight({10'000, 1, 1})} * 1000;
  Int128 total = 0;  // Nanoseconds.
  if (const std::optional<int64_t> whole = ParseInteger(text)) {
    total = Int128{*whole} * nanos;
  } else {
    const std::optional<Decimal> number = ParseDecimal(text, kPlaces);
    if (!number || __builtin_mul_overflow(number->digits, nanos, &total)) return std::nullopt;
    total /= kPowersOfTen[kPlaces];
  }
  if (total > kFarthest || total < -kFarthest) return std::nullopt;
  // A spreadsheet keeps milliseconds, and prints too few places to tell them exactly.
  if (is_local) total = FloorDiv<Int128>(total + 500'000, 1'000'000) * 1'000'000;
  const auto seconds = static_cast<int64_t>(FloorDiv<Int128>(total, 1'000'000'000));
  const int64_t time =
      zero + seconds * kSecond + RoundToMicros(static_cast<int64_t>(total - Int128{seconds} * 1'000'000'000));
  if (time < Midnight({1, 1, 1}) || time >= Midnight({10'000, 1, 1})) return std::nullopt;
  return WrittenTime{time, /*has_time=*/true, is_local ? std::nullopt : std::optional<int64_t>(0)};
}

bool Epoch::IsNearPresent(std::string_view text) const {
  const std::optional<WrittenTime> time = Read(text);
  return time && time->local >= Midnight({1980, 1, 1}) && time->local < Midnight({2200, 1, 1});
}

}  // namespace tailrace
