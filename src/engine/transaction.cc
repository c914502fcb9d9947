#include "engine/transaction.h"

#include <algorithm>

#include "engine/feed.h"
#include "engine/recovery/keeper.h"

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

bool Transaction::HasWritten() const { return std::ranges::any_of(tables_, &Table::HasChanges); }

void Transaction::Commit(Scheduler& scheduler, Keeper* keeper) {
  const auto run_actions = [this] {
    for (const std::function<void()>& action : std::exchange(on_commit_, {})) action();
  };
  std::erase_if(tables_, [](const std::shared_ptr<Table>& table) { return !table->HasChanges(); });
  if (tables_.empty() && inserts_.empty()) return run_actions();
  for (const auto& [feed, rows] : inserts_) {
    feed->CheckNoneIsLate(rows);
    scheduler.MakeWayFor(*feed);
  }
  scheduler.RunStep([&] {
    run_actions();
    for (size_t i = 0; i < tables_.size() && keeper != nullptr; ++i) {
      keeper->Record().commits.push_back(tables_[i]->DescribeChanges());
    }
    for (const std::shared_ptr<Table>& table : tables_) table->Commit();  // First, for the rows that look them up.
    for (const auto& [feed, rows] : inserts_) feed->Commit(rows);
  });
  tables_.clear();
  inserts_.clear();
}

void Transaction::Rollback() {
  for (const std::shared_ptr<Table>& table : tables_) table->Rollback();
  on_commit_.clear();
  tables_.clear();
  inserts_.clear();
}

}  // namespace tailrace
