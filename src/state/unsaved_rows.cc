#include "state/unsaved_rows.h"

#include <algorithm>
#include <utility>

namespace tailrace {
namespace {

constexpr size_t kMostErasureBytes = size_t{32} << 10;  // Every key group may hold that much.
constexpr size_t kRowDeltaBytes = size_t{1} << 20;

}  // namespace

void UnsavedRows::NoteErased(Record* record) {
  uint8_t& marks = RecordShape::MarksOf(record);
  marks |= kErased;
  if ((marks & kListed) != 0) ++erased_;
  if ((marks & kNew) != 0) return;
  pending_.Erase(record->Bytes());
  if (pending_.changes.Bytes().size() >= kMostErasureBytes) WritePending();
}

void UnsavedRows::NoteAllErased() {
  Unlist();
  pending_ = {.part = pending_.part, .replaces = true};
}

void UnsavedRows::Release(Record* record) const {
  uint8_t& marks = RecordShape::MarksOf(record);
  if ((marks & kAbandoned) != 0) return shape_.Free(record);
  marks &= kErased;
}

void UnsavedRows::Unlist() {
  for (Record* record : std::exchange(listed_, {})) Release(record);
  erased_ = 0;
}

void UnsavedRows::Tidy() {
  if (erased_ * 2 <= listed_.size()) return;
  std::erase_if(listed_, [this](Record* record) {
    if ((RecordShape::MarksOf(record) & kErased) == 0) return false;
    Release(record);
    return true;
  });
  erased_ = 0;
}

void UnsavedRows::Flush(size_t most) {
  constexpr size_t kPrefetchDistance = 16;
  const size_t count = std::min(most, listed_.size());
  std::string& written = pending_.changes.Bytes();
  ByteWriter scratch;
  for (size_t i = 0; i < count; ++i) {
    if (i + kPrefetchDistance < count) {
      const char* ahead = reinterpret_cast<const char*>(listed_[i + kPrefetchDistance]);
      for (const int offset : {0, 64, 128}) __builtin_prefetch(ahead + offset);
    }
    Record* record = listed_[i];
    if ((RecordShape::MarksOf(record) & kErased) != 0) {
      --erased_;
    } else {
      if (written.empty()) written.reserve(std::min((count - i) * (record->size + size_t{16}), kRowDeltaBytes));
      pending_.Put(record->Bytes(), shape_.ValueOf(*record, scratch));
      if (written.size() >= kRowDeltaBytes / 8 * 7) WritePending();
    }
    Release(record);
  }
  listed_.erase(listed_.begin(), listed_.begin() + static_cast<ptrdiff_t>(count));
  if (listed_.empty()) listed_.shrink_to_fit();
  if (pending_.count > 0 || pending_.replaces) WritePending();
}

void UnsavedRows::WritePending() { sink_.Write(std::exchange(pending_, {.part = pending_.part})); }

}  // namespace tailrace
