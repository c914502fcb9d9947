// Conditions sink as far as they can, and the joins that they reach are planned with them.
//
// A condition that may fail stays where it was written, so that it sees no row that it would not have seen. A copy of
// it sinks in its place, which lets the failing rows pass.

#include <algorithm>
#include <unordered_map>

#include "functions/resolve.h"
#include "plan/asof.h"
#include "plan/joins.h"
#include "plan/late_rows.h"
#include "plan/optimize.h"

namespace tailrace {
namespace {

using JoinKind = JoinNode::Kind;

// Substitution multiplies sizes, so a tower of views could otherwise grow a condition without end.
constexpr size_t kMaxSunkNodes = 4000;

// now() makes a filter an operator of its own, which retracts.
bool MaySink(const Expr& condition) { return !condition.is_volatile && !Contains(condition, Expr::Kind::kNow); }

// Takes out the conditions that `fits` accepts, or copies of them.
template <typename Fits>
Exprs TakeSinking(Exprs& conditions, const Fits& fits) {
  Exprs sinking;
  std::erase_if(conditions, [&](const ExprPtr& condition) {
    if (!MaySink(*condition) || !fits(*condition)) return false;
    const bool is_harmless = IsHarmless(*condition);
    sinking.push_back(is_harmless ? condition : MakeTry(condition));
    return is_harmless;
  });
  return sinking;
}

Exprs TakeWithin(Exprs& conditions, size_t from, size_t to) {
  Exprs sinking = TakeSinking(conditions, [&](const Expr& condition) { return ReadsOnly(condition, from, to); });
  for (ExprPtr& condition : sinking) condition = ShiftColumns(condition, -static_cast<ptrdiff_t>(from));
  return sinking;
}

Exprs TakeOn(Exprs& conditions, const ColumnList& columns) {
  // Values that are equal as keys can still be told apart by a function.
  const auto is_other = [&](const Expr& node) {
    return node.IsColumn() &&
           (std::ranges::count(columns, node.column) == 0 || node.type.IsFloat() || node.type.id == TypeId::kInterval);
  };
  return TakeSinking(conditions,
                     [&](const Expr& condition) { return IsHarmless(condition) && !AnyNode(condition, is_other); });
}

// From a = b and b = 5, a = 5.
void AddImpliedEqualities(Exprs& conditions) {
  const size_t written = conditions.size();
  std::unordered_map<size_t, ExprPtr> constants;
  for (bool found = true; std::exchange(found, false);) {
    for (size_t i = 0; i < written; ++i) {
      const ExprPtr condition = conditions[i];
      for (size_t side = 0; side < 2 && IsCall(*condition, "="); ++side) {
        const ExprPtr& column = condition->args[side];
        const ExprPtr& other = condition->args[1 - side];
        if (!column->IsColumn() || constants.contains(column->column)) continue;
        if (other->IsColumn() && constants.contains(other->column)) {
          conditions.push_back(MakeCall("=", {column, constants[other->column]}, {}));
        } else if (!other->IsConstant()) {
          continue;
        }
        constants[column->column] = other->IsConstant() ? other : ExprPtr(constants[other->column]);
        found = true;
      }
    }
  }
}

// The greatest rank that a condition lets through, and whether that is all it says.
std::optional<std::pair<int64_t, bool>> RankLimit(const Expr& condition, size_t rank) {
  if (!IsComparisonCall(condition) || condition.name == "<>") return std::nullopt;
  const bool swapped = condition.args[0]->IsConstant();
  const Expr& column = *condition.args[swapped ? 1 : 0];
  const Expr& limit = *condition.args[swapped ? 0 : 1];
  if (!column.IsColumn() || column.column != rank || !limit.IsConstant() || !limit.type.IsInteger() ||
      limit.constant.IsNull(0)) {
    return std::nullopt;
  }
  const int64_t value = std::max<int64_t>(limit.constant.Get<int64_t>(0), 0);
  if (condition.name == "=") return std::pair(value, value <= 1);
  if (condition.name[0] != (swapped ? '>' : '<')) return std::nullopt;
  return std::pair(condition.name.size() == 1 ? std::max<int64_t>(value - 1, 0) : value, true);
}

class FilterPusher {
 public:
  explicit FilterPusher(const Plan& plan) {
    for (const Plan* node : NodesOf(plan)) {
      for (const PlanPtr& input : node->inputs) ++readers_[input.get()];
    }
  }

  // Each reader of a leaf gets one of its own.
  PlanPtr Push(const Plan& plan, Exprs conditions) {
    if (plan.As<ScanNode>() != nullptr) return Filter(MakePlan(plan.node), Conjunction(std::move(conditions)));
    PlanPtr result;
    if (IsShared(plan)) {
      Exprs none;
      if (!shared_.contains(&plan)) shared_.emplace(&plan, Sink(plan, none));
      result = shared_[&plan];
    } else {
      result = Sink(plan, conditions);
    }
    return Filter(result, Conjunction(std::move(conditions)));
  }

