#pragma once

#include <vector>

#include "state/delta.h"
#include "state/stored_record.h"

namespace tailrace {

// What has changed in one key group of a RowIndex since it was saved. A new or changed record is only listed, so one
// that comes and goes between two checkpoints is never written. The erasure of a saved one is written at once.
// Its part is {0, key group}. See RecordShape for the entries.
class UnsavedRows {
 public:
  UnsavedRows(DeltaSink& sink, size_t key_group, RecordShape shape)
      : sink_(sink), shape_(shape), pending_{.part = {0, static_cast<uint32_t>(key_group)}} {}
  UnsavedRows(const UnsavedRows&) = delete;
  UnsavedRows& operator=(const UnsavedRows&) = delete;
  ~UnsavedRows() { Unlist(); }

  static bool IsNoted(Record* record) { return RecordShape::MarksOf(record) != 0; }
  void NoteNew(Record* record) { List(record, kListed | kNew); }
  void NoteChanged(Record* record) {
    if (!IsNoted(record)) List(record, kListed);
  }
  void NoteErased(Record* record);
  // For an erased record whose erasure need not be written.
  static void Ignore(Record* record) { RecordShape::MarksOf(record) = kErased; }
  void NoteAllErased();
  // Frees an erased record, or leaves that to the list that still has it. No other use of that list may run meanwhile.
  static void Free(Record* record, RecordShape shape) {
    uint8_t& marks = RecordShape::MarksOf(record);
    if ((marks & kListed) == 0) return shape.Free(record);
    marks |= kAbandoned;
  }
  // Takes the erased records off the list, once they are half of it.
  void Tidy();

  size_t Count() const { return listed_.size() + pending_.count + (pending_.replaces ? 1 : 0); }
  // The records that have been listed longest, and all erasures.
  void Flush(size_t most = SIZE_MAX);

 private:
  enum Marks : uint8_t {
    kListed = 1,
    kNew = 2,  // It has no entry yet.
    kErased = 4,
    kAbandoned = 8,
  };

  void List(Record* record, uint8_t marks) {
    listed_.push_back(record);
    RecordShape::MarksOf(record) = marks;
  }
  void Release(Record* record) const;
  void Unlist();
  void WritePending();

  DeltaSink& sink_;
  RecordShape shape_;
  std::vector<Record*> listed_;
  size_t erased_ = 0;  // Of those.
  Delta pending_;
};

}  // namespace tailrace
