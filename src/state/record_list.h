#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "state/row_format.h"

namespace tailrace {

// The rows of one key, in order: a list of pointers to records, which it does not own. Most keys have few rows and
// some have millions, so this one word is a record, or a leaf of up to 255, or a list of such leaves.
// It is a handle: copies share the leaves, and a change through one invalidates the others and all iterators.
class RecordList {
 public:
  class Iterator;

  bool Empty() const { return word_ == 0; }
  size_t Size() const { return Is(kLeaves) ? GetLeaves().size : Run(0).size(); }
  Record* Front() const { return Run(0).front(); }
  Record* Back() const { return Run(Runs() - 1).back(); }
  void Prefetch() const { __builtin_prefetch(record_); }
  Iterator begin() const;  // NOLINT(readability-identifier-naming)
  Iterator end() const;    // NOLINT(readability-identifier-naming)

  // The first record for which `is_before` does not hold.
  template <typename Test>
  Iterator PartitionPoint(const Test& is_before) const;
  // The first record whose bytes are not less than these, and the first after all that start with them.
  Iterator LowerBound(std::string_view bytes) const;
  Iterator UpperBound(std::string_view prefix) const;
  // These two take a step for each leaf that they cross.
  size_t Distance(const Iterator& from, const Iterator& to) const;
  Iterator Next(Iterator from, size_t count) const;

  void Insert(const Iterator& before, Record* record);
  void Erase(const Iterator& from, const Iterator& to);
  // Frees the leaves.
  void Clear();

 private:
  enum Shape : uint8_t { kRecord, kLeaf, kLeaves };
  struct Leaf {
    Record** Records() { return reinterpret_cast<Record**>(this + 1); }

    uint32_t size;
    uint32_t capacity;
  };
  struct Leaves {
    std::vector<Leaf*> list;  // Two or more, none empty.
    size_t size;
  };

  static Leaf* MakeLeaf(std::span<Record* const> records, size_t capacity);
  static void InsertInto(Leaf*& leaf, size_t index, Record* record);
  static void EraseFrom(Leaf*& leaf, size_t from, size_t to);
  void Set(void* pointer, Shape shape) { word_ = std::bit_cast<uintptr_t>(pointer) | shape; }
  void SetLeaf(Leaf* leaf);
  bool Is(Shape shape) const { return (word_ & 3) == shape; }
  Leaf* GetLeaf() const { return std::bit_cast<Leaf*>(word_ - kLeaf); }
  Leaves& GetLeaves() const { return *std::bit_cast<Leaves*>(word_ - kLeaves); }
  size_t Runs() const { return Is(kLeaves) ? GetLeaves().list.size() : 1; }
  std::span<Record* const> Run(size_t index) const {
    if (Is(kRecord)) return {&record_, Empty() ? size_t{0} : 1};
    Leaf* leaf = Is(kLeaf) ? GetLeaf() : GetLeaves().list[index];
    return {leaf->Records(), leaf->size};
  }

  union {
    uintptr_t word_ = 0;
    Record* record_;
  };
};

// Only the end has its index at the size of its run.
class RecordList::Iterator {
 public:
  Iterator() = default;

  Record* operator*() const { return list_.Run(run_)[index_]; }
  Iterator& operator++() {
    if (++index_ == list_.Run(run_).size() && run_ + 1 < list_.Runs()) *this = {list_, run_ + size_t{1}, 0};
    return *this;
  }
  Iterator& operator--() {
    if (index_ == 0) index_ = list_.Run(--run_).size();
    --index_;
    return *this;
  }
  bool operator==(const Iterator& other) const { return run_ == other.run_ && index_ == other.index_; }
  bool operator<(const Iterator& other) const { return std::pair(run_, index_) < std::pair(other.run_, other.index_); }

 private:
  friend class RecordList;
  Iterator(RecordList list, size_t run, size_t index) : list_(list), run_(run), index_(index) {}

  RecordList list_;
  uint32_t run_ = 0;
  uint32_t index_ = 0;
};

inline RecordList::Iterator RecordList::begin() const { return {*this, 0, 0}; }
inline RecordList::Iterator RecordList::end() const { return {*this, Runs() - 1, Run(Runs() - 1).size()}; }

template <typename Test>
RecordList::Iterator RecordList::PartitionPoint(const Test& is_before) const {
  // Rows mostly come in order of time, so the end is tried first.
  if (Empty() || is_before(*Back())) return end();
  size_t run = 0;
  if (Is(kLeaves)) {
    const std::vector<Leaf*>& leaves = GetLeaves().list;
    const auto is_all_before = [&](Leaf* leaf) { return is_before(*leaf->Records()[leaf->size - 1]); };
    run = std::partition_point(leaves.begin(), leaves.end() - 1, is_all_before) - leaves.begin();
  }
  const std::span<Record* const> records = Run(run);
  const auto found = std::partition_point(records.begin(), records.end() - 1,
                                          [&](const Record* record) { return is_before(*record); });
  return {*this, run, static_cast<size_t>(found - records.begin())};
}

}  // namespace tailrace
