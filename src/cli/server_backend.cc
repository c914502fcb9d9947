#include <algorithm>
#include <utility>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/backend.h"
#include "cli/pq_connection.h"
#include "data/value_text.h"
#include "engine/catalog.h"
#include "runtime/worker_pool.h"
#include "server/postgres/oids.h"
#include "sql/token_cursor.h"

namespace tailrace {
namespace {

using Headings = std::span<const PqConnection::Heading>;
using ReceivedRow = std::span<const std::optional<std::string_view>>;

Type TypeOfHeading(const PqConnection::Heading& heading) {
  const Type type = postgres::TypeOf(heading.type);
  if (type.id != TypeId::kDecimal && type.element_id != TypeId::kDecimal) return type;
  if (heading.modifier < 0) return TypeId::kText;  // No one scale would show all its values as they are.
  const Type decimal = Type::Decimal((heading.modifier - 4) >> 16, (heading.modifier - 4) & 0xFFFF);
  return type.IsArray() ? Type::ArrayOf(decimal) : decimal;
}

// A NULL is empty.
class TextCollector final : public PqConnection::Listener {
 public:
  void Row(ReceivedRow values) override {
    std::vector<std::string>& row = rows.emplace_back();
    for (const std::optional<std::string_view>& value : values) row.emplace_back(value.value_or(""));
  }

  std::vector<std::vector<std::string>> rows;
};

// Gives values their types back, so that they are shown as those of an engine in this process would be.
class AnswerPrinter final : public PqConnection::Listener {
 public:
  AnswerPrinter(std::string_view sql, const PqConnection& connection, Terminal& terminal)
      : first_word_(ScanToken(sql, 0).text), connection_(connection), terminal_(terminal) {}

  void Begin(Headings headings) override {
    schema_.clear();
    for (const PqConnection::Heading& heading : headings) {
      schema_.push_back({heading.name, TypeOfHeading(heading)});
    }
    is_verbatim_ = terminal_.ShowsTables() && IsMeantToBeCopied();
    if (is_verbatim_) return;
    rules_.zone = TimeZone::Named(connection_.Setting("TimeZone"));
    writer_ = terminal_.OpenResult(schema_, rules_.zone, workers_);
  }

  void Row(ReceivedRow values) override {
    if (Skips()) return;
    if (is_verbatim_) {
      terminal_.ShowVerbatim(std::string(values[0].value_or("")));
      return;
    }
    if (batch_.rows == 0) {
      for (const Field& field : schema_) batch_.columns.emplace_back(field.type, kBatchRows);
    }
    for (size_t i = 0; i < values.size(); ++i) {
      Column& column = batch_.columns[i];
      values[i] ? ParseValue(*values[i], rules_, column, batch_.rows) : column.SetNull(batch_.rows);
    }
    if (release_time_ == kNever) release_time_ = SystemClock().Now() + kPatience;
    if (++batch_.rows == kBatchRows) WriteBatch();
  }

  void End() override {
    if (!writer_ || has_skipped_) return;
    WriteBatch();
    std::exchange(writer_, nullptr)->End();
  }

  void Copied(std::string_view bytes) override {
    if (!Skips()) copied_ += bytes;
  }

  int64_t Pause() override {
    WriteCopied();
    if (SystemClock().Now() >= release_time_) Release();
    return release_time_;
  }

  // Shows what is held back.
  void Release() {
    WriteCopied();
    release_time_ = kNever;
    if (!writer_) return;
    WriteBatch();
    writer_->Release();
  }

  bool HasSkipped() const { return has_skipped_; }

 private:
  static constexpr size_t kBatchRows = 1000;
  // A table takes its widths from the rows that it is given together.
  static constexpr int64_t kPatience = kSecond / 50;

  // Megabytes can be on their way when Ctrl-C is pressed, and a terminal is slow.
  bool Skips() { return has_skipped_ = has_skipped_ || InterruptPending(); }

  bool IsMeantToBeCopied() const {
    const bool tells = first_word_ == "explain" || first_word_ == "show" || first_word_ == "describe";
    return tells && schema_.size() == 1 && (schema_[0].name == "plan" || schema_[0].name == "definition");
  }

  void WriteBatch() {
    const Batch batch = std::exchange(batch_, {});
    if (batch.rows == 0) return;
    writer_->Write({batch.Slice(0, batch.rows)});
    writer_->EndStep();
  }

  void WriteCopied() {
    if (!copied_.empty()) terminal_.OpenStandardOutput()->Write(std::exchange(copied_, {}));
  }

  std::string first_word_;
  const PqConnection& connection_;
  Terminal& terminal_;
  WorkerPool workers_{1};
  Schema schema_;
  ParseRules rules_;
  bool is_verbatim_ = false;
  bool has_skipped_ = false;
  std::unique_ptr<RowWriter> writer_;
  Batch batch_;
  int64_t release_time_ = kNever;
  std::string copied_;
};

class ServerBackend final : public Backend {
 public:
  ServerBackend(std::string address, Terminal& terminal) : address_(std::move(address)), terminal_(terminal) {}

  void Open() override {
    connection_ = std::make_unique<PqConnection>(address_, [this](const std::string& text) { terminal_.Notice(text); });
  }

  void Execute(std::string_view sql) override {
    AnswerPrinter printer(sql, *connection_, terminal_);
    try {
      connection_->Run(std::string(sql), printer);
    } catch (const ServerError&) {
      printer.Release();
      throw;
    }
    printer.Release();
    if (printer.HasSkipped()) terminal_.Notice("the statement ended before the cancel, and not all its rows are shown");
  }

  void FailTransaction() override {
    try {
      Ask("SELECT 1 / 0");
    } catch (const ServerError& error) {
      if (IsLost()) throw;
    }
  }

  Transaction GetTransaction() const override { return connection_->GetTransaction(); }
  bool IsLost() const override { return !connection_ || connection_->IsLost(); }

  std::vector<Object> Objects() override {
    std::vector<Object> objects;
    for (const std::vector<std::string>& row : Ask("SHOW OBJECTS")) {
      for (int number = 0; number <= static_cast<int>(ast::ObjectKind::kRule); ++number) {
        const auto kind = static_cast<ast::ObjectKind>(number);
        if (KindName(kind) == row.back()) objects.push_back({row.front(), kind});
      }
    }
    return objects;
  }

  std::vector<ColumnName> Columns() override {
    std::vector<ColumnName> columns;
    for (const std::vector<std::string>& row :
         Ask("SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'public'")) {
      columns.push_back({row.front(), row.back()});
    }
    return columns;
  }

  void Idle(std::span<const int> descriptors, const std::function<void()>& /*before_output*/) override {
    SystemClock().Wait(descriptors, kNever);
  }

 private:
  std::vector<std::vector<std::string>> Ask(const std::string& sql) {
    TextCollector collector;
    try {
      connection_->Run(sql, collector);
    } catch (Error& error) {
      error.offset.reset();  // Nobody has typed it.
      throw;
    }
    return std::move(collector.rows);
  }

  std::string address_;
  Terminal& terminal_;
  std::unique_ptr<PqConnection> connection_;
};

}  // namespace

std::unique_ptr<Backend> MakeServerBackend(std::string address, Terminal& terminal) {
  return std::make_unique<ServerBackend>(std::move(address), terminal);
}

}  // namespace tailrace
