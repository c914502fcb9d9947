// How a dataflow gets the rows that its sources have when it starts.

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "base/cancel.h"
#include "engine/dataflow.h"
#include "engine/feed.h"

namespace tailrace {
namespace {

// The nodes whose order of rows cannot show, since all of them end up in an aggregate.
std::unordered_set<const Plan*> NodesInAnyOrder(const Plan& plan) {
  std::unordered_set<const Plan*> unordered;
  const auto is_aggregate = [](const Plan* node) { return node->As<AggregateNode>() != nullptr; };
  const std::vector<const Plan*> nodes = NodesOf(plan);
  if (std::ranges::none_of(nodes, is_aggregate)) return unordered;
  unordered.insert(nodes.begin(), nodes.end() - 1);
  for (const Plan* node : std::vector(nodes.rbegin(), nodes.rend())) {
    const bool passes_on = node->As<MapNode>() != nullptr || node->As<JoinNode>() != nullptr;
    if (is_aggregate(node) || (passes_on && unordered.contains(node))) continue;
    for (const PlanPtr& input : node->inputs) unordered.erase(input.get());
  }
  return unordered;
}

// Into the order of the whole plan, whichever dataflows they belong to.
void SortForLoading(std::vector<Inlet*>& inlets, const Plan& plan) {
  std::unordered_map<const Plan*, size_t> ranks;
  for (const Plan* node : NodesOf(plan)) ranks.emplace(node, ranks.size());
  std::ranges::stable_sort(inlets, {}, [&](const Inlet* inlet) { return ranks[&inlet->Leaf()]; });
}

}  // namespace

std::vector<Inlet*> Dataflow::OpenInlets(std::span<Dataflow* const> dataflows) {
  const Plan& plan = dataflows.back()->GetPlan();
  std::vector<Inlet*> inlets;
  for (Dataflow* dataflow : dataflows) {
    dataflow->awake_ = true;  // The caller advances it.
    for (Inlet& inlet : dataflow->inlets_) inlets.push_back(&inlet);
  }
  if (dataflows.size() > 1) SortForLoading(inlets, plan);
  const std::unordered_set<const Plan*> unordered = NodesInAnyOrder(plan);
  for (Inlet* inlet : inlets) {
    inlet->Open(inlet->Leaf().sequence != Sequence::kArbitrary && !unordered.contains(&inlet->Leaf()));
  }
  return inlets;
}

// All are opened first, so that they show the same step.
void Dataflow::LoadInlets(std::span<Dataflow* const> dataflows, std::span<Inlet* const> inlets) {
  for (Dataflow* dataflow : dataflows) std::ranges::for_each(dataflow->Links(), &Link::CatchUp);
  for (const bool fixed : {true, false}) {
    for (Inlet* inlet : inlets) {
      if ((inlet->Leaf().lifetime == Lifetime::kFixed) == fixed) inlet->Load();
    }
  }
  std::ranges::for_each(dataflows, &Dataflow::AdvanceInlets);
}

void Dataflow::Start() { StartTogether(std::array{this}); }

void Dataflow::StartTogether(std::span<Dataflow* const> dataflows) {
  LoadInlets(dataflows, OpenInlets(dataflows));
  for (Dataflow* dataflow : dataflows) {
    std::ranges::for_each(dataflow->Links(), &Link::DismissUnderstudy);
    dataflow->started_ = true;
  }
}

void Dataflow::StartWithoutStoredRows() {
  awake_ = true;
  for (Inlet& inlet : inlets_) {
    inlet.OpenEmpty();
    inlet.Load();
  }
  AdvanceInlets();
  started_ = true;
}

void Dataflow::StayAtThisStep() {
  aside_now_ = runtime_.now;
  output_->earlier_step = runtime_.step;
}

// Each round takes what has come during the one before, as one large step. Once that is little, or no less than
// before, the round does not pause, and so is the last.
void Dataflow::LoadAside(std::span<Dataflow* const> dataflows) {
  constexpr size_t kRowsWorthPausing = 4096;
  const std::vector<Inlet*> inlets = OpenInlets(dataflows);
  Backlog backlog;
  const absl::Cleanup undivert = [&] { std::ranges::for_each(inlets, &Inlet::Undivert); };
  for (Inlet* inlet : inlets) {
    if (inlet->Leaf().lifetime != Lifetime::kFixed) inlet->Divert(backlog);
  }
  // A pass that has begun is joined by no other query.
  std::ranges::for_each(dataflows.back()->origins_.feeds, &Feed::Start);
  std::ranges::for_each(dataflows, &Dataflow::StayAtThisStep);
  {
    const Supervision pausable = Supervision::Pausable();
    LoadInlets(dataflows, inlets);
  }
  for (size_t before = SIZE_MAX; backlog.has_news;) {
    Backlog round = std::exchange(backlog, {});
    if (round.failure) throw Error(*round.failure);
    std::ranges::for_each(dataflows, &Dataflow::StayAtThisStep);
    std::ranges::for_each(inlets, &Inlet::TakeUpProgress);
    const Supervision pausable = Supervision::Pausable(round.rows > kRowsWorthPausing && round.rows < before);
    for (auto& [inlet, wave] : round.waves) {
      ThrowIfInterrupted();
      inlet->Pass(std::move(wave));
    }
    for (Dataflow* dataflow : dataflows) {
      dataflow->AdvanceInlets();
      dataflow->has_run_ = true;
    }
    before = round.rows;
  }
}

void Dataflow::StartAside(std::span<Dataflow* const> dataflows) {
  LoadAside(dataflows);
  for (Dataflow* dataflow : dataflows) {
    dataflow->aside_now_.reset();
    dataflow->output_->earlier_step.reset();
    dataflow->started_ = true;
    dataflow->SetTimer();
  }
}

void Dataflow::RunAside(const std::function<bool()>& feed) {
  LoadAside(std::array{this});
  const Supervision pausable = Supervision::Pausable();
  while (!finished_) {
    ThrowIfInterrupted();
    StayAtThisStep();
    if (!feed()) return;
    AdvanceInlets();
    runtime_.spiller.Relieve();
  }
}

}  // namespace tailrace
