#include "formats/lines_decoder.h"

#include "formats/cells.h"
#include "formats/json_object.h"

namespace tailrace {
namespace {

class LinesDecoder final : public Decoder {
 public:
  LinesDecoder(Type type, FormatOptions options) : type_(type), options_(std::move(options)) {}

  Decoded Decode(const Block& block, const std::vector<bool>& wanted, bool at_end) const override {
    const std::string_view bytes = block.bytes;
    Decoded decoded;
    RowLocator rows(bytes.size() / 64);
    std::vector<Cell> cells;
    while (decoded.consumed < bytes.size()) {
      const size_t begin = decoded.consumed;
      const size_t end = bytes.find('\n', begin);
      if (end == std::string_view::npos && !at_end) break;
      Cell line = bytes.substr(begin, end - begin);
      if (line.ends_with('\r')) line.remove_suffix(1);
      cells.push_back(line);
      rows.Add(begin, begin + line.size(), decoded.lines);
      decoded.consumed = end == std::string_view::npos ? bytes.size() : end + 1;
      decoded.lines += end == std::string_view::npos ? 0 : 1;
    }
    rows.Finish(1, decoded);
    if (wanted[0]) {
      CellParser parser(block, options_);
      parser.AssumeValidUtf8(IsValidUtf8Block(bytes.substr(0, decoded.consumed)));
      parser.Parse(cells, type_, 0, decoded);
    }
    return decoded;
  }

 private:
  Type type_;
  FormatOptions options_;
};

}  // namespace

std::shared_ptr<const Decoder> MakeLinesDecoder(const Schema& schema, const FormatOptions& options) {
  if (schema.size() != 1) {
    throw Error(sqlstate::kBadDefinition, "the lines format gives one column, but {} are declared", schema.size())
        .WithHint("Declare (line TEXT), and compute the other columns from it.");
  }
  return std::make_shared<LinesDecoder>(schema[0].type, options);
}

}  // namespace tailrace
