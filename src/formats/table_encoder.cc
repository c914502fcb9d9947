#include <algorithm>

#include "base/text.h"
#include "data/value_text.h"
#include "formats/encoder.h"

namespace tailrace {
namespace {

//  taxi | fare
// ------+------
//  a    | 7.50
// (1 row)
class TableEncoder final : public Encoder {
 public:
  TableEncoder(Schema schema, EncoderOptions options)
      : schema_(std::move(schema)), options_(std::move(options)), widths_(schema_.size()) {
    for (size_t i = 0; i < schema_.size(); ++i) Hold(i, schema_[i].name);
  }

  bool IsStateless() const override { return false; }

  void Encode(const Batch& batch, std::string& out) override {
    std::string text;
    for (size_t row = 0; row < batch.rows; ++row) {
      for (size_t i = 0; i < schema_.size(); ++i) {
        text.clear();
        if (!batch.columns[i].IsNull(row)) AppendValue(text, batch.columns[i], row, options_.zone);
        Hold(i, batch.columns[i].IsNull(row) ? options_.null : text);
      }
      if (++rows_ % kHeldRows == 0) Print(out);
    }
  }

  // Names alone are not released, since they say little about the widths.
  void Release(std::string& out) override {
    if (rows_ > 0) Print(out);
  }

  void End(std::string& out) override {
    Print(out);
    out += fmt::format("({} row{})\n", rows_, rows_ == 1 ? "" : "s");
  }

 private:
  static constexpr size_t kHeldRows = 1000;
  // One long value sticks out, and does not widen all rows.
  static constexpr size_t kMaxWidth = 120;

  struct HeldCell {
    size_t size;
    size_t width;
  };

  void Hold(size_t column, std::string_view text) {
    const size_t begin = held_text_.size();
    size_t width = text.size();
    if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) {
      held_text_ += text;
    } else {
      held_text_ += Printable(text);
      width = DisplayWidth(std::string_view(held_text_).substr(begin));
    }
    held_.push_back({held_text_.size() - begin, width});
    widths_[column] = std::max(widths_[column], std::min(width, kMaxWidth));
  }

  void Print(std::string& out) {
    size_t at = 0;
    for (size_t i = 0; i < held_.size(); ++i) {
      const size_t column = i % schema_.size();
      const bool last = column + 1 == schema_.size();
      const HeldCell& cell = held_[i];
      const size_t padding = widths_[column] - std::min(cell.width, widths_[column]);
      const bool right_aligned = schema_[column].type.IsNumber();
      if (column > 0) out += " |";
      if (!last || cell.size > 0) out.append(right_aligned ? padding + 1 : 1, ' ').append(held_text_, at, cell.size);
      if (!last && !right_aligned) out.append(padding, ' ');
      at += cell.size;
      if (!last) continue;
      out += '\n';
      if (!std::exchange(has_rule_, true)) PrintRule(out);
    }
    held_.clear();
    held_text_.clear();
  }

  void PrintRule(std::string& out) const {
    for (size_t i = 0; i < widths_.size(); ++i) out.append(i > 0 ? "+" : "").append(widths_[i] + 2, '-');
    out += '\n';
  }

  Schema schema_;
  EncoderOptions options_;
  std::vector<size_t> widths_;  // They only grow.
  std::vector<HeldCell> held_;  // Row by row; at first the names.
  std::string held_text_;
  size_t rows_ = 0;
  bool has_rule_ = false;
};

}  // namespace

std::unique_ptr<Encoder> MakeTableEncoder(Schema schema, EncoderOptions options) {
  return std::make_unique<TableEncoder>(std::move(schema), std::move(options));
}

}  // namespace tailrace
