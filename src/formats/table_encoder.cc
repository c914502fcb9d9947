#include <utility>

#include "formats/table_layout.h"

namespace tailrace {
namespace {

class TableEncoder final : public Encoder {
 public:
  TableEncoder(const Schema& schema, TableStyle style)
      : layout_(schema, style.zone, style.colour), room_(std::move(style.room)) {}

  bool IsStateless() const override { return false; }

  void Encode(const Batch& batch, std::string& out) override {
    for (size_t row = 0; row < batch.rows; ++row) {
      layout_.Measure(batch, row, held_);
      if (++rows_ % kHeldRows == 0) Print(/*at_end=*/false, out);
    }
  }

  // Names alone are not released, since they say little about the widths.
  void Release(std::string& out) override {
    if (!held_.empty()) Print(/*at_end=*/false, out);
  }

  void End(std::string& out) override {
    if (!held_.empty() || !has_header_) Print(/*at_end=*/true, out);
    out += RowCountText(rows_) + '\n';
    if (const std::string note = layout_.HiddenNote(/*brief=*/false); !note.empty()) out += note + '\n';
  }

 private:
  static constexpr int64_t kHeldRows = 1000;

  // On a screen, columns that have moved get their names again.
  void Print(bool at_end, std::string& out) {
    const bool moved = layout_.Fit(room_ ? room_() : TableLayout::kUnlimited);
    if (!std::exchange(has_header_, true) || (moved && room_)) {
      // The end may never come.
      const std::string note = at_end ? "" : layout_.HiddenNote(/*brief=*/false);
      if (std::exchange(last_note_, note) != note && !note.empty()) out += note + '\n';
      layout_.AppendHeader(out);
    }
    layout_.AppendRows(held_, out);
    held_.clear();
  }

  TableLayout layout_;
  std::function<size_t()> room_;
  std::vector<TableLayout::Cell> held_;
  int64_t rows_ = 0;
  bool has_header_ = false;
  std::string last_note_;
};

}  // namespace

std::unique_ptr<Encoder> MakeTableEncoder(const Schema& schema, TableStyle style) {
  return std::make_unique<TableEncoder>(schema, std::move(style));
}

}  // namespace tailrace
