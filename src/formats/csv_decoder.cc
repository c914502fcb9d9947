#include "formats/csv_decoder.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "formats/cells.h"
#include "formats/csv_records.h"
#include "formats/csv_sample.h"
#include "formats/json_object.h"

namespace tailrace {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::string SuggestDelimiter(std::string_view text, size_t fields) {
  for (const std::string_view delimiter : {",", ";", "\t", "|"}) {
    if (static_cast<size_t>(std::ranges::count(text, delimiter[0])) + 1 != fields) continue;
    return fmt::format("The file may need delimiter = '{}'.", Printable(delimiter));
  }
  return "";
}

CellGrid ColumnOf(const CellGrid& grid, size_t field) {
  return {grid.bytes, grid.ends + field, grid.fields, grid.rows, field + 1 == grid.fields ? grid.surplus : 0};
}

class CsvDecoder final : public Decoder {
 public:
  CsvDecoder(Schema schema, FormatOptions options, CsvShape shape)
      : schema_(std::move(schema)),
        options_(std::move(options)),
        shape_(std::move(shape)),
        dialect_(shape_.dialect),
        skips_empty_rows_(options_.csv.skip_empty_rows.value_or(shape_.field_count > 1)),
        skips_totals_(options_.csv.skip_totals.value_or(false)) {
    may_start_no_row_.fill(skips_totals_);
    const char header = shape_.header.empty() ? '\n' : shape_.header[0];
    for (const char c :
         {dialect_.delimiter.character, dialect_.quote, ' ', '\t', '\r', '\n', header, kByteOrderMark[0]}) {
      may_start_no_row_[static_cast<unsigned char>(c)] = true;
    }
    for (const char c : std::string_view(dialect_.IsDrawn() ? "-+:(" : "\x1A")) may_start_no_row_[c] = true;
  }

  Decoded Decode(const Block& block, const std::vector<bool>& wanted, bool at_end) const override {
    thread_local Scratch reused;
    Scratch& scratch = reused;
    scratch.index.Build(block.bytes, dialect_, at_end);
    Decoded decoded;
    const std::optional<CellGrid> grid = at_end ? std::nullopt : FindGrid(block.bytes, scratch.index, decoded);
    if (!grid) FindRows(block.bytes, at_end, scratch, decoded);

    CellParser parser(block, options_);
    bool encoding_known = false;
    for (size_t column = 0; column < schema_.size(); ++column) {
      if (!wanted[column]) continue;
      const Type type = schema_[column].type;
      if (type.id == TypeId::kText && !std::exchange(encoding_known, true)) {
        parser.AssumeValidUtf8(scratch.index.is_ascii || IsValidUtf8Block(block.bytes.substr(0, decoded.consumed)));
      }
      if (grid) {
        parser.Parse(ColumnOf(*grid, shape_.fields[column]), type, column, decoded);
      } else {
        CutCells(block.bytes, decoded, column, parser, scratch);
        parser.Parse(scratch.cells, type, column, decoded);
      }
    }
    SuggestHeader(block.bytes, decoded);
    return decoded;
  }

 private:
  struct Scratch {
    CsvIndex index;
    std::vector<uint32_t> first_fields;  // Of each row.
    std::vector<Cell> cells;
  };

  // Most records are plainly rows by their length and their number of fields, without a look at their bytes.
  struct PlainRows {
    bool Include(size_t fields, size_t size) const {
      return fields == field_count && size > 3 * field_count && size - header_size > kByteOrderMark.size();
    }

    size_t field_count;  // Zero if none is plain.
    size_t header_size;
  };

  PlainRows Plain() const {
    const bool can_be =
        shape_.empty_from == SIZE_MAX && !dialect_.HasPadding() && !dialect_.IsDrawn() && !skips_totals_;
    return {can_be ? shape_.field_count : 0, shape_.header.size()};
  }

  // Finds the rows of a block that has only plain ones, with one kind of line end. Their cells need no list.
  [[gnu::noinline]] std::optional<CellGrid> FindGrid(std::string_view bytes, const CsvIndex& index,
                                                     Decoded& decoded) const {
    const PlainRows plain = Plain();
    const size_t count = index.line_count;
    if (index.has_quotes || options_.spelling.null || plain.field_count == 0 || count == 0) return std::nullopt;
    const uint32_t* ends = index.ends.get();
    const uint32_t* lines = index.lines.get();
    const auto ends_in_return = [&](uint32_t end) { return bytes.data()[ptrdiff_t{end} - 1] == '\r'; };
    const bool has_returns = ends[lines[0]] > 0 && ends_in_return(ends[lines[0]]);
    RowLocator rows(count);
    const RowLocator::Room room = rows.GetRoom();
    uint32_t begin = 0;
    for (uint32_t row = 0, fields = 0; row < count; ++row) {
      const uint32_t line_end = ends[lines[row]];
      const uint32_t end = line_end - (has_returns ? 1 : 0);
      if (!plain.Include(lines[row] - fields, end - begin) || ends_in_return(line_end) != has_returns)
        return std::nullopt;
      fields = lines[row];
      room.Set(row, begin, end, row);
      begin = line_end + 1;
    }
    decoded.consumed = begin;
    decoded.lines = static_cast<int64_t>(count);
    rows.SetRows(count);
    rows.Finish(schema_.size(), decoded);
    return CellGrid{bytes.data(), ends, plain.field_count, count, has_returns ? 1U : 0U};
  }

