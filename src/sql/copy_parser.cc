#include "sql/copy_parser.h"

#include <set>

#include "sql/command_parser.h"
#include "sql/option_parser.h"
#include "sql/query_parser.h"
#include "sql/select_parser.h"

namespace tailrace {
namespace {

ast::QueryPtr SelectColumns(const ast::Name& table, const std::vector<ast::Name>& columns) {
  const auto query = std::make_shared<ast::Query>();
  query->offset = table.offset;
  SelectAllFrom(*query).source = ast::NamedTable{.name = table};
  std::vector<ast::SelectItem>& items = std::get<ast::Select>(query->body).items;
  if (!columns.empty()) items.clear();
  for (const ast::Name& column : columns) {
    items.push_back({.expr = {.kind = ast::Expr::Kind::kColumn, .offset = column.offset, .name = column}});
  }
  return query;
}

class CopyOptionParser {
 public:
  CopyOptionParser(TokenCursor& tokens, std::vector<ast::Option>& options) : tokens_(tokens), options_(options) {}

  // name [[= | =>] value], ...
  void ParseList() {
    do {
      const Token& name = tokens_.Peek();
      if (!tokens_.At(Token::Kind::kWord) && !tokens_.At(Token::Kind::kQuotedName) && !tokens_.At(Token::Kind::kString))
        tokens_.Fail("an option");
      tokens_.Take();
      if (tokens_.AtAny({",", ")"})) {
        Add({name.text, "true", name.offset});
      } else if (tokens_.At("*")) {
        AddColumns(name.text, name.offset);
      } else if (tokens_.Accept("(")) {
        AddColumns(name.text, name.offset);
        tokens_.ExpectListEnd();
      } else {
        tokens_.AcceptAny({"=>", "="});
        Add({name.text, ParseOptionValue(tokens_), name.offset});
      }
    } while (tokens_.Accept(","));
  }

  // The spelling from before PostgreSQL 9: CSV HEADER DELIMITER [AS] ';'
  void ParseBareWords() {
    while (tokens_.AtAny(
        {"csv", "binary", "header", "freeze", "delimiter", "null", "quote", "escape", "encoding", "force"})) {
      const Token& word = tokens_.Take();
      if (word.text == "csv" || word.text == "binary") {
        Add({"format", word.text, word.offset});
      } else if (word.text == "header" || word.text == "freeze") {
        Add({word.text, "true", word.offset});
      } else if (word.text == "force") {
        const std::string name = tokens_.Accept("not") ? "force_not_" : "force_";
        if (!tokens_.AtAny({"quote", "null"})) tokens_.Fail("QUOTE, NULL or NOT NULL");
        AddColumns(name + tokens_.Take().text, word.offset);
      } else {
        tokens_.Accept("as");
        Add({word.text, tokens_.ExpectString("a value"), word.offset});
      }
    }
  }

  void Add(ast::Option option) {
    if (!seen_.insert(option.name).second)
      throw Error(sqlstate::kSyntax, "option {} is given more than once", Excerpt(option.name)).At(option.offset);
    options_.push_back(std::move(option));
  }

 private:
  void AddColumns(const std::string& name, size_t offset) {
    if (tokens_.Accept("*")) return Add({name, "*", offset});
    Add({name, tokens_.ExpectName().text, offset});
    while (tokens_.Accept(",")) options_.push_back({name, tokens_.ExpectName().text, offset});
  }

  TokenCursor& tokens_;
  std::vector<ast::Option>& options_;
  std::set<std::string> seen_;
};

void ParseCopied(TokenCursor& tokens, ast::Copy& copy) {
  if (tokens.At("( subscribe")) {
    tokens.Take();
    copy.subscribe = std::make_shared<ast::Run>(ParseRun(tokens));
    copy.query = copy.subscribe->query;
    tokens.Expect(")");
    tokens.Expect("to");
    if (!tokens.At("stdout")) tokens.Fail("STDOUT; a sink writes changes to a file");
  } else if (tokens.At("(")) {
    copy.query = ParseSubquery(tokens);
    tokens.Expect("to");
  } else {
    copy.target = tokens.ExpectObjectName();
    copy.columns = tokens.AcceptNameList();
    if (!tokens.AtAny({"from", "to"})) tokens.Fail("FROM or TO");
    if (tokens.Take().text == "to") copy.query = SelectColumns(copy.target, copy.columns);
  }
}

}  // namespace

ast::Copy ParseCopy(TokenCursor& tokens) {
  ast::Copy copy;
  CopyOptionParser options(tokens, copy.options);
  tokens.Expect("copy");
  if (tokens.At("binary") && !tokens.AtAny({"(", ".", "from", "to"}, 1))
    options.Add({"format", "binary", tokens.Take().offset});
  ParseCopied(tokens, copy);
  if (tokens.At("program")) tokens.Unsupported("COPY with PROGRAM", "Use a pipe, with STDIN or STDOUT.");
  copy.path = tokens.Accept(copy.query ? "stdout" : "stdin") ? "-" : tokens.ExpectString("a path");
  if (const size_t offset = tokens.Offset(); tokens.AcceptAny({"using delimiters", "delimiters"}))
    options.Add({"delimiter", tokens.ExpectString("a delimiter"), offset});
  tokens.Accept("with");
  if (tokens.Accept("(")) {
    options.ParseList();
    tokens.ExpectListEnd();
  } else {
    options.ParseBareWords();
  }
  if (tokens.At("where")) tokens.Unsupported("COPY with WHERE", "Use INSERT with a query on the file.");
  return copy;
}

}  // namespace tailrace
