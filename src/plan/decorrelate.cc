// The general method is Neumann and Kemper's ("Unnesting Arbitrary Queries", 2015): the domain of the parameters is
// pushed down the subquery until nothing below depends on it. It costs a DISTINCT and a join back, and loses the outer
// rows' time, so the common shapes go without it.

#include "plan/decorrelate.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "functions/resolve_aggregate.h"
#include "plan/late_rows.h"
#include "plan/optimize.h"

namespace tailrace {
namespace {

using JoinKind = JoinNode::Kind;

// NOT IN needs its subquery three times, and a correlated one cannot be shared, so nesting them multiplies the plan.
constexpr size_t kMaxCorrelatedNodes = 10'000;

bool IsUnitRow(const Plan& plan) {
  const auto* values = plan.As<ValuesNode>();
  return values != nullptr && values->rows.rows == 1 && values->schema.empty();
}

const Parameter* FindParameter(const OuterValues& parameters, const Expr& node) {
  if (node.kind != Expr::Kind::kParameter) return nullptr;
  const auto found = std::ranges::find(parameters, node.column, &Parameter::number);
  return found == parameters.end() ? nullptr : &*found;
}

ColumnList operator+(ColumnList a, const ColumnList& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

// Each plan that it makes has the columns of the domain and then those of the plan that it was given.
class Pusher {
 public:
  // The values of the parameters are over the domain.
  Pusher(PlanPtr domain, const Plan& plan, OuterValues parameters)
      : domain_(std::move(domain)), width_(domain_->columns.size()), parameters_(std::move(parameters)) {
    const std::vector<const Plan*> nodes = NodesOf(plan);
    if (nodes.size() > kMaxCorrelatedNodes)
      throw Error(sqlstate::kTooComplex, "correlated subqueries are nested too deeply");
    // A recursive query that depends on the parameters makes the readers of its table do so, which come before it.
    for (bool found_table = true; std::exchange(found_table, false);) {
      for (const Plan* node : nodes) {
        const auto* leaf = node->As<LoopInputNode>();
        if (std::ranges::any_of(node->inputs, [&](const PlanPtr& input) { return Depends(*input); }) ||
            AnyExpression(*node, [&](const Expr& part) { return FindParameter(parameters_, part) != nullptr; }) ||
            (leaf != nullptr && tables_.contains(leaf->relation.get()))) {
          dependent_.insert(node);
          if (const auto* recursive = node->As<RecursiveNode>()) found_table = AddTable(*recursive) || found_table;
        }
      }
    }
  }

  // Whether it treats each row of the domain on its own, so that the domain need not be distinct.
  bool IsLinear() const {
    return std::ranges::all_of(dependent_, [&](const Plan* node) {
      if (const auto* join = node->As<JoinNode>())
        return join->kind != JoinKind::kFull && !Depends(*node->inputs[kRightSide]);
      return node->As<MapNode>() != nullptr || node->As<ExpandNode>() != nullptr || node->As<UnionNode>() != nullptr;
    });
  }

  PlanPtr Push(const PlanPtr& plan) {
    PlanPtr& pushed = pushed_[plan.get()];
    if (pushed) return pushed;
    if (!Depends(*plan)) return pushed = IsUnitRow(*plan) ? domain_ : MakePlan(JoinNode(), {domain_, plan});
    PlanNode node = plan->node;
    for (size_t* column : ColumnReferences(node)) *column += width_;
    for (ExprPtr* expr : Expressions(node))
      *expr = WithValues(ShiftColumns(*expr, static_cast<ptrdiff_t>(width_)), parameters_);
    return pushed = std::visit([&](auto& one) { return PushInto(one, *plan); }, node);
  }

 private:
  bool Depends(const Plan& plan) const { return dependent_.contains(&plan); }
  ColumnList Domain() const { return ColumnRange(0, width_); }

  // False if it has been added before.
  bool AddTable(const RecursiveNode& recursive) {
    std::shared_ptr<Relation>& wider = tables_[recursive.table.get()];
    if (wider) return false;
    wider = std::make_shared<Relation>(*recursive.table);
    wider->columns.clear();
    for (const PlanColumn& column : domain_->columns) wider->columns.push_back({column.name, column.type});
    std::ranges::copy(recursive.table->columns, std::back_inserter(wider->columns));
    return true;
  }

  ExprPtr SameDomain(size_t second) const {
    const Exprs others = ColumnRefs(domain_->columns, second);
    Exprs tests = ColumnRefs(domain_->columns);
    for (size_t i = 0; i < width_; ++i) tests[i] = MakeNotDistinct(tests[i], others[i]);
    return Conjunction(std::move(tests));
  }

  PlanPtr PushInto(MapNode& map, const Plan& plan) {
    const MapNode domain = IdentityMap(domain_->columns);
    map.outputs.insert(map.outputs.begin(), domain.outputs.begin(), domain.outputs.end());
    map.names.insert(map.names.begin(), domain.names.begin(), domain.names.end());
    return MakePlan(std::move(map), Push(plan.Input()));
  }

  // Without GROUP BY there is a row even for the values that have no input.
  PlanPtr PushInto(AggregateNode& aggregate, const Plan& plan) {
    const bool is_global = aggregate.keys == 0;
    aggregate.keys += width_;
    PlanPtr groups = MakePlan(aggregate, Push(plan.Input()));
    if (!is_global) return groups;
    MapNode map = IdentityMap(groups->columns);
    for (size_t i = 0; i < aggregate.calls.size(); ++i) {
      map.outputs[width_ + i] =
          OrOfNothing(ShiftColumns(map.outputs[width_ + i], static_cast<ptrdiff_t>(width_)), plan, i);
    }
    return MakePlan(std::move(map), MakePlan(JoinNode{JoinKind::kLeft, SameDomain(width_)}, {domain_, groups}));
  }

  PlanPtr PushInto(JoinNode& join, const Plan& plan) {
    const PlanPtr& left = plan.inputs[kLeftSide];
    const PlanPtr& right = plan.inputs[kRightSide];
    if (join.kind != JoinKind::kFull && !Depends(*right)) return MakePlan(std::move(join), {Push(left), right});
    if (join.lookup)
      throw Error(sqlstate::kNotSupported, "a table that is looked up cannot use the columns of an outer query");
    const size_t second = width_ + left->columns.size();
    join.condition =
        Conjunction({SameDomain(second), ShiftColumns(join.condition, static_cast<ptrdiff_t>(width_), second)});
    const PlanPtr joined = MakePlan(join, {Push(left), Push(right)});
    if (!join.GivesRight()) return joined;
    MapNode map = IdentityMap(joined->columns);
    for (size_t i = 0; i < width_ && join.kind == JoinKind::kFull; ++i)
      map.outputs[i] = MakeCoalesce(map.outputs[i], map.outputs[second + i]);
    return Project(MakePlan(std::move(map), joined),
                   ColumnRange(0, second) + ColumnRange(second + width_, right->columns.size()));
  }

  PlanPtr PushInto(RecursiveNode& recursive, const Plan& plan) {
    if (!recursive.linear) {
      throw Error(sqlstate::kNotSupported,
                  "recursive query \"{}\" looks at the rows of a round together, so it cannot use the columns of an "
                  "outer query",
                  recursive.table->name);
    }
    recursive.table = tables_.at(recursive.table.get());
    return MakePlan(std::move(recursive), {Push(plan.inputs[0]), Push(plan.inputs[1])});
  }

  PlanPtr PushInto(LoopInputNode& leaf, const Plan& /*plan*/) {
    return MakePlan(LoopInputNode{tables_.at(leaf.relation.get()), ColumnRange(0, width_ + leaf.columns.size())});
  }

  PlanPtr PushInto(SortNode& /*sort*/, const Plan& plan) { return Push(plan.Input()); }

  PlanPtr PushInto(LimitNode& /*limit*/, const Plan& plan) {
    const PlanPtr top = kept_.emplace_back(LimitAsTop(plan, UnsortedInput(plan)));
    dependent_.insert(top.get());
    return Push(top);
  }

  template <typename Node>
  PlanPtr PushInto(Node& node, const Plan& plan) {
    if constexpr (requires { node.ordering; }) {
      node.ordering.partition = Domain() + node.ordering.partition;
    } else if constexpr (std::is_same_v<Node, WindowNode>) {
      if (std::holds_alternative<SessionGap>(node.window.shape)) node.partition = Domain() + node.partition;
    } else if constexpr (!std::is_same_v<Node, ExpandNode> && !std::is_same_v<Node, RepeatNode> &&
                         !std::is_same_v<Node, UnionNode>) {
      throw Error(sqlstate::kNotSupported, "a join in time cannot use the columns of an outer query");
    }
    Plans inputs;
    for (const PlanPtr& input : plan.inputs) inputs.push_back(Push(input));
    return MakePlan(std::move(node), std::move(inputs));
  }

  PlanPtr domain_;
  size_t width_;
  OuterValues parameters_;
  std::unordered_set<const Plan*> dependent_;
  std::unordered_map<const Plan*, PlanPtr> pushed_;
  std::unordered_map<const Relation*, std::shared_ptr<Relation>> tables_;  // Recursive ones, with the domain in front.
  Plans kept_;  // So that their addresses are not used again.
};

// If the right side is maps over something without parameters, their filters can be the join's condition.
PlanPtr JoinWithoutDomain(JoinKind kind, const PlanPtr& left, const PlanPtr& right, const OuterValues& parameters,
                          const ExprPtr& condition) {
  Peeled peeled = Peel(right);
  const bool gives_columns = std::ranges::all_of(peeled.outputs, &Expr::IsColumn);
  if (!UsedParameters(*peeled.rows, parameters).empty() || (kind == JoinKind::kLeft && !gives_columns)) return nullptr;
  const auto width = std::ssize(left->columns);
  MapNode map = IdentityMap(left->columns);
  for (size_t i = 0; i < peeled.outputs.size(); ++i) {
    map.outputs.push_back(WithValues(ShiftColumns(peeled.outputs[i], width), parameters));
    map.names.push_back(right->columns[i].name);
  }
  for (ExprPtr& one : peeled.conditions) one = WithValues(ShiftColumns(one, width), parameters);
  if (condition) peeled.conditions.push_back(Substitute(condition, map.outputs));
  const PlanPtr joined = MakePlan(JoinNode{kind, Conjunction(std::move(peeled.conditions))}, {left, peeled.rows});
  return kind == JoinKind::kLeft ? MakePlan(std::move(map), joined) : joined;
}

}  // namespace

OuterValues UsedParameters(const Plan& plan, const OuterValues& parameters) {
  if (parameters.empty()) return {};
  std::unordered_set<size_t> numbers;
  for (const Plan* node : NodesOf(plan)) {
    AnyExpression(*node, [&](const Expr& part) {
      if (part.kind == Expr::Kind::kParameter) numbers.insert(part.column);
      return false;
    });
  }
  OuterValues used = parameters;
  std::erase_if(used, [&](const Parameter& one) { return !numbers.contains(one.number); });
  return used;
}

ExprPtr WithValues(const ExprPtr& expr, const OuterValues& parameters) {
  return Rewrite(expr, [&](const ExprPtr& node) {
    const Parameter* parameter = FindParameter(parameters, *node);
    return parameter != nullptr ? parameter->value : nullptr;
  });
}

bool IsHarmless(const Plan& plan) {
  return std::ranges::all_of(NodesOf(plan), [](const Plan* node) {
    PlanNode copy = node->node;
    return node->As<ExpandNode>() == nullptr && node->As<RecursiveNode>() == nullptr &&
           std::ranges::all_of(Expressions(copy), [](const ExprPtr* expr) { return IsHarmless(**expr); });
  });
}

ExprPtr OrOfNothing(const ExprPtr& result, const Plan& aggregate, size_t call) {
  const AggregateCall& one = aggregate.As<AggregateNode>()->calls[call];
  const Column nothing =
      AggregateOfNothing(one, one.argument ? aggregate.Input()->columns[*one.argument].type : Type());
  return nothing.IsNull(0) ? result : MakeCoalesce(result, MakeConstant(nothing));
}

Peeled Peel(const PlanPtr& plan) {
  Peeled peeled{plan, {}, ColumnRefs(plan->columns)};
  for (; peeled.rows->As<MapNode>() != nullptr && !AnyExpression(*peeled.rows, &Expr::is_volatile);
       peeled.rows = PlanPtr(peeled.rows->Input())) {
    const MapNode& map = *peeled.rows->As<MapNode>();
    Exprs conditions = Conjuncts(map.filter);
    for (const ExprPtr& condition : peeled.conditions) conditions.push_back(Substitute(condition, map.outputs));
    peeled.conditions = std::move(conditions);
    for (ExprPtr& output : peeled.outputs) output = Substitute(output, map.outputs);
  }
  return peeled;
}

PlanPtr RelyingOnTime(const PlanPtr& outer, const Plan& plan, const OuterValues& parameters) {
  const auto is_event_time = [&](const Parameter& one) {
    return one.value->IsColumn() && outer->columns[one.value->column].time.IsEventTime();
  };
  const bool is_in_time =
      std::ranges::any_of(parameters, is_event_time) && std::ranges::any_of(NodesOf(plan), &Plan::HasEventTime);
  return is_in_time ? WithoutLateRows(outer) : outer;
}

PlanPtr DomainOf(const PlanPtr& outer, const OuterValues& parameters, const ExprPtr& guard) {
  MapNode map{guard ? MakeTry(guard) : nullptr};
  for (const Parameter& parameter : parameters) {
    map.outputs.push_back(parameter.value);
    map.names.push_back(parameter.value->IsColumn() ? outer->columns[parameter.value->column].name : "outer");
  }
  return MakePlan(AggregateNode{parameters.size()}, MakePlan(std::move(map), outer));
}

PlanPtr ForEachValue(const PlanPtr& domain, const PlanPtr& plan, const OuterValues& parameters) {
  OuterValues columns = parameters;
  for (size_t i = 0; i < columns.size(); ++i) columns[i].value = MakeColumnRef(i, columns[i].value->type);
  return Pusher(domain, *plan, std::move(columns)).Push(plan);
}

ExprPtr MatchDomain(const OuterValues& parameters, size_t first) {
  Exprs tests;
  for (const Parameter& one : parameters)
    tests.push_back(MakeNotDistinct(one.value, MakeColumnRef(first++, one.value->type)));
  return Conjunction(std::move(tests));
}

PlanPtr DependentJoin(JoinKind kind, const PlanPtr& left, const PlanPtr& right, const OuterValues& all_parameters,
                      const ExprPtr& condition, const ExprPtr& guard) {
  const OuterValues parameters = UsedParameters(*right, all_parameters);
  if (kind == JoinKind::kInner && IsUnitRow(*left) && !condition) return right;
  if (parameters.empty()) return MakePlan(JoinNode{kind, condition}, {left, right});
  if (kind == JoinKind::kInner) {
    if (Pusher pusher(left, *right, parameters); pusher.IsLinear()) return Filter(pusher.Push(right), condition);
  } else if (kind == JoinKind::kLeft && !condition && right->As<ExpandNode>() != nullptr &&
             IsUnitRow(*right->Input())) {
    ExpandNode expand = *Pusher(left, *right, parameters).Push(right)->As<ExpandNode>();
    expand.keeps_empty = true;
    return MakePlan(std::move(expand), left);
  } else if (PlanPtr joined = guard ? nullptr : JoinWithoutDomain(kind, left, right, parameters, condition)) {
    return joined;
  }
  const size_t width = left->columns.size();
  const JoinNode join{
      kind, Conjunction({MatchDomain(parameters, width), ShiftColumns(condition, std::ssize(parameters), width)})};
  const PlanPtr outer = RelyingOnTime(left, *right, parameters);
  const PlanPtr joined = MakePlan(join, {outer, ForEachValue(DomainOf(outer, parameters, guard), right, parameters)});
  if (!join.GivesRight()) return joined;
  return Project(joined, ColumnRange(0, width) + ColumnRange(width + parameters.size(), right->columns.size()));
}

}  // namespace tailrace
