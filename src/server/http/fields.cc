#include "server/http/fields.h"

#include <absl/strings/escaping.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "data/number_text.h"

namespace tailrace::http {
namespace {

std::string PercentDecoded(std::string_view text, bool plus_is_space) {
  std::string out;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      out += plus_is_space && text[i] == '+' ? ' ' : text[i];
    } else if (i + 2 < text.size() && HexValue(text[i + 1]) >= 0 && HexValue(text[i + 2]) >= 0) {
      out += static_cast<char>(HexValue(text[i + 1]) * 16 + HexValue(text[i + 2]));
      i += 2;
    } else {
      throw Error(sqlstate::kProtocolViolation, "{} in the URL has a % without two hexadecimal digits", Excerpt(text))
          .WithHint("Write % itself as %25.");
    }
  }
  if (!IsValidUtf8(out) || out.find('\0') != std::string::npos) {
    throw Error(sqlstate::kProtocolViolation, "{} in the URL is not UTF-8 text", Excerpt(text));
  }
  return out;
}

// What is before the first separator, and what is after it.
std::pair<std::string_view, std::string_view> Cut(std::string_view text, char separator) {
  const size_t at = text.find(separator);
  return {text.substr(0, at), at == std::string_view::npos ? std::string_view() : text.substr(at + 1)};
}

// How closely a range such as text/* fits: 0 if not at all.
int Closeness(const std::string& range, std::string_view offer) {
  if (range == offer) return 3;
  if (range == "*/*") return 1;
  return range == std::string(Cut(offer, '/').first) + "/*" ? 2 : 0;
}

}  // namespace

Target Target::Parse(std::string_view text) {
  if (!text.starts_with('/')) throw Error(sqlstate::kProtocolViolation, "{} is not a path", Excerpt(text));
  const auto [path, query] = Cut(text.substr(1), '?');
  Target target;
  for (const std::string_view segment : Split(path, '/')) target.segments.push_back(PercentDecoded(segment, false));
  for (const std::string_view parameter : Split(query, '&')) {
    if (parameter.empty()) continue;
    const auto [name, value] = Cut(parameter, '=');
    target.parameters.emplace_back(PercentDecoded(name, true), PercentDecoded(value, true));
  }
  return target;
}

void Target::Allow(const std::vector<std::string>& known) const {
  std::vector<std::string> seen;
  for (const auto& [name, value] : parameters) {
    if (std::ranges::count(seen, name) > 0) {
      throw Error(sqlstate::kBadParameter, "the URL has the parameter {} twice", Excerpt(name));
    }
    seen.push_back(name);
    if (std::ranges::count(known, name) > 0) continue;
    throw Error(sqlstate::kBadParameter, "unknown parameter {} in the URL", Excerpt(name))
        .WithHint(known.empty() ? "It takes none." : fmt::format("The parameters here are: {}.", Join(known, ", ")));
  }
}

std::optional<std::string> Target::Parameter(std::string_view name) const {
  for (const auto& parameter : parameters) {
    if (parameter.first == name) return parameter.second;
  }
  return std::nullopt;
}

MediaType MediaType::Parse(std::string_view text) {
  const auto [name, parameters] = Cut(text, ';');
  MediaType type{ToLower(Trim(name))};
  for (const std::string_view parameter : Split(parameters, ';')) {
    auto [key, value] = Cut(Trim(parameter), '=');
    if (value.size() >= 2 && value.front() == '"' && value.back() == '"') value = value.substr(1, value.size() - 2);
    if (EqualsIgnoringCase(key, "charset")) type.charset = ToLower(value);
    if (EqualsIgnoringCase(key, "q")) type.quality = ParseDouble(value).value_or(1);
  }
  return type;
}

std::optional<size_t> ChooseMediaType(std::string_view accept, std::span<const std::string_view> offers) {
  std::vector<MediaType> ranges;
  for (const std::string_view range : Split(accept, ',')) ranges.push_back(MediaType::Parse(range));
  std::optional<size_t> chosen;
  std::pair<double, int> best;
  for (size_t i = 0; i < offers.size(); ++i) {
    std::pair<double, int> liking;  // The quality and the closeness of the closest range.
    for (const MediaType& range : ranges) {
      const int closeness = Closeness(range.name, offers[i]);
      if (closeness > liking.second) liking = {range.quality, closeness};
    }
    if (liking.first > 0 && liking > best) {
      best = liking;
      chosen = i;
    }
  }
  return chosen;
}

std::optional<Credentials> Credentials::Parse(std::string_view text) {
  const auto [scheme, encoded] = Cut(text, ' ');
  std::string decoded;
  if (!EqualsIgnoringCase(scheme, "basic") || !absl::Base64Unescape(std::string(encoded), &decoded) ||
      decoded.find(':') == std::string::npos) {
    return std::nullopt;
  }
  const auto [user, password] = Cut(decoded, ':');
  return Credentials{std::string(user), std::string(password)};
}

}  // namespace tailrace::http
