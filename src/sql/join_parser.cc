#include "sql/join_parser.h"

#include "sql/expression_parser.h"
#include "sql/table_parser.h"

namespace tailrace {
namespace {

using ast::JoinKind;

bool AtJoin(const TokenCursor& tokens) {
  return tokens.AtAny({"join", "inner", "left", "right", "full", "cross", "natural", "asof", "semi", "anti"});
}

// Makes `table` the left side of a new join, which takes its place.
[[gnu::noinline]] ast::JoinTable& StartJoin(ast::TableRef& table, size_t offset) {
  auto left = std::make_shared<const ast::TableRef>(std::exchange(table, {.offset = offset}));
  auto& join = table.source.emplace<ast::JoinTable>();
  join.left = std::move(left);
  return join;
}

JoinKind ParseJoinKind(TokenCursor& tokens) {
  if (tokens.AcceptAny({"semi", "left semi"})) return JoinKind::kSemi;
  if (tokens.AcceptAny({"anti", "left anti"})) return JoinKind::kAnti;
  if (tokens.AcceptAny({"left outer", "left"})) return JoinKind::kLeft;
  if (tokens.AcceptAny({"right outer", "right"})) return JoinKind::kRight;
  if (tokens.AcceptAny({"full outer", "full"})) return JoinKind::kFull;
  tokens.Accept("inner");
  return JoinKind::kInner;
}

// Reads up to and including JOIN. True if the join needs ON or USING.
[[gnu::noinline]] bool ParseJoinWords(TokenCursor& tokens, ast::JoinTable& join) {
  const bool cross = tokens.Accept("cross");
  if (!cross) {
    join.natural = tokens.Accept("natural");
    join.asof = !join.natural && tokens.Accept("asof");
    if (join.asof && !tokens.AtAny({"join", "inner", "left join", "left outer"})) {
      tokens.Fail("JOIN or LEFT JOIN after ASOF");
    }
    join.kind = ParseJoinKind(tokens);
  }
  tokens.Expect("join");
  return !cross && !join.natural;
}

void ParseCondition(TokenCursor& tokens, ast::JoinTable& join) {
  if (tokens.Accept("on")) return ParseExpression(tokens, join.on.emplace());
  if (!tokens.Accept("using")) tokens.Fail("ON or USING; a join without a condition is a CROSS JOIN");
  if (!tokens.At("(")) tokens.Fail("\"(\"");
  join.using_columns = tokens.AcceptNameList();
  if (tokens.At("as")) tokens.Unsupported("an alias for USING");
}

// Adds joins to `table`, which must be all that has been parsed for the present Subtree.
void ContinueJoins(TokenCursor& tokens, ast::TableRef& table) {
  while (AtJoin(tokens)) {
    ast::JoinTable& join = StartJoin(table, tokens.Offset());
    const bool has_condition = ParseJoinWords(tokens, join);
    const auto right = std::make_shared<ast::TableRef>();
    join.right = right;
    {
      const TokenCursor::Subtree subtree(tokens);
      ParseAliasedTable(tokens, *right);
      // a JOIN b JOIN c ON x ON y is a JOIN (b JOIN c ON x) ON y.
      if (has_condition && AtJoin(tokens)) {
        const TokenCursor::Nested nested(tokens);
        ContinueJoins(tokens, *right);
      }
    }
    if (has_condition) ParseCondition(tokens, join);
    tokens.Grow();
  }
}

}  // namespace

void ParseJoins(TokenCursor& tokens, ast::TableRef& out) {
  const TokenCursor::Subtree subtree(tokens);
  ParseAliasedTable(tokens, out);
  ContinueJoins(tokens, out);
}

void ParseFrom(TokenCursor& tokens, ast::TableRef& out) {
  const TokenCursor::Subtree subtree(tokens);
  ParseJoins(tokens, out);
  while (tokens.At(",")) {
    const auto right = std::make_shared<ast::TableRef>();
    StartJoin(out, tokens.Take().offset).right = right;
    ParseJoins(tokens, *right);
    tokens.Grow();
  }
}

}  // namespace tailrace
