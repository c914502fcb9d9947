#pragma once

#include <algorithm>
#include <memory>
#include <string_view>
#include <vector>

namespace tailrace {

// Keeps alive the bytes that a text column points to: its own, and those of inputs that it borrows from.
class TextArena {
 public:
  char* Allocate(size_t size) {
    if (size >= left_) Grow(size);
    left_ -= size;
    next_ += size;
    return next_ - size;
  }

  std::string_view Copy(std::string_view text) {
    char* copy = Allocate(text.size());
    text.copy(copy, text.size());
    return {copy, text.size()};
  }

  void Borrow(std::shared_ptr<const void> owner) {
    if (owner && (owners_.empty() || owners_.back() != owner)) owners_.push_back(std::move(owner));
  }

 private:
  void Grow(size_t size) {
    constexpr size_t kMaxPageBytes = size_t{1} << 16;
    page_bytes_ = std::min(page_bytes_ * 4, kMaxPageBytes);
    left_ = std::max(size, page_bytes_);
    auto page = std::make_shared_for_overwrite<char[]>(left_);
    next_ = page.get();
    owners_.push_back(std::move(page));
  }

  std::vector<std::shared_ptr<const void>> owners_;
  char* next_ = nullptr;
  size_t left_ = 0;
  size_t page_bytes_ = 16;
};

}  // namespace tailrace
