#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>

#include "base/serial.h"
#include "state/state_store.h"
#include "state/text_log.h"

namespace tailrace {

// The idempotency keys of the newest uploads that were committed.
class UploadKeys {
 public:
  static constexpr size_t kMostKeys = 100'000;

  struct Entry {
    static auto Members(auto& self) { return std::tie(self.key, self.content, self.rows); }

    std::string key;  // Both are hashes.
    std::string content;
    int64_t rows = 0;
  };

  explicit UploadKeys(StateStore& state) : log_(state.Create<TextLog>()) {}

  std::optional<Entry> Find(const std::string& key) {
    Index();
    const auto found = by_key_.find(key);
    return found == by_key_.end() ? std::nullopt : std::optional(found->second);
  }

  // The bytes of an entry.
  void Add(const std::string& saved) {
    Index();
    log_.Append(saved);
    const auto entry = FromBytes<Entry>(saved);
    by_key_[entry.key] = entry;
    if (log_.Texts().size() <= kMostKeys) return;
    by_key_.erase(FromBytes<Entry>(log_.Texts().front()).key);
    log_.DropOldest();
  }

 private:
  // The log may have been restored.
  void Index() {
    if (!by_key_.empty()) return;
    for (const std::string& saved : log_.Texts()) {
      const auto entry = FromBytes<Entry>(saved);
      by_key_[entry.key] = entry;
    }
  }

  TextLog& log_;
  std::unordered_map<std::string, Entry> by_key_;
};

}  // namespace tailrace
