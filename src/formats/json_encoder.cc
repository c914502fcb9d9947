#include <cmath>

#include "formats/encoder.h"
#include "formats/value_writer.h"

namespace tailrace {
namespace {

void WriteEscaped(char c, Appender& out) {
  constexpr std::string_view kBytes = "\"\\\b\f\n\r\t";
  constexpr std::string_view kLetters = "\"\\bfnrt";
  constexpr std::string_view kHex = "0123456789abcdef";
  out.Append('\\');
  if (const size_t known = kBytes.find(c); known != std::string_view::npos) return out.Append(kLetters[known]);
  out.Append("u00");
  out.Append(kHex[c >> 4]);
  out.Append(kHex[c & 15]);
}

void WriteString(std::string_view text, Appender& out) {
  const auto special = [](auto c) { return (c < ' ') | (c == '"') | (c == '\\'); };
  out.Append('"');
  if (AnyByte(text, special)) {
    for (const char c : text) {
      if (special(static_cast<unsigned char>(c)) != 0) {
        WriteEscaped(c, out);
      } else {
        out.Append(c);
      }
    }
  } else {
    out.Append(text);
  }
  out.Append('"');
}

// Whether JSON has a literal for the value.
bool IsBare(const Column& column, size_t row) {
  const Type type = column.GetType();
  return type.IsFloat() ? std::isfinite(column.Get<double>(row)) : type.IsNumber() || type.id == TypeId::kBoolean;
}

class JsonEncoder final : public Encoder {
 public:
  JsonEncoder(const Schema& schema, const TimeZone& zone) : zone_(zone), keys_(schema.size()) {
    for (size_t i = 0; i < schema.size(); ++i) {
      Appender key(keys_[i]);
      if (i > 0) key.Append(',');
      WriteString(schema[i].name, key);
      key.Append(':');
    }
  }

  void Encode(const Batch& batch, std::string& out) override {
    std::vector<ValueWriter> writers;
    writers.reserve(keys_.size());
    for (size_t i = 0; i < keys_.size(); ++i) writers.emplace_back(batch.columns[i], zone_);
    Appender appender(out);
    for (size_t row = 0; row < batch.rows; ++row) {
      appender.Append('{');
      for (size_t i = 0; i < writers.size(); ++i) {
        appender.Append(keys_[i]);
        if (writers[i].IsNull(row)) {
          appender.Append("null");
        } else if (batch.columns[i].GetType().GetStorage() == Storage::kText) {
          WriteString(writers[i].Text(row), appender);
        } else if (IsBare(batch.columns[i], row)) {
          writers[i].Write(row, appender);
        } else {
          appender.Append('"');
          writers[i].Write(row, appender);
          appender.Append('"');
        }
      }
      appender.Append("}\n");
    }
  }

 private:
  TimeZone zone_;
  std::vector<std::string> keys_;  // With the comma before and the colon after.
};

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): all encoders are made alike.
std::unique_ptr<Encoder> MakeJsonEncoder(Schema schema, EncoderOptions options) {
  return std::make_unique<JsonEncoder>(schema, options.zone);
}

}  // namespace tailrace
