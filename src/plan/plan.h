#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "data/sort.h"
#include "functions/aggregate.h"
#include "functions/window_grid.h"

// The logical plan. Nodes are immutable, and each knows what the planner needs in order to choose cheap operators,
// to tell when a row is final, and to free state.
namespace tailrace {

// How a column relates to the passing of time.
struct TimeInfo {
  enum class Order : uint8_t {
    kNone,
    kEventTime,  // A watermark trails it, and rows behind the watermark are late.
    kBounded,    // No row behind its watermark will come or go.
  };
  enum class Bound : uint8_t { kNone, kStart, kEnd };

  Order order = Order::kNone;
  bool advances = false;    // The watermark moves before the input ends.
  bool wall_clock = false;  // It moves with the wall clock, even when nothing arrives.
  Bound bound = Bound::kNone;
  std::shared_ptr<const void> window;  // Shared by the two bounds of one window.

  bool IsBounded() const { return order == Order::kBounded; }
};

struct PlanColumn {
  std::string name;
  Type type;
  TimeInfo time;
};

using PlanColumns = std::vector<PlanColumn>;
Schema SchemaOf(const PlanColumns& columns);

// What a plan reads: a stream, a file, a materialized view or a system table.
struct Relation {
  virtual ~Relation() = default;
  // Whether it delivers one more column, a BOOLEAN that marks the late rows.
  bool MarksLateRows() const;

  std::string name;
  PlanColumns columns;
  bool append_only = true;
};

struct Plan;
using PlanPtr = std::shared_ptr<const Plan>;

struct ScanNode {
  std::shared_ptr<Relation> relation;
  std::vector<size_t> columns;
  bool on_time = false;  // Leaves out late rows.
};

// Filter, then project.
struct MapNode {
  ExprPtr filter;  // May be null.
  std::vector<ExprPtr> outputs;
  std::vector<std::string> names;
};

struct SessionGap {
  int64_t micros;
};

struct WindowSpec {
  std::variant<WindowGrid, SessionGap> shape;
  size_t time = 0;
};

// Adds window_start and window_end, repeating a row for each of its windows.
struct WindowNode {
  WindowSpec window;
  std::vector<size_t> partition;  // Of a session window.
  bool final = false;
};

// Groups by the first `keys` columns. It gives window_end and window_start if it has a window, the keys, and the
// calls. It reports every change unless it is `final`; then it gives each row once, when that can no longer change.
struct AggregateNode {
  size_t keys = 0;
  std::vector<AggregateCall> calls;
  std::optional<WindowSpec> window;
  bool final = false;
};

// Holds changing rows back until they are final.
struct FinalizeNode {};

struct SortNode {
  std::vector<SortKey> keys;
  std::optional<int64_t> needed;  // How many rows a LIMIT above can use.
};

struct LimitNode {
  int64_t skip = 0;
  std::optional<int64_t> count;
};

struct ValuesNode {
  Schema schema;
  Batch rows;
};

using PlanNode =
    std::variant<ScanNode, ValuesNode, MapNode, WindowNode, AggregateNode, FinalizeNode, SortNode, LimitNode>;

struct Plan {
  PlanNode node;
  PlanPtr input;  // Null for a scan and for values.

  // Derived by MakePlan.
  PlanColumns columns;
  bool append_only = true;
  bool waits_for_end = false;  // It gives no row until its input ends.
  int depth = 1;

  template <typename Node>
  const Node* As() const {
    return std::get_if<Node>(&node);
  }
  const Plan& Leaf() const { return input ? input->Leaf() : *this; }
};

PlanPtr MakePlan(PlanNode node, PlanPtr input = nullptr);
PlanPtr MakeScan(const std::shared_ptr<Relation>& relation);
// A map that changes nothing, to be changed by the caller.
MapNode IdentityMap(const PlanColumns& columns);

// The column, among the first `count`, whose watermark best tells when a row is final: the end of a window if there
// is one.
std::optional<size_t> ClosingColumn(const PlanColumns& columns, size_t count);
// The column by whose watermark a sort can release rows early.
std::optional<size_t> ReleaseColumn(const SortNode& sort, const PlanColumns& columns);

}  // namespace tailrace
