#include "state/cold_entries.h"

#include <algorithm>
#include <array>
#include <utility>

#include "data/ordered_bytes.h"
#include "state/payload.h"

namespace tailrace {
namespace {

constexpr size_t kColdEntriesAtOnce = size_t{1} << 15;
constexpr size_t kColdBytesAtOnce = size_t{1} << 20;

std::string TablePrefix(int64_t number) {
  std::array<char, 1 + sizeof number> bytes{};
  return {bytes.data(), ordered::Put(bytes.data(), number)};
}

}  // namespace

ColdEntries::ColdEntries(const EntryLayout& layout, ColdSpace& space, int64_t number)
    : layout_(layout), space_(space), prefix_(TablePrefix(number)), end_(TablePrefix(number + 1)) {}

ColdEntries::Keys ColdEntries::SortedKeys(std::span<const Entry> entries, std::string& bytes) const {
  std::vector<size_t> starts{0};
  for (const int64_t* entry : entries) {
    layout_.key.AppendOrdered(entry, bytes += prefix_);
    starts.push_back(bytes.size());
  }
  Keys keys(entries.size());
  for (size_t i = 0; i < keys.size(); ++i) keys[i] = {{&bytes[starts[i]], starts[i + 1] - starts[i]}, entries[i]};
  std::ranges::sort(keys, {}, &Keys::value_type::first);
  return keys;
}

void ColdEntries::WriteErasures() { space_.Write(std::exchange(erasures_, {})); }

void ColdEntries::Store(std::span<const Entry> entries) {
  WriteErasures();
  ByteWriter value;
  for (size_t first = 0; first < entries.size(); first += kColdEntriesAtOnce) {
    std::string bytes;
    Delta delta;
    for (const auto& [key, entry] :
         SortedKeys(entries.subspan(first, std::min(kColdEntriesAtOnce, entries.size() - first)), bytes)) {
      value.Bytes().clear();
      layout_.key.Save(entry, value);
      SavePayload(layout_.payload, layout_.key.Words(), entry, value);
      delta.Put(key, value.Bytes());
      if (delta.changes.Bytes().size() >= kColdBytesAtOnce) space_.Write(std::exchange(delta, {}));
    }
    space_.Write(delta);
  }
  for (const int64_t* entry : entries) filter_.Add(entry[0]);
  size_ += entries.size();
  stored_ += entries.size();
}

void ColdEntries::Revive(std::string_view value, KeyTable& table, Entry key) {
  ByteReader in(value);
  layout_.key.Restore(key, in);
  const size_t before = table.Size();
  table.FindOrInsert({&key, 1}, &key);
  if (table.Size() == before) return;
  RestorePayload(layout_.payload, layout_.key.Words(), key, in);
  --size_;
}

void ColdEntries::Fetch(std::span<const Entry> keys, KeyTable& table) {
  if (size_ == 0) return;
  std::vector<Entry> missing;
  for (Entry key : keys) {
    if (filter_.MayHold(key[0])) missing.push_back(key);
  }
  std::erase_if(missing, [&](Entry key) { return table.Find(key) != nullptr; });
  if (missing.empty()) return;

  std::string bytes;
  std::vector<std::string_view> wanted;
  for (const auto& [key, entry] : SortedKeys(missing, bytes)) {
    if (wanted.empty() || wanted.back() != key) wanted.push_back(key);
  }
  WriteErasures();
  std::vector<int64_t> key(layout_.key.Words());
  space_.Get(wanted, [&](size_t /*i*/, std::string_view value) { Revive(value, table, key.data()); });
}

void ColdEntries::FetchAll(KeyTable& table) {
  if (size_ == 0) return;
  WriteErasures();
  std::vector<int64_t> key(layout_.key.Words());
  space_.Scan(prefix_, end_, [&](std::string_view /*key*/, std::string_view value) {
    Revive(value, table, key.data());
    return size_ > 0;
  });
}

void ColdEntries::Forget(const int64_t* key) {
  if (!filter_.MayHold(key[0])) return;
  std::string bytes = prefix_;
  layout_.key.AppendOrdered(key, bytes);
  erasures_.Erase(bytes);
  if (erasures_.count >= kColdEntriesAtOnce) WriteErasures();
}

void ColdEntries::Drop() {
  constexpr size_t kLargeRange = 4096;
  if (stored_ >= kLargeRange) return space_.EraseRange(prefix_, end_);
  space_.Scan(prefix_, end_, [&](std::string_view key, std::string_view /*value*/) {
    erasures_.Erase(key);
    return true;
  });
  WriteErasures();
}

ColdEntries::Stretch ColdEntries::Read(const std::optional<std::string>& after, size_t most) {
  WriteErasures();
  Stretch stretch;
  space_.Scan(after ? prefix_ + *after + '\0' : prefix_, end_, [&](std::string_view key, std::string_view value) {
    key.remove_prefix(prefix_.size());
    stretch.entries.Put(key, value);
    if (stretch.entries.count >= most || stretch.entries.changes.Bytes().size() >= kColdBytesAtOnce)
      stretch.cut_at = key;
    return !stretch.cut_at;
  });
  return stretch;
}

void ColdEntries::Unpack(const Stretch& stretch, const std::optional<std::string>& last, KeyTable& scratch) const {
  std::vector<int64_t> words(layout_.key.Words());
  ForEachChange(stretch.entries.changes.Bytes(), [&](std::string_view key, std::optional<std::string_view> value) {
    if (last && key > *last) return;
    ByteReader in(*value);
    layout_.key.Restore(words.data(), in);
    RestorePayload(layout_.payload, words.size(), scratch.Append(words.data()), in);
  });
}

}  // namespace tailrace
