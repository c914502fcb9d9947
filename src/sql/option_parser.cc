#include "sql/option_parser.h"

#include <set>

#include "sql/type_parser.h"

namespace tailrace {
namespace {

using TokenKind = Token::Kind;

std::string ParseOptionName(TokenCursor& tokens) {
  std::string name;
  do {
    if (!tokens.At(TokenKind::kWord) && !tokens.At(TokenKind::kQuotedName) && !tokens.At(TokenKind::kString))
      tokens.Fail("an option");
    if (!name.empty()) name += '.';
    name += tokens.Take().text;
  } while (tokens.Accept("."));
  return name;
}

}  // namespace

void ParseOptions(TokenCursor& tokens, std::vector<ast::Option>& options, bool needs_sign) {
  std::set<std::string> seen;
  for (const ast::Option& option : options) seen.insert(option.name);
  do {
    ast::Option option{.value = "true", .offset = tokens.Offset()};
    option.name = ParseOptionName(tokens);
    if (!seen.insert(option.name).second) {
      throw Error(sqlstate::kSyntax, "option {} is given more than once", Excerpt(option.name)).At(option.offset);
    }
    if (!tokens.AtAny({",", ")"})) {
      if (!tokens.AcceptAny({"=>", "="}) && needs_sign) tokens.Fail("\"=\"");
      option.value = ParseOptionValue(tokens);
    }
    options.push_back(std::move(option));
  } while (tokens.Accept(","));
}

std::string ParseOptionValue(TokenCursor& tokens) {
  if (tokens.At("interval") && AtTypedLiteral(tokens)) {
    tokens.Take();
    return ParseIntervalLiteral(tokens);
  }
  if (tokens.At(TokenKind::kString) || tokens.At(TokenKind::kQuotedName)) return tokens.Take().text;
  if (tokens.At(TokenKind::kWord)) return std::string(tokens.Take().spelling);
  const std::string sign = tokens.Accept("-") ? "-" : "";
  if (!tokens.At(TokenKind::kNumber)) tokens.Fail("a string, a number or a word");
  return sign + tokens.Take().text;
}

}  // namespace tailrace
