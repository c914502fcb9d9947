#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace tailrace {

// Keys and values on disk, in RocksDB, for as long as this lives: it starts empty, syncs nothing, and removes its
// folder. Any thread may use it. All throw if the disk fails.
class ColdStore {
 public:
  // Without a folder it makes a temporary one. It takes about `memory` bytes for buffers.
  ColdStore(std::string folder, size_t memory);
  ~ColdStore();

  // Changes in the format of a Delta, with `prefix` put before each key.
  void Write(std::string_view prefix, std::string_view changes);
  void EraseRange(std::string_view from, std::string_view to);
  // Calls found(i, value) for the keys that have a value, in order.
  void Get(std::string_view prefix, std::span<const std::string_view> keys,
           const std::function<void(size_t, std::string_view)>& found) const;
  // Calls visit(key, value), ascending from `from` to before `to`, while it returns true.
  void Scan(std::string_view from, std::string_view to,
            const std::function<bool(std::string_view, std::string_view)>& visit) const;

 private:
  struct Database;

  std::unique_ptr<Database> database_;
};

}  // namespace tailrace
