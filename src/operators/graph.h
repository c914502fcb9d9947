#pragma once

#include <memory>
#include <vector>

#include "operators/junction.h"
#include "operators/operator.h"

namespace tailrace {

// The operators of a plan, wired up. A node that several others read is built once.
class Graph {
 public:
  // Where the rows of a leaf go in. In each step, every entry that has not ended is to be advanced once.
  struct Entry {
    const Plan* leaf;
    Consumer* consumer;
  };

  Graph(const Plan& plan, OperatorContext& context, Consumer& output);

  // In the order in which stored rows are best loaded.
  const std::vector<Entry>& Entries() const { return entries_; }

 private:
  std::vector<std::unique_ptr<Consumer>> operators_;
  std::vector<std::unique_ptr<Junction>> junctions_;
  std::vector<Entry> entries_;
};

}  // namespace tailrace
