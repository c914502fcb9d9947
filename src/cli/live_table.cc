#include "cli/live_table.h"

#include <algorithm>
#include <csignal>
#include <optional>
#include <utility>

#include "formats/table_layout.h"

namespace tailrace {
namespace {

// A signal that has a handler ends the engine's wait, and before its next wait the engine lets outputs catch up.
void WakeOnResize() {
  struct sigaction action {};
  if (sigaction(SIGWINCH, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
  action.sa_handler = [](int /*signal*/) {};
  action.sa_flags = SA_RESTART;
  sigaction(SIGWINCH, &action, nullptr);
}

class LiveTable final : public LiveWriter {
 public:
  LiveTable(const Schema& schema, const TimeZone& zone, Screen& screen, std::unique_ptr<RowWriter> final_rows)
      : layout_(schema, zone, screen.Out().colour),
        screen_(screen),
        final_rows_(std::move(final_rows)),
        panel_(screen.AddPanel()) {
    WakeOnResize();
  }
  ~LiveTable() override { Close(/*keep=*/true); }

  size_t RowsInView() const override { return std::max(screen_.PanelSize().rows, kFrameLines) - kFrameLines; }
  bool IsOutOfShape() const override { return panel_ && !(*panel_)->empty() && screen_.PanelSize() != size_; }

  void Preview(const Batch& first, int64_t total) override {
    if (!panel_) return;
    size_ = screen_.PanelSize();
    const size_t rows = std::min(first.rows, RowsInView());
    std::vector<TableLayout::Cell> cells;
    for (size_t row = 0; row < rows; ++row) layout_.Measure(first, row, cells);
    layout_.Fit(size_.columns);

    std::string& text = **panel_;
    text.clear();
    if (size_.rows >= kFrameLines) layout_.AppendHeader(text);
    layout_.AppendRows(cells, text);
    std::string footer = static_cast<int64_t>(rows) < total
                             ? fmt::format("({} of {} rows so far)", rows, total)
                             : fmt::format("({} row{} so far)", total, total == 1 ? "" : "s");
    if (const std::string note = layout_.HiddenNote(/*brief=*/true); !note.empty()) footer += " " + note;
    text += Abridged(footer, size_.columns) + '\n';
    screen_.Redraw();
  }

  void Write(const Wave& wave) override {
    Close(/*keep=*/false);
    final_rows_->Write(wave);
  }

  void End() override {
    Close(/*keep=*/false);
    final_rows_->End();
  }

 private:
  static constexpr size_t kFrameLines = 3;  // The names, the rule and the count.

  void Close(bool keep) {
    if (panel_) screen_.RemovePanel(*std::exchange(panel_, std::nullopt), keep);
  }

  TableLayout layout_;
  Screen& screen_;
  std::unique_ptr<RowWriter> final_rows_;
  std::optional<Screen::Panel> panel_;
  Device::Size size_{};  // As of the last preview.
};

}  // namespace

std::unique_ptr<LiveWriter> MakeLiveTable(const Schema& schema, const TimeZone& zone, Screen& screen,
                                          std::unique_ptr<RowWriter> final_rows) {
  return std::make_unique<LiveTable>(schema, zone, screen, std::move(final_rows));
}

}  // namespace tailrace
