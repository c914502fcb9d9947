// A script parses or gives an error that can be shown. Each of its statements then parses alone, as SHOW CREATE needs.
#include "base/error.h"
#include "base/text.h"
#include "sql/parser.h"
#include "targets.h"

namespace tailrace {

void FuzzSql(std::string_view script) {
  std::vector<ast::Statement> statements;
  try {
    statements = ParseScript(script);
  } catch (const Error& error) {
    TR_CHECK(error.offset.value_or(0) <= script.size());
    TR_CHECK(IsValidUtf8(Describe(error, script, "script")));
  }
  for (const ast::Statement& statement : statements) {
    const std::vector<ast::Statement> again = ParseScript(statement.text);
    TR_CHECK(again.size() == 1 && again[0].node.index() == statement.node.index());
  }
}

}  // namespace tailrace
