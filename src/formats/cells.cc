#include "formats/cells.h"

#include <fast_float/fast_float.h>

#include <cmath>

#include "base/text.h"
#include "data/number_text.h"
#include "data/time_text.h"
#include "data/value_text.h"
#include "formats/fixed_layout.h"

namespace tailrace {
namespace {

class ColumnFiller {
 public:
  ColumnFiller(std::span<const Cell> cells, const FormatOptions& options, size_t index, Decoded& decoded)
      : cells_(cells),
        rules_{.zone = options.zone, .offset_to_utc = true, .json_arrays = true},
        inferred_(options.inferred),
        index_(static_cast<uint32_t>(index)),
        column_(decoded.batch.columns[index]),
        bad_cells_(decoded.bad_cells) {}

  // `quick(cell, value)` knows the usual spellings, and says false for all others, right or wrong.
  template <typename T, typename Quick>
  [[gnu::noinline]] void Fill(Quick quick) {
    const std::span<const Cell> cells = cells_;
    T* values = column_.MutableValues<T>();
    for (size_t row = 0; row < cells.size(); ++row) {
      T value = T();
      const bool done = cells[row].data() != nullptr && quick(cells[row], value);
      values[row] = value;
      if (!done) [[unlikely]]
        FillSlowly(row);
    }
  }

 private:
  [[gnu::noinline]] void FillSlowly(size_t row) {
    const Cell cell = cells_[row];
    if (cell.data() == nullptr) return column_.SetNull(row);
    if (!IsValidUtf8(cell)) {
      return Reject(row, Error(sqlstate::kBadEncoding, "invalid UTF-8 in {}", Excerpt(cell))
                             .WithHint("If the file has another encoding, convert it with iconv."));
    }
    try {
      ParseValue(cell, rules_, column_, row);
      if (inferred_) CheckNothingLost(cell);
    } catch (const Error& error) {
      constexpr const char* kHint = "The type was inferred from the first rows; CREATE STREAM can declare another.";
      Reject(row, inferred_ ? error.WithHint(kHint) : error);
    }
  }

  void CheckNothingLost(Cell cell) const {
    const Type type = column_.GetType();
    if (type.id == TypeId::kDate && FloorMod(ParseTimestamp(cell)->local, kDay) != 0) {
      throw Error(sqlstate::kBadDatetime, "{} has a time of day, which type date would drop", Excerpt(cell));
    }
    if (type.id == TypeId::kDecimal && !LooksLikeInteger(cell)) {
      throw Error(sqlstate::kBadText, "{} has a fraction, which type {} would drop", Excerpt(cell), type.Name());
    }
  }

  void Reject(size_t row, Error error) {
    column_.SetNull(row);
    bad_cells_.push_back({static_cast<uint32_t>(row), index_, std::move(error)});
  }

  std::span<const Cell> cells_;
  ParseRules rules_;
  bool inferred_;
  uint32_t index_;
  Column& column_;
  std::vector<BadCell>& bad_cells_;
};

template <typename T>
bool QuickFloat(Cell cell, double& value) {
  T parsed = 0;
  const char* end = cell.data() + cell.size();
  const auto result = fast_float::from_chars(cell.data(), end, parsed);
  value = parsed;
  // Zero and infinity may stand for a number out of range, but no number is that small in four bytes.
  return result.ec == std::errc() && result.ptr == end && (std::isnormal(parsed) || (parsed == 0 && cell.size() <= 4));
}

bool QuickBoolean(Cell cell, bool& value) {
  value = cell == "true";
  return value || cell == "false";
}

}  // namespace

char* CellParser::Rewrite(std::string_view raw) {
  if (!rewritten_) rewritten_ = std::make_shared_for_overwrite<char[]>(block_.bytes.size() + 2 * Block::kPadding);
  return rewritten_.get() + Block::kPadding + (raw.data() - block_.bytes.data());
}

void CellParser::Parse(std::span<const Cell> cells, Type type, size_t column, Decoded& decoded) const {
  Column& values = decoded.batch.columns[column] = Column(type, cells.size());
  ColumnFiller filler(cells, options_, column, decoded);
  switch (type.id) {
    case TypeId::kBoolean:
      return filler.Fill<bool>([](Cell cell, bool& value) { return QuickBoolean(cell, value); });
    case TypeId::kSmallInt:
    case TypeId::kInteger:
    case TypeId::kBigInt:
      return filler.Fill<int64_t>(QuickInteger(type));
    case TypeId::kDecimal:
      return filler.Fill<Int128>(QuickDecimal(type));
    case TypeId::kReal:
      return filler.Fill<double>([](Cell cell, double& value) { return QuickFloat<float>(cell, value); });
    case TypeId::kDouble:
      return filler.Fill<double>([](Cell cell, double& value) { return QuickFloat<double>(cell, value); });
    case TypeId::kDate:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return filler.Fill<int64_t>(QuickTime(type, options_.zone));
    case TypeId::kText:
      values.Arena().Borrow(block_.owner);
      values.Arena().Borrow(rewritten_);
      return filler.Fill<std::string_view>([valid = valid_utf8_](Cell cell, std::string_view& value) {
        value = cell;
        return valid || IsValidUtf8(cell);
      });
    default:
      return WithStorage(type, [&]<typename T>(std::type_identity<T>) {
        filler.Fill<T>([](Cell /*cell*/, T& /*value*/) { return false; });
      });
  }
}

void RowLocator::Resize(size_t capacity) {
  Column lines(TypeId::kBigInt, capacity);
  std::copy_n(lines_.Values<int64_t>(), rows_, lines.MutableValues<int64_t>());
  lines_ = std::move(lines);
  spans_.resize(2 * capacity);
}

void RowLocator::Finish(size_t columns, Decoded& decoded) {
  decoded.batch.rows = rows_;
  decoded.batch.columns.resize(columns);
  decoded.batch.provenance.numbers = lines_.Slice(0, rows_);
  spans_.resize(2 * rows_);
  decoded.spans = std::move(spans_);
}

Block PaddedCopy(std::string_view bytes) {
  auto buffer = std::make_shared<std::string>(bytes.size() + 2 * Block::kPadding, '\0');
  bytes.copy(buffer->data() + Block::kPadding, bytes.size());
  return {std::string_view(*buffer).substr(Block::kPadding, bytes.size()), buffer};
}

}  // namespace tailrace
