// Each fast path of the decoders against its slow twin, on random text.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "base/text.h"
#include "data/json_syntax.h"
#include "data/value_text.h"
#include "formats/cell_reader.h"
#include "formats/cells.h"
#include "formats/csv_decoder.h"
#include "formats/csv_index.h"
#include "formats/json_flat.h"
#include "formats/simd_targets.h"

namespace tailrace {
namespace {

using Pieces = std::vector<std::string_view>;

const Pieces kAnyCsv = {"a", ",", "\"", "\n", "\r\n", "\r", "\xff", "xxxxxxxxxxxxx"};
const Pieces kTidyCsv = {"a,", "\"a\"\"\n,\",", "\"xxxxxxxxxxx\"\r\n", "\"\"\n", "b\n", ","};
const Pieces kAnyJson = {"{\"a\":", "{\"a\":1}", "{",  "}",    "}\n",  "[", "]", ",", "\n", "1",  "\"x\"",
                         "\"",      ",\"b\":",   "\\", "null", "\r\n", ":", " ", "e", "0",  "\f", "-"};

const Pieces kAnyLogfmt = {"a=", "b=", "a", " ", "\"", "\\", "\\x4", "\\u00e9", "1", "\n", "\r\n", "\xff"};

class FormatsTest : public testing::Test {
 protected:
  std::string Draw(const Pieces& pieces, size_t limit) {
    std::string text;
    for (size_t left = random_() % limit; left > 0; --left) text += pieces[random_() % pieces.size()];
    return text;
  }

  // The padding of a real block may hold anything.
  Block Padded(std::string_view text) {
    const std::string padding(Block::kPadding, "}\",\n\r]1"[random_() % 7]);
    const auto bytes = std::make_shared<std::string>(padding + std::string(text) + padding);
    return {std::string_view(*bytes).substr(Block::kPadding, text.size()), bytes};
  }

  // All that is decoded from `text`, when it arrives at most `step` bytes at a time.
  std::string Read(const Decoder& decoder, std::string_view text, size_t step) {
    std::string log;
    int64_t line = 0;
    int depth = 0;
    for (size_t begin = 0, end = 0; end < text.size();) {
      end = step >= text.size() ? text.size() : std::min(text.size(), end + 1 + random_() % step);
      const Decoded part = decoder.Decode(Padded(text.substr(begin, end - begin)), {true, true}, end == text.size());
      auto bad = part.bad_records.begin();
      for (size_t row = 0; row <= part.batch.rows; ++row) {
        for (; bad != part.bad_records.end() && bad->before_row == row; ++bad) {
          log += fmt::format("{}: bad {}\n", line + bad->line, bad->text);
        }
        if (row == part.batch.rows) break;
        log += fmt::format("{}: {} {} at {}\n", line + part.batch.provenance.numbers.Get<int64_t>(row),
                           LiteralText(part.batch.columns[0], row), LiteralText(part.batch.columns[1], row),
                           begin + part.spans[2 * row]);
      }
      begin += part.consumed;
      line += part.lines;
      depth += part.bracket_depth;
    }
    EXPECT_EQ(line, std::count(text.begin(), text.end(), '\n'));
    return log + std::to_string(depth);
  }

