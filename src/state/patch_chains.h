#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>

#include "state/delta.h"

namespace tailrace {

// Saves the values of a keyed container. A large one is written whole once and then as a chain of patches, until those
// outweigh it and it is written whole again. So what is written is at most about three times what has changed.
//
//   key of an entry:   0 for the whole value, or the number of the patch | the container's key
class PatchChains {
 public:
  // The value has:
  //   bool Save(ByteWriter& out, bool may_patch), which says whether it wrote a patch
  //   void NoteChanges(size_t most_bytes), as in PatchedValue
  template <typename Value>
  void Put(std::string_view key, const Value& value, Delta& delta) {
    Chain* chain = Find(key);
    value_.Bytes().clear();
    const bool is_patch = value.Save(value_, chain != nullptr && chain->room > 0);
    if (const size_t room = Write(key, chain, is_patch, delta); room > 0) value.NoteChanges(room);
  }

  void Erase(std::string_view key, Delta& delta);
  // The next Put of this key writes its value whole.
  void Break(std::string_view key);
  // Frees what is only needed to write a first patch.
  void ForgetUnpatched();
  bool Empty() const { return chains_.empty(); }

  struct SavedKey {
    size_t patch;  // 0 for a whole value.
    std::string_view key;
  };
  static SavedKey Parse(std::string_view saved_key);
  // For each change that is loaded, in order.
  void NoteLoaded(const SavedKey& saved, bool is_erased);

 private:
  struct Chain {
    size_t patches = 0;
    size_t room = 0;  // The bytes that further patches may take.
  };

  Chain* Find(std::string_view key);
  std::string_view KeyOf(size_t patch, std::string_view key);
  void ErasePatches(std::string_view key, const Chain& chain, Delta& delta);
  // Gives the room that is left.
  size_t Write(std::string_view key, Chain* chain, bool is_patch, Delta& delta);

  absl::flat_hash_map<std::string, Chain> chains_;
  ByteWriter key_;
  ByteWriter value_;
};

}  // namespace tailrace
