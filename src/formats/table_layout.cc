#include "formats/table_layout.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/text.h"
#include "data/value_text.h"

namespace tailrace {
namespace {

constexpr size_t kColumnGap = 3;
constexpr size_t kNarrowestText = 10;
// Where nothing is cut, one long value sticks out and does not widen all rows.
constexpr size_t kWidestPadding = 120;

TableLayout::Cell PrintableCell(std::string text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) {
    const size_t width = text.size();
    return {std::move(text), width};
  }
  text = Printable(text);
  const size_t width = DisplayWidth(text);
  return {std::move(text), width};
}

// The rule is the longest line.
size_t RuleWidth(std::span<const size_t> widths) {
  return std::accumulate(widths.begin(), widths.end(), widths.size() * kColumnGap) - (widths.empty() ? 0 : 1);
}

}  // namespace

std::string Abridged(std::string_view text, size_t width) {
  constexpr size_t kMostBytesPerColumn = 64;
  const std::string_view head =
      text.substr(0, CharacterStart(text, std::min(text.size(), width * kMostBytesPerColumn)));
  if (head.size() == text.size() && DisplayWidth(text) <= width) return std::string(text);
  if (width == 0) return {};
  // What joins a character adds no width, so the longest start that fits ends between two.
  const auto start = [&](size_t bytes) { return head.substr(0, CharacterStart(head, bytes)); };
  size_t fits = 0;
  for (size_t too_long = head.size() + 1; too_long - fits > 1;) {
    const size_t middle = std::midpoint(fits, too_long);
    (DisplayWidth(start(middle)) < width ? fits : too_long) = middle;
  }
  return std::string(start(fits)) + "…";
}

std::string RowCountText(int64_t rows) { return fmt::format("({} row{})", rows, rows == 1 ? "" : "s"); }

size_t TableLayout::Track::Wanted() const { return std::max(name.width, widest); }

size_t TableLayout::Track::Least() const { return std::max(std::min(Wanted(), kNarrowestText), may_cut ? 0 : widest); }

TableLayout::TableLayout(const Schema& schema, const TimeZone& zone, bool colour) : zone_(zone), colour_(colour) {
  for (const Field& field : schema) {
    tracks_.push_back({PrintableCell(field.name), field.type.IsNumber(), field.type.GetStorage() == Storage::kText});
  }
}

void TableLayout::Measure(const Batch& batch, size_t row, std::vector<Cell>& cells) {
  for (size_t i = 0; i < tracks_.size(); ++i) {
    const Column& column = batch.columns[i];
    cells.push_back(column.IsNull(row) ? Cell{"NULL", 4, true} : PrintableCell(ValueText(column, row, zone_)));
    tracks_[i].widest = std::max(tracks_[i].widest, cells.back().width);
  }
}

std::vector<size_t> TableLayout::Squeeze(size_t room) const {
  std::vector<size_t> widths;
  size_t used = 0;
  for (const Track& track : tracks_) {
    if (used + track.Least() + kColumnGap > room + 1) break;
    used += widths.emplace_back(track.Least()) + kColumnGap;
  }
  // The narrowest grow first, so only the widest stay cut.
  for (size_t level = kNarrowestText, spare = room + 1 - used; level < room && spare > 0; ++level) {
    for (size_t i = 0; i < widths.size() && spare > 0; ++i) {
      if (widths[i] != level || tracks_[i].Wanted() <= level) continue;
      ++widths[i];
      --spare;
    }
  }
  return widths;
}

// A number column that has been outgrown gets a few digits more, from a text that can spare them.
void TableLayout::LetNumbersGrow(std::vector<size_t>& widths) const {
  constexpr size_t kSpareDigits = 3;
  for (size_t i = 0; i < std::min(widths.size(), widths_.size()); ++i) {
    if (!tracks_[i].right_aligned || tracks_[i].widest <= widths_[i]) continue;
    const size_t widest = std::ranges::max_element(widths) - widths.begin();
    if (!tracks_[widest].may_cut || widths[widest] < 2 * kNarrowestText) return;
    widths[widest] -= kSpareDigits;
    widths[i] += kSpareDigits;
  }
}

