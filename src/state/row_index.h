#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/parallel.h"
#include "state/record_list.h"
#include "state/row_format.h"
#include "state/state_store.h"

namespace tailrace {

struct KeySlot;

// A range of key groups: one task's share of the work on an index.
struct KeyRange {
  bool Holds(const KeyedRow& row) const { return row.KeyGroup() - begin < end - begin; }

  size_t task;
  size_t begin;
  size_t end;
};

// Runs `work` on workers.TasksFor(rows) ranges that cover all key groups.
void ForEachKeyRange(Parallel& workers, size_t rows, const std::function<void(const KeyRange&)>& work);

// A Z-set of packed rows, found by key, and in order within a key. A hash table leads from a key to its RecordList.
// Different key groups can be changed side by side. A record never moves, and once erased it can still be read, until
// Reclaim.
class RowIndex final : public Container {
 public:
  struct Options {
    bool notes = false;  // See Record::Note.
    // A time that is never NULL, in the key or first in an ascending order. See ForEachDue.
    std::optional<size_t> timer;
  };

  class Edit;

  RowIndex(RowFormat format, Options options);
  RowIndex(const RowIndex&) = delete;
  RowIndex& operator=(const RowIndex&) = delete;
  ~RowIndex() override;

  const RowFormat& Format() const { return format_; }
  // Distinct rows.
  size_t Size() const;

  // Empty if the key has no rows.
  RecordList Find(const KeyedRow& key) const;
  void Prefetch(const KeyedRow& key) const;
  // Adds the rows of a range, with the weights of `batch`.
  void Add(const PackedRows& packed, const Batch& batch, const KeyRange& range = {0, 0, kKeyGroups});

  // No key's first row has an earlier time. kNever if there are no rows.
  int64_t FirstTimer() const;
  // Exactly the earliest time, if ForEachDue has not been used. It takes a lookup in each key group.
  int64_t FirstTime();
  // Visits each key whose first row's time is before `limit`. It is sure to be visited again only if that time has
  // changed.
  void ForEachDue(const KeyRange& range, int64_t limit, const std::function<void(Edit&)>& visit);
  // Takes those keys out with all their rows, which the caller has to Free. At kNever that is every key, timers or not.
  std::vector<RecordList> Extract(const KeyRange& range, int64_t limit);
  void Free(RecordList rows) const;
  // Both at once.
  void Drop(const KeyRange& range, int64_t limit);
  // In no particular order.
  void ForEachKey(const std::function<void(const RecordList&)>& visit) const;
  // By their bytes, so that the order has nothing to do with hashes or history.
  std::vector<Record*> SortedRecords() const;

  // Frees the erased records.
  void Reclaim(const KeyRange& range = {0, 0, kKeyGroups});
  void Clear();

  size_t CountEntries() const override { return Size(); }
  void SaveHead(ByteWriter& out) const override;
  void RestoreHead(ByteReader& in) override;

 private:
  struct Part;

  Part& PartOf(size_t key_group);
  int64_t TimeOf(const RecordList& rows) const;
  Record* Copy(std::string_view bytes) const;
  void Free(Record* record) const;
  void Shrink(Part& part) const;

  RowFormat format_;
  Options options_;
  std::array<std::unique_ptr<Part>, kKeyGroups> parts_;
};

// Changes the rows of one key. While it lives, nothing else may touch that key group.
class RowIndex::Edit {
 public:
  Edit(RowIndex& index, const KeyedRow& key);
  Edit(const Edit&) = delete;
  Edit& operator=(const Edit&) = delete;
  ~Edit();

  const RecordList& Rows() const { return rows_; }
  // Gives the stored record, which is erased if its weight has come to zero. Throws if the weight is too large.
  Record* Add(const Record& row, int64_t weight) { return Add(row.Bytes(), weight); }
  // The bytes may be only a row's key or a longer Prefix, if nothing is to be read beyond that.
  Record* Add(std::string_view bytes, int64_t weight);
  void Erase(const RecordList::Iterator& from, const RecordList::Iterator& to);

 private:
  friend class RowIndex;
  Edit(RowIndex& index, Part& part, uint64_t hash, const KeySlot* slot);

  RowIndex& index_;
  Part& part_;
  uint64_t hash_;
  const KeySlot* slot_;
  RecordList rows_;
  Record* first_;  // As it was found.
};

// Records as a batch, with their weights times `sign`.
Batch UnpackBatch(const RowFormat& format, std::span<const Record* const> records, int64_t sign = 1);
void SortByBytes(std::vector<Record*>& records);

}  // namespace tailrace
