#include "plan/arrival_lookup.h"

#include <algorithm>

#include "plan/subqueries.h"

namespace tailrace {
namespace {

void CheckReadsOnlyTables(const Plan& subquery) {
  for (const Plan* node : NodesOf(subquery)) {
    const auto* scan = node->As<ScanNode>();
    const bool is_stream = scan != nullptr && !scan->relation->StoresRows() && node->lifetime > Lifetime::kLoaded;
    if (!is_stream && node->As<RuleNode>() == nullptr) continue;
    throw Error(sqlstate::kBadDefinition, "a subquery here can look up tables and materialized views, but no stream")
        .WithHint(
            "For the events of a stream, a rule can write NOT Type(...) WITHIN ..., or an aggregate such as "
            "Count(Type(...) "
            "WITHIN ...).");
  }
}

// The joins that lead down to `stand_in`, as lookups on the stream.
PlanPtr AsLookups(const PlanPtr& joined, const PlanPtr& stand_in, const PlanPtr& stream) {
  if (joined == stand_in) return stream;
  PlanNode node = joined->node;
  Plans inputs = joined->inputs;
  if (auto* join = std::get_if<JoinNode>(&node)) {
    if (std::ranges::count(NodesOf(*inputs[kRightSide]), stand_in.get()) > 0) {
      throw Error(sqlstate::kNotSupported, "this subquery cannot be looked up as an event arrives")
          .WithHint(
              "Use the event's values only in the subquery's own WHERE, with no GROUP BY, ORDER BY or LIMIT, and if it "
              "gives one value, only in equalities. A view can do the rest.");
    }
    join->lookup = true;
  }
  inputs[kLeftSide] = AsLookups(inputs[kLeftSide], stand_in, stream);
  return MakePlan(std::move(node), std::move(inputs));
}

}  // namespace

ExprPtr LookUpOnArrival(PlanPtr& stream, const ExprPtr& expr) {
  AnyNode(*expr, [](const Expr& node) {
    if (node.kind == Expr::Kind::kSubquery) CheckReadsOnlyTables(*SubqueryOf(node).plan);
    return false;
  });
  const PlanPtr stand_in = MakePlan(ValuesNode{SchemaOf(stream->columns)});
  PlanPtr joined = stand_in;
  ExprPtr value = LowerSubqueries(joined, expr);
  stream = AsLookups(joined, stand_in, stream);
  return value;
}

}  // namespace tailrace
