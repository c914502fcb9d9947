#include "state/delta.h"

#include <absl/container/flat_hash_map.h>

namespace tailrace {

Delta NetChanges(PartId part, std::span<const std::string> changes) {
  std::vector<std::pair<std::string_view, std::optional<std::string_view>>> entries;
  absl::flat_hash_map<std::string_view, size_t, std::hash<std::string_view>> places;
  for (const std::string& some : changes) {
    ForEachChange(some, [&](std::string_view key, std::optional<std::string_view> value) {
      const auto [place, is_new] = places.try_emplace(key, entries.size());
      if (is_new) entries.emplace_back(key, std::nullopt);
      entries[place->second].second = value;
      if (!value) places.erase(place);
    });
  }
  Delta net{.part = part, .replaces = true};
  for (const auto& [key, value] : entries) {
    if (value) net.Put(key, *value);
  }
  return net;
}

}  // namespace tailrace
