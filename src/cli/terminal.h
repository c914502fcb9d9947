#pragma once

#include <memory>
#include <string>

#include "cli/commands.h"
#include "engine/engine.h"

namespace tailrace {

// Results to standard output and all else to standard error, whether or not those are terminals.
class Terminal final : public Client {
 public:
  explicit Terminal(OutputOptions options) : options_(options) {}

  std::unique_ptr<RowWriter> OpenResult(const Schema& schema, const TimeZone& zone, Parallel& workers) override;
  void Notice(const std::string& text) override;

  // With the line of `script` that it points to.
  void PrintError(const Error& error, const Script& script = {});
  // For when the engine has stopped running and something else is about to write, such as a prompt.
  void Yield();

  OutputFormat Format() const;
  // For the results that are opened from now on.
  void SetFormat(OutputFormat format) { options_.format = format; }

 private:
  OutputOptions options_;
};

}  // namespace tailrace
