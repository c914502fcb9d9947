#include "formats/json_decoder.h"

#include <bit>
#include <unordered_map>

#include "base/text.h"
#include "formats/cells.h"
#include "formats/inference.h"
#include "formats/json_records.h"
#include "formats/key_map.h"

namespace tailrace {
namespace {

std::string Unescaped(std::string_view inner) {
  std::string text(inner.size(), '\0');
  text.resize(UnescapeJson(inner, text.data()).size());
  return text;
}

std::string_view Inner(std::string_view quoted) { return quoted.substr(1, quoted.size() - 2); }

class JsonDecoder final : public Decoder {
 public:
  JsonDecoder(Schema schema, FormatOptions options) : schema_(std::move(schema)), options_(std::move(options)) {
    for (size_t i = 0; i < schema_.size(); ++i) keys_.Add(schema_[i].name, i);
  }

  Decoded Decode(const Block& block, const std::vector<bool>& wanted, bool at_end) const override {
    std::vector<Values> columns(schema_.size());
    const size_t expected_rows = block.bytes.size() / 128;
    std::vector<Values*> in_use;
    for (size_t i = 0; i < schema_.size(); ++i) {
      columns[i].wanted = wanted[i];
      if (wanted[i]) in_use.emplace_back(&columns[i])->cells.reserve(expected_rows);
    }
    Decoded decoded;
    RowLocator rows(expected_rows);
    KeyPredictor predictor(keys_, Unescaped);
    for (JsonRecords records(block.bytes, at_end, decoded); records.Next();) {
      rows.Add(records.Begin(), records.End(), records.Line());
      for (Values* values : in_use) values->cells.emplace_back();
      size_t place = 0;
      for (const JsonMember& member : records.Members()) {
        const KeyMap::Match match = predictor.Find(member.key, place++);
        if (match.column == KeyMap::kNone || !columns[match.column].wanted) continue;
        Values& values = columns[match.column];
        if (values.claim.Take(rows.Rows(), match.fit)) values.cells.back() = member.value;
      }
    }
    rows.Finish(schema_.size(), decoded);

    CellParser parser(block, options_);
    const bool has_escapes = block.bytes.find('\\') != std::string_view::npos;
    for (size_t i = 0; i < schema_.size(); ++i) {
      if (!wanted[i]) continue;
      parser.AssumeValidUtf8(Unquote(columns[i].cells, schema_[i].type, has_escapes, parser));
      parser.Parse(columns[i].cells, schema_[i].type, i, decoded);
    }
    return decoded;
  }

 private:
  struct Values {
    bool wanted = false;
    KeyClaim claim;
    std::vector<Cell> cells;
  };

  // Turns values as written into cells. Says whether all are still valid UTF-8.
  static bool Unquote(std::vector<Cell>& cells, Type type, bool has_escapes, CellParser& parser) {
    bool valid = true;
    for (Cell& cell : cells) {
      if (cell.starts_with('n')) {
        cell = Cell();
      } else if (cell.starts_with('"') && type.id != TypeId::kJsonb) {
        cell = Inner(cell);
        if (!has_escapes || cell.find('\\') == Cell::npos) continue;
        cell = UnescapeJson(cell, parser.Rewrite(cell));
        valid = valid && IsValidUtf8(cell);
      }
    }
    return valid;
  }

  Schema schema_;
  FormatOptions options_;
  KeyMap keys_;
};

void SeeValue(std::string_view value, TypeGuess& guess) {
  if (value[0] == '"') {
    guess.SeeString(Unescaped(Inner(value)));
  } else if (value[0] == '{' || value[0] == '[') {
    guess.SeeNested();
  } else if (value != "null") {
    guess.SeeCell(value);
  }
}

}  // namespace

std::optional<FileLayout> ReadJsonLayout(const Block& /*head*/, bool /*at_end*/, const FormatOptions& options,
                                         const Schema& schema) {
  return FileLayout{std::make_shared<JsonDecoder>(schema, options)};
}

std::optional<Schema> InferJsonSchema(const Block& head, bool at_end, FormatOptions& /*options*/) {
  // A name has to stay as it is for its key to be found, so keys that differ only in case each get a column.
  Schema schema;
  std::vector<TypeGuess> guesses;
  std::unordered_map<std::string, size_t> columns;
  Decoded decoded;
  for (JsonRecords records(head.bytes, at_end, decoded); records.Next();) {
    for (const JsonMember& member : records.Members()) {
      const auto [column, is_new] = columns.try_emplace(Unescaped(member.key), schema.size());
      if (is_new) {
        schema.push_back({column->first, TypeId::kText});
        guesses.emplace_back();
      }
      SeeValue(member.value, guesses[column->second]);
    }
  }
  if (schema.empty()) {
    if (!at_end) return std::nullopt;
    if (decoded.bad_records.empty()) ThrowNoColumns();
    throw decoded.bad_records[0].error.In(fmt::format("line {}", decoded.bad_records[0].line + 1));
  }
  for (size_t i = 0; i < schema.size(); ++i) schema[i].type = guesses[i].Result();
  return schema;
}

}  // namespace tailrace
