#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace tailrace {

// A queue with random access. Unlike std::deque, it allocates nothing while it is empty and little while it is short.
template <typename T>
class Fifo {
 public:
  size_t Size() const { return items_.size() - popped_; }
  bool Empty() const { return Size() == 0; }
  T& operator[](size_t index) { return items_[popped_ + index]; }
  const T& operator[](size_t index) const { return items_[popped_ + index]; }
  const T& Back() const { return items_.back(); }
  auto begin() const {
    return items_.begin() + static_cast<ptrdiff_t>(popped_);
  }                                          // NOLINT(readability-identifier-naming)
  auto end() const { return items_.end(); }  // NOLINT(readability-identifier-naming)

  void Push(T item) { items_.push_back(std::move(item)); }
  void Pop(size_t count) {
    for (; count > 0; --count) std::exchange(items_[popped_++], T());
    if (popped_ < Size()) return;
    items_.erase(items_.begin(), begin());
    popped_ = 0;
  }
  // Keeps the first `size` items.
  void Truncate(size_t size) { items_.resize(popped_ + size); }
  // Gives memory back after a burst.
  void Shrink() {
    if (items_.capacity() > 4 * items_.size() + 8) items_.shrink_to_fit();
  }

 private:
  std::vector<T> items_;
  size_t popped_ = 0;
};

}  // namespace tailrace
