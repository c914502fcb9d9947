#include "state/payload.h"

namespace tailrace {
namespace {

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

void Payload::Save(ByteWriter& out) const { SavePayload(layout_, 0, Words(), out); }

void Payload::Restore(ByteReader& in) { RestorePayload(layout_, 0, Words(), in); }

void SavePayload(const PayloadLayout& layout, size_t first, const int64_t* entry, ByteWriter& out) {
  const auto save_owned = [&](const PayloadLayout::Owned& owned) {
    const auto* value = LoadUnaligned<const OwnedValue*>(entry + owned.word);
    out.Put(value != nullptr);
    if (value != nullptr) value->Save(out);
  };
  ForEachWord(layout, first, save_owned, [&](size_t word) { out.Put(entry[word]); });
}

void RestorePayload(const PayloadLayout& layout, size_t first, Entry entry, ByteReader& in) {
  const auto restore_owned = [&](const PayloadLayout::Owned& owned) {
    if (!in.Get<bool>()) return;
    OwnedValue* value = owned.create();
    StoreUnaligned(entry + owned.word, value);
    value->Restore(in);
  };
  ForEachWord(layout, first, restore_owned, [&](size_t word) { entry[word] = in.Get<int64_t>(); });
}

}  // namespace tailrace
