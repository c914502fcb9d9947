#pragma once

#include <compare>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"

// What a container holds is saved as entries, each a key and a value. Nothing but the container knows what their bytes
// mean, and nothing but their keys is needed to merge them, so old checkpoints are compacted without the container.
namespace tailrace {

// The entries that are loaded, merged and dropped together. It has to fit in memory.
struct PartId {
  auto operator<=>(const PartId&) const = default;

  int64_t pane = 0;
  uint32_t group = 0;
};

// Changes to the entries of one part, in order:
//
//   size of the key | key | size of the value + 1, or 0 to erase | value
struct Delta {
  void Put(std::string_view key, std::string_view value) {
    changes.PutText(key);
    changes.PutCount(value.size() + 1);
    changes.Bytes() += value;
    ++count;
  }
  // The key need not have an entry.
  void Erase(std::string_view key) {
    changes.PutText(key);
    changes.PutCount(0);
    ++count;
  }

  PartId part;
  bool replaces = false;  // The part is emptied first.
  size_t count = 0;
  ByteWriter changes;
};

// Calls visit(key, value) for each change. The value of an erased key is absent.
template <typename Visit>
void ForEachChange(std::string_view changes, const Visit& visit) {
  for (ByteReader in(changes); !in.AtEnd();) {
    const std::string_view key = in.GetText();
    const uint64_t size = in.GetCount();
    visit(key, size == 0 ? std::nullopt : std::optional(in.Take(size - 1)));
  }
}

// The entries that the changes leave in an empty part, in the order in which they were created.
Delta NetChanges(PartId part, std::span<const std::string> changes);

// Takes the deltas of one container, from any thread. Those of a part count in the order of the calls.
class DeltaSink {
 public:
  virtual ~DeltaSink() = default;
  // It waits while the disk is behind. It never throws: a failure is reported between steps.
  virtual void Write(Delta delta) = 0;
};

// What one container has saved.
class SavedParts {
 public:
  virtual ~SavedParts() = default;
  // Ascending.
  virtual std::vector<PartId> Parts() const = 0;
  // Hands over the changes that make up a part, the oldest first, a stretch at a time. From any thread.
  virtual void Read(PartId part, const std::function<void(std::string_view)>& take) const = 0;
};

}  // namespace tailrace
