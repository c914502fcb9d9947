#include "engine/sharing/sharing.h"

#include <algorithm>
#include <unordered_set>

#include "base/text.h"
#include "engine/change/succession.h"
#include "engine/recovery/keeper.h"
#include "engine/retained_stream.h"
#include "engine/sharing/piece_maker.h"
#include "plan/fallibility.h"

#include <absl/cleanup/cleanup.h>
#include <array>

namespace tailrace {
namespace {

// Null if there is none that a query could join now.
std::shared_ptr<Fragment> Running(const Shape& shape, const Runtime& runtime) {
  std::shared_ptr<Fragment> fragment = shape.running.lock();
  if (!fragment) return nullptr;
  return (runtime.succession != nullptr ? runtime.succession->MayJoin(*fragment) : fragment->CanBeJoined()) ? fragment
                                                                                                            : nullptr;
}

std::shared_ptr<JoinIndex> RunningIndex(const Shape& shape, const IndexedSide& side, const Runtime& runtime) {
  auto index = std::static_pointer_cast<JoinIndex>(Running(shape, runtime));
  return index && index->CanServe(side.need) ? index : nullptr;
}

// Any other new reader is given what the input has now, which for a stream may be less than the fragment has had.
bool IsRecounted(const Fragment& running, const Runtime& runtime) {
  return runtime.succession != nullptr && running.GetDataflow().Started() && running.GetRecounter() != nullptr;
}

// Then it is better that it shares nothing than that the steps wait for it.
bool LoadsManyRows(const Plan& plan) {
  constexpr size_t kManyRows = 100'000;
  size_t rows = 0;
  for (const Plan* node : NodesOf(plan)) {
    const Source* source = SourceOf(*node);
    if (source != nullptr && source->StoresRows()) rows += source->CountRows().value_or(0);
    if (const auto* stream = dynamic_cast<const RetainedStream*>(source))
      rows += stream->NextPosition() - stream->FirstPosition();
  }
  return rows > kManyRows;
}

void ListParts(Dataflow& reader, std::unordered_set<const Fragment*>& seen,
               std::vector<std::shared_ptr<Fragment>>& parts) {
  for (const std::unique_ptr<Link>& link : reader.Links()) {
    if (!seen.insert(link->GetSource().get()).second) continue;
    ListParts(link->GetSource()->GetDataflow(), seen, parts);
    parts.push_back(link->GetSource());
  }
}

// `find` gives the fragment for a shape, or null. It gets the side too, if that is the shape of an index.
template <typename Find>
std::vector<Dataflow::Use> UsesOf(const Cuts& cuts, const PlanShapes& shapes, const Find& find) {
  std::vector<Dataflow::Use> uses;
  for (const Plan* node : cuts.Nodes()) {
    if (cuts.IsCut(*node)) uses.push_back({node, std::nullopt, find(*shapes.Of(*node), nullptr)});
    for (const size_t i : {kLeftSide, kRightSide}) {
      if (const IndexedSide* side = cuts.Indexed(*node, i)) uses.push_back({node, i, find(*shapes.Of(*side), side)});
    }
  }
  std::erase_if(uses, [](const Dataflow::Use& use) { return use.fragment == nullptr; });
  return uses;
}

void NoteParts(Dataflow& query, const Cuts& cuts, const PlanShapes& shapes) {
  std::unordered_set<const Fragment*> seen;
  std::vector<std::shared_ptr<Fragment>> parts;
  ListParts(query, seen, parts);
  std::unordered_map<const Shape*, Fragment*> by_shape;
  for (const std::shared_ptr<Fragment>& part : parts) by_shape[&part->GetShape()] = part.get();
  const auto find = [&](const Shape& shape, const IndexedSide* /*side*/) { return by_shape[&shape]; };
  query.SetParts(std::move(parts), UsesOf(cuts, shapes, find));
}

PlanNotes NotesOn(std::span<const Dataflow::Use> uses, const Dataflow* query) {
  constexpr size_t kMostNames = 3;
  PlanNotes notes;
  for (const auto& [node, side, fragment] : uses) {
    std::vector<std::string> names;
    for (const Dataflow* user : fragment->Users()) {
      if (user != query && !user->IsSetAside()) names.push_back(user->Name());
    }
    if (names.empty()) continue;
    const size_t shown = std::min(names.size(), kMostNames);
    notes[node].push_back(fmt::format("{}shared with {}{}",
                                      side ? fmt::format("{} index ", *side == kLeftSide ? "left" : "right") : "",
                                      Join(std::span(names).first(shown), ", "),
                                      shown < names.size() ? fmt::format(" and {} more", names.size() - shown) : ""));
  }
  return notes;
}

}  // namespace

// Makes a dataflow for every fragment of a plan, as if nothing else ran, and loads them together. Those whose work is
// being done already are only understudies: see Link.
class Sharing::Assembly final : private PieceMaker {
 public:
  Assembly(Sharing& sharing, const std::string& name, const Cuts& cuts)
      : PieceMaker(cuts, sharing.runtime_.facts != nullptr),
        sharing_(sharing),
        runtime_(sharing.runtime_),
        name_(name),
        shapes_(cuts, sharing.shapes_) {}

