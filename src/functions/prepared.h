#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "functions/row_adapter.h"

namespace tailrace {

// A text parameter that arrives as T(text): a compiled pattern, a parsed format. A T is made once for each thread and
// text, so it may keep scratch space and needs no lock.
template <typename T>
struct Prepared {
  T* operator->() const { return value; }
  T& operator*() const { return *value; }

  T* value;
};

template <typename T>
struct SqlValue<Prepared<T>> : SqlValue<std::string_view> {};

namespace row_adapter {

template <typename T>
class Reader<Prepared<T>> {
 public:
  Reader(std::span<const Column> args, size_t index) : texts_(args, index) {}

  Prepared<T> operator()(uint32_t row) {
    const std::string_view text = texts_(row);
    // A constant has the same address in every row.
    if (!current_ || text.data() != text_.data() || text.size() != text_.size()) Prepare(text);
    return {current_.get()};
  }

 private:
  static constexpr size_t kMaxCached = 64;

  [[gnu::noinline]] void Prepare(std::string_view text) {
    thread_local std::map<std::string, std::shared_ptr<T>, std::less<>> cache;
    auto entry = cache.find(text);
    if (entry == cache.end()) {
      if (cache.size() == kMaxCached) cache.clear();
      entry = cache.emplace(text, std::make_shared<T>(text)).first;
    }
    current_ = entry->second;
    text_ = text;
  }

  Reader<std::string_view> texts_;
  std::string_view text_;
  std::shared_ptr<T> current_;
};

}  // namespace row_adapter
}  // namespace tailrace
