#include "sql/definition_parser.h"

#include "sql/expression_parser.h"
#include "sql/option_parser.h"
#include "sql/query_parser.h"
#include "sql/type_parser.h"

namespace tailrace {
namespace {

using ast::ObjectKind;

ObjectKind ExpectObjectKind(TokenCursor& tokens, std::string_view verb) {
  if (const std::optional<ObjectKind> kind = AcceptObjectKind(tokens)) return *kind;
  if (tokens.AtAny({"table", "source", "index", "unique", "function", "schema", "temp", "temporary"})) {
    tokens.Unsupported(fmt::format("{} {}", verb, ToUpper(tokens.Peek().text)),
                       tokens.AtAny({"table", "source"}) ? fmt::format("For events, use {} STREAM.", verb) : "");
  }
  tokens.FailWithKeywords("STREAM, VIEW, MATERIALIZED VIEW or SINK, and a name", "STREAM VIEW MATERIALIZED SINK");
}

ast::ColumnDefinition ParseColumn(TokenCursor& tokens) {
  tokens.Refuse({"primary key", "foreign key", "unique (", "check ("});
  ast::ColumnDefinition column{tokens.ExpectName()};
  if (!tokens.AtAny({"as", "generated always"})) column.type = ParseType(tokens);
  while (true) {
    tokens.Refuse({"primary key", "unique", "default", "check", "references", "constraint", "collate", "metadata"});
    if (tokens.Accept("not null")) {
      column.not_null = true;
    } else if (!column.computed && (tokens.Accept("as") || tokens.Accept("generated always as"))) {
      column.computed = ParseExpression(tokens);
      tokens.Accept("stored");
    } else if (!tokens.Accept("null")) {
      return column;
    }
  }
}

void ParseStreamColumns(TokenCursor& tokens, ast::Create& create) {
  do {
    const size_t offset = tokens.Offset();
    if (!tokens.Accept("watermark for")) {
      create.columns.push_back(ParseColumn(tokens));
      continue;
    }
    if (create.watermark) throw Error(sqlstate::kBadDefinition, "a stream can have only one WATERMARK").At(offset);
    ast::Name column = tokens.ExpectName();
    tokens.Expect("as");
    create.watermark = {std::move(column), ParseExpression(tokens)};
  } while (tokens.Accept(","));
  if (!tokens.Accept(")")) tokens.Fail("\",\" or \")\"");
}

void AcceptWith(TokenCursor& tokens, ast::Create& create) {
  if (!tokens.Accept("with")) return;
  tokens.Expect("(");
  if (!tokens.At(")")) ParseOptions(tokens, create.options);
  if (!tokens.Accept(")")) tokens.Fail("\",\" or \")\"");
}

}  // namespace

std::optional<ObjectKind> AcceptObjectKind(TokenCursor& tokens) {
  if (tokens.At(";", 1) || tokens.At(Token::Kind::kEnd, 1)) return std::nullopt;
  if (tokens.Accept("stream")) return ObjectKind::kStream;
  if (tokens.Accept("view")) return ObjectKind::kView;
  if (tokens.Accept("materialized view")) return ObjectKind::kMaterializedView;
  if (tokens.Accept("sink")) return ObjectKind::kSink;
  return std::nullopt;
}

ast::Create ParseCreate(TokenCursor& tokens) {
  ast::Create create;
  tokens.Expect("create");
  create.or_replace = tokens.Accept("or replace");
  create.kind = ExpectObjectKind(tokens, "CREATE");
  if (create.or_replace && tokens.At("if not exists")) tokens.Fail("OR REPLACE or IF NOT EXISTS, but not both");
  create.if_not_exists = tokens.Accept("if not exists");
  create.name = tokens.ExpectName();
  if (create.kind == ObjectKind::kStream) {
    if (tokens.Accept("(")) ParseStreamColumns(tokens, create);
    AcceptWith(tokens, create);
    if (tokens.At("as")) tokens.Unsupported("CREATE STREAM ... AS", "A view of a stream is a stream: use CREATE VIEW.");
    return create;
  }
  create.column_aliases = tokens.AcceptNameList();
  AcceptWith(tokens, create);
  tokens.Expect("as");
  create.query = ParseQuery(tokens, create.kind == ObjectKind::kView ? nullptr : &create.emit);
  AcceptWith(tokens, create);  // Where RisingWave puts it.
  return create;
}

ast::Drop ParseDrop(TokenCursor& tokens) {
  ast::Drop drop;
  tokens.Expect("drop");
  drop.kind = ExpectObjectKind(tokens, "DROP");
  drop.if_exists = tokens.Accept("if exists");
  do {
    drop.names.push_back(tokens.ExpectName());
  } while (tokens.Accept(","));
  drop.cascade = !tokens.Accept("restrict") && tokens.Accept("cascade");
  return drop;
}

}  // namespace tailrace
