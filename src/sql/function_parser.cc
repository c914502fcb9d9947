#include "sql/function_parser.h"

#include <set>

#include "sql/expression_parser.h"
#include "sql/query_parser.h"
#include "sql/type_parser.h"

namespace tailrace {
namespace {

using TokenKind = Token::Kind;

// Whether the next word is a name with a type after it, and not the start of a type of several words.
bool AtNamedParameter(const TokenCursor& tokens) {
  return (tokens.At(TokenKind::kWord, 1) || tokens.At(TokenKind::kQuotedName, 1)) &&
         !tokens.AtAny({"precision", "varying", "with", "without", "array", "default"}, 1);
}

// The expression of a query that is SELECT and that expression, and nothing more.
const ast::Expr* LoneExpression(const ast::Query& query) {
  const auto* select = std::get_if<ast::Select>(&query.body);
  if (select == nullptr || !query.with.empty() || !query.order_by.empty() || query.limit || query.skip) return nullptr;
  if (select->from || select->where || select->having || select->qualify || !select->group_by.empty() ||
      !select->grouping_sets.empty() || !select->windows.empty() || !select->distinct_on.empty()) {
    return nullptr;
  }
  const ast::Expr& first = select->items.front().expr;
  return select->items.size() == 1 && first.kind != ast::Expr::Kind::kStar ? &first : nullptr;
}

ast::Expr ParseQuotedBody(const Token& body) {
  TokenCursor tokens = TokenCursor::Inside(body);
  tokens.in_function_body = true;
  if (tokens.AtAny({"insert", "update", "delete"})) tokens.Unsupported("a function that writes");
  const ast::QueryPtr query = ParseQuery(tokens);
  if (!tokens.AtStatementEnd()) tokens.Fail("the end of the function's body");
  while (tokens.At(";")) tokens.Take();
  if (!tokens.At(TokenKind::kEnd)) tokens.Unsupported("a function of several statements");
  if (const ast::Expr* lone = LoneExpression(*query)) return *lone;
  return {.kind = ast::Expr::Kind::kSubquery, .offset = query->offset, .query = query};
}

// Of these only STRICT changes what a function gives.
bool AcceptAttribute(TokenCursor& tokens, ast::CreateFunction& function) {
  if (tokens.AcceptAny({"strict", "returns null on null input"})) {
    function.strict = true;
  } else if (tokens.Accept("language")) {
    if (tokens.AtStatementEnd()) tokens.Fail("SQL");
    if (!EqualsIgnoringCase(tokens.Peek().text, "sql")) tokens.Unsupported("a language other than SQL");
    tokens.Take();
  } else if (tokens.Accept("cost")) {
    if (!tokens.At(TokenKind::kNumber)) tokens.Fail("a number");
    tokens.Take();
  } else {
    return tokens.AcceptAny({"immutable", "stable", "volatile", "called on null input", "leakproof", "not leakproof",
                             "parallel safe", "parallel restricted", "parallel unsafe", "security invoker"});
  }
  return true;
}

// The body may come before LANGUAGE, so it is read only once that is known.
void ParseAttributesAndBody(TokenCursor& tokens, ast::CreateFunction& function) {
  const Token* quoted = nullptr;
  while (true) {
    if (AcceptAttribute(tokens, function)) continue;
    if (quoted != nullptr || !tokens.Accept("as")) break;
    quoted = &tokens.Peek();
    tokens.ExpectString("the function's body");
  }
  tokens.Refuse({"begin atomic", "security definer"});
  if (quoted != nullptr) {
    function.body = ParseQuotedBody(*quoted);
    return;
  }
  if (tokens.AtStatementEnd()) {
    throw Error(sqlstate::kBadFunctionDefinition, "no function body specified")
        .WithHint("End with RETURN and an expression.")
        .At(tokens.Offset());
  }
  if (!tokens.Accept("return")) tokens.FailWithKeywords("RETURN or AS", "RETURN LANGUAGE IMMUTABLE STABLE STRICT");
  tokens.in_function_body = true;
  function.body = ParseExpression(tokens);
  tokens.in_function_body = false;
}

}  // namespace

std::vector<ast::CreateFunction::Parameter> ParseParameters(TokenCursor& tokens) {
  std::vector<ast::CreateFunction::Parameter> parameters;
  std::set<std::string> names;
  if (tokens.Accept("( )")) return parameters;
  tokens.Expect("(");
  do {
    tokens.Refuse({"out", "inout", "variadic"});
    tokens.Accept("in");
    std::optional<ast::Name> name;
    if (AtNamedParameter(tokens)) {
      if (!names.insert(tokens.Peek().text).second) {
        throw Error(sqlstate::kBadFunctionDefinition, "parameter name \"{}\" used more than once", tokens.Peek().text)
            .At(tokens.Offset());
      }
      name = tokens.ExpectName();
    }
    parameters.push_back({std::move(name), ParseType(tokens)});
    if (tokens.AtAny({"default", "="})) tokens.Unsupported("a default for a parameter");
  } while (tokens.Accept(","));
  tokens.ExpectListEnd();
  return parameters;
}

ast::CreateFunction ParseCreateFunction(TokenCursor& tokens) {
  ast::CreateFunction function;
  tokens.Expect("create");
  function.or_replace = tokens.Accept("or replace");
  tokens.Expect("function");
  function.name = tokens.ExpectObjectName();
  function.parameters = ParseParameters(tokens);
  tokens.Refuse({"returns table", "returns setof", "returns void", "returns trigger", "returns record"});
  if (!tokens.Accept("returns")) {
    throw Error(sqlstate::kBadFunctionDefinition, "function result type must be specified")
        .WithHint("Write RETURNS and a type after the parameters.")
        .At(tokens.Offset());
  }
  function.result = ParseType(tokens);
  ParseAttributesAndBody(tokens, function);
  return function;
}

ast::Name Signature(const ast::Name& function, const std::vector<ast::CreateFunction::Parameter>& parameters) {
  std::vector<std::string> types;
  for (const ast::CreateFunction::Parameter& parameter : parameters) {
    Type type = parameter.type.type;
    type.precision = type.scale = 0;  // Overloads cannot differ in these.
    types.push_back(type.Name());
  }
  return {fmt::format("{}({})", ToLower(function.text), Join(types, ", ")), /*quoted=*/true, function.offset};
}

}  // namespace tailrace
