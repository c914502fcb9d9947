#include "state/secondary_index.h"

#include <absl/container/flat_hash_set.h>

#include "base/hash.h"
#include "data/interval.h"
#include "data/ordered_bytes.h"

namespace tailrace {
namespace {

// A slot is just the list, so the key is read from its first record.
struct IndexKeys {
  using is_transparent = void;

  // Equal values give equal bytes, which those of a stored float or interval need not be.
  std::string Of(const Record& record) const {
    std::string key;
    for (const size_t column : *columns) {
      const Type type = format->Types()[column];
      const std::string_view bytes = format->Slice(record, column);
      if (ordered::IsNull(bytes.data()) || (!type.IsFloat() && type.id != TypeId::kInterval)) {
        key += bytes;
      } else {
        const Record* const records[] = {&record};
        Column value = format->Unpack(records, {&column, 1})[0];
        if (!type.IsFloat()) value.Set<Int128>(0, Interval::Unpack(value.Get<Int128>(0)).Span());
        ordered::Append(key, value, 0);
      }
    }
    return key;
  }

  size_t operator()(const RecordList& rows) const { return HashBytes(Of(*rows.Front())); }
  size_t operator()(const std::string& key) const { return HashBytes(key); }
  bool operator()(const RecordList& a, const RecordList& b) const { return a.Front() == b.Front(); }
  bool operator()(const RecordList& rows, const std::string& key) const { return Of(*rows.Front()) == key; }

  const RowFormat* format;
  const std::vector<size_t>* columns;
};

// The records of a key are ordered by address, so finding one reads none of them.
RecordList::Iterator PlaceOf(const RecordList& rows, const Record* record) {
  return rows.PartitionPoint([record](const Record& other) { return std::less<>()(&other, record); });
}

}  // namespace

struct SecondaryIndex::Lists {
  explicit Lists(const IndexKeys& how) : keys(how), slots(0, how, how) {}

  IndexKeys keys;
  absl::flat_hash_set<RecordList, IndexKeys, IndexKeys> slots;
};

SecondaryIndex::SecondaryIndex(const RowFormat& format, std::vector<size_t> columns)
    : columns_(std::move(columns)), lists_(std::make_unique<Lists>(IndexKeys{&format, &columns_})) {}

SecondaryIndex::~SecondaryIndex() {
  for (const RecordList& rows : lists_->slots) RecordList(rows).Clear();
}

RecordList SecondaryIndex::Find(const Record& probe) const {
  const auto found = lists_->slots.find(lists_->keys.Of(probe));
  return found == lists_->slots.end() ? RecordList() : *found;
}

void SecondaryIndex::Insert(Record* record) {
  bool is_new = false;
  const auto slot = lists_->slots.lazy_emplace(lists_->keys.Of(*record), [&](const auto& construct) {
    RecordList rows;
    rows.Insert(rows.end(), record);
    construct(rows);
    is_new = true;
  });
  if (!is_new) const_cast<RecordList&>(*slot).Insert(PlaceOf(*slot, record), record);
}

void SecondaryIndex::Erase(Record* record) {
  auto& slots = lists_->slots;
  const auto slot = slots.find(lists_->keys.Of(*record));
  RecordList rows = *slot;
  const RecordList::Iterator at = PlaceOf(rows, record);
  rows.Erase(at, rows.Next(at, 1));
  const_cast<RecordList&>(*slot) = rows;
  if (!rows.Empty()) return;
  slots.erase(slot);
  if (slots.capacity() > 8 * slots.size() + 64) slots.rehash(0);
}

}  // namespace tailrace
