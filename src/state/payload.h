#pragma once

#include <vector>

#include <absl/functional/function_ref.h>
#include <memory>
#include "data/entry.h"

namespace tailrace {

// The words of one entry that is in no table, and the values that they own.
class Payload {
 public:
  explicit Payload(const PayloadLayout& layout) : layout_(layout), words_(layout.End()) {}
  Payload(const Payload&) = delete;
  Payload& operator=(const Payload&) = delete;
  ~Payload();

  Entry Words() { return words_.data(); }
  const int64_t* Words() const { return words_.data(); }

  // See below.
  void Save(ByteWriter& out, bool may_patch = false) const;
  void Restore(ByteReader& in);
  void NoteChanges(size_t most_bytes) const;
  size_t CountBytes() const;

 private:
  const PayloadLayout& layout_;
  std::vector<int64_t> words_;
};

// The words of an entry from `first` on. A plain word is a compact integer. One that owns a value is
//
//   0, if there is none   or   1 | the value   or   2 | a patch to it
//
// Says whether there is a patch among them.
bool SavePayload(const PayloadLayout& layout, size_t first, const int64_t* entry, ByteWriter& out,
                 bool may_patch = false);
// It replaces or patches what the entry holds.
void RestorePayload(const PayloadLayout& layout, size_t first, Entry entry, ByteReader& in);
// See PatchedValue.
void NotePayloadChanges(const PayloadLayout& layout, const int64_t* entry, size_t most_bytes);
// About how much memory the values take that it owns.
size_t PayloadBytes(const PayloadLayout& layout, const int64_t* entry);

// One value, as above. `value` may be null.
bool SaveOwned(const OwnedValue* value, ByteWriter& out, bool may_patch);
void RestoreOwned(std::unique_ptr<OwnedValue>& value, absl::FunctionRef<std::unique_ptr<OwnedValue>()> create,
                  ByteReader& in);
void NoteOwnedChanges(OwnedValue* value, size_t most_bytes);
size_t CountOwnedBytes(const OwnedValue* value);

}  // namespace tailrace
