#include "data/array_text.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "base/text.h"
#include "data/array.h"
#include "data/jsonb_text.h"

namespace tailrace {
namespace {

using ElementText = std::optional<std::string>;

class ArrayLiteral {
 public:
  explicit ArrayLiteral(std::string_view text) : text_(text), rest_(text) {}

  std::vector<ElementText> Read() {
    if (Accept('[') && rest_.find('=') != std::string_view::npos) {
      throw Error(sqlstate::kNotSupported, "an array with explicit bounds is not supported")
          .WithHint("Every array starts at 1.");
    }
    rest_ = text_;
    if (!Accept('{')) Fail("An array starts with \"{\".");
    std::vector<ElementText> elements;
    if (!Accept('}')) {
      if (Accept('{')) ThrowNestedArray();
      do {
        elements.push_back(Accept('"') ? ReadQuoted() : ReadBare());
      } while (Accept(','));
      if (!Accept('}')) Fail("An element is followed by \",\" or \"}\".");
    }
    if (!Trim(rest_).empty()) Fail("Nothing may follow the closing brace.");
    return elements;
  }

 private:
  [[noreturn]] void Fail(const char* hint) const {
    throw Error(sqlstate::kBadText, "malformed array literal: {}", Excerpt(text_)).WithHint(hint);
  }

  void SkipSpace() {
    while (!rest_.empty() && IsSpace(rest_[0])) rest_.remove_prefix(1);
  }

  bool Accept(char c) {
    SkipSpace();
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  char Take() {
    if (rest_.empty()) Fail("It ends before its closing brace.");
    const char c = rest_[0];
    rest_.remove_prefix(1);
    return c;
  }

  ElementText ReadQuoted() {
    std::string element;
    for (char c = Take(); c != '"'; c = Take()) element += c == '\\' ? Take() : c;
    return element;
  }

  ElementText ReadBare() {
    std::string element;
    size_t kept = 0;  // Spaces at the end count only if they are escaped.
    bool escaped = false;
    while (!rest_.starts_with(',') && !rest_.starts_with('}')) {
      const char c = Take();
      if (c == '{' || c == '"') Fail("An element with a brace or a quote in it goes in double quotes.");
      escaped = escaped || c == '\\';
      element += c == '\\' ? Take() : c;
      if (!IsSpace(c)) kept = element.size();
    }
    if (kept == 0) Fail("An element is missing.");
    element.resize(kept);
    return !escaped && EqualsIgnoringCase(element, "null") ? std::nullopt : ElementText(std::move(element));
  }

  std::string_view text_;
  std::string_view rest_;
};

std::vector<ElementText> ReadJsonArray(std::string_view text, Type element) {
  std::string bytes;
  ParseJsonb(text, bytes, JsonDialect::kOfFiles);
  std::vector<ElementText> elements;
  for (JsonbCursor cursor(Jsonb{bytes}); !cursor.AtEnd();) {
    const Jsonb value = cursor.Next();
    ElementText& spelled = elements.emplace_back();
    if (value.GetKind() == Jsonb::Kind::kNull) continue;
    if (value.GetKind() == Jsonb::Kind::kString && element.id != TypeId::kJsonb) {
      spelled = value.String();
    } else {
      AppendJsonbText(spelled.emplace(), value);
    }
  }
  return elements;
}

bool NeedsQuotes(std::string_view text) {
  const auto special = [](char c) { return IsSpace(c) || c == '{' || c == '}' || c == ',' || c == '"' || c == '\\'; };
  return text.empty() || EqualsIgnoringCase(text, "null") || std::ranges::any_of(text, special);
}

}  // namespace

std::vector<ElementText> SplitArrayText(std::string_view text) { return ArrayLiteral(text).Read(); }

std::string ParseArray(std::string_view text, Type element, const ParseRules& rules) {
  const bool is_json = rules.json_arrays && Trim(text).starts_with('[');
  const std::vector<ElementText> texts = is_json ? ReadJsonArray(text, element) : SplitArrayText(text);
  Column values(element, texts.size());
  std::string array;
  for (size_t row = 0; row < texts.size(); ++row) {
    if (texts[row]) {
      ParseValue(*texts[row], rules, values, row);
    } else {
      values.SetNull(row);
    }
    AppendElement(array, values, row);
  }
  return array;
}

void AppendArrayText(std::string& out, std::string_view array, Type element, const TimeZone& zone) {
  const Column values = ArrayElements(array, element);
  const size_t start = out.size();
  std::string text;
  out += '{';
  for (size_t row = 0; row < values.Size(); ++row) {
    if (row > 0) out += ',';
    if (values.IsNull(row)) {
      out += "NULL";
      continue;
    }
    text.clear();
    AppendValue(text, values, row, zone);
    if (element.id == TypeId::kBoolean) text.resize(1);
    const bool quoted = NeedsQuotes(text);
    if (quoted) out += '"';
    for (const char c : text) {
      if (c == '"' || c == '\\') out += '\\';
      out += c;
    }
    if (quoted) out += '"';
    CheckValueSize(out.size() - start);
  }
  out += '}';
}

}  // namespace tailrace
