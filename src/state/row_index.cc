#include "state/row_index.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/calendar.h"
#include "state/due_time.h"

namespace tailrace {

// The rows of a key, in 12 bytes. The key is read from the first of them, which is a cache miss. With part of the hash
// at hand the table grows without those, which took a quarter of the time to store a million keys.
struct KeySlot {
  KeySlot(const RecordList& rows, uint64_t key_hash) : hash(static_cast<uint32_t>(key_hash)) { Set(rows); }

  RecordList Rows() const { return std::bit_cast<RecordList>(list); }
  void Set(const RecordList& rows) const { list = std::bit_cast<decltype(list)>(rows); }

  mutable std::array<uint32_t, 2> list;
  uint32_t hash;
};

namespace {

// When the first row of a key is due. It names the key by its hash alone, and is stale if that row has gone.
struct Timer {
  bool operator<(const Timer& other) const { return time > other.time; }

  int64_t time;
  uint64_t hash;
};

// Finds a slot without reading its rows, so that they can be prefetched.
struct HashOnly {
  uint64_t hash;
};

struct Keys {
  using is_transparent = void;

  // Of a slot, or of any kind of probe.
  template <typename Key>
  size_t operator()(const Key& key) const {
    return static_cast<uint32_t>(key.hash);
  }

  bool operator()(const KeySlot& a, const KeySlot& b) const { return a.list == b.list; }
  bool operator()(const KeySlot& slot, const KeyedRow& key) const {
    return slot.hash == (*this)(key) && slot.Rows().Front()->Bytes().starts_with(key.Key());
  }
  bool operator()(const KeySlot& slot, const HashOnly& probe) const { return slot.hash == (*this)(probe); }
  // Two keys that this cannot tell apart are both due, and each has a timer.
  bool operator()(const KeySlot& slot, const Timer& timer) const {
    return slot.hash == (*this)(timer) &&
           BeforeTheEnd(format->Integer(*slot.Rows().Front(), time_column)) == timer.time;
  }

  const RowFormat* format;
  size_t time_column;
};

}  // namespace

struct RowIndex::Part {
  explicit Part(const Keys& keys) : lists(0, keys, keys) {}

  const KeySlot* Find(const KeyedRow& key) const {
    const auto found = lists.find(key);
    return found == lists.end() ? nullptr : &*found;
  }

  Timer PopTimer() {
    std::pop_heap(timers.begin(), timers.end());
    const Timer timer = timers.back();
    timers.pop_back();
    return timer;
  }

  // Takes the next few timers that are due, and has their keys brought into the cache meanwhile. That halves the time
  // to expire many keys. Flattened like RowIndex::Prefetch.
  [[gnu::flatten]] std::span<const Timer> PopDue(int64_t limit, std::span<Timer> room) {
    size_t count = 0;
    for (; count < room.size() && !timers.empty() && timers.front().time < limit; ++count)
      lists.prefetch(room[count] = PopTimer());
    for (const Timer& timer : room.first(count)) {
      const auto found = lists.find(HashOnly{timer.hash});
      if (found != lists.end()) found->Rows().Prefetch();
    }
    return room.first(count);
  }

