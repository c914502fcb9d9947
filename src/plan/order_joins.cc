// Greedy. The input that lasts longest goes first, or else the largest: it is the one that passes through while the
// others are stored. Each next one is that which is most tightly linked to those so far.

#include <algorithm>
#include <tuple>

#include "plan/joins.h"

namespace tailrace {
namespace {

double EstimateRows(const Plan& plan) {
  constexpr size_t kUnknownRows = 1'000'000;
  double share = 1;
  const Plan* node = &plan;
  for (; !node->inputs.empty(); node = node->Input().get()) {
    if (node->IsUniqueOn({})) return 1;
    if (node->As<AggregateNode>() != nullptr) share /= 10;
    const auto* map = node->As<MapNode>();
    for (const ExprPtr& condition : Conjuncts(map != nullptr ? map->filter : nullptr))
      share /= AsEquality(*condition) ? 20 : 3;
  }
  const auto* scan = node->As<ScanNode>();
  const auto* values = node->As<ValuesNode>();
  // What a relation holds now says little about what it will hold while a standing query runs.
  const bool is_known = scan != nullptr && node->lifetime <= Lifetime::kLoaded;
  const size_t rows = values != nullptr ? values->rows.rows
                      : is_known        ? scan->relation->CountRows().value_or(kUnknownRows)
                                        : kUnknownRows;
  return share * static_cast<double>(rows);
}

class JoinOrderer {
 public:
  JoinOrderer(const Plans& inputs, const Exprs& conditions) : inputs_(inputs), group_of_(inputs.size(), kNone) {
    for (size_t input = 0; input < inputs.size(); ++input) {
      first_column_.push_back(input_of_.size());
      input_of_.resize(input_of_.size() + inputs[input]->columns.size(), input);
      rows_.push_back(EstimateRows(*inputs[input]));
    }
    place_.resize(input_of_.size());
    for (const ExprPtr& condition : conditions) open_.push_back({condition, InputsOf(*condition)});
  }

  PlanPtr Order() {
    PlanPtr all;
    while (const std::optional<size_t> start = Start()) {
      // A group is numbered by its first input, and what has been put together is group number `whole_`.
      PlanPtr group = Take(*start, *start, 0);
      while (const std::optional<size_t> next = Next(*start))
        group = Join(group, Take(*next, *start, group->columns.size()), *start);
      if (!all) {
        all = group;
        whole_ = *start;
        continue;
      }
      for (size_t column = 0; column < place_.size(); ++column) {
        if (group_of_[input_of_[column]] == *start) place_[column] += all->columns.size();
      }
      std::ranges::replace(group_of_, *start, whole_);
      all = Join(all, group, whole_);
    }
    return Project(all, place_);
  }

 private:
  static constexpr size_t kNone = SIZE_MAX;

  struct Condition {
    ExprPtr expr;
    ColumnList inputs;
  };

  ColumnList InputsOf(const Expr& expr) const {
    ColumnList inputs;
    AnyNode(expr, [&](const Expr& node) {
      if (node.IsColumn() && std::ranges::find(inputs, input_of_[node.column]) == inputs.end())
        inputs.push_back(input_of_[node.column]);
      return false;
    });
    return inputs;
  }

  std::optional<size_t> Start() const {
    const auto merit = [&](size_t i) {
      const bool has_time =
          std::ranges::any_of(inputs_[i]->columns, [](const PlanColumn& c) { return c.time.advances; });
      // In a loop, the recursive table is what passes through.
      const bool is_loop = inputs_[i]->Leaf().As<LoopInputNode>() != nullptr;
      return std::tuple(is_loop, inputs_[i]->lifetime, has_time,
                        inputs_[i]->lifetime <= Lifetime::kLoaded ? rows_[i] : 0);
    };
    std::optional<size_t> best;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (group_of_[i] == kNone && (!best || merit(i) > merit(*best))) best = i;
    }
    return best;
  }

  struct Link {
    bool exists = false;
    bool by_equality = false;
    bool in_time = false;
    ColumnList key;
  };

  std::optional<size_t> Next(size_t group) const {
    std::vector<Link> links(inputs_.size());
    for (const Condition& condition : open_) {
      ColumnList outside = condition.inputs;
      std::erase_if(outside, [&](size_t input) { return group_of_[input] == group; });
      if (outside.size() == 1 && group_of_[outside[0]] == kNone) Note(condition, outside[0], links[outside[0]]);
    }
    const auto merit = [&](size_t i) {
      // A join to what cannot change keeps a stream's time for the joins after it.
      const bool is_fixed = inputs_[i]->lifetime <= Lifetime::kLoaded;
      return std::tuple(links[i].by_equality, is_fixed || links[i].in_time, inputs_[i]->IsUniqueOn(links[i].key),
                        -rows_[i]);
    };
    std::optional<size_t> best;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (links[i].exists && (!best || merit(i) > merit(*best))) best = i;
    }
    return best;
  }

  void Note(const Condition& condition, size_t input, Link& link) const {
    link.exists = true;
    link.in_time = link.in_time || AnyNode(*condition.expr, [&](const Expr& node) {
                     return node.IsColumn() && input_of_[node.column] == input &&
                            inputs_[input]->columns[node.column - first_column_[input]].time.advances;
                   });
    const std::optional<Equality> equality = AsEquality(*condition.expr);
    for (size_t side = 0; side < 2 && equality; ++side) {
      const Expr& own = *equality->sides[side];
      if (InputsOf(own) != ColumnList{input} || std::ranges::count(InputsOf(*equality->sides[1 - side]), input) > 0)
        continue;
      link.by_equality = true;
      if (own.IsColumn()) link.key.push_back(own.column - first_column_[input]);
    }
  }

  const PlanPtr& Take(size_t input, size_t group, size_t first) {
    group_of_[input] = group;
    for (size_t i = 0; i < inputs_[input]->columns.size(); ++i) place_[first_column_[input] + i] = first + i;
    return inputs_[input];
  }

  PlanPtr Join(const PlanPtr& left, const PlanPtr& right, size_t group) {
    Exprs conditions;
    std::erase_if(open_, [&](const Condition& condition) {
      if (!std::ranges::all_of(condition.inputs, [&](size_t input) { return group_of_[input] == group; })) return false;
      conditions.push_back(Rewrite(condition.expr, [&](const ExprPtr& node) {
        return node->IsColumn() ? MakeColumnRef(place_[node->column], node->type) : nullptr;
      }));
      return true;
    });
    return PlanJoin({}, left, right, conditions);
  }

  const Plans& inputs_;
  ColumnList first_column_;  // By input.
  std::vector<double> rows_;
  ColumnList group_of_;
  ColumnList input_of_;  // By column.
  ColumnList place_;     // In its group.
  std::vector<Condition> open_;
  size_t whole_ = kNone;
};

}  // namespace

PlanPtr OrderJoins(const Plans& inputs, const Exprs& conditions) { return JoinOrderer(inputs, conditions).Order(); }

}  // namespace tailrace
