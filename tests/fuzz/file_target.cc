// The input is a line of options and then a file:
//
//   columns=id:bigint,tags:text[]&delimiter=;&cut=7
//   1;{a,b}
//
// Without `columns` they are inferred. The file is read whole, and then from a pipe in pieces that `cut` chooses.
// - All that comes out is UTF-8: values, names, remarks and messages.
// - Decoding fewer columns gives the same records.
// - With the columns and the layout stated, the pipe gives the same rows as the file.
#include <algorithm>
#include <cstdio>

#include "base/text.h"
#include "data/value_text.h"
#include "memory_world.h"
#include "targets.h"

namespace tailrace {
namespace {

// What is otherwise detected from the bytes that have come so far, with the value that it gets if the input has none.
constexpr std::pair<std::string_view, std::string_view> kLayout[] = {{"encoding", "utf-8"},
                                                                     {"line_end", "lf"},
                                                                     {"skip_rows", "0"},
                                                                     {"decimal_separator", "."},
                                                                     {"timestamp_format", "%d/%m/%Y"}};
constexpr std::pair<std::string_view, std::string_view> kCsvLayout[] = {{"header", "true"},
                                                                        {"delimiter", ","},
                                                                        {"quote", "\""},
                                                                        {"escape", ""},
                                                                        {"trim", "false"},
                                                                        {"skip_totals", "false"},
                                                                        {"skip_empty_rows", "true"},
                                                                        {"trailing_delimiter", "false"}};

struct Case {
  bool Has(std::string_view name) const { return std::ranges::count(options, name, &ast::Option::name) > 0; }
  void Add(std::string_view name, std::string_view value) {
    if (!Has(name)) options.push_back({std::string(name), std::string(value)});
  }

