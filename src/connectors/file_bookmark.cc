#include "connectors/file_bookmark.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/hash.h"

namespace tailrace {

Fingerprint Fingerprint::Of(std::string_view bytes, uint64_t end) { return {end, bytes.size(), HashBytes(bytes)}; }

std::string Fingerprint::BytesBefore(const InputFile& file, uint64_t end) {
  std::string bytes(std::min<uint64_t>(end, kBytes), '\0');
  bytes.resize(file.ReadAt(end - bytes.size(), bytes));
  return bytes;
}

bool Fingerprint::IsIn(const InputFile& file) const {
  std::string bytes(size, '\0');
  return size == 0 || (file.ReadAt(end - size, bytes) == size && HashBytes(bytes) == hash);
}

std::string PartitionOf(std::string_view name, std::string_view head) {
  return fmt::format("{}#{}-{:016x}", name, head.size(), HashBytes(head));
}

std::pair<std::string, Fingerprint> ParsePartition(std::string_view partition) {
  const size_t mark = partition.rfind('#');
  const size_t dash = partition.find('-', mark);
  if (dash == std::string_view::npos) throw Error(sqlstate::kCorrupt, "\"{}\" is no partition of a file", partition);
  Fingerprint head;
  std::from_chars(&partition[mark] + 1, &partition[dash], head.size);
  std::from_chars(&partition[dash] + 1, partition.data() + partition.size(), head.hash, 16);
  head.end = head.size;
  return {std::string(partition.substr(0, mark)), head};
}

}  // namespace tailrace
