#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "operators/operator.h"

// The ways to run a TopNode, among which MakeTop chooses.
namespace tailrace {

std::unique_ptr<Consumer> MakeTopByArrival(const Wiring& wiring, std::optional<size_t> closing);
std::unique_ptr<Consumer> MakeChangingTop(const Wiring& wiring, std::optional<size_t> closing);
std::unique_ptr<Consumer> MakeClosingTop(const Wiring& wiring, std::optional<size_t> closing);
std::unique_ptr<Consumer> MakeReleasingTop(const Wiring& wiring, size_t release);

class TopOperator : public Operator {
 protected:
  explicit TopOperator(const Wiring& wiring)
      : Operator(wiring), node_(*wiring.plan.As<TopNode>()), input_(wiring.InputColumns()) {}

  // What some tasks have made, in order.
  void EmitInWaves(std::vector<Wave> parts);
  void PassOn(Progress progress);

  const TopNode& node_;
  const PlanColumns& input_;
};

}  // namespace tailrace
