#include <cmath>

#include "data/array.h"
#include "data/json_syntax.h"
#include "data/jsonb_text.h"
#include "formats/encoder.h"
#include "formats/value_writer.h"

namespace tailrace {
namespace {

void WriteString(std::string_view text, Appender& out) {
  const auto special = [](auto c) { return (c < ' ') | (c == '"') | (c == '\\'); };
  out.Append('"');
  if (AnyByte(text, special)) {
    for (const char c : text) {
      if (NeedsJsonEscape(c)) {
        out.Append(JsonEscape(c));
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
        WriteValue(batch.columns[i], row, writers[i], appender);
      }
      appender.Append("}\n");
    }
  }

 private:
  void WriteValue(const Column& column, size_t row, ValueWriter& writer, Appender& out) {
    const Type type = column.GetType();
    if (column.IsNull(row)) {
      out.Append("null");
    } else if (type.id == TypeId::kJsonb || type.IsArray()) {
      WriteNested(column.Get<std::string_view>(row), type, out);
    } else if (type.GetStorage() == Storage::kText) {
      WriteString(writer.Text(row), out);
    } else if (IsBare(column, row)) {
      writer.Write(row, out);
    } else {
      out.Append('"');
      writer.Write(row, out);
      out.Append('"');
    }
  }

  [[gnu::noinline]] void WriteNested(std::string_view value, Type type, Appender& out) {
    if (!type.IsArray()) {
      std::string text;
      AppendJsonbText(text, {value}, JsonStyle::kCompact);
      return out.Append(text);
    }
    const Column elements = ArrayElements(value, type.Element());
    ValueWriter writer(elements, zone_);
    out.Append('[');
    for (size_t i = 0; i < elements.Size(); ++i) {
      if (i > 0) out.Append(',');
      WriteValue(elements, i, writer, out);
    }
    out.Append(']');
  }

  TimeZone zone_;
  std::vector<std::string> keys_;  // With the comma before and the colon after.
};

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): all encoders are made alike.
std::unique_ptr<Encoder> MakeJsonEncoder(Schema schema, EncoderOptions options) {
  return std::make_unique<JsonEncoder>(schema, options.zone);
}

}  // namespace tailrace
