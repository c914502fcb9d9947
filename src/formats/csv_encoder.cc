#include "formats/encoder.h"
#include "formats/value_writer.h"

namespace tailrace {
namespace {

class CsvEncoder final : public Encoder {
 public:
  CsvEncoder(Schema schema, EncoderOptions options) : schema_(std::move(schema)), options_(std::move(options)) {
    // A number or a time needs quotes only under an odd delimiter, such as a space, or an odd NULL, such as 0.
    const bool usual = options_.null.empty() && std::string_view(",;\t|").find(options_.delimiter) != std::string::npos;
    for (const Field& field : schema_) may_need_quotes_.push_back(!usual || field.type.GetStorage() == Storage::kText);
  }

  void Begin(std::string& out) override {
    if (!options_.header) return;
    std::string scratch;
    Appender appender(out);
    for (size_t i = 0; i < schema_.size(); ++i) {
      if (i > 0) appender.Append(options_.delimiter);
      WriteText(Defused(schema_[i].name, scratch), appender);
    }
    appender.Append('\n');
  }

  void Encode(const Batch& batch, std::string& out) override {
    std::vector<ValueWriter> writers;
    writers.reserve(schema_.size());
    for (size_t i = 0; i < schema_.size(); ++i) writers.emplace_back(batch.columns[i], options_.zone);
    std::string scratch;
    Appender appender(out);
    for (size_t row = 0; row < batch.rows; ++row) {
      for (size_t i = 0; i < writers.size(); ++i) {
        if (i > 0) appender.Append(options_.delimiter);
        if (writers[i].IsNull(row)) {
          appender.Append(options_.null);
        } else if (options_.escape_formulas && schema_[i].type.GetStorage() == Storage::kText) {
          WriteText(Defused(writers[i].Text(row), scratch), appender);
        } else if (may_need_quotes_[i]) {
          WriteText(writers[i].Text(row), appender);
        } else {
          writers[i].Write(row, appender);
        }
      }
      appender.Append('\n');
    }
  }

 private:
  // A spreadsheet takes a cell that starts with an apostrophe for text.
  std::string_view Defused(std::string_view text, std::string& scratch) const {
    if (!options_.escape_formulas || text.substr(0, 1).find_first_of("=+-@\t\r") != 0) return text;
    return scratch.assign("'").append(text);
  }

  void WriteText(std::string_view text, Appender& out) const {
    const auto delimiter = static_cast<unsigned char>(options_.delimiter);
    const auto special = [delimiter](auto c) { return (c == delimiter) | (c == '"') | (c == '\n') | (c == '\r'); };
    if (!text.empty() && text != options_.null && !AnyByte(text, special)) return out.Append(text);
    char* to = out.Reserve(2 * text.size() + 2);
    *to++ = '"';
    for (const char c : text) {
      *to++ = c;
      if (c == '"') *to++ = c;
    }
    *to++ = '"';
    out.Advance(to);
  }

  Schema schema_;
  EncoderOptions options_;
  std::vector<bool> may_need_quotes_;
};

}  // namespace

std::unique_ptr<Encoder> MakeCsvEncoder(Schema schema, EncoderOptions options) {
  return std::make_unique<CsvEncoder>(std::move(schema), std::move(options));
}

}  // namespace tailrace