 private:
  bool IsShared(const Plan& plan) { return readers_[&plan] > 1; }

  // Leaves in `conditions` those that have to stay above it.
  PlanPtr Sink(const Plan& plan, Exprs& conditions) {
    if (plan.inputs.empty()) return plan.shared_from_this();
    if (const auto* map = plan.As<MapNode>()) return SinkIntoMap(*map, plan, conditions);
    if (const auto* join = plan.As<JoinNode>()) return SinkIntoJoin(*join, plan, conditions);
    const size_t width = plan.Input()->columns.size();
    if (const auto* asof = plan.As<AsOfNode>()) {
      PlanPtr left = Push(*plan.inputs[kLeftSide], TakeWithin(conditions, 0, width));
      return PlanAsOf(*asof, std::move(left), Push(*plan.inputs[kRightSide], {}));
    }
    Exprs sinking;
    std::optional<TopNode> ranking;
    if (plan.As<UnionNode>() != nullptr || plan.As<SortNode>() != nullptr) {
      std::swap(sinking, conditions);
    } else if (const auto* aggregate = plan.As<AggregateNode>(); aggregate != nullptr && aggregate->keys > 0) {
      sinking = TakeOn(conditions, ColumnRange(0, aggregate->keys));
    } else if (plan.As<ExpandNode>() != nullptr || plan.As<RepeatNode>() != nullptr) {
      sinking = TakeWithin(conditions, 0, width);
    } else if (const auto* window = plan.As<BracketNode>(); window != nullptr && !window->bracket.in_rows) {
      sinking = TakeWithin(conditions, 0, width);
    } else if (const auto* top = plan.As<TopNode>()) {
      sinking = TakeOn(conditions, top->ordering.partition);
    } else if (const auto* match = plan.As<MatchNode>()) {
      const ColumnList& keys = match->ordering.partition;
      Exprs key_columns;
      for (const size_t key : keys) key_columns.push_back(MakeColumnRef(key, plan.Input()->columns[key].type));
      sinking = TakeOn(conditions, ColumnRange(0, keys.size()));
      for (ExprPtr& condition : sinking) condition = Substitute(condition, key_columns);
    } else if (const auto* over = plan.As<OverNode>()) {
      sinking = TakeOn(conditions, over->ordering.partition);
      ranking = AsTop(*over, width, conditions);
    }
    Plans inputs;
    for (const PlanPtr& input : plan.inputs) inputs.push_back(Push(*input, sinking));
    return OnTime(ranking ? MakePlan(std::move(*ranking), std::move(inputs)) : MakePlan(plan.node, std::move(inputs)));
  }

  PlanPtr SinkIntoMap(const MapNode& map, const Plan& plan, Exprs& conditions) {
    Exprs sinking = Conjuncts(map.filter);
    size_t largest = 1;
    for (const ExprPtr& output : map.outputs)
      largest = std::max(largest, output->is_volatile ? kMaxSunkNodes : output->nodes);
    const auto fits = [&](const ExprPtr& condition) {
      return largest == 1 || largest * condition->nodes < kMaxSunkNodes;
    };
    const auto staying = std::ranges::find_if_not(conditions, fits);
    for (auto one = conditions.begin(); one != staying; ++one)
      std::ranges::move(Conjuncts(Substitute(*one, map.outputs)), std::back_inserter(sinking));
    conditions.erase(conditions.begin(), staying);
    return MakePlan(MapNode{nullptr, map.outputs, map.names}, Push(*plan.Input(), std::move(sinking)));
  }

  // An outer join whose padded rows the conditions would drop is an inner one.
  static JoinKind Strengthened(const JoinNode& join, const Plan& plan, const Exprs& conditions) {
    const size_t width = plan.inputs[kLeftSide]->columns.size();
    const auto rejects = [&](size_t from, size_t to) {
      return std::ranges::any_of(conditions, [&](const ExprPtr& one) { return RejectsNulls(*one, from, to); });
    };
    const JoinKind kind = join.kind == JoinKind::kFull && rejects(0, width) ? JoinKind::kLeft : join.kind;
    return kind == JoinKind::kLeft && rejects(width, SIZE_MAX) ? JoinKind::kInner : kind;
  }

