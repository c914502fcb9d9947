#include "cli/commands.h"
#include "cli/terminal.h"
#include "engine/overwrite_check.h"
#include "sql/parser.h"

namespace tailrace {
namespace {

// Reports what `action` throws. An interrupt is no failure.
int Attempt(Terminal& terminal, const Script& script, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.state == sqlstate::kInterrupted) return kExitDone;
    terminal.PrintError(error, script);
    return kExitError;
  }
  return kExitDone;
}

}  // namespace

int RunCommand(const std::vector<Script>& scripts, const EngineOptions& options, const OutputOptions& output) {
  Terminal terminal(output);
  std::vector<std::vector<ast::Statement>> parsed;
  std::vector<const ast::Statement*> all;
  Engine engine(options, LocalDisk(), SystemClock(), terminal);
  Script current;
  const int status = Attempt(terminal, current, [&] {
    for (const Script& script : scripts) parsed.push_back(ParseScript((current = script).text));
    OverwriteCheck overwrites(LocalFileSystem());
    for (size_t i = 0; i < scripts.size(); ++i) {
      current = scripts[i];
      for (const ast::Statement& statement : parsed[i]) overwrites.See(statement);
    }
    for (const std::vector<ast::Statement>& statements : parsed) {
      for (const ast::Statement& statement : statements) all.push_back(&statement);
    }
    engine.Open(all);
    for (size_t i = 0; i < scripts.size(); ++i) {
      current = scripts[i];
      for (const ast::Statement& statement : parsed[i]) engine.Execute(statement);
    }
    engine.RunToEnd();
  });
  return std::max(status, Attempt(terminal, current, [&] { engine.Shutdown(); }));
}

int CheckCommand(const std::vector<Script>& scripts, EngineOptions options) {
  options.mode = EngineOptions::Mode::kCheck;
  Terminal terminal({.format = OutputFormat::kNone});
  Engine engine(options, LocalDisk(), SystemClock(), terminal);
  OverwriteCheck overwrites(LocalFileSystem());
  int status = kExitDone;
  for (const Script& script : scripts) {
    std::vector<ast::Statement> statements;
    status |= Attempt(terminal, script, [&] { statements = ParseScript(script.text); });
    for (const ast::Statement& statement : statements)
      status |= Attempt(terminal, script, [&] {
        overwrites.See(statement);
        engine.Execute(statement);
      });
  }
  return status;
}

}  // namespace tailrace
