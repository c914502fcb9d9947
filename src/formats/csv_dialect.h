#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tailrace {

struct Delimiter {
  bool operator==(const Delimiter&) const = default;

  char character = ',';
  // If not zero, the character is a space, and fields are separated by any run of blanks that has a tab or this many.
  uint8_t run = 0;
};

// How the lines of one file are cut into fields. By default, as RFC 4180 says.
struct CsvDialect {
  bool IsPadding(char c) const { return (c == ' ' || c == '\t') && (delimiter.run > 0 || c != delimiter.character); }
  bool HasPadding() const { return trim || delimiter.run > 0; }
  bool IsQuoted(std::string_view field) const { return quote != '\0' && field.starts_with(quote); }
  bool HasEscapes(std::string_view inner) const {
    return inner.find(quote) != std::string_view::npos || (backslash && inner.find('\\') != std::string_view::npos);
  }

  // The rules and the row count of a table that psql, MySQL or Markdown has drawn, and DOS's end-of-file mark.
  bool IsDrawn() const { return delimiter.character == '|' || delimiter.run > 0; }
  bool IsDecoration(std::string_view line) const {
    if (!IsDrawn()) return line == "\x1A";
    if (line.starts_with('(')) return line.size() < 24 && (line.ends_with(" row)") || line.ends_with(" rows)"));
    // Without a border, ---|--- may be a row.
    if (line.find('|') != std::string_view::npos && !(line.starts_with("|") && line.ends_with("|"))) return false;
    return line.find("---") != std::string_view::npos && line.find_first_not_of("-+|: ") == std::string_view::npos;
  }

  std::string_view Unpad(std::string_view field) const {
    while (!field.empty() && IsPadding(field.front())) field.remove_prefix(1);
    while (!field.empty() && IsPadding(field.back())) field.remove_suffix(1);
    return field;
  }

  // What is between the quotes of a field, written to `to`, which has room for as much.
  std::string_view Unescape(std::string_view inner, char* to) const {
    size_t size = 0;
    for (size_t i = 0; i < inner.size(); ++i) {
      const char next = i + 1 < inner.size() ? inner[i + 1] : '\0';
      if ((inner[i] == quote && next == quote) || (backslash && inner[i] == '\\' && (next == quote || next == '\\')))
        ++i;
      to[size++] = inner[i];
    }
    return {to, size};
  }

  Delimiter delimiter;
  char quote = '"';        // '\0' for none.
  bool backslash = false;  // Between quotes, \" and \\ are escapes.
  bool trim = false;       // Blanks around a field are no part of it.
};

// What is absent is detected.
struct CsvOptions {
  // Nothing is detected, and no line is passed over.
  static CsvOptions Strict() { return {Delimiter(), '"', false, false, false, false, false, false}; }

  std::optional<Delimiter> delimiter;  // A single space stands for runs too, if that fits the file better.
  std::optional<char> quote;
  std::optional<bool> backslash;
  std::optional<bool> trim;
  std::optional<bool> header;
  std::optional<bool> trailing_delimiter;
  std::optional<bool> skip_empty_rows;
  std::optional<bool> skip_totals;
  std::optional<char> delimiter_by_name;  // What the ending of the file's name promises.
};

}  // namespace tailrace
