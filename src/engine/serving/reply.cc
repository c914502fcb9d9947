#include "engine/serving/reply.h"

#include "base/overloaded.h"
#include "engine/catalog.h"

namespace tailrace {
namespace {

Reply ReplyToControl(ast::Transaction::Kind kind) {
  constexpr const char* kCommands[] = {"BEGIN", "COMMIT", "ROLLBACK", "SET", "SAVEPOINT", "RELEASE", "ROLLBACK"};
  return {kCommands[static_cast<size_t>(kind)]};
}

}  // namespace

Reply ReplyTo(const ast::Statement& statement, int64_t rows_shown, int64_t rows_written) {
  return std::visit(
      Overloaded{[](const ast::Create& create) { return Reply{"CREATE " + ToUpper(KindName(create.kind))}; },
                 [](const ast::CreateIndex& /*create*/) { return Reply{"CREATE INDEX"}; },
                 [](const ast::CreateFunction& /*create*/) { return Reply{"CREATE FUNCTION"}; },
                 [](const ast::Define& /*define*/) { return Reply{"DEFINE"}; },
                 [](const ast::Drop& drop) { return Reply{"DROP " + ToUpper(KindName(drop.kind))}; },
                 [&](const ast::Insert& /*insert*/) {
                   return Reply{"INSERT", rows_written};
                 },
                 [&](const ast::Modify& modify) {
                   return Reply{modify.assignments.empty() ? "DELETE" : "UPDATE", rows_written};
                 },
                 [](const ast::Truncate& /*truncate*/) { return Reply{"TRUNCATE TABLE"}; },
                 [&](const ast::Copy& /*copy*/) {
                   return Reply{"COPY", rows_shown + rows_written};
                 },
                 [](const ast::Transaction& control) { return ReplyToControl(control.kind); },
                 [](const ast::Advance& /*advance*/) { return Reply{"ADVANCE"}; },
                 [&](const ast::Run& run) {
                   return run.explain ? Reply{"EXPLAIN"} : Reply{"SELECT", rows_shown};
                 },
                 [](const ast::ExplainObject& /*explain*/) { return Reply{"EXPLAIN"}; },
                 [](const ast::Describe& /*describe*/) { return Reply{"DESCRIBE"}; },
                 [](const ast::Setting& setting) { return Reply{setting.value ? "SET" : "SHOW"}; },
                 [](const ast::Checkpoint& checkpoint) { return Reply{checkpoint.backup ? "BACKUP" : "CHECKPOINT"}; },
                 [](const auto& /*show*/) { return Reply{"SHOW"}; }},
      statement.node);
}

}  // namespace tailrace
