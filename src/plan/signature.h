#pragma once

#include <span>
#include <string>
#include <vector>

#include "plan/plan.h"

// When two nodes are the same.
namespace tailrace {

// All that a node says, but for names. Nodes with equal signatures give the same rows.
struct NodeSignature {
  bool operator==(const NodeSignature& other) const;

  std::string bytes;
  std::vector<ExprPtr> expressions;  // The bytes have only their hashes.
};

struct NodeSignatureHash {
  size_t operator()(const NodeSignature& signature) const { return std::hash<std::string>()(signature.bytes); }
};

// `reads` stands for its inputs, and for whatever else it depends on. Those and a scan's relation count by address.
NodeSignature SignatureOf(const Plan& node, std::span<const void* const> reads);

// False if two copies of it could differ on the same input, as with random() or times of arrival.
bool IsRepeatable(const Plan& node);

// Makes equal nodes one node.
PlanPtr MergeEqualNodes(const PlanPtr& plan);
// Likewise for the scans and filters below brackets. Done before columns are pruned, it lets brackets that read
// different columns have one timeline.
PlanPtr MergeTimelines(const PlanPtr& plan);

}  // namespace tailrace
