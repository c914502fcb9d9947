#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "base/hash.h"
#include "operators/match/thread_layout.h"

namespace tailrace {

// Threads in order of preference.
class ThreadList {
 public:
  explicit ThreadList(const ThreadLayout& layout) : layout_(&layout) {}
  ThreadList(ThreadList&& other) noexcept : ThreadList(*other.layout_) { Swap(other); }
  ThreadList& operator=(ThreadList&& other) noexcept {
    Swap(other);
    return *this;
  }
  ~ThreadList() { Clear(); }

  size_t Size() const { return size_; }
  const int64_t* operator[](size_t index) const { return words_.data() + index * layout_->width; }
  int64_t* operator[](size_t index) { return words_.data() + index * layout_->width; }
  Automaton::StateId State(size_t index) const { return static_cast<Automaton::StateId>((*this)[index][0]); }

  // A copy of `from`, in another state.
  int64_t* Add(const int64_t* from, Automaton::StateId state) {
    if (words_.size() < (size_ + 1) * layout_->width) words_.resize(2 * (size_ + 1) * layout_->width);
    int64_t* thread = (*this)[size_++];
    layout_->Copy(from, state, thread);
    return thread;
  }
  void RemoveLast() {
    --size_;
    if (layout_->width > layout_->identity) layout_->FreeOwned((*this)[size_]);
  }
  void Clear() {
    while (size_ > 0 && layout_->width > layout_->identity) RemoveLast();
    size_ = 0;
  }
  void Swap(ThreadList& other) {
    words_.swap(other.words_);
    std::swap(size_, other.size_);
  }

  bool IsSame(size_t index, const int64_t* other) const {
    const int64_t* thread = (*this)[index];
    for (size_t word = 0; word < layout_->identity; ++word) {
      if (thread[word] != other[word]) return false;
    }
    return true;
  }
  bool IsSame(const ThreadList& other) const {
    for (size_t index = 0; index < size_ && size_ == other.size_; ++index) {
      if (!IsSame(index, other[index])) return false;
    }
    return size_ == other.size_;
  }
  uint64_t Hash(size_t index, uint64_t hash = kHashSeed) const {
    for (size_t word = 0; word < layout_->identity; ++word) hash = HashCombine(hash, (*this)[index][word]);
    return hash;
  }
  uint64_t Hash() const {
    uint64_t hash = kHashSeed;
    for (size_t index = 0; index < size_; ++index) hash = Hash(index, hash);
    return hash;
  }

 private:
  const ThreadLayout* layout_;
  std::vector<int64_t> words_;
  size_t size_ = 0;
};

}  // namespace tailrace
