#include "formats/json_decoder.h"

#include "base/text.h"
#include "formats/cells.h"

namespace tailrace {
namespace {

class JsonDecoder final : public Decoder {
 public:
  JsonDecoder(Schema schema, FormatOptions options, JsonColumns columns, JsonShape shape, std::vector<Remark> remarks)
      : schema_(std::move(schema)),
        options_(std::move(options)),
        columns_(std::move(columns)),
        shape_(shape),
        remarks_(std::move(remarks)) {}

  Decoded Decode(const Block& block, const std::vector<bool>& wanted, bool at_end) const override {
    std::vector<Values> columns(schema_.size());
    const size_t expected_rows = block.bytes.size() / 128;
    std::vector<Values*> in_use;
    for (size_t i = 0; i < schema_.size(); ++i) {
      columns[i].wanted = wanted[i];
      if (wanted[i]) in_use.emplace_back(&columns[i])->cells.reserve(expected_rows);
    }
    std::vector<const JsonColumns::Nested*> nested_in_use;
    for (const JsonColumns::Nested& nested : columns_.nested) {
      if (wanted[nested.column]) nested_in_use.push_back(&nested);
    }

    Decoded decoded;
    RowLocator rows(expected_rows);
    KeyPredictor predictor(columns_.keys, JsonKeyName);
    for (JsonRecords records(block.bytes, at_end, shape_, decoded); records.Next();) {
      rows.Add(records.Begin(), records.End(), records.Line());
      const uint32_t row = rows.Rows();
      for (Values* values : in_use) values->cells.emplace_back();
      size_t place = 0;
      for (const JsonMember& member : records.Members()) {
        const KeyMap::Match match = predictor.Find(member.key, place++);
        if (match.column == KeyMap::kNone) continue;
        Values& values = columns[match.column];
        if (values.wanted && values.claim.Take(row, match.fit)) values.cells.back() = member.value;
      }
      for (const JsonColumns::Nested* nested : nested_in_use) {
        // For "a.b", a nested value comes after the key a.b and before the key a_b.
        Values& values = columns[nested->column];
        const Cell value = nested->path.Find(records.Text(), records.Members());
        if (!value.empty() && values.claim.Take(row, KeyMap::Fit::kLoose)) values.cells.back() = value;
      }
    }
    rows.Finish(schema_.size(), decoded);
    const bool keys_were_inferred = options_.inferred && columns_.need_objects;
    decoded.remarks = keys_were_inferred ? predictor.RemarkOnNewKeys(block.bytes, schema_) : remarks_;

    CellParser parser(block, options_);
    const bool has_escapes = !in_use.empty() && block.bytes.find('\\') != std::string_view::npos;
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
        cell = cell.substr(1, cell.size() - 2);
        if (!has_escapes || cell.find('\\') == Cell::npos) continue;
        cell = UnescapeJson(cell, parser.Rewrite(cell));
        valid = valid && IsValidUtf8(cell);
      }
    }
    return valid;
  }

  Schema schema_;
  FormatOptions options_;
  JsonColumns columns_;
  JsonShape shape_;
  std::vector<Remark> remarks_;
};

}  // namespace

std::string JsonKeyName(std::string_view key) { return EscapeInvalidUtf8(UnescapedJson(key)); }

JsonColumns::JsonColumns(const Schema& schema, const FormatOptions& options) {
  for (size_t column = 0; column < schema.size(); ++column) {
    if (column < options.paths.size() && !options.paths[column].empty()) {
      nested.push_back({column, JsonPath::Parse(options.paths[column])});
      need_objects = need_objects || nested.back().path.NeedsObject();
      if (options.inferred) keys.Ignore(nested.back().path.FirstKey());
      continue;
    }
    need_objects = true;
    keys.Add(schema[column].name, column);
    const std::optional<JsonPath> path = JsonPath::OfDottedName(schema[column].name);
    if (path && !options.inferred) nested.push_back({column, *path});
  }
}

std::shared_ptr<const Decoder> MakeJsonDecoder(Schema schema, const FormatOptions& options, JsonColumns columns,
                                               JsonShape shape, std::vector<Remark> remarks) {
  return std::make_shared<JsonDecoder>(std::move(schema), options, std::move(columns), shape, std::move(remarks));
}

}  // namespace tailrace
