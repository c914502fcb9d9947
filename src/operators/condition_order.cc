#include "operators/condition_order.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace tailrace {
namespace {

constexpr size_t kKeptSamples = 8;
// A sample counts this much of the one after it, so that two or three outweigh all earlier ones.
constexpr double kSampleDecay = 0.7;
// Timings are noisy, so another order has to promise a clear gain.
constexpr double kCostWorthChanging = 0.9;
// Once no sampled row is left, conditions are ranked by what they drop of all rows.
constexpr double kWeightOfDroppedRows = 1e-3;

}  // namespace

ConditionOrder::ConditionOrder(std::vector<bool> may_fail)
    : may_fail_(std::move(may_fail)), order_(may_fail_.size()), costs_(may_fail_.size()) {
  std::iota(order_.begin(), order_.end(), 0);
}

bool ConditionOrder::Learn(size_t rows, std::vector<Trial> trials) {
  samples_.push_front({rows, std::move(trials)});
  if (samples_.size() > kKeptSamples) samples_.pop_back();
  EstimateCosts();
  const std::vector<ConditionSet> prerequisites = Prerequisites();
  std::vector<size_t> best = Greedy(prerequisites);
  if (best == order_) return false;

  bool is_allowed = true;
  ConditionSet placed = 0;
  for (const size_t condition : order_) {
    is_allowed = is_allowed && (prerequisites[condition] & ~placed) == 0;
    placed |= ConditionSet{1} << condition;
  }
  const auto cost = [&](std::span<const size_t> order) {
    RowBits all = AllSampledRows();
    return Simulate(order, all);
  };
  if (is_allowed && cost(best) >= kCostWorthChanging * cost(order_)) return false;
  order_ = std::move(best);
  return true;
}

// The median, since a thread can lose its core in a trial, or have to compile a pattern.
void ConditionOrder::EstimateCosts() {
  constexpr double kLeastCost = 0.01;
  std::vector<double> costs(samples_.size());
  for (size_t condition = 0; condition < costs_.size(); ++condition) {
    for (size_t i = 0; i < costs.size(); ++i) {
      costs[i] = samples_[i].trials[condition].nanoseconds / static_cast<double>(samples_[i].rows);
    }
    std::ranges::sort(costs);
    costs_[condition] = std::max(costs[(costs.size() - 1) / 2], kLeastCost);
  }
}

std::vector<ConditionOrder::ConditionSet> ConditionOrder::Prerequisites() const {
  std::vector<ConditionSet> all;
  ConditionSet not_overtaken = 0;
  for (size_t condition = 0; condition < may_fail_.size(); ++condition) {
    const ConditionSet itself = ConditionSet{1} << condition;
    const auto failed = [&](const Sample& sample) { return sample.trials[condition].failed; };
    if (std::ranges::any_of(samples_, failed)) not_overtaken = itself - 1;
    all.push_back(not_overtaken);
    if (may_fail_[condition]) not_overtaken |= itself;
  }
  return all;
}

// A condition is judged together with its prerequisites, or a selective one would be stuck behind one that is not.
std::vector<size_t> ConditionOrder::Greedy(std::span<const ConditionSet> prerequisites) const {
  std::vector<size_t> order;
  ConditionSet placed = 0;
  RowBits left = AllSampledRows();
  std::vector<size_t> chain;
  RowBits passing;
  const auto merit_on = [&](const RowBits& rows) {
    passing = rows;
    const double cost = Simulate(chain, passing);
    return cost > 0 ? (Weigh(rows) - Weigh(passing)) / cost : 0;
  };
  for (const RowBits all = left; order.size() < costs_.size();) {
    std::vector<size_t> best;
    double best_merit = -1;
    for (size_t last = 0; last < costs_.size(); ++last) {
      if ((placed >> last & 1) != 0) continue;
      chain.clear();
      for (ConditionSet needed = prerequisites[last] & ~placed; needed != 0; needed &= needed - 1) {
        chain.push_back(std::countr_zero(needed));
      }
      chain.push_back(last);
      const double merit = merit_on(left) + kWeightOfDroppedRows * merit_on(all);
      if (merit <= best_merit) continue;
      best_merit = merit;
      best = chain;
    }
    Simulate(best, left);
    for (const size_t condition : best) placed |= ConditionSet{1} << condition;
    order.insert(order.end(), best.begin(), best.end());
  }
  return order;
}

ConditionOrder::RowBits ConditionOrder::AllSampledRows() const {
  RowBits rows;
  for (const Sample& sample : samples_) rows.push_back(UINT64_MAX >> (kSampleRows - sample.rows));
  return rows;
}

double ConditionOrder::Weigh(const RowBits& rows) const {
  double weight = 0;
  for (size_t i = rows.size(); i-- > 0;) weight = weight * kSampleDecay + std::popcount(rows[i]);
  return weight;
}

double ConditionOrder::Simulate(std::span<const size_t> conditions, RowBits& rows) const {
  double cost = 0;
  for (const size_t condition : conditions) {
    cost += Weigh(rows) * costs_[condition];
    for (size_t i = 0; i < rows.size(); ++i) rows[i] &= samples_[i].trials[condition].passed;
  }
  return cost;
}

}  // namespace tailrace