  std::shared_ptr<Dataflow> Start(const PlanPtr& plan, std::shared_ptr<Output> output, bool may_pause) {
    is_aside_ = may_pause && (LoadsManyRows(*plan) || !CouldShare());
    for (const Plan* node : cuts_.Nodes()) {
      if (cuts_.IsCut(*node)) AddFragment(*node);
    }
    Piece piece = PieceFor(*plan);
    piece.number = runtime_.NumberFor("query");
    auto query = std::make_shared<Dataflow>(name_, std::move(piece), std::move(output), runtime_, false);
    std::vector<Dataflow*> all;
    for (const std::shared_ptr<Fragment>& fragment : made_) {
      fragment->AddUser(*query);
      all.push_back(&fragment->GetDataflow());
    }
    all.push_back(query.get());
    is_aside_ ? Dataflow::StartAside(all) : Dataflow::StartTogether(all);
    for (const auto& [shape, fragment] : unannounced_) shape->running = fragment;
    NoteParts(*query, cuts_, shapes_);
    return query;
  }

 private:
  bool CouldShare() const {
    const auto find = [this](const Shape& shape, const IndexedSide* side) -> Fragment* {
      return side != nullptr ? RunningIndex(shape, *side, runtime_).get() : Running(shape, runtime_).get();
    };
    return !UsesOf(cuts_, shapes_, find).empty();
  }

  // No other query may find one that is being loaded aside.
  void Announce(const ShapePtr& shape, const std::shared_ptr<Fragment>& fragment) {
    is_aside_ ? void(unannounced_[shape] = fragment) : void(shape->running = fragment);
  }

  void AddFragment(const Plan& node) {
    const ShapePtr& shape = shapes_.Of(node);
    const std::shared_ptr<Fragment> running = is_aside_ ? nullptr : Running(*shape, runtime_);
    if (running && IsRecounted(*running, runtime_)) {
      supplies_[&node] = {.source = running, .recounts = true};
      return;
    }
    const std::shared_ptr<Fragment> fresh = Build(std::make_shared<Fragment>(shape), PieceOfFragment(node));
    const bool is_taken_over = running && running->GetDataflow().Started();
    supplies_[&node] = is_taken_over ? Supply{running, fresh} : Supply{fresh};
    if (!is_taken_over) Announce(shape, fresh);
  }

  std::shared_ptr<Fragment> Build(std::shared_ptr<Fragment> fragment, Piece piece) {
    fragment->Build(name_, std::move(piece), runtime_);
    return made_.emplace_back(std::move(fragment));
  }

