#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/parallel.h"
#include "state/record_list.h"
#include "state/row_format.h"
#include "state/spill/cold_space.h"
#include "state/state_store.h"
#include "state/stored_record.h"

namespace tailrace {

struct KeyPlace;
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
// The same with several ranges for each of those tasks, unless there is only one.
void ForEachKeyRange(Parallel& workers, size_t rows, size_t ranges_per_thread,
                     const std::function<void(const KeyRange&)>& work);

// A Z-set of packed rows, found by key, and in order within a key. A hash table leads from a key to its RecordList.
// Different key groups can be changed side by side. A record never moves, and once erased it can still be read, until
// Reclaim.
//
// Between steps, keys may be evicted with all their rows, and whatever reads one brings it back. So no pointer to a
// record outlasts a step, unless the index is pinned.
class RowIndex final : public Container, private Spillable {
 public:
  struct Options {
    bool notes = false;  // See Record::Note and Touch.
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
  // Likewise for each of these, which is faster.
  std::vector<RecordList> FindAll(std::span<const KeyedRow> keys) const;
  void Prefetch(const KeyedRow& key) const;
  // A second stage, some rows later: for the row or the leaf that the slot leads to.
  void PrefetchRows(const KeyedRow& key) const;
  // Brings back those of these keys that are on disk, faster than one by one. It counts as a Find of each.
  void Fetch(std::span<const KeyedRow> keys, const KeyRange& range = {0, 0, kKeyGroups}) const {
    if (has_evicted_) FetchTogether(keys, range);
  }
  // A change to a record's note is saved only after this, or if the record has just come from Edit::Add.
  void Touch(Record* record) {
    if (sink_ != nullptr) NoteChanged(record);
  }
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
  // Both at once, with few keys in memory at a time.
  void Drop(const KeyRange& range, int64_t limit);
  // In no particular order.
  void ForEachKey(const std::function<void(const RecordList&)>& visit,
                  const KeyRange& range = {0, 0, kKeyGroups}) const;
  // By their bytes, so that the order has nothing to do with hashes or history.
  std::vector<Record*> SortedRecords() const;

  // Frees the erased records.
  void Reclaim(const KeyRange& range = {0, 0, kKeyGroups});
  void Clear();
  // Frees all records and makes them again, close together. Only between steps, and if none is evicted.
  void Repack();

  bool HasEvicted() const { return has_evicted_; }
  // Nothing is evicted while a copy of the result lives.
  std::shared_ptr<void> Pin() const;
  // Spiller::Relieve, for a pass over many key groups that is made between steps.
  void Relieve() const;

  void Load(const SavedParts& saved, Parallel& workers) override;
  void Track(DeltaSink& sink) override;
  // It writes no more, not even what is unsaved.
  void Untrack();
  // For a tracked index whose rows are not what its sink has.
  void SaveAll();
  size_t CountUnsaved() const override;
  void Flush(size_t most, Parallel& workers) override;
  void SpillTo(Spiller& spiller) override;
  size_t CountEntries() const override { return Size(); }
  size_t CountBytes() const override;

 private:
  friend class RowDrain;
  struct Part;

  Part& PartOf(size_t key_group);
  int64_t TimeOf(const RecordList& rows) const;
  void Free(Record* record) const;
  void Shrink(Part& part) const;
  void ExtractResident(Part& part, int64_t limit, std::vector<RecordList>& lists);
  void DropAll(const KeyRange& range);
  void FreeResident(Part& part) const;

  // In row_index_saving.cc.
  void NoteChanged(Record* record);
  void LoadChanges(size_t key_group, std::string_view changes);

  // In row_index_spilling.cc.
  size_t ResidentBytes() const override;
  void Evict(double share, Parallel& workers) override;
  void Evict(size_t key_group);
  void Install(Part& part, std::string_view key, std::string_view value) const;
  const KeySlot* FetchOne(Part& part, const KeyedRow& key) const;
  RecordList FindOrFetch(Part& part, const KeyedRow& key) const;
  void FetchTogether(std::span<const KeyedRow> keys, const KeyRange& range) const;
  void FetchAll(Part& part) const;
  // Some of the evicted keys that are due, in order of time or else of their bytes. Says where the next one is.
  // Without `by_time`, the limit has to be kNever, and the last call is followed by ForgetEvicted.
  std::optional<KeyPlace> FetchNext(Part& part, int64_t limit, bool by_time) const;
  void FetchDue(Part& part, int64_t limit) const;
  static void ForgetEvicted(Part& part);

  RowFormat format_;
  Options options_;
  RecordShape shape_;
  DeltaSink* sink_ = nullptr;
  std::optional<ColdSpace> cold_;
  bool has_evicted_ = false;
  mutable std::weak_ptr<void> pin_;
  size_t next_to_flush_ = 0;  // Key groups take turns at both.
  size_t next_to_evict_ = 0;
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
  // RowIndex::Touch, for a record of this key.
  void Touch(Record* record);

 private:
  friend class RowIndex;
  Edit(RowIndex& index, Part& part, const KeyedRow& key);
  Edit(RowIndex& index, Part& part, uint64_t hash, const KeySlot* slot);
  void Insert(const RecordList::Iterator& before, Record* record);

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
