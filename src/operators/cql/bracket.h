#pragma once

#include "operators/cql/bracket_times.h"
#include "operators/junction.h"
#include "state/timeline.h"

namespace tailrace {

// What the brackets on a timeline share. Each is two ranks that follow the clock: the rows before the one have entered,
// and those before the other have left.
// State: the ranks. The rows are the timeline's.
class BracketOperator : public Junction {
 protected:
  struct Extent {
    int64_t left;
    int64_t entered;
  };

  explicit BracketOperator(const Wiring& wiring);

  // Makes the changes that take it from `extent_` to `target`. `has_fresh` says whether the timeline has grown.
  virtual void MoveTo(Extent target, bool has_fresh) = 0;
  const Progress& Clock() const { return ProgressOf(kClock); }
  // Emits a range of ranks without instants.
  void EmitRanks(int64_t from, int64_t to, int64_t weight);

  const BracketNode& node_;
  const BracketTimes times_;
  Timeline* timeline_ = nullptr;
  int64_t& base_;  // The rank of its first row.
  int64_t& left_;
  int64_t& entered_;

 private:
  static constexpr size_t kClock = 1;

  void Consume(size_t /*input*/, Wave /*wave*/) final {}
  void Advance() final;
  Extent Target() const;
  void AwaitNextChange();

  const Plan& plan_;
  int64_t& seen_;  // The timeline's count in the last step.
};

std::unique_ptr<Junction> MakeInstantBracket(const Wiring& wiring);

}  // namespace tailrace
