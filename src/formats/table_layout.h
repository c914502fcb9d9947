#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/encoder.h"

namespace tailrace {

// The longest start of a printable text that takes at most `width` columns, ending in an ellipsis if it is not all.
std::string Abridged(std::string_view text, size_t width);

//  taxi | fare
// ------+------
//  a    | 7.50
//
// To fit a screen, the widest text columns give way first. Numbers and times are never cut: if they find no room, the
// columns on the right are hidden.
class TableLayout {
 public:
  struct Cell {
    std::string text;  // Printable.
    size_t width = 0;
    bool null = false;
  };
  static constexpr size_t kUnlimited = SIZE_MAX;

  TableLayout(const Schema& schema, const TimeZone& zone, bool colour);

  // Adds the cells of a row to `cells`, and remembers how wide they are.
  void Measure(const Batch& batch, size_t row, std::vector<Cell>& cells);
  // Chooses widths for all the cells measured so far and a screen `room` columns wide. True if they have changed.
  bool Fit(size_t room);

  // Each of these adds whole lines.
  void AppendHeader(std::string& out) const;
  void AppendRows(std::span<const Cell> cells, std::string& out) const;
  // Which columns are hidden, and how to see them. Empty if none are. With `brief`, it is short enough for one line.
  std::string HiddenNote(bool brief) const;

 private:
  struct Track {
    size_t Wanted() const;
    size_t Least() const;

    Cell name;
    bool right_aligned;
    bool may_cut;
    size_t widest = 0;  // Of the values.
  };

  std::vector<size_t> Squeeze(size_t room) const;
  void LetNumbersGrow(std::vector<size_t>& widths) const;
  void AppendLine(std::span<const Cell> cells, bool is_header, std::string& out) const;

  TimeZone zone_;
  bool colour_;
  std::vector<Track> tracks_;
  size_t room_ = 0;
  std::vector<size_t> widths_;  // Of the columns that are shown.
};

// "(1 row)"
std::string RowCountText(int64_t rows);

struct TableStyle {
  TimeZone zone;
  bool colour = false;
  std::function<size_t()> room;  // The width of the screen. Without one, nothing is cut.
};

// It holds up to 1,000 rows back to choose the widths of its columns, and ends with the row count.
std::unique_ptr<Encoder> MakeTableEncoder(const Schema& schema, TableStyle style);

}  // namespace tailrace
