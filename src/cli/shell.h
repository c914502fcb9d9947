#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "cli/backend.h"
#include "cli/statement_splitter.h"
#include "cli/terminal.h"

namespace tailrace {

// Runs statements and backslash commands, wherever they come from, and goes on after an error.
class Shell {
 public:
  struct Command {
    std::string_view name;
    std::string_view argument;
    std::string_view about;
    void (*run)(Shell& shell, std::string_view argument);
  };
  static std::span<const Command> Commands();

  Shell(Terminal& terminal, Backend& backend, bool interactive)
      : terminal_(terminal), backend_(backend), interactive_(interactive) {}

  Backend& GetBackend() { return backend_; }
  Terminal& GetTerminal() { return terminal_; }

  // Runs what is complete, up to an interrupt or \q. Errors give `file` and the line in it, unless it is empty.
  void RunPieces(StatementSplitter& splitter, const std::string& file);
  // Likewise, and then a last statement that lacks its semicolon.
  void RunAll(StatementSplitter& splitter, const std::string& file);
  // Reports what `action` throws, unless it is an interrupt that ends the shell. False if it threw.
  bool Attempt(const std::function<void()>& action, const StatementSplitter::Piece& piece = {},
               const std::string& file = {});

  bool WantsToQuit() const { return quitting_ || backend_.IsLost(); }
  // An interrupt, or the end of the output, has cut short a shell that is not interactive.
  bool Aborted() const { return aborted_; }
  bool HasFailed() const { return failed_; }

 private:
  void Run(const StatementSplitter::Piece& piece, const std::string& file);
  void Print(std::string_view text);

  // The commands, in shell_commands.cc.
  void RunCommand(std::string_view line);
  void Help();
  void List(std::optional<ast::ObjectKind> kind, std::string_view pattern);
  void Describe(std::string_view name);
  void DescribeFunctions(std::string_view pattern);
  void ShowDefinition(std::string_view name);
  void ExecuteUnseen(const std::string& sql);
  void Include(std::string_view argument);
  void SetFormat(std::string_view name);
  void SetTiming(std::string_view setting);

  Terminal& terminal_;
  Backend& backend_;
  bool interactive_;
  bool timing_ = false;
  bool quitting_ = false;
  bool aborted_ = false;
  bool failed_ = false;
  std::vector<std::string> including_;  // The files of the \i in progress.
};

}  // namespace tailrace
