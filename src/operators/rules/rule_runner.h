#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "operators/rules/lane_choice.h"
#include "operators/rules/rule_lane.h"

namespace tailrace {

// Runs firings on all threads, and gives their rows and their failures in the order in which one thread would.
// State: a count of the events that the rules have stored for themselves.
class RuleRunner {
 public:
  RuleRunner(const RuleSet& rules, std::span<const Histories> histories, OperatorContext& context);

  // Throws if a firing exceeds the budget, having given all that comes before it.
  void Run(const Firings& firings, const std::function<void(const Batch&)>& emit);

 private:
  void GiveThrough(uint32_t firing, size_t lanes, const std::function<void(const Batch&)>& emit);

  const RuleSet& rules_;
  std::span<const Histories> histories_;
  OperatorContext& context_;
  LaneChoice choice_;
  std::vector<std::unique_ptr<RuleLane>> lanes_;
  int64_t& next_number_;
};

}  // namespace tailrace
