#include "cli/commands.h"
#include "cli/script_run.h"

namespace tailrace {

int RunCommand(const std::vector<Script>& scripts, const EngineOptions& options, const OutputOptions& output) {
  Terminal terminal(output);
  ScriptRun run;
  Engine engine(options, LocalDisk(), SystemClock(), terminal);
  const int status = Attempt(terminal, run.Current(), [&] {
    run.Start(scripts, engine);
    engine.RunToEnd();
  });
  return std::max(status, Attempt(terminal, run.Current(), [&] { engine.Shutdown(); }));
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
