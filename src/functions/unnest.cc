// A row for each element of an array, and for each element or member of a JSONB value.

#include <algorithm>

#include "functions/nested_values.h"
#include "functions/table_rows.h"

namespace tailrace {
namespace {

// Several arrays go side by side, the shorter ones filled up with NULLs.
class ArrayRows final : public TableRows {
 public:
  explicit ArrayRows(std::span<const Column> arrays) : arrays_(arrays), rests_(arrays.size()) {}

  void Start(uint32_t row) override {
    for (size_t i = 0; i < arrays_.size(); ++i) {
      rests_[i] = arrays_[i].IsNull(row) ? "" : arrays_[i].Get<std::string_view>(row);
    }
  }

  size_t Next(std::span<Column> out, size_t at, size_t room) override {
    size_t count = 0;
    for (; count < room && !std::ranges::all_of(rests_, &std::string_view::empty); ++count) {
      for (size_t i = 0; i < rests_.size(); ++i) {
        if (rests_[i].empty()) {
          out[i].SetNull(at + count);
        } else {
          rests_[i].remove_prefix(ordered::Read(rests_[i].data(), out[i], at + count) - rests_[i].data());
        }
      }
    }
    return count;
  }

 private:
  std::span<const Column> arrays_;
  std::vector<std::string_view> rests_;
};

class JsonbRows final : public TableRows {
 public:
  JsonbRows(const TableCall& call, const Column& values, Jsonb::Kind kind)
      : name_(call.name),
        values_(values),
        kind_(kind),
        gives_values_(kind == Jsonb::Kind::kArray || call.columns.size() > 1),
        as_text_(gives_values_ && call.columns.back().type.id == TypeId::kText) {}

  void Start(uint32_t row) override {
    cursor_.reset();
    if (values_.IsNull(row)) return;
    const Jsonb value{values_.Get<std::string_view>(row)};
    if (value.GetKind() != kind_) {
      throw Error(sqlstate::kBadParameter, "cannot call {} on a jsonb {}", name_, value.KindName())
          .WithHint("jsonb_typeof says what a value is.");
    }
    cursor_.emplace(value);
    if (!as_text_) return;
    // Printing can fail, which only Start may.
    texts_ = Column(TypeId::kText, value.Size());
    next_text_ = 0;
    JsonbCursor items(value);
    for (size_t i = 0; i < texts_.Size(); ++i) {
      if (value.IsObject()) items.Next();
      const std::optional<std::string_view> text = JsonbAsText(items.Next(), texts_);
      texts_.MutableValues<std::string_view>()[i] = text.value_or("");
      if (!text) texts_.SetNull(i);
    }
  }

  size_t Next(std::span<Column> out, size_t at, size_t room) override {
    size_t row = at;
    for (Column& column : out) column.BorrowText(values_);
    for (; row < at + room && cursor_ && !cursor_->AtEnd(); ++row) {
      if (kind_ == Jsonb::Kind::kObject) out[0].MutableValues<std::string_view>()[row] = cursor_->Next().String();
      const Jsonb value = cursor_->Next();
      if (as_text_) {
        out.back().Set(row, texts_.Get<std::string_view>(next_text_));
        if (texts_.IsNull(next_text_++)) out.back().SetNull(row);
      } else if (gives_values_) {
        out.back().MutableValues<std::string_view>()[row] = value.bytes;
      }
    }
    return row - at;
  }

 private:
  std::string_view name_;
  const Column& values_;
  Jsonb::Kind kind_;
  bool gives_values_;
  bool as_text_;
  std::optional<JsonbCursor> cursor_;
  Column texts_;
  size_t next_text_ = 0;
};

}  // namespace

std::unique_ptr<TableRows> MakeArrayRows(const TableCall& /*call*/, std::span<const Column> inputs) {
  return std::make_unique<ArrayRows>(inputs);
}

std::unique_ptr<TableRows> MakeJsonbElementRows(const TableCall& call, std::span<const Column> inputs) {
  return std::make_unique<JsonbRows>(call, inputs[0], Jsonb::Kind::kArray);
}

std::unique_ptr<TableRows> MakeJsonbMemberRows(const TableCall& call, std::span<const Column> inputs) {
  return std::make_unique<JsonbRows>(call, inputs[0], Jsonb::Kind::kObject);
}

}  // namespace tailrace
