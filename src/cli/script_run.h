#pragma once

#include <functional>
#include <vector>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "engine/overwrite_check.h"
#include "sql/parser.h"

namespace tailrace {

// Reports what `action` throws, against `script` as that is by then. An interrupt is no failure.
inline int Attempt(Terminal& terminal, const Script& script, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.state == sqlstate::kInterrupted) return kExitDone;
    terminal.PrintError(error, script);
    return kExitError;
  }
  return kExitDone;
}

// The statements of the scripts of one run. They have to outlive its engine.
class ScriptRun {
 public:
  // Opens an Engine or a Service and gives it all statements, once all of them have parsed.
  template <typename Executor>
  void Start(const std::vector<Script>& scripts, Executor& executor) {
    for (const Script& script : scripts) parsed_.push_back(ParseScript((current_ = script).text));
    const auto for_each_statement = [&](const auto& action) {
      for (size_t i = 0; i < scripts.size(); ++i) {
        current_ = scripts[i];
        for (const ast::Statement& statement : parsed_[i]) action(statement);
      }
    };
    OverwriteCheck overwrites(LocalFileSystem());
    for_each_statement([&](const ast::Statement& statement) {
      overwrites.See(statement);
      all_.push_back(&statement);
    });
    executor.Open(all_);
    for_each_statement([&](const ast::Statement& statement) { executor.Execute(statement); });
  }

  // The one that an error points into.
  const Script& Current() const { return current_; }

 private:
  std::vector<std::vector<ast::Statement>> parsed_;
  std::vector<const ast::Statement*> all_;
  Script current_;
};

}  // namespace tailrace