  [[gnu::noinline]] void FindRows(std::string_view bytes, bool at_end, Scratch& scratch, Decoded& decoded) const {
    const CsvIndex& index = scratch.index;
    RowLocator rows(index.line_count);
    scratch.first_fields.resize(index.line_count);
    uint32_t* const first_fields = scratch.first_fields.data();
    const RowLocator::Room room = rows.GetRoom();
    uint32_t row = 0;
    const PlainRows plain = Plain();
    ForEachRecord(bytes, index, decoded.consumed, decoded.lines, [&](IndexedRecord record) {
      const bool is_plain =
          record.fault == CsvIndex::Fault::kNone && plain.Include(record.field_count, record.end - record.begin);
      if (is_plain || IsRow(bytes, index, record, row, decoded)) [[likely]] {
        room.Set(row, record.begin, record.end, record.line);
        first_fields[row++] = record.first_field;
      }
      return true;
    });
    rows.SetRows(row);
    rows.Finish(schema_.size(), decoded);
    if (at_end && !options_.csv.skip_totals && decoded.batch.rows > 2) RemarkOnTotals(bytes, scratch, decoded);
  }

  // If not, it has been passed over or rejected.
  [[gnu::noinline]] bool IsRow(std::string_view bytes, const CsvIndex& index, IndexedRecord record, uint32_t row,
                               Decoded& decoded) const {
    if (may_start_no_row_[static_cast<unsigned char>(bytes[record.begin])] && IsNoRow(bytes, index, record, decoded))
      return false;
    const bool fits = record.field_count == shape_.field_count || record.field_count == shape_.other_field_count;
    if (fits && record.fault == CsvIndex::Fault::kNone &&
        (record.field_count <= shape_.empty_from ||
         FirstFilled(bytes, index, record, shape_.empty_from) == record.field_count)) {
      return true;
    }
    Reject(bytes, record, row, decoded);
    return false;
  }

  size_t FirstFilled(std::string_view bytes, const CsvIndex& index, const IndexedRecord& record, size_t from) const {
    while (from < record.field_count && IsEmptyField(RawField(bytes, index, record, from), dialect_)) ++from;
    return from;
  }

  // An empty row, a decoration, the header again, or a row of totals.
  bool IsNoRow(std::string_view bytes, const CsvIndex& index, IndexedRecord record, Decoded& decoded) const {
    std::string_view text = bytes.substr(record.begin, record.end - record.begin);
    // What COPY is given has to come back whole, even if it looks drawn.
    const bool must_be_kept = options_.csv.skip_empty_rows == false && options_.csv.header == false &&
                              !dialect_.HasPadding() && record.field_count == shape_.field_count;
    if (!must_be_kept && dialect_.IsDecoration(text)) {
      if (dialect_.delimiter.run > 0) decoded.Note("rules", record.line, "lines of dashes are skipped");
      return true;
    }
    if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    if (!shape_.header.empty() && text == shape_.header) {
      return decoded.Note("header again", record.line, "the header comes again, and is skipped wherever it does"), true;
    }
    if (record.fault != CsvIndex::Fault::kNone) return false;
    const size_t filled = FirstFilled(bytes, index, record, 0);
    if (filled < record.field_count) {
      if (!skips_totals_ || !IsTotalsLabel(RawField(bytes, index, record, filled))) return false;
      return decoded.Note("totals", record.line, "a row of totals is skipped; skip_totals = false keeps it"), true;
    }
    if (record.field_count == 1) return skips_empty_rows_ || shape_.field_count > 1;
    if (skips_empty_rows_ && !options_.csv.skip_empty_rows) {
      decoded.Note("empty rows", record.line, "rows of empty fields are skipped; skip_empty_rows = false keeps them");
    }
    return skips_empty_rows_;
  }

  void RemarkOnTotals(std::string_view bytes, const Scratch& scratch, Decoded& decoded) const {
    const size_t row = decoded.batch.rows - 1;
    const auto count = static_cast<uint32_t>(std::min(shape_.field_count, shape_.other_field_count));
    const IndexedRecord last{scratch.first_fields[row], count, decoded.spans[2 * row], decoded.spans[2 * row + 1]};
    const size_t filled = FirstFilled(bytes, scratch.index, last, 0);
    if (filled == count || FirstFilled(bytes, scratch.index, last, filled + 1) == count ||
        !IsTotalsLabel(RawField(bytes, scratch.index, last, filled)))
      return;
    decoded.Note("totals", decoded.batch.provenance.numbers.Get<int64_t>(row),
                 "the last row looks like totals, but is read as data; skip_totals = true leaves it out");
  }

