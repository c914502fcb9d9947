#include "server/postgres/replies.h"

#include <algorithm>

#include "base/text.h"
#include "data/number_text.h"
#include "server/postgres/oids.h"
#include "server/postgres/values.h"

namespace tailrace::postgres {
namespace {

constexpr std::string_view kStalePlan = "cached plan must not change result type";

void AppendReportField(std::string& out, char code, std::string_view text) {
  if (text.empty()) return;
  AppendString(out += code, text.find('\0') == std::string_view::npos ? EscapeInvalidUtf8(text) : Printable(text));
}

std::string& BeginReport(Wire& wire, char letter, std::string_view severity, std::string_view state,
                         std::string_view message) {
  std::string& out = wire.Begin(letter);
  AppendReportField(out, 'S', severity);
  AppendReportField(out, 'V', severity);
  AppendReportField(out, 'C', state);
  AppendReportField(out, 'M', message);
  return out;
}

bool HaveSameOids(const Schema& a, const Schema& b) {
  return std::ranges::equal(a, b, [](const Field& x, const Field& y) { return OidOf(x.type) == OidOf(y.type); });
}

[[noreturn]] void ThrowStalePlan() {
  throw Error(sqlstate::kNotSupported, "{}", kStalePlan).WithHint("Prepare the statement again.");
}

}  // namespace

void SendError(Wire& wire, const Error& error, bool is_fatal, std::string_view script) {
  std::string& out = BeginReport(wire, 'E', is_fatal ? "FATAL" : "ERROR", error.state.code, error.message);
  AppendReportField(out, 'D', error.detail);
  AppendReportField(out, 'H', error.hint);
  if (error.offset && !script.empty() && *error.offset <= script.size())
    AppendReportField(out, 'P', std::to_string(CharacterCount(script.substr(0, *error.offset)) + 1));
  // By this name of one of PostgreSQL's routines, JDBC and asyncpg know to prepare again.
  if (error.message == kStalePlan) AppendReportField(out, 'R', "RevalidateCachedQuery");
  out += '\0';
  wire.End();
}

void SendNotice(Wire& wire, const std::string& text) {
  BeginReport(wire, 'N', "NOTICE", "00000", text) += '\0';
  wire.End();
}

void SendRowDescription(Wire& wire, const Schema& schema, Formats formats) {
  CheckColumnCount(schema);
  std::string& out = wire.Begin('T');
  AppendNumber<int16_t>(out, schema.size());
  for (size_t i = 0; i < schema.size(); ++i) {
    AppendString(out, schema[i].name);
    out.append(6, '\0');  // Of no table, and no column in it.
    AppendNumber<Oid>(out, OidOf(schema[i].type));
    AppendNumber<int16_t>(out, BinarySize(schema[i].type));
    AppendNumber<int32_t>(out, TypeModifier(schema[i].type));
    AppendNumber<int16_t>(out, IsBinary(formats, i) ? 1 : 0);
  }
  wire.End();
}

void SendCommandComplete(Wire& wire, std::string_view command, std::optional<int64_t> rows) {
  std::string& out = wire.Begin('C').append(command);
  if (rows) AppendInteger(out += command == "INSERT" ? " 0 " : " ", *rows);
  out += '\0';
  wire.End();
}

void CheckSameResultTypes(const std::optional<Schema>& described, const std::optional<Schema>& present) {
  if (described.has_value() != present.has_value() || (present && !HaveSameOids(*described, *present)))
    ThrowStalePlan();
}

void CheckColumnCount(const Schema& schema) {
  if (schema.size() <= INT16_MAX) return;
  throw Error(sqlstate::kLimitExceeded, "a row of more than {} columns cannot be sent", INT16_MAX);
}

void RowWriter::Columns(const Schema& schema) {
  if (described_ == nullptr) return SendRowDescription(wire_, schema, formats_);
  if (!*described_ || !HaveSameOids(**described_, schema)) ThrowStalePlan();
  CheckColumnCount(schema);
}

void RowWriter::Rows(const Batch& batch) {
  const TimeZone& zone = connection_.Zone();
  for (size_t row = 0; row < batch.rows; ++row) {
    std::string& out = wire_.Begin('D');
    AppendNumber<int16_t>(out, batch.columns.size());
    for (size_t i = 0; i < batch.columns.size(); ++i) {
      const Column& column = batch.columns[i];
      if (column.IsNull(row)) {
        AppendNumber<int32_t>(out, -1);
      } else if (IsBinary(formats_, i)) {
        AppendCounted(out, [&] { AppendBinary(out, column, row); });
      } else {
        AppendCounted(out, [&] { AppendText(out, column, row, zone); });
      }
    }
    wire_.End();
  }
}

}  // namespace tailrace::postgres
