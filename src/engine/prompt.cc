#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <utility>

#include "engine/stream.h"
#include "engine/writing.h"

// What the engine does for a shell, between its statements and at its end.
namespace tailrace {

void Engine::StartConnectors() { session_->scheduler.StartFeeds(); }

void Engine::Idle(std::span<const int> descriptors, const std::function<void()>& before_output) {
  Session& session = *session_;
  if (session.transaction.state != Transaction::State::kImplicit) {
    session.scheduler.ReleaseOutputs();
    return session.runtime.world.clock.Wait(descriptors, kNever);
  }
  const auto prints = [](const CatalogEntry& entry) { return entry.sink_path == "-" && !entry.dataflow->Finished(); };
  session.scheduler.Wait(kNever, descriptors);
  if (std::ranges::any_of(session.catalog.Entries(), prints)) before_output();

  const auto notice = session.runtime.world.notice;
  const absl::Cleanup restore = [&] { session.runtime.world.notice = notice; };
  session.runtime.world.notice = [&](const std::string& text) {
    before_output();
    notice(text);
  };
  if (!session.scheduler.Step()) session.scheduler.ReleaseOutputs();
}

void Engine::ReportRejected() { session_->scheduler.ReportRejected(); }

void Engine::FinishSinks() {
  EndStatements();
  std::vector<std::shared_ptr<tailrace::Feed>> feeds;
  for (const CatalogEntry& entry : session_->catalog.Entries()) {
    if (entry.kind != ast::ObjectKind::kSink || entry.dataflow->Finished()) continue;
    const Origins& origins = entry.dataflow->GetOrigins();
    feeds.insert(feeds.end(), origins.feeds.begin(), origins.feeds.end());
  }
  session_->scheduler.Finish(std::move(feeds));
}

const Catalog& Engine::GetCatalog() const { return session_->catalog; }

bool Engine::InTransaction() const { return session_->transaction.state != Transaction::State::kImplicit; }

bool Engine::TransactionFailed() const { return session_->transaction.state == Transaction::State::kFailed; }

std::vector<std::string> Engine::ColumnsOfFile(const std::string& path) {
  const std::optional<FileStatus> file = session_->runtime.world.files.Status(path);
  if (!file || !file->regular) return {};
  const auto notice = std::exchange(session_->runtime.world.notice, [](const std::string& /*text*/) {});
  const absl::Cleanup restore = [&] { session_->runtime.world.notice = notice; };
  try {
    return NamesOf(Resolver(*session_).Resolve(ast::FileTable{path})->columns);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace tailrace
