#include "server/http/refusal.h"

#include "base/text.h"
#include "data/json_syntax.h"

namespace tailrace::http {

int StatusOf(const Error& error) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&error)) return refusal->status;
  // By SQLSTATE or its class. The first match counts.
  constexpr std::pair<std::string_view, int> kStatuses[] = {
      {"42501", 403}, {"25006", 403}, {"42P01", 404}, {"58P01", 404}, {"23505", 409}, {"42P07", 409},
      {"2B", 409},    {"40", 409},    {"55", 409},    {"22", 422},    {"23", 422},    {"28", 401},
      {"53", 503},    {"57", 503},    {"58", 500},    {"XX", 500},
  };
  for (const auto& [start, status] : kStatuses) {
    if (std::string_view(error.state.code).starts_with(start)) return status;
  }
  return 400;
}

std::string JsonString(std::string_view text) {
  std::string out = "\"";
  for (const char c : EscapeInvalidUtf8(text)) {
    if (NeedsJsonEscape(c)) {
      out += JsonEscape(c);
    } else {
      out += c;
    }
  }
  return out + '"';
}

std::string ErrorJson(const Error& error) {
  std::string out =
      fmt::format(R"({{"error":{{"sqlstate":"{}","message":{})", error.state.code, JsonString(error.message));
  if (!error.detail.empty()) out += ",\"detail\":" + JsonString(error.detail);
  if (!error.hint.empty()) out += ",\"hint\":" + JsonString(error.hint);
  if (error.offset) out += fmt::format(",\"offset\":{}", *error.offset);
  return out + "}}";
}

}  // namespace tailrace::http
