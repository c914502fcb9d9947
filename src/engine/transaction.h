#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/draft.h"
#include "engine/feed.h"
#include "sql/ast.h"

namespace tailrace {

class Catalog;
class Scheduler;

// The writes that have not entered a step. Outside BEGIN and COMMIT, those of one statement.
//
// It takes no locks. Each statement reads the newest step, and the commit checks that what the transaction has relied
// on still holds:
//   always            the rows that it deletes or updates are there, and no key that it inserts has been taken
//   after a result    the rows that it overwrites are no newer than its first result, which the client may have
//   computed from REPEATABLE READ   all that it reads is as it was at its first read; this is checked at each read
//   SERIALIZABLE      and still so at the commit, if it writes. Likewise what it has read FOR UPDATE
class Transaction {
 public:
  enum class State : uint8_t { kImplicit, kOpen, kFailed };
  struct Mode {
    ast::Isolation isolation = ast::Isolation::kReadCommitted;
    bool read_only = false;
  };
  // Why the statement in progress reads.
  enum class Purpose : uint8_t { kToWrite, kToShow, kToLock };

  explicit Transaction(Runtime& runtime) : runtime_(runtime) {}
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  Draft& DraftOf(const std::shared_ptr<Table>& table);
  // Null if it has none.
  Draft* FindDraft(const Table& table);
  // Whole rows of the stream, which have been checked.
  void Hold(const std::shared_ptr<Feed>& feed, const Wave& rows);
  // Takes back its writes to the relations with these names.
  void Discard(const std::function<bool(const std::string&)>& is_gone);
  // Those that a statement has opened only in order to be described.
  void DropEmptyDrafts();
  // That counts as a write, for what it has read.
  void NoteDefinition() { has_defined_ = true; }
  bool HasWrites() const { return !drafts_.empty() || !inserts_.empty(); }

  // These throw if the isolation level cannot be kept. The second is for rows that were found by a unique key.
  void NoteRead(const StoredRelation& relation);
  void NoteRead(const Table& table, std::span<Record* const> rows);
  bool HasRead() const { return since_.has_value(); }

  // It runs last before the step, and throws to stop the commit.
  void BeforeCommit(std::function<void()> check) { checks_.push_back(std::move(check)); }
  // For what has to count if and only if the writes do. It runs in their step, if there is one.
  void OnCommit(std::function<void()> action) { on_commit_.push_back(std::move(action)); }
  // For what has taken effect at once. They run in reverse, and must not throw.
  void OnRollback(std::function<void()> undo) { on_rollback_.push_back(std::move(undo)); }
  void OnEnd(std::function<void()> action) { on_end_.push_back(std::move(action)); }

  void AddSavepoint(const ast::Name& name);
  void ReleaseSavepoint(const ast::Name& name);
  void RollBackTo(const ast::Name& name);
  bool HasSavepoints() const { return !savepoints_.empty(); }

  // Runs one step with all the writes. If it throws, the caller has to roll back.
  void Commit(Scheduler& scheduler, Catalog& catalog);
  void Rollback();

  State state = State::kImplicit;
  Mode mode;
  Purpose purpose = Purpose::kToWrite;

 private:
  struct Savepoint {
    std::string name;
    std::vector<size_t> drafts;
    size_t inserts;
    size_t undos;
  };
  // All of a relation, or some rows of a table.
  struct Read {
    std::shared_ptr<const StoredRelation> relation;
    int64_t step;
    std::optional<PackedRows> rows;
  };

  // Gives whether the read has to hold until the commit.
  bool BeginRead();
  void CheckReads() const;
  void StopWatching();
  std::vector<Savepoint>::iterator FindSavepoint(const ast::Name& name);
  void UndoTo(size_t count);
  void End();

  Runtime& runtime_;
  std::vector<std::unique_ptr<Draft>> drafts_;
  std::vector<std::pair<std::shared_ptr<Feed>, Wave>> inserts_;
  std::set<const void*> discarded_;  // Tables and feeds.
  bool has_defined_ = false;
  std::optional<int64_t> since_;  // The step that it watches from.
  std::vector<Read> reads_;
  std::vector<Savepoint> savepoints_;
  std::vector<std::function<void()>> checks_;
  std::vector<std::function<void()>> on_commit_;
  std::vector<std::function<void()>> on_rollback_;
  std::vector<std::function<void()>> on_end_;
};

}  // namespace tailrace
