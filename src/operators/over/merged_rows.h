#pragma once

#include <span>

#include "state/record_list.h"

namespace tailrace {

struct RowChange {
  const KeyedRow* row;
  int64_t weight;
};

// The rows of a partition and the changes to them, side by side. The changes ascend, and no row has two.
class MergedRows {
 public:
  struct Row {
    const Record* record = nullptr;  // Null after the last.
    int64_t old_copies = 0;
    int64_t new_copies = 0;
  };

  // Backwards, it starts before `from`.
  MergedRows(const RecordList& rows, RecordList::Iterator from, std::span<const RowChange> changes,
             bool backwards = false)
      : stored_(from), stop_(backwards ? rows.begin() : rows.end()), changes_(changes), backwards_(backwards) {
    Next();
  }

  const Row& Current() const { return current_; }
  // From that of the current row on, when going forwards.
  std::span<const RowChange> ChangesLeft() const { return changes_left_; }

  void Next() {
    changes_left_ = changes_;
    RecordList::Iterator at = stored_;
    const Record* stored = at == stop_ ? nullptr : backwards_ ? *--at : *at;
    const RowChange* change = changes_.empty() ? nullptr : backwards_ ? &changes_.back() : &changes_.front();
    if (stored != nullptr && change != nullptr) {
      const int order = stored->Bytes().compare(change->row->record->Bytes());
      if (order != 0 && (order < 0) != backwards_) change = nullptr;
      if (order != 0 && (order < 0) == backwards_) stored = nullptr;
    }
    current_ = {};
    if (stored != nullptr) {
      current_ = {stored, stored->weight, stored->weight};
      stored_ = backwards_ ? at : ++at;
    }
    if (change == nullptr) return;
    current_.record = change->row->record;
    current_.new_copies += change->weight;
    changes_ = changes_.subspan(backwards_ ? 0 : 1, changes_.size() - 1);
  }

 private:
  RecordList::Iterator stored_;
  RecordList::Iterator stop_;
  std::span<const RowChange> changes_;
  std::span<const RowChange> changes_left_;
  bool backwards_;
  Row current_;
};

}  // namespace tailrace