  PlanPtr SinkIntoJoin(JoinNode join, const Plan& plan, Exprs& conditions) {
    join.kind = Strengthened(join, plan, conditions);
    if (join.kind == JoinKind::kInner && !join.lookup) return SinkIntoInnerJoins(plan, conditions);
    const size_t width = plan.inputs[kLeftSide]->columns.size();
    Exprs own = Conjuncts(join.condition);
    Exprs left;
    Exprs right;
    if (join.kind == JoinKind::kInner || join.kind == JoinKind::kSemi) left = TakeWithin(own, 0, width);
    if (join.kind != JoinKind::kFull) {
      std::ranges::move(TakeWithin(conditions, 0, width), std::back_inserter(left));
      right = TakeWithin(own, width, SIZE_MAX);
      // Only a filter can follow the clock.
      std::erase_if(own, [&](const ExprPtr& condition) {
        const bool sinks = Contains(*condition, Expr::Kind::kNow) && ReadsOnly(*condition, width, SIZE_MAX);
        if (sinks) right.push_back(ShiftColumns(condition, -static_cast<ptrdiff_t>(width)));
        return sinks;
      });
    }
    PlanPtr left_rows = Push(*plan.inputs[kLeftSide], std::move(left));
    return PlanJoin(std::move(join), std::move(left_rows), Push(*plan.inputs[kRightSide], std::move(right)), own);
  }

  // Inner joins, with the maps between them that only filter and pick columns, as one join of many inputs.
  struct Product {
    std::vector<const Plan*> inputs;
    size_t width = 0;
    Exprs conditions;
  };

  bool LeadsToInnerJoin(const Plan* plan) {
    for (; !IsShared(*plan); plan = plan->Input().get()) {
      if (const auto* join = plan->As<JoinNode>()) return join->kind == JoinKind::kInner && !join->lookup;
      const auto* map = plan->As<MapNode>();
      if (map == nullptr || !std::ranges::all_of(map->outputs, &Expr::IsColumn) ||
          AnyExpression(*plan, &Expr::is_volatile))
        break;
    }
    return false;
  }

  // Gives the plan's columns among those of the product.
  Exprs Flatten(const Plan& plan, Product& product) {
    Exprs columns;
    for (const PlanPtr& input : plan.inputs) {
      if (LeadsToInnerJoin(input.get())) {
        std::ranges::move(Flatten(*input, product), std::back_inserter(columns));
        continue;
      }
      product.inputs.push_back(input.get());
      std::ranges::move(ColumnRefs(input->columns, product.width), std::back_inserter(columns));
      product.width += input->columns.size();
    }
    const auto* map = plan.As<MapNode>();
    for (const ExprPtr& condition : Conjuncts(map != nullptr ? map->filter : plan.As<JoinNode>()->condition)) {
      product.conditions.push_back(Substitute(condition, columns));
    }
    if (map == nullptr) return columns;
    Exprs picked;
    for (const ExprPtr& output : map->outputs) picked.push_back(columns[output->column]);
    return picked;
  }

  PlanPtr SinkIntoInnerJoins(const Plan& plan, Exprs& above) {
    Product product;
    const Exprs columns = Flatten(plan, product);
    Exprs& conditions = product.conditions;
    for (const ExprPtr& condition : std::exchange(above, {})) conditions.push_back(Substitute(condition, columns));
    AddImpliedEqualities(conditions);

    Plans inputs;
    std::vector<std::pair<size_t, size_t>> ranges;
    for (const Plan* input : product.inputs) {
      const size_t first = ranges.empty() ? 0 : ranges.back().second;
      ranges.emplace_back(first, first + input->columns.size());
      inputs.push_back(Push(*input, TakeWithin(conditions, first, ranges.back().second)));
    }
    // An equality between inputs is taken as it is, even if it may fail: without it there would be a cross product.
    Exprs links;
    std::erase_if(conditions, [&](const ExprPtr& condition) {
      const auto is_within = [&](const auto& range) { return ReadsOnly(*condition, range.first, range.second); };
      if (!MaySink(*condition) || std::ranges::any_of(ranges, is_within)) return false;
      const bool moves = inputs.size() == 2 || IsHarmless(*condition) || AsEquality(*condition);
      links.push_back(moves ? condition : MakeTry(condition));
      return moves;
    });
    ColumnList picked;
    for (const ExprPtr& column : columns) picked.push_back(column->column);
    return Project(Filter(OrderJoins(inputs, links), Conjunction(std::move(conditions))), picked);
  }

  std::unordered_map<const Plan*, size_t> readers_;
  std::unordered_map<const Plan*, PlanPtr> shared_;
};

}  // namespace

std::optional<TopNode> AsTop(const OverNode& over, size_t rank, Exprs& conditions) {
  if (over.calls.size() != 1 || over.calls[0].function > OverCall::Function::kDenseRank) return std::nullopt;
  TopNode top{
      .ordering = over.ordering, .ranking = static_cast<TopNode::Ranking>(over.calls[0].function), .gives_rank = true};
  std::erase_if(conditions, [&](const ExprPtr& condition) {
    const auto limit = RankLimit(*condition, rank);
    if (limit) top.count = std::min(top.count.value_or(INT64_MAX), limit->first);
    return limit && limit->second;
  });
  return top.count ? std::optional(top) : std::nullopt;
}

PlanPtr PushFilters(const PlanPtr& plan) { return FilterPusher(*plan).Push(*plan, {}); }

}  // namespace tailrace
