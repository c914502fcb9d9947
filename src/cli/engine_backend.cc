#include "base/file.h"
#include "cli/backend.h"
#include "engine/catalog.h"
#include "engine/engine.h"
#include "sql/parser.h"

namespace tailrace {
namespace {

class EngineBackend final : public Backend {
 public:
  EngineBackend(const EngineOptions& options, Terminal& terminal)
      : engine_(options, LocalDisk(), SystemClock(), terminal) {}

  void Open() override { engine_.Open(); }

  void Execute(std::string_view sql) override {
    std::vector<ast::Statement> statements;
    try {
      statements = ParseScript(sql);
    } catch (const Error&) {
      engine_.FailTransaction();
      throw;
    }
    for (const ast::Statement& statement : statements) engine_.Execute(statement);
  }

  void FailTransaction() override { engine_.FailTransaction(); }

  Transaction GetTransaction() const override {
    if (engine_.TransactionFailed()) return Transaction::kFailed;
    return engine_.InTransaction() ? Transaction::kOpen : Transaction::kNone;
  }

  std::vector<Object> Objects() override {
    std::vector<Object> objects;
    for (const CatalogEntry& entry : engine_.GetCatalog().Entries()) {
      objects.push_back({entry.name, entry.kind, entry.dataflow && entry.dataflow->IsSetAside()});
    }
    return objects;
  }

  std::vector<ColumnName> Columns() override {
    std::vector<ColumnName> columns;
    for (const CatalogEntry& entry : engine_.GetCatalog().Entries()) {
      if (!entry.plan) continue;
      for (const PlanColumn& column : entry.plan->columns) columns.push_back({entry.name, column.name});
    }
    return columns;
  }

  void Idle(std::span<const int> descriptors, const std::function<void()>& before_output) override {
    engine_.Idle(descriptors, before_output);
  }
  std::vector<std::string> ColumnsOfFile(const std::string& path) override { return engine_.ColumnsOfFile(path); }
  void StartConnectors() override { engine_.StartConnectors(); }
  void ReportRejected() override { engine_.ReportRejected(); }
  void RunToEnd() override { engine_.RunToEnd(); }
  void FinishSinks() override { engine_.FinishSinks(); }
  void Shutdown() override { engine_.Shutdown(); }

 private:
  Engine engine_;
};

}  // namespace

std::unique_ptr<Backend> MakeEngineBackend(const EngineOptions& options, Terminal& terminal) {
  return std::make_unique<EngineBackend>(options, terminal);
}

}  // namespace tailrace