  [[gnu::noinline]] void Reject(std::string_view bytes, IndexedRecord record, uint32_t before_row,
                                Decoded& decoded) const {
    const std::string_view text = bytes.substr(record.begin, record.end - record.begin);
    decoded.bad_records.push_back({before_row, record.line, std::string(text), Complaint(text, record)});
  }

  Error Complaint(std::string_view text, const IndexedRecord& record) const {
    constexpr const char* kNoQuotes = "If quotes mean nothing in this file, say quote = ''.";
    if (record.fault == CsvIndex::Fault::kNeverClosed) {
      return Error(sqlstate::kBadRecord, "a quote is never closed").WithHint(kNoQuotes);
    }
    if (record.fault == CsvIndex::Fault::kTextAfterQuote) {
      const bool escapes =
          !dialect_.backslash && text.find(std::string{'\\', dialect_.quote}) != std::string_view::npos;
      return Error(sqlstate::kBadRecord, "a quoted field has text after its closing quote")
          .WithHint(escapes ? "If a backslash escapes quotes in this file, say escape = '\\'."
                            : fmt::format("A quote inside a quoted field is written twice. {}", kNoQuotes));
    }
    const size_t expected = shape_.field_count;
    const size_t found = record.field_count;
    const Error error(sqlstate::kBadRecord, "expected {} field{} but found {}", expected, expected == 1 ? "" : "s",
                      found);
    if (found == shape_.other_field_count) {
      return error.WithHint("If the file has a last column that was empty so far, say trailing_delimiter = false.");
    }
    if (found == expected + 1 && text.ends_with(dialect_.delimiter.character)) {
      return error.WithHint("If rows may end with a delimiter, say trailing_delimiter = true.");
    }
    const std::string other = found == 1 && !dialect_.IsQuoted(text) ? SuggestDelimiter(text, expected) : "";
    return error.WithHint(other.empty() ? shape_.advice : other);
  }

  void CutCells(std::string_view bytes, const Decoded& decoded, size_t column, CellParser& parser,
                Scratch& scratch) const {
    scratch.cells.resize(decoded.batch.rows);
    const std::span<Cell> cells = scratch.cells;
    const uint32_t* ends = scratch.index.ends.get() + shape_.fields[column];
    const uint32_t* first_fields = scratch.first_fields.data();
    const uint32_t* spans = decoded.spans.data();
    const auto field = [&](size_t row) {
      const uint32_t begin = ends[first_fields[row]] + 1;
      // The record's end leaves out a CR.
      return Cell(bytes.data() + begin, std::min(ends[first_fields[row] + 1], spans[2 * row + 1]) - begin);
    };
    const std::optional<std::string>& stated_null = options_.spelling.null;
    const CsvDialect dialect = dialect_;
    if (!scratch.index.has_quotes && !stated_null && !dialect.HasPadding()) {
      for (size_t row = 0; row < cells.size(); ++row) {
        const Cell cell = field(row);
        cells[row] = {cell.empty() ? nullptr : cell.data(), cell.size()};
      }
      return;
    }
    const bool can_be_empty = schema_[column].type == TypeId::kText || schema_[column].type == TypeId::kBytea;
    const std::string_view null = stated_null ? std::string_view(*stated_null) : std::string_view();
    for (size_t row = 0; row < cells.size(); ++row) {
      Cell cell = dialect.HasPadding() ? dialect.Unpad(field(row)) : field(row);
      if (dialect.IsQuoted(cell)) {
        cell = cell.substr(1, cell.size() - 2);
        if (dialect.HasEscapes(cell)) cell = dialect.Unescape(cell, parser.Rewrite(cell));
      } else if (cell == null) {
        cell = Cell();
      }
      cells[row] = cell.empty() && !can_be_empty ? Cell() : cell;
    }
  }

  void SuggestHeader(std::string_view bytes, Decoded& decoded) const {
    if (decoded.bad_cells.empty() || !shape_.doubtful_record) return;
    if (bytes.substr(decoded.spans[0], decoded.spans[1] - decoded.spans[0]) != *shape_.doubtful_record) return;
    for (BadCell& cell : decoded.bad_cells) {
      if (cell.row != 0) continue;
      cell.error.hint = std::string(Trim("If this line is a header, say header = true. " + cell.error.hint));
    }
  }

  Schema schema_;
  FormatOptions options_;
  CsvShape shape_;
  CsvDialect dialect_;
  bool skips_empty_rows_;
  bool skips_totals_;
  std::array<bool, 256> may_start_no_row_;  // By the first byte of a record, which spares most of them IsNoRow.
};

}  // namespace

std::shared_ptr<const Decoder> MakeCsvDecoder(Schema schema, FormatOptions options, CsvShape shape) {
  return std::make_shared<CsvDecoder>(std::move(schema), std::move(options), std::move(shape));
}

}  // namespace tailrace
