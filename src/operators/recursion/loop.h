#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "operators/graph.h"

namespace tailrace {

// The operators of a recursive term. Their inputs are numbered as in LoopInputNode.
class Loop final : private Consumer, private OperatorContext {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual void Derive(const Batch& changes) = 0;
    virtual void Reject(const Rejection& rejection) = 0;
  };

  // One that is `passing` is gone by the end of the step, so its state is its own and is never saved.
  Loop(const Plan& term, OperatorContext& outer, Owner& owner, bool passing);

  // Each once, in the order in which they are best loaded.
  const std::vector<size_t>& Inputs() const { return inputs_; }
  // Takes batches of any size.
  void Feed(size_t input, std::span<const Batch> changes);
  void End(size_t input);
  // When it returns, the owner has all that follows from what was fed.
  void Settle();

 private:
  struct Port {
    Graph::Entry entry;
    const LoopInputNode* node;
    Progress progress;
  };

  void Consume(Wave wave) override;
  void Advance(const Progress& /*progress*/) override {}

  Parallel& Workers() override { return outer_.Workers(); }
  StateStore& State() override { return own_state_ ? *own_state_ : outer_.State(); }
  bool FreesState() const override { return outer_.FreesState(); }
  bool MayNet() const override { return false; }
  bool AdaptsFilters() const override { return outer_.AdaptsFilters(); }
  bool Finished() const override { return outer_.Finished(); }
  int64_t Now() const override { return outer_.Now(); }
  int64_t StepTime() const override { return outer_.StepTime(); }
  WorkLimits Limits() const override { return outer_.Limits(); }
  void Reject(const Rejection& rejection) override { owner_.Reject(rejection); }
  void ShowProvisional(RowSet& errors) override;
  void WakeAt(int64_t time) override { outer_.WakeAt(time); }

  OperatorContext& outer_;
  Owner& owner_;
  std::optional<StateStore> own_state_;
  Graph graph_;
  std::vector<Port> ports_;
  std::vector<size_t> inputs_;
};

}  // namespace tailrace
