#include "formats/cells.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "formats/cell_reader.h"
#include "formats/fixed_layout.h"
#include "formats/short_integers.h"

namespace tailrace {
namespace {

template <typename Cells>
class ColumnFiller {
 public:
  ColumnFiller(const Cells& cells, const FormatOptions& options, size_t index, Decoded& decoded)
      : cells_(cells),
        index_(static_cast<uint32_t>(index)),
        column_(decoded.batch.columns[index]),
        decoded_(decoded),
        reader_(options, options.spelling.Of(index), column_) {}

  // `quick(cell, value)` knows the usual spellings, and says false for all others, right or wrong.
  template <typename T, typename Quick>
  void Fill(Quick quick) {
    FillRows<T>(0, cells_.size(), std::move(quick));
  }

  // `usual(cell)` says false for digits that need a closer look.
  template <typename Usual>
  [[gnu::noinline]] void FillIntegers(Type type, const Usual& usual) {
    const auto quick = [read = QuickInteger(type), &usual](Cell cell, int64_t& value) {
      return read(cell, value) && usual(cell);
    };
    const Cells cells = cells_;
    int64_t* values = column_.MutableValues<int64_t>();
    size_t row = 0;
    const size_t end = type.id == TypeId::kSmallInt ? 0 : cells.size() - cells.size() % kShortIntegersAtOnce;
    // It gives up on a column that has many NULLs, signs or long numbers.
    for (size_t missed = 0; row < end && 2 * missed <= row + kShortIntegersAtOnce; row += kShortIntegersAtOnce) {
      if (ReadShortIntegers(cells, row, usual, values + row)) continue;
      FillRows<int64_t>(row, row + kShortIntegersAtOnce, quick);
      missed += kShortIntegersAtOnce;
    }
    FillRows<int64_t>(row, cells.size(), quick);
  }

 private:
  template <typename T, typename Quick>
  [[gnu::noinline]] void FillRows(size_t begin, size_t end, Quick quick) {
    const Cells cells = cells_;
    T* values = column_.MutableValues<T>();
    for (size_t row = begin; row < end; ++row) {
      T value = T();
      const Cell cell = cells[row];
      const bool done = cell.data() != nullptr && quick(cell, value);
      values[row] = value;
      if (!done) [[unlikely]]
        FillSlowly(row);
    }
  }

  [[gnu::noinline]] void FillSlowly(size_t row) {
    const Cell cell = cells_[row];
    if (cell.data() == nullptr) return column_.SetNull(row);
    if (std::optional<BadCell> bad = reader_.Read(cell, row)) {
      std::tie(bad->row, bad->column) = std::tuple(static_cast<uint32_t>(row), index_);
      decoded_.bad_cells.push_back(std::move(*bad));
    }
    if (const Remark remark = reader_.TakeRemark(); !remark.topic.empty()) {
      decoded_.Note(remark.topic, decoded_.batch.provenance.numbers.Get<int64_t>(row), remark.text);
    }
  }

  Cells cells_;
  uint32_t index_;
  Column& column_;
  Decoded& decoded_;
  CellReader reader_;
};

template <typename T>
bool QuickFloat(Cell cell, char mark, double& value) {
  T parsed = 0;
  const char* end = cell.data() + cell.size();
  const auto result =
      fast_float::from_chars_advanced(cell.data(), end, parsed, fast_float::parse_options(fast_float::general, mark));
  value = parsed;
  // Zero and infinity may stand for a number out of range, but no number is that small in eight bytes without a power.
  return result.ec == std::errc() && result.ptr == end &&
         (std::isnormal(parsed) || (parsed == 0 && cell.size() <= 8 && cell.find_first_of("eE") == Cell::npos));
}

// The one that needs no second look. While 1.234 is in doubt there is none.
char QuickMark(DecimalMark mark) {
  return mark == DecimalMark::kComma ? ',' : mark == DecimalMark::kEither ? '\n' : '.';
}

// 007 does not belong in an inferred column of numbers.
[[gnu::always_inline]] inline bool MayBeCode(Cell cell) {
  TakeMinus(cell);
  return cell.size() > 1 && cell[0] == '0' && IsDigit(cell[1]);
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

template <typename Cells>
void CellParser::ParseAny(const Cells& cells, Type type, size_t column, Decoded& decoded) const {
  Column& values = decoded.batch.columns[column] = Column(type, cells.size());
  ColumnFiller filler(cells, options_, column, decoded);
  const Spelling& spelling = options_.spelling;
  const char mark = QuickMark(spelling.Of(column).mark);
  const bool inferred = options_.inferred;
  // What `null` names may well look like a value: -999.
  const bool is_odd_null = spelling.null && std::ranges::any_of(*spelling.null, IsDigit) && type != TypeId::kText;
  const bool is_formatted = type.IsPointInTime() && spelling.time_pattern;
  switch (is_odd_null || is_formatted ? TypeId::kUnknown : type.id) {
    case TypeId::kBoolean:
      return filler.template Fill<bool>([](Cell cell, bool& value) { return QuickBoolean(cell, value); });
    case TypeId::kSmallInt:
    case TypeId::kInteger:
    case TypeId::kBigInt:
      if (inferred) return filler.FillIntegers(type, [](Cell cell) { return !MayBeCode(cell); });
      return filler.FillIntegers(type, [](Cell /*cell*/) { return true; });
    case TypeId::kDecimal:
      return filler.template Fill<Int128>([quick = QuickDecimal(type, mark), inferred](Cell cell, Int128& value) {
        return quick(cell, value) && !(inferred && MayBeCode(cell));
      });
    case TypeId::kReal:
      return filler.template Fill<double>(
          [mark](Cell cell, double& value) { return QuickFloat<float>(cell, mark, value); });
    case TypeId::kDouble:
      return filler.template Fill<double>([mark, inferred](Cell cell, double& value) {
        return QuickFloat<double>(cell, mark, value) && !(inferred && (std::abs(value) >= 0x1p53 || MayBeCode(cell)));
      });
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      if (const Epoch* epoch = spelling.Of(column).epoch) return filler.template Fill<int64_t>(QuickEpoch(*epoch));
      [[fallthrough]];
    case TypeId::kDate:
      return filler.template Fill<int64_t>(QuickTime(type, options_.zone));
    case TypeId::kText:
      values.Arena().Borrow(block_.owner);
      values.Arena().Borrow(rewritten_);
      return filler.template Fill<std::string_view>([valid = valid_utf8_](Cell cell, std::string_view& value) {
        value = cell;
        return valid || IsValidUtf8(cell);
      });
    default:
      return WithStorage(type, [&]<typename T>(std::type_identity<T>) {
        filler.template Fill<T>([](Cell /*cell*/, T& /*value*/) { return false; });
      });
  }
}

void CellParser::Parse(std::span<const Cell> cells, Type type, size_t column, Decoded& decoded) const {
  ParseAny(cells, type, column, decoded);
}

void CellParser::Parse(const CellGrid& cells, Type type, size_t column, Decoded& decoded) const {
  ParseAny(cells, type, column, decoded);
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
