#include "server/postgres/copy_writer.h"

#include <algorithm>

#include "server/postgres/replies.h"
#include "server/postgres/values.h"

namespace tailrace::postgres {
namespace {

constexpr std::string_view kEscapedControls = "\b\f\n\r\t\v";

}  // namespace

void SendCopyResponse(Wire& wire, char letter, const Schema& schema, const CopyOptions& options) {
  CheckColumnCount(schema);
  const int8_t format = options.format == CopyOptions::Format::kBinary ? 1 : 0;
  std::string& out = wire.Begin(letter);
  AppendNumber<int8_t>(out, format);
  AppendNumber<int16_t>(out, schema.size());
  for (size_t i = 0; i < schema.size(); ++i) AppendNumber<int16_t>(out, format);
  wire.End();
}

CopyWriter::CopyWriter(Wire& wire, const CopyOptions& options, const TimeZone& zone)
    : wire_(wire), options_(options), zone_(zone) {
  const bool is_csv = options.format == CopyOptions::Format::kCsv;
  for (const char c : is_csv ? "\n\r" : kEscapedControls) is_special_[c] = true;
  is_special_[static_cast<uint8_t>(is_csv ? options.quote : '\\')] = true;
  is_special_[static_cast<uint8_t>(options.delimiter)] = true;
}

void CopyWriter::Notice(const std::string& text) { SendNotice(wire_, text); }

void CopyWriter::Columns(const Schema& schema) {
  forces_quotes_.resize(schema.size());
  for (const ast::Option& option : options_.force_quote) {
    bool is_found = false;
    for (size_t i = 0; i < schema.size(); ++i) {
      if (option.value == "*" || EqualsIgnoringCase(option.value, schema[i].name)) forces_quotes_[i] = is_found = true;
    }
    if (!is_found)
      throw Error(sqlstate::kUndefinedColumn, "column {} does not exist", Excerpt(option.value)).At(option.offset);
  }
  SendCopyResponse(wire_, 'H', schema, options_);
  if (!options_.header) return;
  std::string& out = wire_.Begin('d');
  for (size_t i = 0; i < schema.size(); ++i) {
    if (i > 0) out += options_.delimiter;
    const size_t start = out.size();
    Protect(out += schema[i].name, start, /*forces_quotes=*/false);
  }
  out += '\n';
  wire_.End();
}

void CopyWriter::Rows(const Batch& batch) {
  for (size_t row = 0; row < batch.rows; ++row, ++rows_) {
    options_.format == CopyOptions::Format::kBinary ? WriteBinaryRow(batch, row) : WriteLine(batch, row);
    wire_.End();
  }
}

int64_t CopyWriter::Finish() {
  if (options_.format == CopyOptions::Format::kBinary) {
    AppendNumber<int16_t>(BeginBinary(), -1);
    wire_.End();
  }
  wire_.Send('c');
  return rows_;
}

// Clients expect the header in one message with the first row. It ends with flags and an extension, both empty.
std::string& CopyWriter::BeginBinary() {
  std::string& out = wire_.Begin('d');
  return rows_ > 0 ? out : out.append(kBinaryCopySignature).append(8, '\0');
}

void CopyWriter::WriteBinaryRow(const Batch& batch, size_t row) {
  std::string& out = BeginBinary();
  AppendNumber<int16_t>(out, batch.columns.size());
  for (const Column& column : batch.columns) {
    if (column.IsNull(row)) {
      AppendNumber<int32_t>(out, -1);
    } else {
      AppendCounted(out, [&] { AppendBinary(out, column, row); });
    }
  }
}

void CopyWriter::WriteLine(const Batch& batch, size_t row) {
  std::string& out = wire_.Begin('d');
  for (size_t i = 0; i < batch.columns.size(); ++i) {
    if (i > 0) out += options_.delimiter;
    if (batch.columns[i].IsNull(row)) {
      out += options_.null;
      continue;
    }
    const size_t start = out.size();
    AppendText(out, batch.columns[i], row, zone_);
    Protect(out, start, forces_quotes_[i]);
  }
  out += '\n';
}

void CopyWriter::Protect(std::string& out, size_t start, bool forces_quotes) {
  const std::string_view text = std::string_view(out).substr(start);
  const bool is_csv = options_.format == CopyOptions::Format::kCsv;
  const bool could_mislead = is_csv && (text == options_.null || (text == "\\." && forces_quotes_.size() == 1));
  const auto is_special = [this](unsigned char c) { return is_special_[c]; };
  if (!forces_quotes && !could_mislead && std::ranges::none_of(text, is_special)) return;
  field_ = text;
  out.resize(start);
  is_csv ? AppendQuoted(out, field_) : AppendEscaped(out, field_);
}

void CopyWriter::AppendEscaped(std::string& out, std::string_view text) const {
  for (const char c : text) {
    if (!is_special_[static_cast<uint8_t>(c)]) {
      out += c;
      continue;
    }
    const size_t control = kEscapedControls.find(c);
    (out += '\\') += control == std::string_view::npos ? c : "bfnrtv"[control];
  }
}

void CopyWriter::AppendQuoted(std::string& out, std::string_view text) const {
  out += options_.quote;
  for (const char c : text) {
    if (c == options_.quote || c == options_.escape) out += options_.escape;
    out += c;
  }
  out += options_.quote;
}

}  // namespace tailrace::postgres
