#include "sql/table_parser.h"

#include "sql/expression_parser.h"
#include "sql/option_parser.h"
#include "sql/query_parser.h"

namespace tailrace {
namespace {

using ast::WindowKind;

struct WindowSyntax {
  const char* opening;
  WindowKind kind;
  size_t lengths;
  std::string_view usage;
};

constexpr WindowSyntax kWindows[] = {
    {"tumble (", WindowKind::kTumble, 1, "TUMBLE(stream, time, size [, offset => i] [, time_zone => 'zone'])"},
    {"hop (", WindowKind::kHop, 2, "HOP(stream, time, slide, size [, offset => i] [, time_zone => 'zone'])"},
    {"cumulate (", WindowKind::kCumulate, 2,
     "CUMULATE(stream, time, step, size [, offset => i] [, time_zone => 'zone'])"},
    {"session (", WindowKind::kSession, 1, "SESSION(stream [PARTITION BY key | (key, ...)], time, gap)"},
};

[[noreturn]] void FailWindow(const WindowSyntax& syntax, size_t offset, std::string_view problem) {
  throw Error(sqlstate::kSyntax, "{} {}", syntax.usage.substr(0, syntax.usage.find('(')), problem)
      .WithHint(fmt::format("Write {}.", syntax.usage))
      .At(offset);
}

void ParsePartitionKeys(TokenCursor& tokens, ast::WindowTable& window) {
  std::vector<ast::Name> keys = tokens.AcceptNameList();
  if (keys.empty()) keys.push_back(tokens.ExpectName());
  for (const ast::Name& key : keys) {
    window.partition_by.push_back({.kind = ast::Expr::Kind::kColumn, .offset = key.offset, .name = key});
  }
}

// One of the arguments that may follow the lengths.
void ParseWindowOption(TokenCursor& tokens, const WindowSyntax& syntax, ast::WindowTable& window) {
  const size_t offset = tokens.Offset();
  const bool zone = tokens.Accept("time_zone =>");
  if (!zone && !tokens.Accept("offset =>") && tokens.At("=>", 1)) {
    FailWindow(syntax, offset, fmt::format("has no argument {}", Excerpt(tokens.Peek().text)));
  }
  std::optional<ast::Expr>& argument = zone ? window.time_zone : window.offset;
  if (argument || window.kind == WindowKind::kSession) FailWindow(syntax, offset, "has too many arguments");
  argument = ParseExpression(tokens);
}

// All that follows the input.
[[gnu::noinline]] void ParseWindowArguments(TokenCursor& tokens, const WindowSyntax& syntax,
                                            std::shared_ptr<const ast::TableRef> input, ast::TableRef& out) {
  ast::WindowTable window{.kind = syntax.kind, .input = std::move(input)};
  if (tokens.At("partition by") && window.kind != WindowKind::kSession) {
    FailWindow(syntax, tokens.Offset(), "takes no PARTITION BY");
  }
  if (tokens.Accept("partition by")) ParsePartitionKeys(tokens, window);
  if (!tokens.Accept(",") || !tokens.AtName() || !(tokens.At("descriptor (") || tokens.AtAny({",", ")"}, 1))) {
    FailWindow(syntax, tokens.Offset(), "needs the name of a time column after its input");
  }
  const bool descriptor = tokens.Accept("descriptor (");
  window.time = tokens.ExpectName();
  if (descriptor) tokens.Expect(")");
  while (window.lengths.size() < syntax.lengths) {
    if (!tokens.Accept(",") || tokens.At("=>", 1)) FailWindow(syntax, tokens.Offset(), "has too few arguments");
    window.lengths.push_back(ParseExpression(tokens));
  }
  while (tokens.Accept(",")) ParseWindowOption(tokens, syntax, window);
  tokens.Expect(")");
  out.source = std::move(window);
}

[[gnu::noinline]] void ParseAlias(TokenCursor& tokens, ast::TableRef& out) {
  const auto refuse_suffix = [&] {
    if (tokens.At("[")) tokens.Unsupported("a window in brackets", "Use TUMBLE, HOP, CUMULATE or SESSION.");
    tokens.Refuse({"match_recognize", "for system_time", "tablesample"});
  };
  refuse_suffix();
  out.alias = tokens.AcceptAlias();
  if (out.alias) out.column_aliases = tokens.AcceptNameList();
  refuse_suffix();
}

[[gnu::noinline]] void RefuseJoin(const TokenCursor& tokens) {
  if (tokens.AtAny({",", "join", "inner", "left", "right", "full", "cross", "natural", "asof"})) {
    tokens.Unsupported("JOIN");
  }
}

// Reads from after the opening parenthesis.
[[gnu::noinline]] void ParseFileFunction(TokenCursor& tokens, std::string_view format, ast::TableRef& out) {
  ast::FileTable file{tokens.ExpectString("a path"), {{"format", std::string(format), out.offset}}};
  if (tokens.Accept(",")) ParseOptions(tokens, file.options);
  tokens.Expect(")");
  out.source = std::move(file);
}

[[gnu::noinline]] void ParseStoredTable(TokenCursor& tokens, ast::TableRef& out) {
  if (tokens.Accept("read_csv (")) return ParseFileFunction(tokens, "csv", out);
  if (tokens.Accept("read_json (")) return ParseFileFunction(tokens, "jsonl", out);
  if (tokens.At(Token::Kind::kString)) {
    out.source = ast::FileTable{tokens.Take().text};
    return;
  }
  tokens.Refuse({"lateral", "unnest (", "generate_series (", "istream (", "dstream (", "rstream ("});
  ast::NamedTable table{.name = tokens.ExpectName()};
  if (tokens.Accept(".")) {
    table.schema = std::move(table.name);
    table.name = tokens.ExpectLabel();
  }
  if (tokens.At("(")) {
    const std::string known[] = {"tumble", "hop", "cumulate", "session", "read_csv", "read_json"};
    throw Error(sqlstate::kUndefinedFunction, "table function {} does not exist", Excerpt(table.name.text))
        .WithHint(DidYouMean(ToLower(table.name.text), known))
        .At(out.offset);
  }
  out.source = std::move(table);
}

void ParseWindow(TokenCursor& tokens, const WindowSyntax& syntax, ast::TableRef& out) {
  const TokenCursor::Nested nested(tokens);
  const auto input = std::make_shared<ast::TableRef>();
  if (!tokens.At("table (")) tokens.Accept("table");
  ParseTable(tokens, *input);
  // Otherwise a time column that lacks its comma would pass for an alias.
  if (tokens.At("as") || std::holds_alternative<ast::QueryPtr>(input->source)) ParseAlias(tokens, *input);
  ParseWindowArguments(tokens, syntax, input, out);
}

}  // namespace

void ParseTable(TokenCursor& tokens, ast::TableRef& out) {
  out.offset = tokens.Offset();
  if (tokens.Accept("table (") || tokens.Accept("(")) {
    const TokenCursor::Nested nested(tokens);
    if (AtQuery(tokens)) {
      out.source = ParseQuery(tokens);
    } else {
      ParseFrom(tokens, out);
    }
    return tokens.Expect(")");
  }
  for (const WindowSyntax& syntax : kWindows) {
    if (tokens.Accept(syntax.opening)) return ParseWindow(tokens, syntax, out);
  }
  ParseStoredTable(tokens, out);
}

void ParseFrom(TokenCursor& tokens, ast::TableRef& out) {
  ParseTable(tokens, out);
  if (!out.alias) ParseAlias(tokens, out);
  RefuseJoin(tokens);
}

}  // namespace tailrace
