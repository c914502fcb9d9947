#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// The small grammars inside a request's head.
namespace tailrace::http {

// /a/b?c=d, with its escapes undone. Every part is valid UTF-8 without a NUL.
struct Target {
  static Target Parse(std::string_view text);
  // Throws for a parameter that is not among these.
  void Allow(const std::vector<std::string>& known) const;
  std::optional<std::string> Parameter(std::string_view name) const;

  std::vector<std::string> segments;
  std::vector<std::pair<std::string, std::string>> parameters;
};

// text/csv; charset=utf-8
struct MediaType {
  static MediaType Parse(std::string_view text);

  std::string name;  // In lower case.
  std::optional<std::string> charset;
  double quality = 1;
};

// The index of the offer that an Accept field likes best, and the first of equals. Nothing if it takes none.
std::optional<size_t> ChooseMediaType(std::string_view accept, std::span<const std::string_view> offers);

struct Credentials {
  // From an Authorization field. Nothing unless that is well-formed Basic.
  static std::optional<Credentials> Parse(std::string_view text);

  std::string user;
  std::string password;
};

}  // namespace tailrace::http
