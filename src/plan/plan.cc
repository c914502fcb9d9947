#include "plan/plan.h"

#include <algorithm>

#include "base/text.h"
#include "sql/parser.h"

namespace tailrace {
namespace {

// A query is a handful of nodes, and the passes over a plan are recursive.
constexpr int kMaxPlanDepth = 3 * kMaxNesting;

// Only scans and maps know which rows are late, so an event time means nothing above any other node.
PlanColumns WithoutEventTimes(PlanColumns columns) {
  for (PlanColumn& column : columns) {
    if (!column.time.IsBounded()) column.time = {};
  }
  return columns;
}

// Rows are held until the closing column's watermark passes. The other columns' watermarks run ahead of such rows,
// except that a window's start keeps pace with its end.
void HoldBackBy(std::optional<size_t> closing, PlanColumns& columns) {
  const TimeInfo kept = closing ? columns[*closing].time : TimeInfo();
  for (size_t i = 0; i < columns.size(); ++i) {
    if (i != closing && !(kept.window && columns[i].time.window == kept.window)) columns[i].time = {};
  }
}

PlanColumn BoundColumn(const PlanColumn& time, TimeInfo::Bound bound, const std::shared_ptr<const void>& window) {
  return {
      bound == TimeInfo::Bound::kStart ? "window_start" : "window_end",
      time.type,
      {TimeInfo::Order::kBounded, time.time.IsBounded() && time.time.advances, time.time.wall_clock, bound, window}};
}

class PropertyDeriver {
 public:
  explicit PropertyDeriver(Plan& plan) : plan_(plan) {}

  void operator()(const ScanNode& scan) {
    const Relation& relation = *scan.relation;
    for (const size_t index : scan.columns) {
      const bool is_late_mark = index == relation.columns.size();
      PlanColumn& column =
          plan_.columns.emplace_back(is_late_mark ? PlanColumn{"late", TypeId::kBoolean} : relation.columns[index]);
      if (scan.on_time && column.time.order != TimeInfo::Order::kNone) column.time.order = TimeInfo::Order::kBounded;
    }
    plan_.append_only = relation.append_only;
  }

  void operator()(const ValuesNode& values) {
    for (const Field& field : values.schema) plan_.columns.push_back({field.name, field.type});
  }

  void operator()(const MapNode& map) {
    for (size_t i = 0; i < map.outputs.size(); ++i) {
      const Expr& output = *map.outputs[i];
      plan_.columns.push_back(
          {map.names[i], output.type, output.IsColumn() ? Input()[output.column].time : TimeInfo()});
    }
  }

  void operator()(const WindowNode& node) {
    const PlanColumn& time = Input()[node.window.time];
    const auto window = std::make_shared<char>();
    plan_.columns = WithoutEventTimes(Input());
    plan_.columns.push_back(BoundColumn(time, TimeInfo::Bound::kStart, window));
    plan_.columns.push_back(BoundColumn(time, TimeInfo::Bound::kEnd, window));
    if (std::holds_alternative<WindowGrid>(node.window.shape)) return;
    Hold(plan_.columns.size() - 1, node.final);
    if (time.time.IsBounded()) {  // No row is before the start of its session window.
      plan_.columns[node.window.time].time = {TimeInfo::Order::kBounded, time.time.advances, time.time.wall_clock};
    }
  }

  void operator()(const AggregateNode& node) {
    if (node.window) {
      const auto window = std::make_shared<char>();
      plan_.columns.push_back(BoundColumn(Input()[node.window->time], TimeInfo::Bound::kEnd, window));
      plan_.columns.push_back(BoundColumn(Input()[node.window->time], TimeInfo::Bound::kStart, window));
    }
    plan_.columns.insert(plan_.columns.end(), Input().begin(), Input().begin() + static_cast<ptrdiff_t>(node.keys));
    Hold(node.window ? 0 : ClosingColumn(Input(), node.keys), node.final);
    for (const AggregateCall& call : node.calls) {
      const PlanColumn argument = call.argument ? Input()[*call.argument] : PlanColumn{"*"};
      const std::string name =
          fmt::format("{}({}{}){}", AggregateName(call.kind), call.distinct ? "DISTINCT " : "", argument.name,
                      call.filter ? fmt::format(" FILTER (WHERE {})", Input()[*call.filter].name) : "");
      plan_.columns.push_back({name, AggregateType(call.kind, argument.type)});
    }
  }

  void operator()(const FinalizeNode& /*node*/) {
    plan_.columns = Input();
    Hold(ClosingColumn(Input(), Input().size()), /*final=*/true);
  }

  void operator()(const SortNode& sort) {
    plan_.columns = Input();
    const std::optional<size_t> release = ReleaseColumn(sort, Input());
    for (size_t i = 0; i < plan_.columns.size(); ++i) {
      if (i != release) plan_.columns[i].time = {};
    }
    plan_.waits_for_end = plan_.waits_for_end || !release;
  }

  void operator()(const LimitNode& /*node*/) { plan_.columns = WithoutEventTimes(Input()); }

 private:
  const PlanColumns& Input() const { return plan_.input->columns; }

  void Hold(std::optional<size_t> closing, bool final) {
    HoldBackBy(closing, plan_.columns);
    plan_.append_only = final;
    if (final && !(closing && plan_.columns[*closing].time.advances)) plan_.waits_for_end = true;
  }

  Plan& plan_;
};

}  // namespace

Schema SchemaOf(const PlanColumns& columns) {
  Schema schema;
  for (const PlanColumn& column : columns) schema.push_back({column.name, column.type});
  return schema;
}

bool Relation::MarksLateRows() const {
  return std::ranges::any_of(columns, [](const PlanColumn& c) { return c.time.order == TimeInfo::Order::kEventTime; });
}

PlanPtr MakePlan(PlanNode node, PlanPtr input) {
  auto plan = std::make_shared<Plan>();
  plan->node = std::move(node);
  plan->input = std::move(input);
  if (plan->input) {
    plan->append_only = plan->input->append_only;
    plan->waits_for_end = plan->input->waits_for_end;
    plan->depth = plan->input->depth + 1;
  }
  if (plan->depth > kMaxPlanDepth) throw Error(sqlstate::kTooComplex, "queries and views are nested too deeply");
  std::visit(PropertyDeriver(*plan), plan->node);
  return plan;
}

PlanPtr MakeScan(const std::shared_ptr<Relation>& relation) {
  ScanNode scan{relation};
  for (size_t i = 0; i < relation->columns.size(); ++i) scan.columns.push_back(i);
  return MakePlan(std::move(scan));
}

MapNode IdentityMap(const PlanColumns& columns) {
  MapNode map;
  for (size_t i = 0; i < columns.size(); ++i) {
    map.outputs.push_back(MakeColumnRef(i, columns[i].type));
    map.names.push_back(columns[i].name);
  }
  return map;
}

std::optional<size_t> ClosingColumn(const PlanColumns& columns, size_t count) {
  const auto merit = [&](size_t i) { return std::pair(columns[i].time.advances, columns[i].time.bound); };
  std::optional<size_t> best;
  for (size_t i = 0; i < count; ++i) {
    if (columns[i].time.IsBounded() && (!best || merit(i) > merit(*best))) best = i;
  }
  return best;
}

std::optional<size_t> ReleaseColumn(const SortNode& sort, const PlanColumns& columns) {
  const SortKey& first = sort.keys.front();
  const TimeInfo& time = columns[first.column].time;
  if (first.descending || time.bound == TimeInfo::Bound::kNone || !time.advances) return std::nullopt;
  return first.column;
}

}  // namespace tailrace
