#include "formats/access_log_line.h"

#include <algorithm>

#include "base/text.h"
#include "formats/line_rows.h"

namespace tailrace {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

void DropSpaces(std::string_view& text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
}

// Proxies write a list of addresses as "a, b", which counts as one word.
std::string_view TakeLogWord(std::string_view& text) {
  size_t end = 0;
  while (end < text.size() && (text[end] != ' ' || (end > 0 && text[end - 1] == ','))) ++end;
  const std::string_view word = text.substr(0, end);
  text.remove_prefix(end);
  DropSpaces(text);
  return word;
}

// IPv4 or IPv6, or a list that starts with one.
bool StartsWithAddress(std::string_view text) {
  text = text.substr(0, text.find_first_of(",%"));
  const auto belongs = [](char c) { return HexValue(c) >= 0 || c == '.' || c == ':'; };
  return std::ranges::all_of(text, belongs) &&
         (std::ranges::count(text, '.') == 3 || std::ranges::count(text, ':') > 1);
}

}  // namespace

const char* AccessLogLine::Split(std::string_view line) {
  parts = {};
  // A user's name may hold spaces and brackets, but its quotes are escaped.
  const size_t time_end = line.find("] \"");
  const size_t time_begin = time_end == kNowhere ? kNowhere : line.rfind('[', time_end);
  if (time_begin == kNowhere) return "a time in brackets and a request in quotes";
  if (!SplitOrigin(Trim(line.substr(0, time_begin)))) return "a client, an ident and a user before the time";
  Set(kTime, line.substr(time_begin + 1, time_end - time_begin - 1));

  rest_ = line.substr(time_end + 2);
  if (!TakeQuoted(kRequest)) return "a quote to close the request";
  if (!TakeNumber(kStatus) || !TakeNumber(kBytes)) return "a status and a size after the request";
  if (rest_.starts_with('"') && !TakeQuoted(kReferer)) return "a quote to close the referer";
  if (rest_.starts_with('"') && !TakeQuoted(kUserAgent)) return "a quote to close the user agent";
  if (const std::string_view trailing = rest_; rest_.starts_with('"') && TakeQuoted(kForwardedFor)) {
    const std::string_view text = parts[kForwardedFor];
    if (!text.empty() && !StartsWithAddress(text) && !text.starts_with("unknown")) {
      parts[kForwardedFor] = {};
      rest_ = trailing;
    }
  }
  if (!rest_.empty()) Set(kExtra, Trim(rest_));
  return nullptr;
}

bool AccessLogLine::SplitOrigin(std::string_view text) {
  std::string_view client = TakeLogWord(text);
  std::string_view ident = TakeLogWord(text);
  // A fourth word is part of the user's name, unless the first is a virtual host: that has a port, or an address next.
  if (ident != "-" && text.find(' ') != kNowhere &&
      (StartsWithAddress(ident) || std::ranges::count(client, ':') == 1)) {
    Set(kVhost, client);
    client = ident;
    ident = TakeLogWord(text);
  }
  Set(kClient, client);
  Set(kIdent, ident);
  Set(kUser, text == "\"\"" ? text.substr(0, 0) : text);
  return !text.empty();
}

bool AccessLogLine::TakeQuoted(Part part) {
  // Old servers did not escape quotes, so one closes the text only at the end of a word.
  size_t close = 0;
  do {
    close = FindClosingQuote(rest_, close);
    if (close == kNowhere) return false;
  } while (close + 1 < rest_.size() && !IsSpace(rest_[close + 1]));
  Set(part, rest_.substr(1, close - 1));
  rest_.remove_prefix(close + 1);
  DropSpaces(rest_);
  return true;
}

bool AccessLogLine::TakeNumber(Part part) {
  const std::string_view word = TakeLogWord(rest_);
  Set(part, word);
  return word == "-" || (!word.empty() && std::ranges::all_of(word, IsDigit));
}

void AccessLogLine::SplitRequest() {
  const std::string_view request = parts[kRequest];
  const size_t first_space = request.find(' ');
  if (first_space == kNowhere || first_space == 0) return;
  const std::string_view method = request.substr(0, first_space);
  if (!std::ranges::all_of(method, [](char c) { return IsLetter(c) || c == '-' || c == '_'; })) return;
  const size_t last_space = request.rfind(' ');
  if (last_space > first_space && request.substr(last_space + 1).starts_with("HTTP/")) {
    parts[kPath] = Trim(request.substr(first_space, last_space - first_space));
    parts[kProtocol] = request.substr(last_space + 1);
  } else if (request.substr(first_space + 1).starts_with('/')) {
    parts[kPath] = request.substr(first_space + 1);  // HTTP/0.9, or a request that was too long to be logged whole.
  } else {
    return;
  }
  parts[kMethod] = method;
}

}  // namespace tailrace
