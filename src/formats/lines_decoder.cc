#include "formats/lines_decoder.h"

#include "formats/line_rows.h"

namespace tailrace {
namespace {

class LinesDecoder final : public Decoder {
 public:
  LinesDecoder(Schema schema, FormatOptions options) : schema_(std::move(schema)), options_(std::move(options)) {}

  Decoded Decode(const Block& block, const std::vector<bool>& wanted, bool at_end) const override {
    LineRows rows(block, at_end, schema_, wanted, options_);
    while (rows.Next()) {
      rows.AddRow();
      if (wanted[0]) rows.Set(0, rows.Line());
    }
    return rows.Finish();
  }

 private:
  Schema schema_;
  FormatOptions options_;
};

}  // namespace

std::shared_ptr<const Decoder> MakeLinesDecoder(const Schema& schema, const FormatOptions& options) {
  if (schema.size() != 1) {
    throw Error(sqlstate::kBadDefinition, "the lines format gives one column, but {} are declared", schema.size())
        .WithHint("Declare (line TEXT) and compute the other columns from it, or give a pattern with named groups.");
  }
  return std::make_shared<LinesDecoder>(schema, options);
}

}  // namespace tailrace
