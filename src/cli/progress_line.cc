#include "cli/progress_line.h"

#include <array>
#include <vector>

#include "base/calendar.h"
#include "data/time_text.h"

namespace tailrace {
namespace {

// "950 B", "1.2 kB", "31 MB". `spacer` goes between a prefix and the unit.
std::string WithPrefix(double amount, std::string_view unit, std::string_view spacer) {
  constexpr std::array kPrefixes = {"", "k", "M", "G", "T", "P"};
  size_t prefix = 0;
  for (; amount >= 999.5 && prefix + 1 < kPrefixes.size(); ++prefix) amount /= 1000;
  const bool is_whole = amount >= 9.95 || (prefix == 0 && amount == static_cast<int>(amount));
  return fmt::format("{:.{}f} {}{}{}", amount, is_whole ? 0 : 1, kPrefixes[prefix], prefix > 0 ? spacer : "", unit);
}

std::string BytesText(uint64_t bytes) { return WithPrefix(static_cast<double>(bytes), "B", ""); }

std::string TimeLeftText(int64_t time) {
  const int64_t seconds = (time + kSecond - 1) / kSecond;
  if (seconds < 100) return fmt::format("{} s left", seconds);
  const int64_t minutes = (seconds + 30) / 60;
  return minutes < 100 ? fmt::format("{} min left", minutes) : fmt::format("{} h left", (minutes + 30) / 60);
}

}  // namespace

std::string ProgressLine(const Headway& headway, size_t width) {
  std::vector<std::string> parts;
  if (headway.share) parts.push_back(fmt::format("{}%", static_cast<int>(*headway.share * 100)));
  if (headway.bytes) parts.push_back(BytesText(*headway.bytes));
  if (headway.bytes && headway.total_bytes) parts.back() += " of " + BytesText(*headway.total_bytes);
  if (!headway.share)
    parts.push_back(WithPrefix(static_cast<double>(headway.rows), headway.rows == 1 ? "row" : "rows", " "));
  parts.push_back(WithPrefix(headway.rows_per_second, "rows/s", " "));
  if (headway.time_left) parts.push_back(TimeLeftText(*headway.time_left));
  if (headway.watermark) {
    AppendTimestamp(parts.emplace_back("watermark "), FloorDiv(*headway.watermark, kSecond) * kSecond);
  } else if (headway.integer_watermark) {
    parts.push_back(fmt::format("watermark {}", *headway.integer_watermark));
  }
  std::string line;
  for (const std::string& part : parts) {
    const std::string_view gap = line.empty() ? "" : "  ";
    if (line.size() + gap.size() + part.size() <= width) line.append(gap).append(part);
  }
  return line;
}

}  // namespace tailrace
