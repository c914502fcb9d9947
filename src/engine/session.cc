#include "engine/session.h"

#include <algorithm>

#include "engine/settings.h"

namespace tailrace {

Session::Session(Database& shared, Client& session_client)
    : database(shared),
      runtime(shared.runtime),
      scheduler(shared.scheduler),
      catalog(shared.catalog),
      workers(shared.workers),
      keeper(shared.keeper),
      client(session_client),
      transaction(shared.runtime) {}

void Session::CheckNoTransaction(std::string_view statement) const {
  if (transaction.state == Transaction::State::kImplicit) return;
  throw Error(sqlstate::kInTransaction, "{} cannot run inside a transaction block", statement)
      .WithHint("Put it before BEGIN or after COMMIT.");
}

// A connection's definitions are undone by its transaction: see serving/definitions.h.
void Session::CheckCanDefine(std::string_view statement) const {
  if (attendant == nullptr) CheckNoTransaction(statement);
}

void Session::Notice(const std::string& text) const {
  if (!runtime.IsRebuilding() && WantsNotices(*this)) client.Notice(text);
}

Settings Session::GetSettings() const { return {zone.Name(), tuning.limits, tuning.adaptive_filters, connecting}; }

void Session::SetSettings(const Settings& settings) {
  zone = settings.zone == TimeZone().Name() ? TimeZone() : TimeZone::Named(settings.zone);
  tuning = {settings.limits, settings.adaptive_filters};
  connecting = settings.connecting;
}

void Session::Use(const CatalogEntry& entry) {
  if (attendant == nullptr) return;
  if (definition) CheckNotReserved(entry.name, Stake::kChanged, *this);
  in_use.emplace(entry.name, entry.definitions.front());
}

void Session::AddToCatalog(CatalogEntry entry) {
  entry.definitions.push_back(definition);
  if (change) change->NoteMade(entry.name);
  catalog.Add(std::move(entry));
}

void ClaimStandardInput(Session& session, const std::string& reader) {
  if (session.runtime.IsRebuilding()) return;  // It reads nothing unless this run's script declares it too.
  if (session.attendant != nullptr) {
    throw Error(sqlstate::kNotAllowed, "a client cannot read the server's standard input")
        .WithHint("To send rows, use COPY FROM STDIN.");
  }
  if (const std::string& owner = session.runtime.options.stdin_reader; !owner.empty()) {
    throw Error(sqlstate::kBadDefinition, "standard input is read by {}", owner)
        .WithHint("To read rows from it, use tailrace run.");
  }
  std::string& first = session.database.stdin_reader;
  if (first.empty()) {
    first = reader;
    return;
  }
  throw Error(sqlstate::kBadDefinition, "standard input is read by {} already", first)
      .WithHint("Declare one stream on it, and any number of views and sinks on that.");
}

}  // namespace tailrace
