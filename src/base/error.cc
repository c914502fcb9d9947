#include "base/error.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "base/text.h"

namespace tailrace {
namespace {

// The line of `script` that holds `offset`, cut to fit a screen, with a caret below.
std::string PointAt(std::string_view script, std::string_view script_name, size_t offset) {
  constexpr size_t kContext = 70;
  const std::string_view before = script.substr(0, offset);
  const size_t line_start = before.rfind('\n') + 1;  // npos + 1 is 0.
  const size_t line_end = std::min(script.find_first_of("\r\n", offset), script.size());
  const size_t from = CharacterStart(script, std::max(line_start, offset - std::min(offset, kContext)));
  const size_t to = CharacterStart(script, std::min(line_end, offset + kContext));

  const auto shown = [&](size_t begin, size_t end) {
    std::string part(script.substr(begin, end - begin));
    std::replace(part.begin(), part.end(), '\t', ' ');
    return Printable(part);
  };
  const std::string left = fmt::format("{}{}: {}{}", script_name.empty() ? "LINE " : fmt::format("{}:", script_name),
                                       std::count(before.begin(), before.end(), '\n') + 1,
                                       from > line_start ? "..." : "", shown(from, offset));
  return fmt::format("{}{}{}\n{}^\n", left, shown(offset, std::max(offset, to)), to < line_end ? "..." : "",
                     std::string(DisplayWidth(left), ' '));
}

}  // namespace

Error::Error(SqlState code, fmt::string_view format, fmt::format_args args, int /*distinct_overload*/)
    : state(code), message(fmt::vformat(format, args)) {}

Error Error::WithHint(std::string text) const {
  Error error = *this;
  error.hint = std::move(text);
  return error;
}

Error Error::At(size_t script_offset) const {
  Error error = *this;
  error.offset = offset.value_or(script_offset);
  return error;
}

Error Error::In(std::string_view context) const {
  Error error = *this;
  error.message = fmt::format("{}: {}", context, message);
  return error;
}

std::string Describe(const Error& error, std::string_view script, std::string_view script_name) {
  std::string text = fmt::format("ERROR {}: {}\n", error.state.code, Printable(error.message));
  if (error.offset && !script.empty()) text += PointAt(script, script_name, std::min(*error.offset, script.size()));
  if (!error.detail.empty()) text += fmt::format("DETAIL: {}\n", Printable(error.detail));
  if (!error.hint.empty()) text += fmt::format("HINT: {}\n", Printable(error.hint));
  return text;
}

void InvariantBroken(const char* condition, const char* file, int line) {
  fmt::print(stderr, "tailrace: internal error at {}:{}: {}\n", file, line, condition);
  std::abort();
}

}  // namespace tailrace