  std::mt19937_64 random_{1};
};

std::pair<RowList, RowList> Contents(const CsvIndex& index) {
  return {RowList(&index.ends[0], &index.ends[index.field_count + 1]),
          RowList(&index.lines[0], &index.lines[index.line_count])};
}

TEST_F(FormatsTest, EveryInstructionSetIndexesCsvAlike) {
  CsvIndex index;
  for (size_t level = 0; level <= BestSimdLevel(); ++level) {
    simd_level = level;
    for (int i = 0; i < 3000; ++i) {
      const Block block = Padded(Draw(i % 2 == 0 ? kAnyCsv : kTidyCsv, 60));
      index.Build(block.bytes, CsvDialect(), /*at_end=*/true);
      const auto fast = Contents(index);
      index.BuildByteByByte(block.bytes, CsvDialect(), /*at_end=*/true);
      ASSERT_EQ(fast, Contents(index)) << level << ": " << Printable(block.bytes);
    }
  }
}

TEST_F(FormatsTest, WhereBlocksAreCutDoesNotMatterInAnyDialect) {
  const Pieces pieces = {"a", ",", "\"", "'", "\\", " ", "  ", "\t", "\n", "\r\n", "\"a b\"", "xxxxxxxxxxxxx"};
  for (const CsvDialect& dialect :
       {CsvDialect{{' ', 1}}, CsvDialect{{' ', 2}}, CsvDialect{.quote = '\''}, CsvDialect{.quote = '\0'},
        CsvDialect{.backslash = true}, CsvDialect{.trim = true}}) {
    const auto decoder = MakeCsvDecoder({{"a", TypeId::kText}, {"b", TypeId::kText}}, {}, {dialect, {0, 1}, 2, 2});
    for (int i = 0; i < 3000; ++i) {
      const std::string text = Draw(pieces, 30);
      ASSERT_EQ(Read(*decoder, text, SIZE_MAX), Read(*decoder, text, 7)) << Printable(text);
    }
  }
}

TEST_F(FormatsTest, WhereBlocksAreCutDoesNotMatter) {
  const Schema schema = {{"a", TypeId::kText}, {"b", TypeId::kText}};
  for (const auto& [format, pieces] : {std::pair(Format::kCsv, kAnyCsv),
                                       {Format::kCsv, kTidyCsv},
                                       {Format::kJson, kAnyJson},
                                       {Format::kLogfmt, kAnyLogfmt}}) {
    const auto decoder = ReadLayout("", /*at_end=*/true, {.format = format}, schema)->decoder;
    for (int i = 0; i < 3000; ++i) {
      const std::string text = Draw(pieces, 30);
      ASSERT_EQ(Read(*decoder, text, SIZE_MAX), Read(*decoder, text, 7)) << Printable(text);
    }
  }
}

// A block of nothing but plain rows is read as a grid, unless it is the last.
TEST_F(FormatsTest, WhereBlocksAreCutDoesNotMatterAmongPlainRows) {
  const Schema schema = {{"a", TypeId::kText}, {"b", TypeId::kBigInt}};
  const Pieces pairs = {"abcdefg,12\n", "abcdefg,3\r\n", ",12345678\n", "abcdefg,\n", "abcdefg,\r\n", "\n", "x"};
  const Pieces singles = {"1234\n", "12345\r\n", "\n", "\r\n", "6"};
  for (const size_t fields : {1, 2}) {
    const auto decoder = MakeCsvDecoder(schema, {}, {CsvDialect(), {0, fields - 1}, fields, fields});
    for (int i = 0; i < 3000; ++i) {
      const std::string text = Draw(fields == 1 ? singles : pairs, 30);
      ASSERT_EQ(Read(*decoder, text, SIZE_MAX), Read(*decoder, text, 40)) << Printable(text);
    }
  }
}

TEST_F(FormatsTest, WhereBlocksAreCutDoesNotMatterInAnyShapeOfJson) {
  const Schema schema = {{"a", TypeId::kText}, {"b", TypeId::kText}};
  Pieces pieces = kAnyJson;
  pieces.insert(pieces.end(), {"\x1E", "[1,2]", "]\n[", "NaN"});
  for (const char* head : {"", "["}) {
    for (const char* path : {"$.a.a", "$[1]"}) {
      FormatOptions options{.format = Format::kJson};
      options.paths = {"$", path};
      const auto decoder = ReadLayout(head, /*at_end=*/true, options, schema)->decoder;
      for (int i = 0; i < 3000; ++i) {
        const std::string text = Draw(pieces, 30);
        ASSERT_EQ(Read(*decoder, text, SIZE_MAX), Read(*decoder, text, 7)) << head << Printable(text);
      }
    }
  }
}

TEST_F(FormatsTest, SplittingAnObjectAcceptsJustTheGrammar) {
  JsonScanner scanner(JsonDialect::kOfFiles);
  std::vector<JsonMember> members;
  for (int i = 0; i < 100'000; ++i) {
    const std::string text = "{\"a\":" + Draw(kAnyJson, 8) + "}";
    const bool valid = scanner.Scan(text, 0) == JsonScanner::Outcome::kWhole && scanner.Position() == text.size();
    ASSERT_EQ(SplitJsonObject(Padded(text).bytes, members), valid) << Printable(text);
  }
}

TEST_F(FormatsTest, FlatLinesAreSplitAsSimdjsonSplitsThem) {
  const std::string whole = "{\"a\":12,\"b\": \"x, }\", \"\":null,\"é\":-0.5e3}";
  const std::string_view damage = "\"\\{}[]:, \t\r\n0a\xff";
  std::vector<JsonMember> members;
  std::vector<JsonMember> expected;
  int accepted = 0;
  for (int i = 0; i < 50'000; ++i) {
    std::string text = whole;
    for (size_t edits = random_() % 3; edits > 0; --edits) {
      text.replace(1 + random_() % (text.size() - 1), random_() % 2, random_() % 2, damage[random_() % damage.size()]);
    }
    const Block block = Padded(text + "\n{\"c\":1}\n");
    const size_t end = FlatJsonLines(block.bytes).Split(0, members);
    if (end == 0) continue;
    ++accepted;
    ASSERT_TRUE(SplitJsonObject(block.bytes.substr(0, end), expected)) << Printable(text);
    const auto same = [](const JsonMember& a, const JsonMember& b) { return a.key == b.key && a.value == b.value; };
    ASSERT_TRUE(std::ranges::equal(members, expected, same)) << Printable(text);
  }
  EXPECT_GT(accepted, 15'000);
}

// One cell at a time never takes the path that reads many at once.
TEST_F(FormatsTest, AColumnOfIntegersIsReadAsEachOfItsCells) {
  const Pieces flaws = {"-", "0", "/", ":", " ", "\xb1", "123456789"};
  for (int i = 0; i < 600; ++i) {
    const Type type = std::array{TypeId::kSmallInt, TypeId::kInteger, TypeId::kBigInt}[i % 3];
    const FormatOptions options{.inferred = i % 2 == 0};
    std::string text;
    std::vector<size_t> ends = {0};
    for (size_t left = random_() % 200, rarity = 1 + random_() % 100; left > 0; --left) {
      std::string cell = std::to_string(random_() % 100'000'000 >> random_() % 27);
      if (random_() % rarity == 0) cell.insert(random_() % (cell.size() + 1), flaws[random_() % flaws.size()]);
      ends.push_back((text += cell).size());
    }
    const Block block = Padded(text);
    std::vector<Cell> cells;
    for (size_t row = 1; row < ends.size(); ++row) {
      cells.push_back(random_() % 300 == 0 ? Cell() : block.bytes.substr(ends[row - 1], ends[row] - ends[row - 1]));
    }
    const auto parse = [&](std::span<const Cell> some) {
      Decoded decoded;
      decoded.batch.columns.resize(1);
      decoded.batch.provenance.numbers = IntegerColumn(0, some.size());
      CellParser(block, options).Parse(some, type, 0, decoded);
      return decoded;
    };
    const Decoded all = parse(cells);
    size_t bad = 0;
    for (size_t row = 0; row < cells.size(); ++row) {
      const Decoded one = parse({&cells[row], 1});
      ASSERT_EQ(LiteralText(all.batch.columns[0], row), LiteralText(one.batch.columns[0], 0)) << cells[row];
      bad += one.bad_cells.size();
    }
    ASSERT_EQ(all.bad_cells.size(), bad);
  }
}

TEST_F(FormatsTest, FixedLayoutsAgreeWithCellReaderAndBothWithCasts) {
  const TimeZone zone = TimeZone::Named("Europe/Berlin");
  const std::vector<Type> types = {TypeId::kSmallInt,     TypeId::kBigInt,    Type::Decimal(5, 2),
                                   Type::Decimal(38, 20), TypeId::kReal,      TypeId::kDouble,
                                   TypeId::kDate,         TypeId::kTimestamp, TypeId::kTimestampTz};
  for (const Type type : types) {
    for (int i = 0; i < 3000; ++i) {
      std::string text = Draw({"-", ".", "0", "9", "12", "922337203", "4567", "e"}, 7);
      if (type.IsPointInTime()) {
        text = i % 5 == 0 ? "2024-02-29"
                          : "2024-02-29 23:59:59" + Draw({".", ".5", ".0345", "12", "Z", "+02", ":30", "-11"}, 4);
        if (i % 2 == 0) text[random_() % text.size()] = "0123456789:-T /"[random_() % 15];
      }
      const FormatOptions options{.zone = zone};
      Column slow(type, 1);
      CellReader(options, {}, slow).Read(text, 0);
      const Block block = Padded(text);
      Decoded decoded;
      decoded.batch.columns.resize(1);
      CellParser(block, options).Parse({&block.bytes, 1}, type, 0, decoded);
      ASSERT_EQ(LiteralText(decoded.batch.columns[0], 0), LiteralText(slow, 0)) << type.Name() << " " << text;

      Column cast(type, 1);
      try {
        ParseValue(text, {zone, /*offset_to_utc=*/true}, cast, 0);
      } catch (const Error&) {
        continue;  // A file has more spellings than a cast.
      }
      ASSERT_EQ(LiteralText(slow, 0), LiteralText(cast, 0)) << type.Name() << " " << text;
    }
  }
}

}  // namespace
}  // namespace tailrace