  std::optional<Supply> SupplyOf(const Plan& node, const Piece& /*reader*/) override {
    return supplies_.contains(&node) ? std::optional(supplies_.at(&node)) : std::nullopt;
  }

  // An index that has its rows already is muted while the join is loaded, and the rows of the other side find all
  // pairs. That works for one side only.
  Supply IndexFor(const IndexedSide& side, const Piece& /*reader*/, bool may_mute) override {
    Supply supply{FindOrMakeIndex(side)};
    const bool is_full = supply.source->GetDataflow().Started();
    supply.is_muted = is_full && may_mute;
    // Even then the rows have to pass through what may fail on them.
    const bool may_fail = (side.need.filter && !CannotFail(*side.need.filter)) || side.input.get() == side.base;
    if (is_full && (!supply.is_muted || may_fail)) {
      supply.understudy = Build(std::make_shared<Fragment>(shapes_.Of(*side.base)), PieceFor(*side.base));
    }
    return supply;
  }

  std::shared_ptr<JoinIndex> FindOrMakeIndex(const IndexedSide& side) {
    const ShapePtr& shape = shapes_.Of(side);
    if (unannounced_.contains(shape)) return std::static_pointer_cast<JoinIndex>(unannounced_.at(shape));
    if (std::shared_ptr<JoinIndex> running = is_aside_ ? nullptr : RunningIndex(*shape, side, runtime_)) return running;
    std::shared_ptr<JoinIndex> index = sharing_.MakeIndex(shape, side);
    Announce(shape, index);
    if (JoinIndex::StoreBehind(side) == nullptr || is_aside_) {
      Build(index, PieceFor(*side.input));
    } else {  // It fills itself, and reads only the columns that it keeps.
      index->Build(name_, PieceFor(*side.input), runtime_);
      index->GetDataflow().StartWithoutStoredRows();
    }
    return index;
  }

  Sharing& sharing_;
  Runtime& runtime_;
  const std::string& name_;
  PlanShapes shapes_;
  bool is_aside_ = false;
  std::unordered_map<ShapePtr, std::shared_ptr<Fragment>> unannounced_;
  std::unordered_map<const Plan*, Supply> supplies_;
  std::vector<std::shared_ptr<Fragment>> made_;  // The oldest first.
};

// Builds a query of an earlier run on the very fragments that it had. Which those were has depended on the moments at
// which queries came and went, so the checkpoint says it.
class Sharing::Reassembly final : private PieceMaker {
 public:
  Reassembly(Sharing& sharing, const std::string& name, const Cuts& cuts)
      : PieceMaker(cuts, /*is_kept=*/true),
        sharing_(sharing),
        runtime_(sharing.runtime_),
        name_(name),
        shapes_(cuts, sharing.shapes_) {
    for (const Plan* node : cuts.Nodes()) {
      if (cuts.IsCut(*node)) roots_.insert(node);
    }
  }

  std::shared_ptr<Dataflow> Start(const PlanPtr& plan, std::shared_ptr<Output> output) {
    auto query = std::make_shared<Dataflow>(name_, PieceFor(*plan, runtime_.NumberFor("query")), std::move(output),
                                            runtime_, false);
    query->Reattach();
    NoteParts(*query, cuts_, shapes_);
    return query;
  }

 private:
  std::optional<Supply> SupplyOf(const Plan& node, const Piece& reader) override {
    if (!roots_.contains(&node)) return std::nullopt;
    const int64_t number = NextSourceOf(reader);
    if (const std::shared_ptr<Fragment> built = sharing_.rebuilt_[number].lock()) return Supply{built};
    return Build(std::make_shared<Fragment>(shapes_.Of(node)), *shapes_.Of(node), PieceOfFragment(node, number));
  }

