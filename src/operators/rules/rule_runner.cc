#include "operators/rules/rule_runner.h"

#include <algorithm>
#include <numeric>

namespace tailrace {

RuleRunner::RuleRunner(const RuleSet& rules, std::span<const Histories> histories, OperatorContext& context)
    : rules_(rules),
      histories_(histories),
      context_(context),
      choice_(rules),
      next_number_(context.State().Create<Cell>(0).value) {}

void RuleRunner::Run(const Firings& firings, const std::function<void(const Batch&)>& emit) {
  if (firings.all.empty() || context_.Finished()) return;
  Parallel& workers = context_.Workers();
  const size_t count = workers.TasksFor(firings.all.size());
  while (lanes_.size() < count) lanes_.push_back(std::make_unique<RuleLane>(rules_, histories_, context_.Limits()));
  const std::span<const std::unique_ptr<RuleLane>> lanes(lanes_.data(), count);
  std::vector<RowList> shares = choice_.Share(firings, count, workers);
  for (size_t i = 0; i < count; ++i) lanes[i]->Assign(firings, std::move(shares[i]), next_number_);
  for (uint32_t frontier = 0; frontier != RuleLane::kFinished && !context_.Finished();) {
    workers.For(count, firings.all.size(), [&](size_t i) { lanes[i]->Run(); });
    const RuleLane& hindmost = **std::ranges::min_element(lanes, {}, &RuleLane::Frontier);
    frontier = hindmost.Frontier();
    GiveThrough(frontier, count, emit);
    if (hindmost.Excess()) throw Error(*hindmost.Excess());
  }
  for (const std::unique_ptr<RuleLane>& lane : lanes) next_number_ = std::max(next_number_, lane->NextNumber());
}

void RuleRunner::GiveThrough(uint32_t firing, size_t lanes, const std::function<void(const Batch&)>& emit) {
  Wave parts;
  RowList firings;  // By row of those.
  RowList order;
  std::vector<RuleLane::Failure> failures;
  const auto by_firing = [&](uint32_t row) { return firings[row]; };
  for (size_t i = 0; i < lanes; ++i) {
    RuleLane::Yield yield = lanes_[i]->TakeThrough(firing);
    std::ranges::move(yield.failures, std::back_inserter(failures));
    if (yield.batch.rows == 0) continue;
    parts.push_back(std::move(yield.batch));
    const auto merged = std::ssize(order);
    firings.insert(firings.end(), yield.firings.begin(), yield.firings.end());
    order.resize(firings.size());
    std::iota(order.begin() + merged, order.end(), merged);
    std::ranges::inplace_merge(order, order.begin() + merged, {}, by_firing);
  }
  const Batch all = parts.empty() ? Batch() : parts.size() == 1 ? parts[0] : Batch::Concat(parts).Take(order);
  std::ranges::stable_sort(failures, {}, &RuleLane::Failure::firing);
  // The rows before a failure go first, so that where a run stops does not depend on the size of a batch.
  size_t given = 0;
  const auto give_up_to = [&](size_t end) {
    if (end > given) emit(all.Slice(given, end - given));
    given = end;
  };
  for (const RuleLane::Failure& failure : failures) {
    give_up_to(std::ranges::upper_bound(order, failure.firing, {}, by_firing) - order.begin() - failure.rows_after);
    context_.Reject(failure.rejection);
  }
  give_up_to(all.rows);
}

}  // namespace tailrace
