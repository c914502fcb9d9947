#include "state/patch_chains.h"

#include <algorithm>

namespace tailrace {
namespace {

constexpr size_t kLargeValueBytes = 1024;
constexpr size_t kBytesPerPatch = 16;  // About what an entry costs beside its key and value.

}  // namespace

PatchChains::Chain* PatchChains::Find(std::string_view key) {
  if (chains_.empty()) return nullptr;
  const auto found = chains_.find(absl::string_view(key.data(), key.size()));
  return found == chains_.end() ? nullptr : &found->second;
}

std::string_view PatchChains::KeyOf(size_t patch, std::string_view key) {
  key_.Bytes().clear();
  key_.PutCount(patch);
  return key_.Bytes() += key;
}

PatchChains::SavedKey PatchChains::Parse(std::string_view saved_key) {
  const uint64_t patch = ByteReader(saved_key).GetCount();
  const auto last = std::ranges::find_if(saved_key, [](uint8_t byte) { return byte < 0x80; });
  return {patch, {last + 1, saved_key.end()}};
}

void PatchChains::ErasePatches(std::string_view key, const Chain& chain, Delta& delta) {
  for (size_t patch = 1; patch <= chain.patches; ++patch) delta.Erase(KeyOf(patch, key));
  chains_.erase(absl::string_view(key.data(), key.size()));
}

size_t PatchChains::Write(std::string_view key, Chain* chain, bool is_patch, Delta& delta) {
  const size_t size = value_.Bytes().size();
  if (chain != nullptr && !is_patch) ErasePatches(key, *chain, delta);
  delta.Put(KeyOf(is_patch ? ++chain->patches : 0, key), value_.Bytes());
  if (size < kLargeValueBytes && !is_patch) return 0;

  if (size >= kLargeValueBytes) std::string().swap(value_.Bytes());
  if (is_patch) return chain->room -= std::min(chain->room, size + key.size() + kBytesPerPatch);
  return chains_[std::string(key)].room = size;
}

void PatchChains::Erase(std::string_view key, Delta& delta) {
  if (const Chain* chain = Find(key)) ErasePatches(key, *chain, delta);
  delta.Erase(KeyOf(0, key));
}

void PatchChains::Break(std::string_view key) {
  if (Chain* chain = Find(key)) chain->room = 0;
}

void PatchChains::ForgetUnpatched() {
  absl::erase_if(chains_, [](const auto& chain) { return chain.second.patches == 0; });
  chains_.rehash(0);
}

void PatchChains::NoteLoaded(const SavedKey& saved, bool is_erased) {
  if (saved.patch > 0 && !is_erased) {
    chains_[std::string(saved.key)].patches = saved.patch;
  } else if (saved.patch == 0 && !chains_.empty()) {
    chains_.erase(absl::string_view(saved.key.data(), saved.key.size()));
  }
}

}  // namespace tailrace
