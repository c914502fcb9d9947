#include "plan/optimize.h"

namespace tailrace {
namespace {

// A plan that has at least the needed columns, and where each of those has gone.
struct Pruned {
  PlanPtr plan;
  std::vector<size_t> moved;

  ExprPtr Follow(const ExprPtr& expr) const {
    return Rewrite(expr, [&](const ExprPtr& node) {
      return node->IsColumn() ? MakeColumnRef(moved[node->column], node->type) : nullptr;
    });
  }
};

Pruned Prune(const Plan& plan, std::vector<bool> needed);

std::vector<size_t> Ranks(const std::vector<bool>& kept) {
  std::vector<size_t> ranks(kept.size());
  for (size_t i = 1; i < kept.size(); ++i) ranks[i] = ranks[i - 1] + (kept[i - 1] ? 1 : 0);
  return ranks;
}

template <typename T>
std::vector<T> Kept(const std::vector<T>& all, const std::vector<bool>& kept) {
  std::vector<T> some;
  for (size_t i = 0; i < all.size(); ++i) {
    if (kept[i]) some.push_back(all[i]);
  }
  return some;
}

class Pruner {
 public:
  Pruner(const Plan& plan, std::vector<bool> needed) : plan_(plan), needed_(std::move(needed)) {}

  Pruned operator()(ScanNode scan) {
    scan.columns = Kept(scan.columns, needed_);
    return {MakePlan(std::move(scan)), Ranks(needed_)};
  }

  Pruned operator()(const ValuesNode& values) {
    return {MakePlan(values), Ranks(std::vector<bool>(needed_.size(), true))};
  }

  Pruned operator()(const MapNode& all) {
    MapNode map{all.filter, Kept(all.outputs, needed_), Kept(all.names, needed_)};
    std::vector<bool> read(plan_.input->columns.size());
    if (map.filter) MarkColumns(*map.filter, read);
    for (const ExprPtr& output : map.outputs) MarkColumns(*output, read);
    const Pruned input = Prune(*plan_.input, read);
    if (map.filter) map.filter = input.Follow(map.filter);
    for (ExprPtr& output : map.outputs) output = input.Follow(output);
    return {MakePlan(std::move(map), input.plan), Ranks(needed_)};
  }

  Pruned operator()(WindowNode node) {
    needed_.resize(plan_.input->columns.size());
    needed_[node.window.time] = true;
    for (const size_t key : node.partition) needed_[key] = true;
    Pruned input = Prune(*plan_.input, needed_);
    node.window.time = input.moved[node.window.time];
    for (size_t& key : node.partition) key = input.moved[key];
    input.moved.insert(input.moved.end(), {input.plan->columns.size(), input.plan->columns.size() + 1});
    return {MakePlan(std::move(node), input.plan), input.moved};
  }

  Pruned operator()(AggregateNode node) {
    const auto first_call = static_cast<ptrdiff_t>(needed_.size() - node.calls.size());
    std::fill(needed_.begin(), needed_.begin() + first_call, true);
    node.calls = Kept(node.calls, {needed_.begin() + first_call, needed_.end()});

    std::vector<size_t*> references;
    if (node.window) references.push_back(&node.window->time);
    for (AggregateCall& call : node.calls) {
      if (call.argument) references.push_back(&*call.argument);
      if (call.filter) references.push_back(&*call.filter);
    }
    std::vector<bool> read(node.keys, true);
    read.resize(plan_.input->columns.size());
    for (const size_t* column : references) read[*column] = true;
    const Pruned input = Prune(*plan_.input, read);
    for (size_t* column : references) *column = input.moved[*column];
    return {MakePlan(std::move(node), input.plan), Ranks(needed_)};
  }

  Pruned operator()(SortNode sort) {
    for (const SortKey& key : sort.keys) needed_[key.column] = true;
    const Pruned input = Prune(*plan_.input, needed_);
    for (SortKey& key : sort.keys) key.column = input.moved[key.column];
    return {MakePlan(std::move(sort), input.plan), input.moved};
  }

  Pruned operator()(const FinalizeNode& node) {
    if (const auto closing = ClosingColumn(plan_.input->columns, needed_.size())) needed_[*closing] = true;
    return PassThrough(node);
  }

  Pruned operator()(const LimitNode& node) { return PassThrough(node); }

 private:
  Pruned PassThrough(PlanNode node) {
    const Pruned input = Prune(*plan_.input, needed_);
    return {MakePlan(std::move(node), input.plan), input.moved};
  }

  const Plan& plan_;
  std::vector<bool> needed_;
};

Pruned Prune(const Plan& plan, std::vector<bool> needed) {
  return std::visit(Pruner(plan, std::move(needed)), plan.node);
}

}  // namespace

PlanPtr PruneColumns(const PlanPtr& plan) { return Prune(*plan, std::vector<bool>(plan->columns.size(), true)).plan; }

}  // namespace tailrace
