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

// A table or a materialized view: it has rows to read, indexes on them, and dataflows that follow its changes.
class StoredRelation : public Source {
 public:
  // Throws if it cannot be unique.
  virtual void AddIndex(const Index& index);
  void DropIndex(const std::string& index_name);
  // With those that belong to its keys.
  const std::vector<Index>& NamedIndexes() const { return indexes_; }
  std::vector<ColumnList> Indexes() const override;

  // A query that acts on time is about to read it.
  void ExpectFollower() { readers_.ExpectFollower(); }
  void Attach(Inlet& inlet) override { readers_.Add(inlet); }
  void Detach(Inlet& inlet) override { readers_.Remove(inlet); }
  const Publisher* NextPublisher() override { return &readers_; }

 protected:
  StoredRelation(size_t width, Runtime& runtime) : runtime_(runtime), readers_(width) {}

  // Indexes() has changed.
  virtual void UpdateIndexes() = 0;
  // For when no cursor or journal points into the store.
  void Compact(RowStore& store);
  RowCursor ReadStore(const RowStore& store, const ReadRequest& request) const;
  // At most a wave's worth. Without `weights`, each counts once.
  Wave UnpackWave(const RowFormat& format, std::span<Record* const> records, std::span<const int64_t> weights,
                  const ColumnList& wanted) const;

  Runtime& runtime_;
  Publisher readers_;
  std::vector<Index> indexes_;

 private:
  RowCursor ReadRecords(const RowStore& store, std::vector<Record*> records, const ColumnList& wanted) const;
  RowCursor ReadByKeyGroup(const RowStore& store, const ColumnList& wanted) const;
};

}  // namespace tailrace
