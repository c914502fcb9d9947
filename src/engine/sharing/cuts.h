#pragma once

#include <array>
#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/sharing/index_extent.h"
#include "operators/loan.h"

namespace tailrace {

// The side of a join whose rows are in a JoinIndex.
struct IndexedSide {
  const Plan* map;   // Between the base and the join: a filter and a choice of columns. May be null.
  const Plan* base;  // What the join is sent.
  PlanPtr input;     // What the index reads: the base, or if that is a scan, perhaps one of all columns.

  // These are in terms of the input's columns.
  ColumnList base_columns;
  IndexNeed need;
  IndexKey key;
};

// Where the plan of a standing query is cut into fragments: above each node that keeps state, and above one that
// several fragments read, so that nothing is computed twice. A node that cannot be shared stays with the query, and so
// does all that is above it.
class Cuts {
 public:
  explicit Cuts(const Plan& plan);

  // As NodesOf gives them.
  const std::vector<const Plan*>& Nodes() const { return nodes_; }
  bool IsEmpty() const { return pieces_ == 0; }
  bool IsPrivate(const Plan& node) const { return places_.at(&node).is_private; }
  bool IsCut(const Plan& node) const { return places_.at(&node).is_cut; }
  // Null if the node is no join, or stores that side itself.
  const IndexedSide* Indexed(const Plan& node, size_t side) const;

 private:
  struct Place {
    size_t readers = 0;
    bool is_private = false;
    std::optional<size_t> piece;  // That of a reader. The query's own is 0.
    bool read_by_several = false;
    bool is_cut = false;
  };

  void FindPrivateNodes();
  void ChooseIndexes(const Plan& join);
  std::optional<IndexedSide> Index(const Plan& join, size_t side) const;
  void ReadFrom(size_t piece, const Plan& node);

  std::vector<const Plan*> nodes_;
  std::unordered_map<const Plan*, Place> places_;
  std::unordered_map<const Plan*, std::array<std::optional<IndexedSide>, 2>> indexed_;
  size_t pieces_ = 0;
};

}  // namespace tailrace
