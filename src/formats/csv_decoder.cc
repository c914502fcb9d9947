#include "formats/csv_decoder.h"

#include <algorithm>

#include "base/text.h"
#include "formats/cells.h"
#include "formats/csv_index.h"
#include "formats/json_object.h"

namespace tailrace {
namespace {

struct Record {
  uint32_t first_field;
  uint32_t field_count;
  uint32_t begin;
  uint32_t end;  // Before CR LF.
  uint32_t line;
  CsvIndex::Fault fault;
};

// Calls `visit` for each whole record while it says true. Sets how far it got.
template <typename Visitor>
void ForEachRecord(std::string_view bytes, const CsvIndex& index, size_t& consumed, int64_t& lines, Visitor visit) {
  const uint32_t* ends = index.ends.get();
  const uint32_t* complete = index.lines.get();
  const size_t line_count = index.line_count;
  uint32_t first_field = 0;
  uint32_t first_line = 0;
  bool more = true;
  for (uint32_t line = 0; line < line_count && more; ++line) {
    const uint32_t fields = complete[line];
    if (fields == CsvIndex::kQuoted) continue;
    const uint32_t begin = ends[first_field] + 1;
    uint32_t end = ends[fields];
    if (end > begin && bytes[end - 1] == '\r') --end;
    more = visit(Record{first_field, fields - first_field, begin, end, first_line, index.FaultOf(line)});
    first_field = fields;
    first_line = line + 1;
  }
  const uint32_t next = ends[first_field] + 1;
  consumed = std::min<size_t>(next, bytes.size());
  lines = next > bytes.size() ? first_line - 1 : first_line;
}

// Undoes the doubling of quotes.
std::string_view Unescape(std::string_view inner, char* to) {
  size_t size = 0;
  for (size_t i = 0; i < inner.size(); i += inner[i] == '"' ? 2 : 1) to[size++] = inner[i];
  return {to, size};
}

std::string SuggestDelimiter(std::string_view text, size_t fields) {
  for (const std::string_view delimiter : {",", ";", "\t", "|"}) {
    if (static_cast<size_t>(std::ranges::count(text, delimiter[0])) + 1 != fields) continue;
    return fmt::format("The file may need delimiter = '{}'.", Printable(delimiter));
  }
  return "";
}

Error Complaint(std::string_view text, CsvIndex::Fault fault, size_t found, size_t expected) {
  if (fault == CsvIndex::Fault::kNone) {
    return Error(sqlstate::kBadRecord, "expected {} field{} but found {}", expected, expected == 1 ? "" : "s", found)
        .WithHint(found == 1 && !text.starts_with('"') ? SuggestDelimiter(text, expected) : "");
  }
  if (fault == CsvIndex::Fault::kNeverClosed) return Error(sqlstate::kBadRecord, "a quote is never closed");
  return Error(sqlstate::kBadRecord, "a quoted field has text after its closing quote")
      .WithHint("A quote inside a quoted field is written twice.");
}

class CsvDecoder final : public Decoder {
 public:
  CsvDecoder(Schema schema, FormatOptions options, CsvShape shape)
      : schema_(std::move(schema)), options_(std::move(options)), shape_(std::move(shape)) {}

  Decoded Decode(const Block& block, const std::vector<bool>& wanted, bool at_end) const override {
    thread_local Scratch reused;
    Scratch& scratch = reused;
    scratch.index.Build(block.bytes, options_.delimiter, at_end);
    Decoded decoded;
    FindRows(block.bytes, scratch, decoded);

    CellParser parser(block, options_);
    bool encoding_known = false;
    for (size_t column = 0; column < schema_.size(); ++column) {
      if (!wanted[column]) continue;
      const Type type = schema_[column].type;
      if (type.id == TypeId::kText && !std::exchange(encoding_known, true)) {
        parser.AssumeValidUtf8(scratch.index.is_ascii || IsValidUtf8Block(block.bytes.substr(0, decoded.consumed)));
      }
      CutCells(block.bytes, decoded, column, parser, scratch);
      parser.Parse(scratch.cells, type, column, decoded);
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

  [[gnu::noinline]] void FindRows(std::string_view bytes, Scratch& scratch, Decoded& decoded) const {
    RowLocator rows(scratch.index.line_count);
    scratch.first_fields.resize(scratch.index.line_count);
    uint32_t* first_field = scratch.first_fields.data();
    ForEachRecord(bytes, scratch.index, decoded.consumed, decoded.lines, [&](Record record) {
      if (record.begin == record.end && shape_.field_count > 1) return true;
      const bool fits = record.field_count == shape_.field_count || record.field_count == shape_.other_field_count;
      if (fits && record.fault == CsvIndex::Fault::kNone) [[likely]] {
        rows.Add(record.begin, record.end, record.line);
        *first_field++ = record.first_field;
      } else {
        const std::string_view text = bytes.substr(record.begin, record.end - record.begin);
        decoded.bad_records.push_back({rows.Rows(), record.line, std::string(text),
                                       Complaint(text, record.fault, record.field_count, shape_.field_count)});
      }
      return true;
    });
    rows.Finish(schema_.size(), decoded);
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
    if (!scratch.index.has_quotes && !options_.null) {
      for (size_t row = 0; row < cells.size(); ++row) {
        const Cell cell = field(row);
        cells[row] = {cell.empty() ? nullptr : cell.data(), cell.size()};
      }
      return;
    }
    const bool can_be_empty = schema_[column].type == TypeId::kText || schema_[column].type == TypeId::kBytea;
    const std::string_view null = options_.null ? std::string_view(*options_.null) : std::string_view();
    for (size_t row = 0; row < cells.size(); ++row) {
      Cell cell = field(row);
      if (cell.starts_with('"')) {
        cell = cell.substr(1, cell.size() - 2);
        if (cell.find('"') != Cell::npos) cell = Unescape(cell, parser.Rewrite(cell));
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
      if (cell.row == 0) cell.error.hint = "If this line is a header, say header = true.";
    }
  }

  Schema schema_;
  FormatOptions options_;
  CsvShape shape_;
};

}  // namespace

std::shared_ptr<const Decoder> MakeCsvDecoder(Schema schema, FormatOptions options, CsvShape shape) {
  return std::make_shared<CsvDecoder>(std::move(schema), std::move(options), std::move(shape));
}

std::optional<FirstCsvRecord> ReadFirstCsvRecord(const Block& block, char delimiter, bool at_end) {
  CsvIndex index;
  index.Build(block.bytes, delimiter, at_end);
  FirstCsvRecord first;
  ForEachRecord(block.bytes, index, first.end, first.lines, [&](Record record) {
    if (record.begin == record.end) return true;
    first.text = block.bytes.substr(record.begin, record.end - record.begin);
    if (record.fault != CsvIndex::Fault::kNone) return false;
    for (uint32_t i = record.first_field; i < record.first_field + record.field_count; ++i) {
      const uint32_t begin = index.ends[i] + 1;
      const std::string_view raw = block.bytes.substr(begin, std::min(index.ends[i + 1], record.end) - begin);
      std::string& cell = first.cells.emplace_back(raw);
      if (raw.starts_with('"')) cell.resize(Unescape(raw.substr(1, raw.size() - 2), cell.data()).size());
    }
    return false;
  });
  if (first.text.empty() && !at_end) return std::nullopt;
  return first;
}

}  // namespace tailrace
