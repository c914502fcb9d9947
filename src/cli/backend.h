#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "cli/terminal.h"
#include "sql/ast.h"

namespace tailrace {

// What a server has answered. Its kInterrupted may be a time-out, and not the end of the shell.
class ServerError final : public Error {
 public:
  explicit ServerError(Error error) : Error(std::move(error)) {}
};

// Where the statements of a shell run: in an engine of its own, or on a server. Results and notices go to the terminal.
class Backend {
 public:
  enum class Transaction : uint8_t { kNone, kOpen, kFailed };

  struct Object {
    bool IsFunction() const { return kind == ast::ObjectKind::kFunction; }
    // A function's name is its signature, and this leaves the parameters out.
    std::string ShortName() const { return IsFunction() ? name.substr(0, name.find('(')) : name; }

    std::string name;
    ast::ObjectKind kind;
    bool is_set_aside = false;
  };

  struct ColumnName {
    std::string relation;
    std::string name;
  };

  virtual ~Backend() = default;

  // Before anything else.
  virtual void Open() = 0;
  // An interrupt cancels it. The offset of an error is into `sql`.
  virtual void Execute(std::string_view sql) = 0;
  // For an error that Execute has not thrown.
  virtual void FailTransaction() = 0;
  virtual Transaction GetTransaction() const = 0;
  // No more statements can run.
  virtual bool IsLost() const { return false; }

  virtual std::vector<Object> Objects() = 0;
  // Of all objects.
  virtual std::vector<ColumnName> Columns() = 0;

  // The rest are those of Engine. A server keeps its views and sinks running by itself.
  virtual void Idle(std::span<const int> descriptors, const std::function<void()>& before_output) = 0;
  virtual std::vector<std::string> ColumnsOfFile(const std::string& /*path*/) { return {}; }
  virtual void StartConnectors() {}
  virtual void ReportRejected() {}
  virtual void RunToEnd() {}
  virtual void FinishSinks() {}
  virtual void Shutdown() {}
};

// The terminal has to outlive these.
std::unique_ptr<Backend> MakeEngineBackend(const EngineOptions& options, Terminal& terminal);
std::unique_ptr<Backend> MakeServerBackend(std::string address, Terminal& terminal);

}  // namespace tailrace
