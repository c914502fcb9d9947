#include "formats/spelling.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace tailrace {

void Spelling::SetTimeFormat(std::string_view format) {
  const std::vector<std::string> names = {"day_first", "month_first", "epoch_s",    "epoch_ms",
                                          "epoch_us",  "epoch_ns",    "spreadsheet"};
  if (EqualsIgnoringCase(format, "day_first") || EqualsIgnoringCase(format, "month_first")) {
    presumed.order = ToLower(format[0]) == 'd' ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
    return;
  }
  presumed.epoch = Epoch::Named(format);
  if (presumed.epoch != nullptr) return;
  try {
    presumed.order = time_pattern.emplace(format).Order();
  } catch (const Error& error) {
    const std::string nearest = DidYouMean(ToLower(format), names);
    throw error.WithHint(!nearest.empty() ? nearest
                                          : fmt::format("{} The named formats are {}.", error.hint, Join(names, ", ")));
  }
}

bool Spelling::MeansNull(std::string_view text) const {
  constexpr std::string_view kMarkers[] = {"NA", "N/A", "#N/A", "<NA>", "NULL", "\\N", "None", "NaT"};
  text = Trim(text);
  if (text.empty()) return true;
  if (null) return text == *null;
  return text.size() <= 4 && !IsDigit(text[0]) &&
         std::ranges::any_of(kMarkers, [&](std::string_view marker) { return EqualsIgnoringCase(text, marker); });
}

}  // namespace tailrace
