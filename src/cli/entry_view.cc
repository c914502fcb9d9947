#include "cli/entry_view.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "base/text.h"
#include "cli/statement_splitter.h"

namespace tailrace {
namespace {

constexpr size_t kTabWidth = 4;
constexpr size_t kMaxListed = 100;

winsize WindowOf(int terminal) {
  winsize size{};
  if (ioctl(terminal, TIOCGWINSZ, &size) != 0 || size.ws_col < 2 || size.ws_row == 0) return {24, 80};
  return size;
}

// An entry, broken into the rows of a screen.
class EntryRows {
 public:
  EntryRows(std::string_view prompt, std::string_view entry, size_t cursor, size_t columns) : columns_(columns) {
    const std::string open = OpenAtLineStarts(entry);
    size_t line = 0;
    size_t line_width = 0;
    AddAscii(prompt);
    for (std::string_view rest = entry;;) {
      const size_t offset = entry.size() - rest.size();
      const char32_t character = rest.empty() ? '\n' : TakeCodePoint(rest);
      const std::string_view bytes = entry.substr(offset, entry.size() - rest.size() - offset);
      const std::string shown = character == '\n'   ? ""
                                : character == '\t' ? std::string(kTabWidth - line_width % kTabWidth, ' ')
                                                    : Printable(bytes);
      const size_t width = DisplayWidth(shown);
      if (offset == cursor) {
        MakeRoom(shown == bytes ? std::max<size_t>(width, 1) : 1);
        cursor_row = rows_.size() - 1;
        cursor_column = width_;
      }
      if (offset == entry.size()) break;
      line_width += width;
      if (character == '\n') {
        rows_.emplace_back();
        width_ = line_width = 0;
        AddAscii(ContinuationPrompt(prompt, open[line++]));
      } else if (shown == bytes) {
        Add(shown, width);
      } else {
        AddAscii(shown);
      }
    }
  }

  size_t Count() const { return rows_.size(); }

  // A full row is left to wrap by itself, so that the terminal can copy and reflow the line as one.
  std::string Text(size_t first, size_t end) const {
    std::string text;
    for (size_t row = first; row < end; ++row) {
      if (row > first && (!rows_[row].wrapped || rows_[row].text.empty())) text += "\r\n";
      text += rows_[row].text;
    }
    return text;
  }

  size_t cursor_row = 0;
  size_t cursor_column = 0;

 private:
  struct Row {
    std::string text;
    bool wrapped = false;  // It goes on from the one above.
  };

  void MakeRoom(size_t width) {
    if (width_ + width <= columns_) return;
    rows_.back().text.append(columns_ - std::min(width_, columns_), ' ');
    rows_.push_back({.wrapped = true});
    width_ = 0;
  }

  void Add(std::string_view character, size_t width) {
    MakeRoom(width);
    rows_.back().text += character;
    width_ += width;
  }

  void AddAscii(std::string_view text) {
    for (size_t i = 0; i < text.size(); ++i) Add(text.substr(i, 1), 1);
  }

  size_t columns_;
  std::vector<Row> rows_{1};
  size_t width_ = 0;  // Of the last row.
};

// To a terminal, a count of 0 means 1.
std::string MoveCursor(size_t count, char direction) {
  return count == 0 ? "" : fmt::format("\x1b[{}{}", count, direction);
}

}  // namespace

std::string ContinuationPrompt(std::string_view prompt, char open) {
  return fmt::format("{:>{}}", fmt::format("{}...> ", open), prompt.size());
}

void EntryView::Draw(std::string_view prompt, std::string_view entry, size_t cursor) {
  const winsize window = WindowOf(terminal_);
  const EntryRows rows(prompt, entry, cursor, window.ws_col);
  const size_t height = std::min<size_t>(rows.Count(), window.ws_row);
  first_row_ = std::min({first_row_, rows.cursor_row, rows.Count() - height});
  if (rows.cursor_row >= first_row_ + height) first_row_ = rows.cursor_row + 1 - height;
  const size_t end = first_row_ + height;
  std::string text = rows.Text(first_row_, end) + "\r" + MoveCursor(end - 1 - rows.cursor_row, 'A') +
                     MoveCursor(rows.cursor_column, 'C');
  if (text == shown_ && window.ws_col == columns_) return;
  // Some terminals reflow their lines when the width changes and some do not. Going up by the lesser number of rows may
  // leave a stale one behind, but never wipes out a result.
  if (window.ws_col != columns_) cursor_row_ = std::min(cursor_row_, rows.cursor_row - first_row_);
  Write(Eraser() + text);
  shown_ = std::move(text);
  cursor_row_ = rows.cursor_row - first_row_;
  columns_ = window.ws_col;
}

std::string EntryView::Eraser() const { return MoveCursor(cursor_row_, 'A') + "\r\x1b[J"; }

void EntryView::Hide() {
  if (!shown_.empty()) Write(Eraser());
  Forget();
}

void EntryView::Leave(std::string_view prompt, std::string_view entry) {
  const EntryRows rows(prompt, entry, std::string_view::npos, WindowOf(terminal_).ws_col);
  Write(Eraser() + rows.Text(0, rows.Count()) + "\r\n");
  Forget();
}

void EntryView::Forget() {
  shown_.clear();
  cursor_row_ = 0;
}

void EntryView::ClearScreen() {
  Write("\x1b[H\x1b[2J");
  Forget();
}

void EntryView::List(std::span<const std::string> names) {
  const size_t count = std::min(names.size(), kMaxListed);
  size_t width = 0;
  for (const std::string& name : names.first(count)) width = std::max(width, DisplayWidth(Printable(name)) + 2);
  const size_t columns = std::max<size_t>(1, WindowOf(terminal_).ws_col / width);
  const size_t rows = (count + columns - 1) / columns;
  std::string text;
  for (size_t row = 0; row < rows; ++row) {
    for (size_t i = row; i < count; i += rows) {
      const std::string name = Printable(names[i]);
      text += name + (i + rows < count ? std::string(width - DisplayWidth(name), ' ') : "\r\n");
    }
  }
  if (count < names.size()) text += fmt::format("and {} more\r\n", names.size() - count);
  Write(text);
}

// A terminal that has gone is noticed by the keyboard.
void EntryView::Write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t size = write(terminal_, bytes.data(), bytes.size());
    if (size < 0 && errno != EINTR) return;
    bytes.remove_prefix(std::max<ssize_t>(size, 0));
  }
}

}  // namespace tailrace