  absl::flat_hash_set<KeySlot, Keys, Keys> lists;
  std::vector<Timer> timers;  // A heap, the earliest on top.
  std::vector<Record*> erased;
  size_t size = 0;
};

void ForEachKeyRange(Parallel& workers, size_t rows, const std::function<void(const KeyRange&)>& work) {
  const size_t tasks = workers.TasksFor(rows);
  workers.For(tasks, rows, [&](size_t task) {
    work({task, task * kKeyGroups / tasks, (task + 1) * kKeyGroups / tasks});
  });
}

RowIndex::RowIndex(RowFormat format, Options options) : format_(std::move(format)), options_(options) {}

RowIndex::~RowIndex() { Clear(); }

RowIndex::Part& RowIndex::PartOf(size_t key_group) {
  std::unique_ptr<Part>& part = parts_[key_group];
  if (!part) part = std::make_unique<Part>(Keys{&format_, options_.timer.value_or(0)});
  return *part;
}

int64_t RowIndex::TimeOf(const RecordList& rows) const {
  return options_.timer && !rows.Empty() ? BeforeTheEnd(format_.Integer(*rows.Front(), *options_.timer)) : kNever;
}

Record* RowIndex::Copy(std::string_view bytes) const {
  const size_t lead = options_.notes ? 1 : 0;
  Record* copy = static_cast<Record*>(operator new((lead + 1) * sizeof(Record) + bytes.size())) + lead;
  *copy = {0, bytes.size()};
  bytes.copy(reinterpret_cast<char*>(copy + 1), bytes.size());
  if (options_.notes) copy->Note() = 0;
  return copy;
}

void RowIndex::Free(Record* record) const { operator delete(record - (options_.notes ? 1 : 0)); }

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
  const Part* part = parts_[key.KeyGroup()].get();
  if (part == nullptr) return {};
  const auto found = part->lists.find(key);
  return found == part->lists.end() ? RecordList() : found->Rows();
}

// GCC drops a call to a function that only prefetches, as if it did nothing, so there must be no call in here.
[[gnu::flatten]] void RowIndex::Prefetch(const KeyedRow& key) const {
  if (const Part* part = parts_[key.KeyGroup()].get()) part->lists.prefetch(key);
}

void RowIndex::Add(const PackedRows& packed, const Batch& batch, const KeyRange& range) {
  constexpr size_t kPrefetchDistance = 12;
  const std::vector<KeyedRow>& rows = packed.rows;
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
  }
  return first;
}

int64_t RowIndex::FirstTime() {
  for (const std::unique_ptr<Part>& part : parts_) {
    while (part && !part->timers.empty() && !part->lists.contains(part->timers.front())) part->PopTimer();
  }
  return FirstTimer();
}

void RowIndex::ForEachDue(const KeyRange& range, int64_t limit, const std::function<void(Edit&)>& visit) {
  std::array<Timer, 32> room;
  for (size_t group = range.begin; group < range.end; ++group) {
    Part* part = parts_[group].get();
    while (part != nullptr && !part->timers.empty() && part->timers.front().time < limit) {
      for (const Timer& timer : part->PopDue(limit, room)) {
        const auto found = part->lists.find(timer);
        if (found == part->lists.end()) continue;
        Edit edit(*this, *part, timer.hash, &*found);
        visit(edit);
      }
    }
  }
}

std::vector<RecordList> RowIndex::Extract(const KeyRange& range, int64_t limit) {
  std::vector<RecordList> lists;
  for (size_t group = range.begin; group < range.end; ++group) {
    Part* part = parts_[group].get();
    if (part == nullptr) continue;
    if (limit == kNever) {
      for (const KeySlot& slot : part->lists) lists.push_back(slot.Rows());
      part->lists.clear();
      part->timers = std::vector<Timer>();
      part->size = 0;
    }
    while (!part->timers.empty() && part->timers.front().time < limit) {
      const auto found = part->lists.find(part->PopTimer());
      if (found == part->lists.end()) continue;
      part->size -= lists.emplace_back(found->Rows()).Size();
      part->lists.erase(found);
    }
    Shrink(*part);
  }
  return lists;
}

void RowIndex::Drop(const KeyRange& range, int64_t limit) {
  for (const RecordList& rows : Extract(range, limit)) Free(rows);
}