  std::vector<ast::Option> options;
  Schema columns;
  uint64_t cut = 0;
  std::string_view bytes;
};

Schema ParseColumns(std::string_view list) {
  Schema columns;
  for (const std::string_view column : Split(list, ',')) {
    const std::string name(column.substr(0, column.find(':')));
    if (name.empty() || std::ranges::count(columns, name, &Field::name) > 0) continue;
    const std::string_view type_name = column.substr(column.find(':') + 1);
    const TypeId id = FindType(type_name.substr(0, type_name.find('['))).value_or(TypeId::kText);
    const Type type = id == TypeId::kDecimal ? Type::Decimal(12, 2) : Type(id);
    columns.push_back({name, type_name.ends_with("[]") ? Type::ArrayOf(type) : type});
  }
  return columns;
}

std::optional<Case> ParseCase(std::string_view format, std::string_view input) {
  const size_t line_end = input.find('\n');
  const std::string_view line = input.substr(0, line_end);
  // The lexer lets nothing else through.
  if (line_end == std::string_view::npos || !IsValidUtf8(line) || line.find('\0') != std::string_view::npos) return {};
  Case parsed{.bytes = input.substr(line_end + 1)};
  parsed.Add("path", "file");
  parsed.Add("follow", "false");
  if (!format.empty()) parsed.Add("format", format);
  for (const std::string_view setting : Split(line, '&')) {
    const std::string_view name = setting.substr(0, setting.find('='));
    const std::string_view value = setting.substr(setting.find('=') + 1);
    if (name == "columns") {
      parsed.columns = ParseColumns(value);
    } else if (name == "cut") {
      parsed.cut = HashBytes(value);
    } else {
      parsed.Add(name, value);
    }
  }
  return parsed;
}

void CheckText(const Error& error) { TR_CHECK(IsValidUtf8(error.message) && IsValidUtf8(error.hint)); }

void CheckChunk(const Chunk& chunk, size_t columns) {
  const Decoded& decoded = chunk.decoded;
  for (const Remark& remark : decoded.remarks) TR_CHECK(IsValidUtf8(remark.text));
  if (!chunk.decode) return;  // It brings only remarks.
  for (const BadCell& cell : decoded.bad_cells) {
    TR_CHECK(cell.row < decoded.batch.rows && cell.column < columns);
    CheckText(cell.error);
  }
  for (const BadRecord& record : decoded.bad_records) {
    TR_CHECK(record.before_row <= decoded.batch.rows);
    CheckText(record.error);
  }
  TR_CHECK(decoded.spans.size() == 2 * decoded.batch.rows && std::ranges::is_sorted(decoded.spans));
  TR_CHECK(decoded.spans.empty() || decoded.spans.back() <= chunk.load().bytes.size());

  std::vector<bool> wanted(columns);
  wanted.back() = true;
  const Decoded fewer = chunk.decode(wanted);
  TR_CHECK(fewer.spans == decoded.spans && fewer.consumed == decoded.consumed && fewer.lines == decoded.lines);
}

// Each row with its place. Nothing if the options or the file as a whole are refused.
std::optional<std::vector<std::string>> ReadRows(const Case& test, std::optional<uint64_t> cut) {
  MemoryWorld world(test.bytes, cut);
  std::vector<std::string> rows;
  try {
    const Options options(test.options, /*read_environment=*/false);
    const std::unique_ptr<Connector> connector = FileConnector().make(options, world.Get(), TimeZone());
    const Schema schema = test.columns.empty() ? connector->InferColumns() : test.columns;
    connector->CheckColumns(schema);
    std::vector<std::string> names;
    for (const Field& field : schema) names.push_back(field.name);
    TR_CHECK(!names.empty() && IsValidUtf8(Join(names, ",")));

    const Demand all{std::vector<bool>(schema.size(), true), [](Decoded& /*decoded*/) {}};
    const std::unique_ptr<Reader> reader = connector->Open(schema, std::make_shared<Demand>(all), {});
    bool whole = true;
    for (std::optional<Chunk> chunk; (chunk = reader->Next()) || !reader->Ended();) {
      if (!chunk) continue;
      CheckChunk(*chunk, schema.size());
      Batch& batch = chunk->decoded.batch;
      batch.provenance.unit = chunk->unit;
      batch.provenance.first = chunk->first;
      for (size_t row = 0; row < batch.rows; ++row) {
        rows.push_back(batch.provenance.Describe(row) + ": " + RowText(batch, names, row));
        TR_CHECK(IsValidUtf8(rows.back()));
      }
      if (chunk->last_words) CheckText(chunk->last_words->error);
      whole &= !chunk->last_words;
    }
    return whole ? std::optional(rows) : std::nullopt;
  } catch (const Error& error) {
    CheckText(error);
    return std::nullopt;
  }
}

void CheckCutsDoNotMatter(Case test, std::string_view format) {
  test.Add("format", "lines");
  for (const auto& [name, value] : kLayout) test.Add(name, value);
  for (const auto& [name, value] : kCsvLayout) {
    if (format == "csv") test.Add(name, value);
  }
  // "utf-16" leaves the byte order to be detected, and ${NAME} counts as absent.
  // A space may stand for runs, and without a format string the first time of a column may make it one of epochs.
  const auto is_open = [](const ast::Option& option) {
    return (option.name == "delimiter" && option.value == " ") ||
           (option.name == "timestamp_format" && option.value.find('%') == std::string::npos) ||
           LooseName(option.value) == "utf16" || option.value.find("${") != std::string::npos;
  };
  // Without a header, or after a trailing delimiter, the first rows say how many fields are usual.
  const auto leaves_width_open = [](const ast::Option& option) {
    return (option.name == "header" && option.value != "true") ||
           (option.name == "trailing_delimiter" && option.value != "false");
  };
  if (std::ranges::any_of(test.options, is_open) || std::ranges::any_of(test.options, leaves_width_open)) return;
  const auto whole = ReadRows(test, std::nullopt);
  const auto pieces = ReadRows(test, test.cut);
  if (!whole || !pieces || whole == pieces) return;
  std::fprintf(stderr, "whole:\n%s\nin pieces:\n%s\n", Join(*whole, "\n").c_str(), Join(*pieces, "\n").c_str());
  TR_CHECK(whole == pieces);
}

}  // namespace

void FuzzFile(std::string_view format, std::string_view input) {
  const std::optional<Case> test = ParseCase(format, input);
  if (!test) return;
  ReadRows(*test, test->cut % 2 == 0 ? std::nullopt : std::optional(test->cut));
  if (!test->columns.empty() && (!format.empty() || !test->Has("format"))) CheckCutsDoNotMatter(*test, format);
}

}  // namespace tailrace