  Supply IndexFor(const IndexedSide& side, const Piece& reader, bool /*may_mute*/) override {
    const int64_t number = NextSourceOf(reader);
    if (const std::shared_ptr<Fragment> built = sharing_.rebuilt_[number].lock()) {
      if (dynamic_cast<JoinIndex*>(built.get()) == nullptr) ThrowMisfit(name_);
      return {built};
    }
    return Build(sharing_.MakeIndex(shapes_.Of(side), side), *shapes_.Of(side), PieceFor(*side.input, number));
  }

  int64_t NextSourceOf(const Piece& reader) const {
    const auto& records = runtime_.keeper->Opened().dataflows;
    const auto record = records.find(*reader.number);
    if (record == records.end() || reader.links.size() >= record->second.links.size()) ThrowMisfit(name_);
    return record->second.links[reader.links.size()].number;
  }

  Supply Build(const std::shared_ptr<Fragment>& fragment, Shape& shape, Piece piece) {
    const int64_t number = *piece.number;
    fragment->Build(name_, std::move(piece), runtime_);
    fragment->GetDataflow().Reattach();
    sharing_.rebuilt_[number] = fragment;
    if (shape.running.expired() || shape.running.lock()->GetDataflow().Number() < number) shape.running = fragment;
    return {fragment};
  }

  Sharing& sharing_;
  Runtime& runtime_;
  const std::string& name_;
  PlanShapes shapes_;
  std::unordered_set<const Plan*> roots_;
};

std::shared_ptr<Dataflow> Sharing::Start(const std::string& name, const PlanPtr& plan, std::shared_ptr<Output> output,
                                         bool may_pause) {
  const Cuts cuts(*plan);
  if (runtime_.IsRebuilding()) return Reassembly(*this, name, cuts).Start(plan, std::move(output));
  if (!cuts.IsEmpty()) return Assembly(*this, name, cuts).Start(plan, std::move(output), may_pause);
  Piece piece(plan);
  piece.is_kept = runtime_.facts != nullptr;
  piece.number = runtime_.NumberFor("query");
  auto query = std::make_shared<Dataflow>(name, std::move(piece), std::move(output), runtime_, false);
  may_pause ? Dataflow::StartAside(std::array{query.get()}) : query->Start();
  return query;
}

std::shared_ptr<JoinIndex> Sharing::MakeIndex(const ShapePtr& shape, const IndexedSide& side) {
  auto index = std::make_shared<JoinIndex>(shape, side, runtime_);
  if (indexes_.size() == indexes_.capacity()) std::erase_if(indexes_, [](const auto& one) { return one.expired(); });
  indexes_.push_back(index);
  return index;
}

void Sharing::NarrowIndexes() {
  for (const std::weak_ptr<JoinIndex>& index : indexes_) {
    if (!index.expired()) index.lock()->Narrow();
  }
}

Sharing::Joinable Sharing::FindRunning(const Plan& plan) {
  const Cuts cuts(plan);
  const PlanShapes shapes(cuts, shapes_);
  Joinable joinable;
  for (const Plan* node : cuts.Nodes()) {
    const std::shared_ptr<Fragment> running = cuts.IsCut(*node) ? Running(*shapes.Of(*node), runtime_) : nullptr;
    if (running) joinable[node] = IsRecounted(*running, runtime_);
  }
  return joinable;
}

PlanNotes Sharing::Foresee(const Plan& plan) {
  const Cuts cuts(plan);
  Facts as_if_kept;
  runtime_.facts = runtime_.keeper != nullptr ? &as_if_kept : nullptr;
  const absl::Cleanup restore = [this] { runtime_.facts = nullptr; };
  const PlanShapes shapes(cuts, shapes_);
  const auto find = [this](const Shape& shape, const IndexedSide* side) -> Fragment* {
    return side != nullptr ? RunningIndex(shape, *side, runtime_).get() : Running(shape, runtime_).get();
  };
  return NotesOn(UsesOf(cuts, shapes, find), nullptr);
}

PlanNotes NotesOnSharing(const Dataflow& query) { return NotesOn(query.Uses(), &query); }

}  // namespace tailrace
