#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "plan/match/match_node.h"

namespace tailrace {

// What a *thread* is made of. A thread is one way to go on with a partial match: a state of the automaton, and what
// conditions can see of the rows before. Threads that agree in those have the same future, so only one is kept.
//
//   state | registers | accumulators that own values
//   `- the identity -'
//
// An accumulator that is plain words is a register. One that owns values has a fingerprint of 128 bits there
// instead: of its state, or if that grows, of the values that it was given.
struct ThreadLayout {
  struct Register {
    const MatchValue* value;  // One of those that read it.
    size_t word = 0;
    size_t words = 0;
    std::unique_ptr<Accumulator> accumulator;
    std::optional<PayloadLayout> owned;  // Set if that owns values.
    size_t first_owned = 0;
    bool of_labels = false;  // It holds variables and not positions.
  };

  // The node has to outlive it.
  explicit ThreadLayout(const MatchNode& node);

  // Nothing if the value is not one of earlier rows.
  std::optional<size_t> RegisterOf(const MatchValue& value) const;
  // For each word of the identity: all ones if a condition can still read it from that state on, or else zero.
  const int64_t* LiveWords(size_t state) const { return &masks_[mask_of_state_[state]]; }

  // Into words that own nothing. Registers that are not live in `state` are left empty.
  void Copy(const int64_t* from, size_t state, int64_t* __restrict to) const {
    const int64_t* live = LiveWords(state);
    to[0] = static_cast<int64_t>(state);
    for (size_t word = 1, end = identity; word < end; ++word) to[word] = from[word] & live[word];
    if (width > identity) CopyOwned(from, live, to);
  }
  void FreeOwned(int64_t* thread) const;

  std::vector<Register> registers;
  size_t identity = 1;
  size_t width = 1;

 private:
  void PlaceRegisters();
  std::vector<std::vector<bool>> FindLiveRegisters(const MatchNode& node) const;
  void CopyOwned(const int64_t* from, const int64_t* live, int64_t* to) const;

  std::vector<int64_t> masks_;  // Each different one once.
  std::vector<size_t> mask_of_state_;
};

}  // namespace tailrace
