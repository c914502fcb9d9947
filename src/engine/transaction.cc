#include "engine/transaction.h"

#include <algorithm>

#include "engine/feed.h"

namespace tailrace {

void Transaction::Enlist(const std::shared_ptr<Table>& table) {
  if (std::ranges::find(tables_, table) == tables_.end()) tables_.push_back(table);
}

void Transaction::Hold(const std::shared_ptr<Feed>& feed, const Wave& rows) {
  if (rows.empty()) return;
  auto held = std::ranges::find_if(inserts_, [&](const auto& insert) { return insert.first == feed; });
  if (held == inserts_.end()) held = inserts_.insert(held, {feed, {}});
  held->second.insert(held->second.end(), rows.begin(), rows.end());
}

void Transaction::Commit(Scheduler& scheduler) {
  std::erase_if(tables_, [](const std::shared_ptr<Table>& table) { return !table->HasChanges(); });
  if (tables_.empty() && inserts_.empty()) return;
  for (const auto& [feed, rows] : inserts_) {
    feed->CheckNoneIsLate(rows);
    scheduler.MakeWayFor(*feed);
  }
  scheduler.RunStep([this] {
    for (const std::shared_ptr<Table>& table : tables_) table->Commit();  // First, for the rows that look them up.
    for (const auto& [feed, rows] : inserts_) feed->Commit(rows);
  });
  tables_.clear();
  inserts_.clear();
}

void Transaction::Rollback() {
  for (const std::shared_ptr<Table>& table : tables_) table->Rollback();
  tables_.clear();
  inserts_.clear();
}

}  // namespace tailrace
