#pragma once

#include "engine/recovery/checkpointer.h"
#include "engine/stored_relation.h"
#include "engine/stream_definition.h"

namespace tailrace {

// A write changes the stored rows at once, so that its transaction reads it, and is noted in a journal. The dataflows
// hear nothing until Commit gives them the net effect of the journal. Rollback plays it backwards.
class Table final : public StoredRelation {
 public:
  // `constraints` are unique, and with `has_primary_key` the first of them is that.
  Table(StreamDefinition definition, std::vector<Index> constraints, bool has_primary_key, Runtime& runtime);

  const StreamDefinition& Definition() const { return definition_; }
  const RowFormat& Format() const { return store_.Format(); }

  size_t Size() const { return store_.Size(); }
  bool IsTable() const override { return true; }
  std::optional<size_t> CountRows() const override;
  void AddIndex(const Index& index) override;
  RowCursor Read(const ReadRequest& request) override { return ReadStore(store_, request); }
  Origins GetOrigins() override { return {.table = lifetime != Lifetime::kFixed, .policy = definition_.Policy()}; }

  // Whole rows with weights. Keys may clash until CheckKeys, so the order of a statement's changes does not matter.
  void Change(const Wave& wave) { store_.Apply(wave, runtime_.world.workers, &journal_); }
  // Gives the stored record, which can be read until the transaction ends.
  Record* Change(const Record& row, int64_t weight) { return journal_.emplace_back(store_.Apply(row, weight)).record; }
  void Truncate();
  // Ends a statement. Throws if it has left two rows with one key.
  void CheckKeys();

  int64_t CountCopies(const Record& row) const { return store_.WeightOf(row); }
  // A row that has the key of `row` in a unique index. Null if there is none; a NULL clashes with nothing.
  Record* FindConflict(const Index& index, const Record& row) const;
  Error DuplicateKey(const Index& index, const Record& row) const;

  bool HasChanges() const { return !journal_.empty(); }
  // As part of a step.
  void Commit();
  void Rollback();
  bool HasReaders() const { return readers_.HasReaders(); }

  // For a data folder.
  int64_t Number() const { return number_; }
  void Restore(const Image& image) { kept_->Restore(state_, image, runtime_.world.workers); }
  // What Commit is about to commit.
  StepRecord::TableCommit DescribeChanges() const;
  void Repeat(const StepRecord::TableCommit& commit);

 private:
  void UpdateIndexes() override { store_.SetIndexes(Indexes()); }
  // Keeps the least record whose key is not its own, so that the message does not depend on the order of the search.
  void NoteClash(const Index& index, const Record& record, const Record*& least) const;
  void Publish();
  // Of whole rows, in the order of the journal.
  void ForEachChangedWave(const std::function<void(Wave)>& take) const;

  StreamDefinition definition_;
  int64_t number_;
  std::unique_ptr<KeptState> kept_;
  StateStore state_{&runtime_.spiller};
  RowStore& store_;
  RowStore::Journal journal_;
  size_t checked_ = 0;  // How much of it CheckKeys has seen.
};

}  // namespace tailrace