bool TableLayout::Fit(size_t room) {
  std::vector<size_t> widths;
  for (size_t i = 0; i < tracks_.size(); ++i) {
    const size_t wanted = std::min(tracks_[i].Wanted(), room == kUnlimited ? kWidestPadding : SIZE_MAX);
    // A column that has been outgrown gets room to spare, so that the widths seldom change.
    widths.push_back(i >= widths_.size() ? wanted : wanted <= widths_[i] ? widths_[i] : wanted + 1 + wanted / 4);
  }
  if (RuleWidth(widths) > room) {
    widths = Squeeze(room);
    // It is better to cut one more text than to move all columns.
    bool serves = room == room_ && widths.size() == widths_.size();
    for (size_t i = 0; serves && i < widths.size(); ++i) {
      serves =
          widths_[i] >= (tracks_[i].may_cut ? std::max(tracks_[i].Least(), widths[i] * 3 / 4) : tracks_[i].Least());
    }
    if (serves) return false;
    LetNumbersGrow(widths);
  }
  room_ = room;
  return std::exchange(widths_, widths) != widths;
}

void TableLayout::AppendLine(std::span<const Cell> cells, bool is_header, std::string& out) const {
  for (size_t i = 0; i < widths_.size(); ++i) {
    Cell cut;
    if (cells[i].width > widths_[i] && room_ != kUnlimited) {
      cut.text = Abridged(cells[i].text, widths_[i]);
      cut.width = DisplayWidth(cut.text);
    }
    const Cell& cell = cut.text.empty() ? cells[i] : cut;
    const size_t padding = widths_[i] - std::min(cell.width, widths_[i]);
    const bool last = i + 1 == widths_.size();
    const bool styled = colour_ && (is_header || cell.null);
    if (i > 0) out += " |";
    if (last && cell.text.empty()) break;
    out.append(tracks_[i].right_aligned ? padding + 1 : 1, ' ');
    out.append(!styled ? "" : is_header ? "\x1b[1m" : "\x1b[2m").append(cell.text).append(styled ? "\x1b[m" : "");
    if (!last && !tracks_[i].right_aligned) out.append(padding, ' ');
  }
  out += '\n';
}

void TableLayout::AppendHeader(std::string& out) const {
  if (widths_.empty()) return;
  std::vector<Cell> names;
  for (size_t i = 0; i < widths_.size(); ++i) names.push_back(tracks_[i].name);
  AppendLine(names, /*is_header=*/true, out);
  for (size_t i = 0; i < widths_.size(); ++i) out.append(i > 0 ? "+" : "").append(widths_[i] + 2, '-');
  out += '\n';
}

void TableLayout::AppendRows(std::span<const Cell> cells, std::string& out) const {
  for (size_t at = 0; at < cells.size() && !widths_.empty(); at += tracks_.size()) {
    AppendLine(cells.subspan(at), /*is_header=*/false, out);
  }
}

std::string TableLayout::HiddenNote(bool brief) const {
  constexpr size_t kNamesWidth = 60;
  const size_t hidden = tracks_.size() - widths_.size();
  if (hidden == 0) return {};
  const std::string count = fmt::format("{} column{} hidden", hidden, hidden == 1 ? "" : "s");
  if (brief) return count + ": widen the window";
  std::vector<std::string> names;
  for (size_t i = widths_.size(); i < tracks_.size(); ++i) names.push_back(tracks_[i].name.text);
  return fmt::format("{} ({}): select fewer, widen the window, or use the format csv or jsonl", count,
                     Abridged(Join(names, ", "), kNamesWidth));
}

}  // namespace tailrace
