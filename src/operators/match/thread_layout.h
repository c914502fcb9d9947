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
// An accumulator that is plain words is a register. One that owns values has a fingerprint of its rows there instead.
struct ThreadLayout {
  struct Register {
    const MatchValue* value;  // One of those that read it.
    size_t word = 0;
    size_t words = 0;
    std::unique_ptr<Accumulator> accumulator;
    bool owns_values = false;
    bool reads_labels = false;
  };

  // The node has to outlive it.
  explicit ThreadLayout(const MatchNode& node);

  // Nothing if the value is not one of earlier rows.
  std::optional<size_t> RegisterOf(const MatchValue& value) const;
  // Whether a condition can still read it, from that state on.
  bool IsLive(size_t state, size_t index) const { return live[state * registers.size() + index] != 0; }

  // Into words that own nothing. Registers that are not live in `state` are left empty.
  void Copy(const int64_t* from, size_t state, int64_t* to) const;
  void FreeOwned(int64_t* thread) const;

  std::vector<Register> registers;
  size_t identity = 1;
  size_t width = 1;
  PayloadLayout owned{0};

 private:
  void PlaceRegisters();
  void FindLiveRegisters(const MatchNode& node);

  std::vector<uint8_t> live;
};

}  // namespace tailrace
