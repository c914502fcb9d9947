#include "engine/engine.h"

#include "base/overloaded.h"
#include "connectors/block_memory.h"
#include "engine/feed.h"
#include "engine/session.h"

namespace tailrace {

Engine::Engine(const EngineOptions& options, FileSystem& files, Clock& clock, Client& client)
    : session_(std::make_unique<Session>(options, files, clock, client)) {}

Engine::~Engine() = default;

void Engine::Execute(const ast::Statement& statement) {
  Session& session = *session_;
  session.scheduler.ReadClock();
  const Overloaded execute{[&](const ast::Create& create) { tailrace::Execute(create, statement.text, session); },
                           [&](const auto& other) {
                             if constexpr (requires { tailrace::Execute(other, session); }) {
                               tailrace::Execute(other, session);
                             } else {
                               throw Error(sqlstate::kNotSupported, "this statement is not supported yet");
                             }
                           }};
  try {
    std::visit(execute, statement.node);
  } catch (const ColumnsUnknown&) {
    session.client.Notice("a statement was not checked, since its columns would be inferred from a pipe");
    if (const auto* create = std::get_if<ast::Create>(&statement.node)) session.unknown.push_back(create->name.text);
  } catch (const Error& error) {
    const bool about_statement =
        std::string_view(error.state.code).starts_with("42") || error.state == sqlstate::kNotSupported;
    throw about_statement ? error.At(statement.offset) : error;
  }
}

void Engine::RunToEnd() { session_->scheduler.RunToEnd(); }

void Engine::Shutdown() {
  session_->scheduler.ReportRejected();
  session_->scheduler.ReleaseOutputs();  // First, since after an interrupt the next line may throw.
  session_->rejected->Publish();
  session_->scheduler.ReleaseOutputs();
}

void Engine::SetConnecting(bool connect) { session_->connecting = connect; }

void Engine::Feed(const ast::Name& stream, std::string_view csv) {
  const std::shared_ptr<tailrace::Feed> feed = WritableFeed(stream, *session_);
  const FormatOptions format{.header = false, .zone = session_->zone};
  const Block block = CopyBlock(csv);
  Chunk chunk{.load = [block] { return block; }, .unit = std::make_shared<std::string>("feed line"), .first = 1};
  chunk.decode = [layout = ReadLayout(csv, true, format, feed->Stream().fields).value(),
                  block](const std::vector<bool>& wanted) { return layout.decoder->Decode(block, wanted, true); };
  feed->Insert(std::move(chunk));
  session_->scheduler.RunUntil([&] { return !feed->HasInserts(); });
}

void Engine::Tick() { session_->scheduler.Step(/*tick=*/true); }

void Engine::Restart() { session_->scheduler.Restart(); }

Engine::Look Engine::LookAt(const ast::Name& name) {
  const CatalogEntry& entry = session_->catalog.Get(name);
  if (!entry.dataflow) {
    throw Error(sqlstate::kWrongObjectType, "\"{}\" is neither a sink nor a materialized view", entry.name);
  }
  if (const auto& feed = entry.dataflow->GetFeed(); feed && feed->Stream().extent == Extent::kBounded) {
    feed->Start();
    session_->scheduler.RunUntil([&] { return entry.dataflow->Finished(); });
  }
  if (entry.plan) return {SchemaOf(entry.plan->columns), *SourceOf(*entry.plan)->Contents(), !entry.plan->append_only};

  Look look{SchemaOf(entry.running_plan->columns), *entry.sink_rows, entry.sink_has_diff};
  for (size_t i = 0; i < look.rows.size() && look.changes; ++i) {
    look.rows[i].weights = look.rows[i].columns.front();
    look.rows[i].columns.erase(look.rows[i].columns.begin());
  }
  return look;
}

}  // namespace tailrace
