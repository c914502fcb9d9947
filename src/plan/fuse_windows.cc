#include <algorithm>
#include <set>

#include "plan/optimize.h"

// Aggregate(Map(Window(x))) becomes Map(Aggregate with the window(Map(x))), if the bounds serve only as keys and the
// keys tell the windows apart.
namespace tailrace {
namespace {

struct Shape {
  const AggregateNode& aggregate;
  const MapNode& map;
  const WindowNode& window;
  size_t start;  // The window's column window_start; window_end is next.

  bool IsBound(const Expr& expr) const { return expr.IsColumn() && expr.column >= start; }
  bool ReadsBound(const ExprPtr& expr) const {
    return expr && AnyNode(*expr, [this](const Expr& node) { return IsBound(node); });
  }
};

bool CanFuse(const Shape& shape) {
  const std::vector<ExprPtr>& outputs = shape.map.outputs;
  for (const AggregateCall& call : shape.aggregate.calls) {
    for (const std::optional<size_t> column : {call.argument, call.filter}) {
      if (column && shape.ReadsBound(outputs[*column])) return false;
    }
  }
  std::set<size_t> key_columns;
  bool computed_key = false;
  for (const ExprPtr& key : std::span(outputs).first(shape.aggregate.keys)) {
    if (key->IsColumn()) {
      key_columns.insert(key->column);
    } else if (shape.ReadsBound(key)) {
      return false;
    }
    computed_key = computed_key || !key->IsColumn();
  }
  const bool has_start = key_columns.erase(shape.start) > 0;
  const bool has_end = key_columns.erase(shape.start + 1) > 0;
  if ((!has_start && !has_end) || shape.ReadsBound(shape.map.filter)) return false;

  const auto* grid = std::get_if<WindowGrid>(&shape.window.window.shape);
  if (grid == nullptr) {  // A filter or a finer key must not change which rows form a session.
    const std::set<size_t> partition(shape.window.partition.begin(), shape.window.partition.end());
    return !shape.map.filter && !computed_key && key_columns == partition;
  }
  if (grid->Overlaps() && !grid->zone.IsUtc()) return has_start && has_end;
  return has_end || !grid->cumulative;
}

PlanPtr Fuse(const Shape& shape, const PlanColumns& columns, const PlanPtr& input) {
  MapNode below{shape.map.filter};
  std::vector<size_t> moved(shape.map.outputs.size());
  AggregateNode fused{.calls = shape.aggregate.calls, .window = shape.window.window, .final = shape.aggregate.final};
  for (size_t i = 0; i < shape.map.outputs.size(); ++i) {
    if (shape.ReadsBound(shape.map.outputs[i])) continue;
    if (i < shape.aggregate.keys) ++fused.keys;
    moved[i] = below.outputs.size();
    below.outputs.push_back(shape.map.outputs[i]);
    below.names.push_back(shape.map.names[i]);
  }
  for (AggregateCall& call : fused.calls) {
    if (call.argument) call.argument = moved[*call.argument];
    if (call.filter) call.filter = moved[*call.filter];
  }
  const size_t time = shape.window.window.time;
  fused.window->time = below.outputs.size();
  below.outputs.push_back(MakeColumnRef(time, input->columns[time].type));
  below.names.push_back(input->columns[time].name);

  MapNode above = IdentityMap(columns);
  for (size_t i = 0; i < columns.size(); ++i) {
    size_t from = 2 + fused.keys + i - shape.aggregate.keys;
    if (i < shape.aggregate.keys) {
      const Expr& key = *shape.map.outputs[i];
      from = shape.IsBound(key) ? shape.start + 1 - key.column : 2 + moved[i];
    }
    above.outputs[i] = MakeColumnRef(from, columns[i].type);
  }
  return MakePlan(std::move(above), MakePlan(std::move(fused), MakePlan(std::move(below), input)));
}

PlanPtr Fused(const PlanPtr& plan) {
  const auto* aggregate = plan->As<AggregateNode>();
  const auto* map = aggregate != nullptr ? plan->Input()->As<MapNode>() : nullptr;
  const auto* window = map != nullptr ? plan->Input()->Input()->As<WindowNode>() : nullptr;
  if (window == nullptr) return plan;
  const PlanPtr& rows = plan->Input()->Input()->Input();
  const Shape shape{*aggregate, *map, *window, rows->columns.size()};
  return CanFuse(shape) ? Fuse(shape, plan->columns, rows) : plan;
}

}  // namespace

PlanPtr FuseWindows(const PlanPtr& plan) { return Transform(plan, Fused); }

}  // namespace tailrace
