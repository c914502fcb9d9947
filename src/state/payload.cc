#include "state/payload.h"
#include "data/patched_value.h"

namespace tailrace {
namespace {

enum class SavedAs : uint8_t { kNothing, kWhole, kPatch };

// Calls owned(slot) for each word that points to a value, and plain(word) for the others.
template <typename Owned, typename Plain>
void ForEachWord(const PayloadLayout& layout, size_t first, const Owned& owned, const Plain& plain) {
  auto next = layout.OwnedWords().begin();
  for (size_t word = first; word < layout.End(); ++word) {
    if (next != layout.OwnedWords().end() && next->word == word) {
      owned(*next++);
    } else {
      plain(word);
    }
  }
}

}  // namespace

Payload::~Payload() {
  for (const PayloadLayout::Owned& owned : layout_.OwnedWords()) delete LoadUnaligned<OwnedValue*>(&words_[owned.word]);
}

void Payload::Save(ByteWriter& out, bool may_patch) const { SavePayload(layout_, 0, Words(), out, may_patch); }
void Payload::NoteChanges(size_t most_bytes) const { NotePayloadChanges(layout_, Words(), most_bytes); }
size_t Payload::CountBytes() const { return words_.size() * sizeof(int64_t) + PayloadBytes(layout_, Words()); }

void Payload::Restore(ByteReader& in) { RestorePayload(layout_, 0, Words(), in); }

bool SaveOwned(const OwnedValue* value, ByteWriter& out, bool may_patch) {
  const auto* patched = may_patch ? dynamic_cast<const PatchedValue*>(value) : nullptr;
  if (patched != nullptr && patched->CanPatch()) {
    out.Put(SavedAs::kPatch);
    patched->SavePatch(out);
    return true;
  }
  out.Put(value != nullptr ? SavedAs::kWhole : SavedAs::kNothing);
  if (value != nullptr) value->Save(out);
  return false;
}

void RestoreOwned(std::unique_ptr<OwnedValue>& value, absl::FunctionRef<std::unique_ptr<OwnedValue>()> create,
                  ByteReader& in) {
  const auto saved_as = in.Get<SavedAs>();
  if (saved_as == SavedAs::kNothing) return value.reset();
  if (saved_as == SavedAs::kWhole) return (value = create())->Restore(in);
  auto* patched = dynamic_cast<PatchedValue*>(value.get());
  if (patched == nullptr) throw Error(sqlstate::kCorrupt, "saved state has a change to a value that it does not hold");
  patched->ApplyPatch(in);
}

void NoteOwnedChanges(OwnedValue* value, size_t most_bytes) {
  if (auto* patched = dynamic_cast<PatchedValue*>(value)) patched->NoteChanges(most_bytes);
}

bool SavePayload(const PayloadLayout& layout, size_t first, const int64_t* entry, ByteWriter& out, bool may_patch) {
  bool has_patch = false;
  const auto save_owned = [&](const PayloadLayout::Owned& owned) {
    has_patch |= SaveOwned(LoadUnaligned<const OwnedValue*>(entry + owned.word), out, may_patch);
  };
  ForEachWord(layout, first, save_owned, [&](size_t word) { PutCompact(out, entry[word]); });
  return has_patch;
}

void RestorePayload(const PayloadLayout& layout, size_t first, Entry entry, ByteReader& in) {
  const auto restore_owned = [&](const PayloadLayout::Owned& owned) {
    std::unique_ptr<OwnedValue> value(LoadUnaligned<OwnedValue*>(entry + owned.word));
    entry[owned.word] = 0;
    RestoreOwned(
        value, [&] { return std::unique_ptr<OwnedValue>(owned.create()); }, in);
    StoreUnaligned(entry + owned.word, value.release());
  };
  ForEachWord(layout, first, restore_owned, [&](size_t word) { entry[word] = GetCompact<int64_t>(in); });
}

void NotePayloadChanges(const PayloadLayout& layout, const int64_t* entry, size_t most_bytes) {
  for (const PayloadLayout::Owned& owned : layout.OwnedWords()) {
    NoteOwnedChanges(LoadUnaligned<OwnedValue*>(entry + owned.word), most_bytes);
  }
}

size_t CountOwnedBytes(const OwnedValue* value) {
  constexpr size_t kOverhead = 48;  // Of the object and its allocations.
  if (value == nullptr) return 0;
  if (const auto* patched = dynamic_cast<const PatchedValue*>(value)) return patched->CountBytes();
  ByteWriter saved;
  value->Save(saved);
  return saved.Bytes().size() + kOverhead;
}

size_t PayloadBytes(const PayloadLayout& layout, const int64_t* entry) {
  size_t bytes = 0;
  for (const PayloadLayout::Owned& owned : layout.OwnedWords()) {
    bytes += CountOwnedBytes(LoadUnaligned<const OwnedValue*>(entry + owned.word));
  }
  return bytes;
}

}  // namespace tailrace
