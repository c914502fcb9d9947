#include "sql/write_parser.h"

#include "sql/expression_parser.h"
#include "sql/join_parser.h"
#include "sql/query_parser.h"
#include "sql/select_parser.h"

namespace tailrace {
namespace {

// (a, b) = [ROW] (x, y)
void ParseRowAssignment(TokenCursor& tokens, std::vector<ast::Assignment>& assignments) {
  const std::vector<ast::Name> columns = tokens.AcceptNameList();
  tokens.Expect("=");
  if (tokens.AtSubquery()) tokens.Unsupported("setting several columns from one subquery", "Use UPDATE ... FROM.");
  const size_t offset = tokens.Offset();
  tokens.Accept("row");
  tokens.Expect("(");
  std::vector<ast::Expr> values;
  do {
    ParseValue(tokens, values.emplace_back());
  } while (tokens.Accept(","));
  tokens.ExpectListEnd();
  if (values.size() != columns.size()) {
    throw Error(sqlstate::kSyntax, "number of columns does not match number of values").At(offset);
  }
  for (size_t i = 0; i < columns.size(); ++i) assignments.push_back({columns[i], std::move(values[i])});
}

std::vector<ast::Assignment> ParseAssignments(TokenCursor& tokens) {
  std::vector<ast::Assignment> assignments;
  tokens.Expect("set");
  do {
    if (tokens.At("(")) {
      ParseRowAssignment(tokens, assignments);
      continue;
    }
    assignments.push_back({tokens.ExpectName()});
    if (tokens.At("[")) tokens.Unsupported("setting a part of a column");
    if (tokens.At(".")) tokens.Fail("\"=\"; a column in SET is written without its table");
    tokens.Expect("=");
    ParseValue(tokens, assignments.back().value);
  } while (tokens.Accept(","));
  return assignments;
}

ast::OnConflict ParseOnConflict(TokenCursor& tokens) {
  ast::OnConflict conflict{.offset = tokens.Offset()};
  tokens.Expect("on conflict");
  if (tokens.Accept("on constraint")) {
    conflict.constraint = tokens.ExpectName();
  } else {
    conflict.columns = tokens.AcceptNameList();
    if (tokens.At("where")) tokens.Unsupported("a partial index");
  }
  if (tokens.Accept("do nothing")) return conflict;
  if (!tokens.Accept("do update")) tokens.Fail("DO NOTHING or DO UPDATE");
  if (conflict.columns.empty() && !conflict.constraint) {
    throw Error(sqlstate::kSyntax, "ON CONFLICT DO UPDATE requires inference specification or constraint name")
        .WithHint("For example, ON CONFLICT (column_name).")
        .At(conflict.offset);
  }
  conflict.assignments = ParseAssignments(tokens);
  if (tokens.Accept("where")) conflict.where = ParseExpression(tokens);
  return conflict;
}

}  // namespace

ast::Insert ParseInsert(TokenCursor& tokens) {
  tokens.Expect("insert");
  tokens.Expect("into");
  ast::Insert insert{tokens.ExpectObjectName()};
  if (tokens.Accept("as")) insert.alias = tokens.ExpectName();
  if (!tokens.AtSubquery()) insert.columns = tokens.AcceptNameList();
  tokens.Refuse({"overriding"});
  if (!insert.columns.empty() || !tokens.Accept("default values")) insert.query = ParseQuery(tokens);
  if (tokens.At("on")) insert.on_conflict = ParseOnConflict(tokens);
  if (tokens.Accept("returning")) ParseSelectItems(tokens, insert.returning);
  return insert;
}

ast::Modify ParseModify(TokenCursor& tokens) {
  const bool update = tokens.Take().text == "update";
  if (!update) tokens.Expect("from");
  ast::Modify modify{tokens.ExpectObjectName()};
  if (!tokens.At("set")) modify.alias = tokens.AcceptAlias();
  if (update) modify.assignments = ParseAssignments(tokens);
  if (tokens.Accept(update ? "from" : "using")) ParseFrom(tokens, modify.from.emplace());
  tokens.Refuse({"where current of"});
  if (tokens.Accept("where")) modify.where = ParseExpression(tokens);
  if (tokens.Accept("returning")) ParseSelectItems(tokens, modify.returning);
  return modify;
}

ast::Truncate ParseTruncate(TokenCursor& tokens) {
  ast::Truncate truncate;
  tokens.Expect("truncate");
  tokens.Accept("table");
  do {
    truncate.tables.push_back(tokens.ExpectObjectName());
  } while (tokens.Accept(","));
  // Without sequences and foreign keys these change nothing.
  tokens.AcceptAny({"restart identity", "continue identity"});
  tokens.AcceptAny({"cascade", "restrict"});
  return truncate;
}

}  // namespace tailrace
