#include "state/row_index.h"

#include <algorithm>
#include <utility>

#include "base/calendar.h"
#include "base/reaper.h"
#include "state/key_runs.h"
#include "state/row_index_part.h"

namespace tailrace {

void ForEachKeyRange(Parallel& workers, size_t rows, const std::function<void(const KeyRange&)>& work) {
  ForEachKeyRange(workers, rows, 1, work);
}

void ForEachKeyRange(Parallel& workers, size_t rows, size_t ranges_per_thread,
                     const std::function<void(const KeyRange&)>& work) {
  const size_t threads = workers.TasksFor(rows);
  const size_t tasks = threads == 1 ? 1 : threads * ranges_per_thread;
  workers.For(tasks, rows, [&](size_t task) {
    work({task, task * kKeyGroups / tasks, (task + 1) * kKeyGroups / tasks});
  });
}

RowIndex::RowIndex(RowFormat format, Options options)
    : format_(std::move(format)), options_(options), shape_(options.notes) {}

RowIndex::~RowIndex() {
  Untrack();
  for (const std::unique_ptr<Part>& part : parts_) {
    if (part) FreeResident(*part);
  }
}

RowIndex::Part& RowIndex::PartOf(size_t key_group) {
  std::unique_ptr<Part>& part = parts_[key_group];
  if (part) return *part;
  part = std::make_unique<Part>(SlotKeys{&format_, options_.timer.value_or(0)});
  if (sink_ != nullptr) part->unsaved = std::make_unique<UnsavedRows>(*sink_, key_group, shape_);
  return *part;
}

int64_t RowIndex::TimeOf(const RecordList& rows) const {
  return options_.timer && !rows.Empty() ? BeforeTheEnd(format_.Integer(*rows.Front(), *options_.timer)) : kNever;
}

void RowIndex::Free(Record* record) const {
  sink_ != nullptr ? UnsavedRows::Free(record, shape_) : shape_.Free(record);
}

void RowIndex::Free(RecordList rows) const {
  for (Record* record : rows) Free(record);
  rows.Clear();
}

size_t RowIndex::Size() const {
  size_t size = 0;
  for (const std::unique_ptr<Part>& part : parts_) size += part ? part->size : 0;
  return size;
}

RecordList RowIndex::Find(const KeyedRow& key) const {
  Part* part = parts_[key.KeyGroup()].get();
  if (part == nullptr) return {};
  if (has_evicted_) return FindOrFetch(*part, key);
  const auto found = part->lists.find(key);
  return found == part->lists.end() ? RecordList() : found->Rows();
}

// GCC drops a call to a function that only prefetches, as if it did nothing, so there must be no call in here.
[[gnu::flatten]] void RowIndex::Prefetch(const KeyedRow& key) const {
  const Part* part = parts_[key.KeyGroup()].get();
  if (part != nullptr && !has_evicted_) part->lists.prefetch(key);
}

[[gnu::flatten]] void RowIndex::PrefetchRows(const KeyedRow& key) const {
  const Part* part = parts_[key.KeyGroup()].get();
  if (part == nullptr || has_evicted_) return;
  const auto found = part->lists.find(HashOnly{key.hash});
  if (found != part->lists.end()) found->Rows().Prefetch();
}

std::vector<RecordList> RowIndex::FindAll(std::span<const KeyedRow> keys) const {
  constexpr size_t kKeysAtOnce = 64;
  constexpr size_t kRowsInCache = 256;
  Fetch(keys);
  std::vector<RecordList> lists(keys.size());
  if (keys.size() > kRowsInCache && !has_evicted_ && Size() <= kRowsInCache) {
    std::ranges::transform(keys, lists.begin(), [&](const KeyedRow& key) { return Find(key); });
    return lists;
  }
  const DistinctKeys distinct(keys);
  const RowList& firsts = distinct.firsts;
  for (size_t at = 0; at < firsts.size(); at += kKeysAtOnce) {
    const std::span some = std::span(firsts).subspan(at, std::min(kKeysAtOnce, firsts.size() - at));
    for (const uint32_t row : some) Prefetch(keys[row]);
    for (const uint32_t row : some) PrefetchRows(keys[row]);
    for (const uint32_t row : some) lists[row] = Find(keys[row]);
  }
  for (size_t row = 0; row < keys.size(); ++row) lists[row] = lists[firsts[distinct.key_of[row]]];
  return lists;
}

void RowIndex::Add(const PackedRows& packed, const Batch& batch, const KeyRange& range) {
  constexpr size_t kPrefetchDistance = 12;
  const std::vector<KeyedRow>& rows = packed.rows;
  Fetch(rows, range);
  for (size_t row = 0; row < rows.size(); ++row) {
    const KeyedRow& ahead = rows[std::min(row + kPrefetchDistance, rows.size() - 1)];
    if (range.Holds(ahead)) Prefetch(ahead);
    if (range.Holds(rows[row])) Edit(*this, rows[row]).Add(*rows[row].record, batch.Weight(row));
  }
}

int64_t RowIndex::FirstTimer() const {
  int64_t first = kNever;
  for (const std::unique_ptr<Part>& part : parts_) {
    if (part && !part->timers.empty()) first = std::min(first, part->timers.front().time);
    if (has_evicted_ && part && part->evicted) first = std::min(first, part->evicted->FirstTimer());
  }
  return first;
}

int64_t RowIndex::FirstTime() {
  for (const std::unique_ptr<Part>& part : parts_) {
    while (part) {
      while (!part->timers.empty() && !part->lists.contains(part->timers.front())) part->PopTimer();
      const int64_t on_disk = part->evicted ? part->evicted->FirstTimer() : kNever;
      if (on_disk == kNever || (!part->timers.empty() && part->timers.front().time <= on_disk)) break;
      FetchNext(*part, on_disk + 1, /*by_time=*/true);
    }
  }
  return FirstTimer();
}

void RowIndex::ForEachDue(const KeyRange& range, int64_t limit, const std::function<void(Edit&)>& visit) {
  std::array<KeyTimer, 32> room;
  for (size_t group = range.begin; group < range.end; ++group) {
    Part* part = parts_[group].get();
    if (has_evicted_ && part != nullptr) FetchDue(*part, limit);
    while (part != nullptr && !part->timers.empty() && part->timers.front().time < limit) {
      for (const KeyTimer& timer : part->PopDue(limit, room)) {
        const auto found = part->lists.find(timer);
        if (found == part->lists.end()) continue;
        Edit edit(*this, *part, timer.hash, &*found);
        visit(edit);
      }
    }
  }
}

void RowIndex::ExtractResident(Part& part, int64_t limit, std::vector<RecordList>& lists) {
  if (limit == kNever) {
    for (const KeySlot& slot : part.TakeResident()) lists.push_back(slot.Rows());
  }
  while (!part.timers.empty() && part.timers.front().time < limit) {
    const auto found = part.lists.find(part.PopTimer());
    if (found == part.lists.end()) continue;
    part.size -= lists.emplace_back(found->Rows()).Size();
    part.lists.erase(found);
    if (!part.unsaved) continue;
    for (Record* record : lists.back()) part.unsaved->NoteErased(record);
  }
  Shrink(part);
}

std::vector<RecordList> RowIndex::Extract(const KeyRange& range, int64_t limit) {
  std::vector<RecordList> lists;
  for (size_t group = range.begin; group < range.end; ++group) {
    Part* part = parts_[group].get();
    if (part == nullptr) continue;
    if (part->evicted) limit == kNever ? FetchAll(*part) : FetchDue(*part, limit);
    ExtractResident(*part, limit, lists);
    if (limit == kNever) ForgetEvicted(*part);
  }
  return lists;
}

void RowIndex::Drop(const KeyRange& range, int64_t limit) {
  if (limit == kNever) return DropAll(range);
  std::vector<RecordList> lists;
  for (size_t group = range.begin; group < range.end; ++group) {
    Part* part = parts_[group].get();
    for (bool has_more = part != nullptr; has_more; lists.clear()) {
      has_more = part->evicted && FetchNext(*part, limit, /*by_time=*/true);
      ExtractResident(*part, limit, lists);
      for (const RecordList& rows : lists) Free(rows);
    }
  }
}

// Freeing a record is a cache miss, so a hundred million would hold up the step's output for half a minute.
void RowIndex::DropAll(const KeyRange& range) {
  constexpr size_t kRowsWorthAThread = 20'000;
  std::vector<KeySlots> tables;
  size_t rows = 0;
  for (size_t group = range.begin; group < range.end; ++group) {
    Part* part = parts_[group].get();
    if (part == nullptr) continue;
    rows += part->size - part->evicted_rows;
    tables.push_back(part->TakeResident());
    Shrink(*part);
    ForgetEvicted(*part);
  }
  auto free_all = [shape = shape_, tables = std::move(tables)]() mutable {
    for (; !tables.empty(); tables.pop_back()) {
      for (const KeySlot& slot : tables.back()) {
        RecordList list = slot.Rows();
        // With all gone, none is listed as unsaved, and reading a record's marks would be one more cache miss.
        for (Record* record : list) shape.Free(record);
        list.Clear();
      }
    }
  };
  rows < kRowsWorthAThread ? free_all() : FreeInBackground(std::move(free_all));
}

void RowIndex::ForEachKey(const std::function<void(const RecordList&)>& visit, const KeyRange& range) const {
  for (size_t group = range.begin; group < range.end; ++group) {
    Part* part = parts_[group].get();
    if (part == nullptr) continue;
    if (part->evicted) FetchAll(*part);
    for (const KeySlot& slot : part->lists) visit(slot.Rows());
  }
}

std::vector<Record*> RowIndex::SortedRecords() const {
  std::vector<Record*> records;
  records.reserve(Size());
  ForEachKey([&](const RecordList& rows) {
    for (Record* record : rows) records.push_back(record);
  });
  SortByBytes(records);
  return records;
}

void RowIndex::Reclaim(const KeyRange& range) {
  for (size_t group = range.begin; group < range.end; ++group) {
    Part* part = parts_[group].get();
    if (part == nullptr || part->erased.empty()) continue;
    for (Record* record : std::exchange(part->erased, {})) Free(record);
    Shrink(*part);
  }
}

void RowIndex::Shrink(Part& part) const {
  if (part.unsaved) part.unsaved->Tidy();
  if (part.lists.capacity() > 8 * part.lists.size() + 64) part.lists.rehash(0);
  if (part.timers.capacity() <= 8 * part.lists.size() + 128) return;
  part.timers = std::vector<KeyTimer>();
  for (const KeySlot& slot : part.lists) part.timers.push_back({TimeOf(slot.Rows()), slot.hash});
  std::make_heap(part.timers.begin(), part.timers.end());
}

// It leaves the table with its slots dangling.
void RowIndex::FreeResident(Part& part) const {
  for (const KeySlot& slot : part.lists) Free(slot.Rows());
  for (Record* record : std::exchange(part.erased, {})) Free(record);
}

void RowIndex::Clear() {
  Reclaim();
  DropAll({0, 0, kKeyGroups});
  has_evicted_ = false;
  for (std::unique_ptr<Part>& part : parts_) {
    if (part && (!part->unsaved || part->unsaved->Count() == 0)) part.reset();
  }
}

size_t RowIndex::CountBytes() const {
  size_t bytes = sizeof(uint64_t) + Size() * shape_.Overhead();
  for (const std::unique_ptr<Part>& part : parts_) {
    if (!part) continue;
    bytes += part->evicted_bytes;
    for (const KeySlot& slot : part->lists) {
      for (const Record* record : slot.Rows()) bytes += record->size;
    }
  }
  return bytes;
}

RowIndex::Edit::Edit(RowIndex& index, const KeyedRow& key) : Edit(index, index.PartOf(key.KeyGroup()), key) {}

RowIndex::Edit::Edit(RowIndex& index, Part& part, const KeyedRow& key)
    : Edit(index, part, key.hash, index.has_evicted_ ? index.FetchOne(part, key) : part.Find(key)) {}

RowIndex::Edit::Edit(RowIndex& index, Part& part, uint64_t hash, const KeySlot* slot)
    : index_(index),
      part_(part),
      hash_(hash),
      slot_(slot),
      rows_(slot != nullptr ? slot->Rows() : RecordList()),
      first_(slot != nullptr ? rows_.Front() : nullptr) {}

// Slots are equal by their lists, so neither of these reads a row.
RowIndex::Edit::~Edit() {
  if (slot_ == nullptr) {
    if (!rows_.Empty()) part_.lists.insert(KeySlot(rows_, hash_));
  } else if (!rows_.Empty()) {
    slot_->Set(rows_);
  } else {
    part_.lists.erase(KeySlot(*slot_));
  }
  if (!index_.options_.timer || rows_.Empty() || rows_.Front() == first_) return;
  const int64_t time = index_.TimeOf(rows_);
  if (first_ != nullptr && time == BeforeTheEnd(index_.format_.Integer(*first_, *index_.options_.timer))) return;
  part_.PushTimer(time, hash_);
}

Record* RowIndex::Edit::Add(std::string_view bytes, int64_t weight) {
  RecordList::Iterator at = rows_.LowerBound(bytes);
  const bool is_new = at == rows_.end() || (*at)->Bytes() != bytes;
  const Int128 total = Int128{weight} + (is_new ? 0 : (*at)->weight);
  if (total > Record::kMaxWeight || total < -Record::kMaxWeight) {
    throw Error(sqlstate::kLimitExceeded, "a row that is to be stored has over {} copies", Record::kMaxWeight);
  }
  Record* record = is_new ? index_.shape_.Make(bytes) : *at;
  record->weight = static_cast<int64_t>(total);
  if (is_new && total == 0) {
    UnsavedRows::Ignore(record);
    part_.erased.push_back(record);
  } else if (is_new) {
    Insert(at, record);
    if (part_.unsaved) part_.unsaved->NoteNew(record);
  } else if (total == 0) {
    Erase(at, rows_.Next(at, 1));
  } else {
    Touch(record);
  }
  return record;
}

void RowIndex::Edit::Insert(const RecordList::Iterator& before, Record* record) {
  rows_.Insert(before, record);
  ++part_.size;
  ++part_.made;
  part_.made_bytes += record->size;
}

void RowIndex::Edit::Erase(const RecordList::Iterator& from, const RecordList::Iterator& to) {
  for (RecordList::Iterator at = from; at != to; ++at, --part_.size) {
    part_.erased.push_back(*at);
    if (part_.unsaved) part_.unsaved->NoteErased(*at);
  }
  rows_.Erase(from, to);
}

void RowIndex::Edit::Touch(Record* record) {
  if (part_.unsaved) part_.unsaved->NoteChanged(record);
}

Batch UnpackBatch(const RowFormat& format, std::span<const Record* const> records, int64_t sign) {
  Batch batch{records.size(), format.Unpack(records), Column(TypeId::kBigInt, records.size())};
  for (size_t row = 0; row < records.size(); ++row) batch.weights.Set<int64_t>(row, records[row]->weight * sign);
  return batch;
}

}  // namespace tailrace
