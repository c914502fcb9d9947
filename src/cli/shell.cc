#include "cli/shell.h"

#include <chrono>

#include "base/cancel.h"
#include "base/file.h"
#include "cli/shell_signals.h"

namespace tailrace {

void Shell::RunPieces(StatementSplitter& splitter, const std::string& file) {
  while (!WantsToQuit() && !InterruptPending()) {
    const std::optional<StatementSplitter::Piece> piece = splitter.Next();
    if (!piece) return;
    Run(*piece, file);
  }
}

void Shell::RunAll(StatementSplitter& splitter, const std::string& file) {
  RunPieces(splitter, file);
  if (WantsToQuit() || InterruptPending()) return;
  if (const std::optional<StatementSplitter::Piece> rest = splitter.TakeRest()) Run(*rest, file);
}

void Shell::Run(const StatementSplitter::Piece& piece, const std::string& file) {
  if (piece.is_command) {
    Attempt([&] { RunCommand(piece.text); }, piece, file);
    return;
  }
  const auto start = std::chrono::steady_clock::now();
  Attempt([&] { backend_.Execute(piece.text); }, piece, file);
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  if (interactive_) backend_.ReportRejected();
  terminal_.Yield();
  if (timing_) fmt::print(stderr, "Time: {:.3f} ms\n", time.count());
}

bool Shell::Attempt(const std::function<void()>& action, const StatementSplitter::Piece& piece,
                    const std::string& file) {
  try {
    action();
    return true;
  } catch (Error& error) {
    const bool is_time_out = !InterruptPending() && dynamic_cast<ServerError*>(&error) != nullptr;
    if (error.state == sqlstate::kInterrupted && !is_time_out && (!interactive_ || ShellSignals::EndRequested())) {
      quitting_ = aborted_ = true;
      return false;
    }
    if (error.state == sqlstate::kInterrupted && InterruptPending()) {
      error = Error(sqlstate::kInterrupted, "canceling statement due to user request");
    }
    const size_t lines_before = file.empty() ? 0 : piece.line - 1;
    if (error.offset) *error.offset += lines_before;
    if (!error.offset && !file.empty()) error.offset = lines_before;  // Of many statements, say which one failed.
    terminal_.PrintError(error, {file, std::string(lines_before, '\n') + piece.text});
    failed_ = true;
    return false;
  }
}

void Shell::Print(std::string_view text) {
  terminal_.Yield();
  LocalFileSystem().Create("-")->Write(text);
}

}  // namespace tailrace
