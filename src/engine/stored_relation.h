#pragma once

#include <string>
#include <vector>

#include "engine/source.h"
#include "state/row_store.h"

namespace tailrace {

// See Runtime::rows_churned.
inline constexpr size_t kRowsWorthReturning = 100'000;

struct Index {
  std::string name;
  ColumnList columns;
  bool unique = false;
};

// Records, and how often each counts. A stored record's own weight may change while they are read.
struct WeightedRecords {
  WeightedRecords() = default;
  explicit WeightedRecords(std::vector<Record*> stored);

  int64_t Weight(size_t i) const { return weights.empty() ? 1 : weights[i]; }
  void Add(Record* record, int64_t weight);
  void Sort(const std::function<void()>& now_and_then);

  std::vector<Record*> records;
  std::vector<int64_t> weights;  // Empty if all are 1.
};

// A table or a materialized view: it has rows to read, indexes on them, and dataflows that follow its changes.
class StoredRelation : public Source, public std::enable_shared_from_this<StoredRelation> {
 public:
  // Throws if it cannot be unique.
  virtual void AddIndex(const Index& index);
  void DropIndex(const std::string& index_name);
  // With those that belong to its keys.
  const std::vector<Index>& NamedIndexes() const { return indexes_; }
  std::vector<ColumnList> Indexes() const override;

  // It has been dropped, and a query that is left over can read it no more.
  virtual bool IsGone() const { return false; }
  // The last step that has changed its rows.
  int64_t ChangeStep() const { return change_step_; }
  // For a transaction that has relied on rows which another has changed.
  Error Conflict() const;

  // A query that acts on time is about to read it.
  void ExpectFollower() { readers_.ExpectFollower(); }
  void Attach(Inlet& inlet) override { readers_.Add(inlet); }
  void Detach(Inlet& inlet) override { readers_.Remove(inlet); }
  const Publisher* NextPublisher() override { return &readers_; }

 protected:
  StoredRelation(size_t width, Runtime& runtime) : runtime_(runtime), readers_(width) {}

  // Indexes() has changed.
  virtual void UpdateIndexes() = 0;
  void NoteChange() { change_step_ = runtime_.step; }
  void Compact(RowStore& store);
  RowCursor ReadStore(const RowStore& store, const ReadRequest& request) const;
  // They may be records of a draft too.
  RowCursor ReadRecords(const RowStore& store, WeightedRecords rows, const ColumnList& wanted, bool ordered) const;
  // At most a wave's worth. Without `weights`, each counts once.
  Wave UnpackWave(const RowFormat& format, std::span<Record* const> records, std::span<const int64_t> weights,
                  const ColumnList& wanted) const;

  Runtime& runtime_;
  Publisher readers_;
  std::vector<Index> indexes_;

 private:
  RowCursor ReadByKeyGroup(const RowStore& store, const ColumnList& wanted) const;

  int64_t change_step_ = 0;
};

}  // namespace tailrace
