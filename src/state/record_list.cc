#include "state/record_list.h"

namespace tailrace {
namespace {

constexpr size_t kMaxLeafRecords = 255;  // With its header, a full leaf is 2 KiB.

}  // namespace

RecordList::Iterator RecordList::LowerBound(std::string_view bytes) const {
  return PartitionPoint([bytes](const Record& record) { return record.Bytes() < bytes; });
}

RecordList::Iterator RecordList::UpperBound(std::string_view prefix) const {
  return PartitionPoint([prefix](const Record& record) { return record.Bytes().substr(0, prefix.size()) <= prefix; });
}

size_t RecordList::Distance(const Iterator& from, const Iterator& to) const {
  size_t distance = to.index_;
  for (size_t run = from.run_; run < to.run_; ++run) distance += Run(run).size();
  return distance - from.index_;
}

RecordList::Iterator RecordList::Next(Iterator from, size_t count) const {
  size_t run = from.run_;
  for (count += from.index_; run + 1 < Runs() && count >= Run(run).size(); ++run) count -= Run(run).size();
  return {*this, run, std::min(count, Run(run).size())};
}

RecordList::Leaf* RecordList::MakeLeaf(std::span<Record* const> records, size_t capacity) {
  auto* leaf = new (operator new(sizeof(Leaf) + capacity * sizeof(uintptr_t)))
      Leaf{static_cast<uint32_t>(records.size()), static_cast<uint32_t>(capacity)};
  std::ranges::copy(records, leaf->Records());
  return leaf;
}

void RecordList::InsertInto(Leaf*& leaf, size_t index, Record* record) {
  if (leaf->size == leaf->capacity) {
    const size_t capacity = std::min<size_t>((leaf->size + leaf->size / 2 + 1) | 1, kMaxLeafRecords);
    operator delete(std::exchange(leaf, MakeLeaf({leaf->Records(), leaf->size}, capacity)));
  }
  Record** records = leaf->Records();
  std::copy_backward(records + index, records + leaf->size, records + leaf->size + 1);
  records[index] = record;
  ++leaf->size;
}

void RecordList::EraseFrom(Leaf*& leaf, size_t from, size_t to) {
  Record** records = leaf->Records();
  leaf->size = std::copy(records + to, records + leaf->size, records + from) - records;
  if (leaf->size * 3 >= leaf->capacity) return;
  operator delete(std::exchange(leaf, leaf->size == 0 ? nullptr : MakeLeaf({records, leaf->size}, leaf->size | 1)));
}

void RecordList::SetLeaf(Leaf* leaf) {
  if (leaf != nullptr && leaf->size > 1) return Set(leaf, kLeaf);
  Set(leaf != nullptr ? leaf->Records()[0] : nullptr, kRecord);
  operator delete(leaf);
}

void RecordList::Insert(const Iterator& before, Record* record) {
  if (Empty()) return Set(record, kRecord);
  if (Is(kRecord)) Set(MakeLeaf(Run(0), 3), kLeaf);
  if (Is(kLeaf) && GetLeaf()->size < kMaxLeafRecords) {
    Leaf* leaf = GetLeaf();
    InsertInto(leaf, before.index_, record);
    return Set(leaf, kLeaf);
  }
  if (Is(kLeaf)) Set(new Leaves{{GetLeaf()}, kMaxLeafRecords}, kLeaves);
  std::vector<Leaf*>& leaves = GetLeaves().list;
  ++GetLeaves().size;
  size_t run = before.run_;
  size_t index = before.index_;
  if (leaves[run]->size == kMaxLeafRecords) {
    // Rows that come in order leave full leaves behind them.
    const size_t staying = index == kMaxLeafRecords ? index : kMaxLeafRecords / 2;
    leaves.insert(leaves.begin() + static_cast<ptrdiff_t>(run) + 1,
                  MakeLeaf(Run(run).subspan(staying), kMaxLeafRecords));
    leaves[run]->size = staying;
    if (index >= staying) {
      ++run;
      index -= staying;
    }
  }
  InsertInto(leaves[run], index, record);
}

void RecordList::Erase(const Iterator& from, const Iterator& to) {
  if (from == to) return;
  if (Is(kRecord)) return Set(nullptr, kRecord);
  if (Is(kLeaf)) {
    Leaf* leaf = GetLeaf();
    EraseFrom(leaf, from.index_, to.index_);
    return SetLeaf(leaf);
  }
  Leaves& leaves = GetLeaves();
  leaves.size -= Distance(from, to);
  for (size_t run = from.run_; run <= to.run_; ++run) {
    EraseFrom(leaves.list[run], run == from.run_ ? from.index_ : 0,
              run == to.run_ ? to.index_ : leaves.list[run]->size);
  }
  const auto touched_end = leaves.list.begin() + to.run_ + 1;
  leaves.list.erase(std::remove(leaves.list.begin() + from.run_, touched_end, nullptr), touched_end);
  if (leaves.list.size() > 1) return;
  SetLeaf(leaves.list.empty() ? nullptr : leaves.list[0]);
  delete &leaves;
}

void RecordList::Clear() { Erase(begin(), end()); }

}  // namespace tailrace
