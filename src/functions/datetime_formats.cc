// Dates and times to and from text, by a format.

#include "functions/prepared.h"
#include "functions/text_result.h"
#include "functions/time_format.h"

namespace tailrace {
namespace {

using std::string_view;

// As in PostgreSQL, an empty format gives NULL.
inline std::optional<string_view> Keep(KernelCall& call, string_view text) {
  if (text.empty() && call.args[1].Get<string_view>(call.row).empty()) return std::nullopt;
  return KeepText(call, text);
}

std::optional<string_view> WriteTimestamp(KernelCall& call, Timestamp time, Prepared<TimeWriter> format) {
  return Keep(call, format->Write(time.micros, nullptr));
}

std::optional<string_view> WriteInstant(KernelCall& call, TimestampTz time, Prepared<TimeWriter> format) {
  return Keep(call, format->Write(time.micros, &call.zone));
}

TimestampTz ReadInstant(KernelCall& call, string_view text, Prepared<TimeFormatReader> format) {
  return {format->Read(text).Instant(call.zone)};
}

Date ReadDate(string_view text, Prepared<TimeFormatReader> format) {
  return {FloorDiv(format->Read(text).local, kDay) * kDay};
}

}  // namespace

void RegisterDatetimeFormats(FunctionRegistry& registry) {
  registry.Add<WriteTimestamp>(
      "to_char", {"A time as text, by a format in PostgreSQL's notation.",
                  "to_char(TIMESTAMP '2002-04-20 17:31:12', 'Dy DD Mon YYYY, HH24:MI')", "Sat 20 Apr 2002, 17:31"});
  registry.Add<WriteInstant>("to_char");
  registry.Add<ReadInstant>("to_timestamp");
  registry.Add<ReadDate>("to_date", {"A date from a text and a format like `to_char`'s.",
                                     "to_date('05 Dec 2000', 'DD Mon YYYY')", "2000-12-05"});
}

}  // namespace tailrace