void RowIndex::ForEachKey(const std::function<void(const RecordList&)>& visit) const {
  for (const std::unique_ptr<Part>& part : parts_) {
    if (!part) continue;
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
  if (part.lists.capacity() > 8 * part.lists.size() + 64) part.lists.rehash(0);
  if (part.timers.capacity() <= 8 * part.lists.size() + 128) return;
  part.timers = std::vector<Timer>();
  for (const KeySlot& slot : part.lists) part.timers.push_back({TimeOf(slot.Rows()), slot.hash});
  std::make_heap(part.timers.begin(), part.timers.end());
}

void RowIndex::Clear() {
  ForEachKey([this](const RecordList& rows) { Free(rows); });
  for (std::unique_ptr<Part>& part : parts_) {
    if (part) std::ranges::for_each(part->erased, [this](Record* record) { Free(record); });
    part.reset();
  }
}

void RowIndex::SaveHead(ByteWriter& out) const {
  out.Put<uint64_t>(Size());
  ForEachKey([&](const RecordList& rows) {
    for (Record* record : rows) {
      out.Put(record->Bytes());
      out.Put<int64_t>(record->weight);
      if (options_.notes) out.Put(record->Note());
    }
  });
}

void RowIndex::RestoreHead(ByteReader& in) {
  std::vector<Record> scratch;
  for (auto left = in.Get<uint64_t>(); left > 0; --left) {
    const auto bytes = in.Get<std::string_view>();
    scratch.assign(bytes.size() / sizeof(Record) + 2, {0, bytes.size()});
    bytes.copy(reinterpret_cast<char*>(&scratch[1]), bytes.size());
    Record* record = Edit(*this, format_.Keyed(scratch[0])).Add(scratch[0], in.Get<int64_t>());
    if (options_.notes) record->Note() = in.Get<int64_t>();
  }
}

RowIndex::Edit::Edit(RowIndex& index, const KeyedRow& key)
    : Edit(index, index.PartOf(key.KeyGroup()), key.hash, index.PartOf(key.KeyGroup()).Find(key)) {}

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
  part_.timers.push_back({time, hash_});
  std::push_heap(part_.timers.begin(), part_.timers.end());
}

Record* RowIndex::Edit::Add(std::string_view bytes, int64_t weight) {
  RecordList::Iterator at = rows_.LowerBound(bytes);
  const bool is_new = at == rows_.end() || (*at)->Bytes() != bytes;
  const Int128 total = Int128{weight} + (is_new ? 0 : (*at)->weight);
  if (total > Record::kMaxWeight || total < -Record::kMaxWeight) {
    throw Error(sqlstate::kLimitExceeded, "a row that is to be stored has over {} copies", Record::kMaxWeight);
  }
  Record* record = is_new ? index_.Copy(bytes) : *at;
  record->weight = static_cast<int64_t>(total);
  if (is_new && total == 0) {
    part_.erased.push_back(record);
  } else if (is_new) {
    rows_.Insert(at, record);
    ++part_.size;
  } else if (total == 0) {
    Erase(at, rows_.Next(at, 1));
  }
  return record;
}

void RowIndex::Edit::Erase(const RecordList::Iterator& from, const RecordList::Iterator& to) {
  for (RecordList::Iterator at = from; at != to; ++at, --part_.size) part_.erased.push_back(*at);
  rows_.Erase(from, to);
}

Batch UnpackBatch(const RowFormat& format, std::span<const Record* const> records, int64_t sign) {
  Batch batch{records.size(), format.Unpack(records), Column(TypeId::kBigInt, records.size())};
  for (size_t row = 0; row < records.size(); ++row) batch.weights.Set<int64_t>(row, records[row]->weight * sign);
  return batch;
}

// The first bytes are copied out, so that most comparisons follow no pointer.
void SortByBytes(std::vector<Record*>& records) {
  std::vector<std::pair<uint64_t, Record*>> items;
  items.reserve(records.size());
  for (Record* record : records) {
    uint64_t head = 0;
    std::memcpy(&head, record->Data(), std::min<size_t>(record->size, sizeof head));
    items.emplace_back(__builtin_bswap64(head), record);
  }
  std::sort(items.begin(), items.end(), [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first : a.second->Bytes() < b.second->Bytes();
  });
  for (size_t i = 0; i < items.size(); ++i) records[i] = items[i].second;
}

}  // namespace tailrace
