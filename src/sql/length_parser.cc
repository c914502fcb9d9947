#include "sql/length_parser.h"

namespace tailrace {

bool AcceptLengthWithUnits(TokenCursor& tokens, std::initializer_list<const char*> ends, ast::Expr& out) {
  const auto at_quantity = [&] {
    const size_t sign = tokens.At("-") ? 1 : 0;
    return (tokens.At(Token::Kind::kNumber, sign) || tokens.At(Token::Kind::kString, sign)) &&
           tokens.At(Token::Kind::kWord, sign + 1) && !tokens.AtAny(ends, sign + 1);
  };
  if (!at_quantity()) return false;
  out = {.kind = ast::Expr::Kind::kString, .offset = tokens.Offset()};
  while (at_quantity()) {
    if (!out.text.empty()) out.text += ' ';
    if (tokens.Accept("-")) out.text += '-';
    out.text += tokens.Take().text;
    out.text += ' ' + tokens.Take().text;
    tokens.Accept(".");
  }
  return true;
}

}  // namespace tailrace
