#include "engine/sharing/sharing.h"

#include <algorithm>
#include <unordered_set>

#include "base/text.h"
#include "plan/fallibility.h"

namespace tailrace {
namespace {

// Null if there is none that a query could join now.
std::shared_ptr<Fragment> Running(const Shape& shape) {
  std::shared_ptr<Fragment> fragment = shape.running.lock();
  return fragment && fragment->CanBeJoined() ? fragment : nullptr;
}

std::shared_ptr<JoinIndex> RunningIndex(const Shape& shape, const IndexedSide& side) {
  auto index = std::static_pointer_cast<JoinIndex>(Running(shape));
  return index && index->CanServe(side.need) ? index : nullptr;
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
class Sharing::Assembly {
 public:
  Assembly(Sharing& sharing, const std::string& name, const Cuts& cuts)
      : sharing_(sharing), runtime_(sharing.runtime_), name_(name), cuts_(cuts), shapes_(cuts, sharing.shapes_) {}

  std::shared_ptr<Dataflow> Start(const PlanPtr& plan, std::shared_ptr<Output> output) {
    for (const Plan* node : cuts_.Nodes()) {
      if (cuts_.IsCut(*node)) AddFragment(*node);
    }
    auto query = std::make_shared<Dataflow>(name_, PieceFor(*plan), std::move(output), runtime_, false);
    std::vector<Dataflow*> all;
    for (const std::shared_ptr<Fragment>& fragment : made_) {
      fragment->AddUser(*query);
      all.push_back(&fragment->GetDataflow());
    }
    all.push_back(query.get());
    Dataflow::StartTogether(all);

    std::unordered_set<const Fragment*> seen;
    std::vector<std::shared_ptr<Fragment>> parts;
    ListParts(*query, seen, parts);
    std::unordered_map<const Shape*, Fragment*> by_shape;
    for (const std::shared_ptr<Fragment>& part : parts) by_shape[&part->GetShape()] = part.get();
    const auto find = [&](const Shape& shape, const IndexedSide* /*side*/) { return by_shape[&shape]; };
    query->SetParts(std::move(parts), UsesOf(cuts_, shapes_, find));
    return query;
  }

 private:
  struct Supply {
    std::shared_ptr<Fragment> source;
    std::shared_ptr<Fragment> understudy;
  };
  struct Draft {
    Piece piece;
    std::unordered_map<const Plan*, PlanPtr> copies;
  };

  void AddFragment(const Plan& node) {
    const ShapePtr& shape = shapes_.Of(node);
    const std::shared_ptr<Fragment> running = Running(*shape);
    Draft draft;
    draft.piece.whole = node.shared_from_this();
    draft.piece.own = Copy(node, draft);
    const std::shared_ptr<Fragment> fresh = Build(std::make_shared<Fragment>(shape), std::move(draft.piece));
    const bool is_taken_over = running && running->GetDataflow().Started();
    supplies_[&node] = is_taken_over ? Supply{running, fresh} : Supply{fresh};
    if (!is_taken_over) shape->running = fresh;
  }

  std::shared_ptr<Fragment> Build(std::shared_ptr<Fragment> fragment, Piece piece) {
    fragment->Build(name_, std::move(piece), runtime_);
    return made_.emplace_back(std::move(fragment));
  }

  // One that gives the rows of `node`, and computes them too unless that is the root of a fragment.
  Piece PieceFor(const Plan& node) {
    Draft draft;
    draft.piece.whole = node.shared_from_this();
    draft.piece.own = Read(node, draft);
    return std::move(draft.piece);
  }

  PlanPtr Read(const Plan& node, Draft& draft) {
    PlanPtr& copy = draft.copies[&node];
    const auto supply = supplies_.find(&node);
    if (copy || supply == supplies_.end()) return copy ? copy : copy = Copy(node, draft);
    return copy = AddLink(node, supply->second, ColumnRange(0, node.columns.size()), draft);
  }

  // Gives its leaf.
  static PlanPtr AddLink(const Plan& node, const Supply& supply, const ColumnList& columns, Draft& draft) {
    PlanPtr leaf = WithInputs(node, {}, draft);
    draft.piece.links.push_back(std::make_unique<Link>(leaf, supply.source, columns, supply.understudy));
    if (supply.source->GetDataflow().Meters().front().integer_time)
      draft.piece.surroundings.integer_timed.insert(leaf.get());
    return leaf;
  }

  PlanPtr Copy(const Plan& node, Draft& draft) {
    Plans inputs(node.inputs.size());
    for (size_t i = inputs.size(); i-- > 0;) {  // Right sides first.
      if (cuts_.Indexed(node, i) == nullptr) inputs[i] = Read(*node.inputs[i], draft);
    }
    bool may_mute = true;
    for (size_t i = inputs.size(); i-- > 0;) {
      if (const IndexedSide* side = cuts_.Indexed(node, i)) inputs[i] = Borrow(*side, may_mute, draft);
    }
    return inputs == node.inputs ? node.shared_from_this() : WithInputs(node, std::move(inputs), draft);
  }

  // The properties stay as they are.
  static PlanPtr WithInputs(const Plan& node, Plans inputs, Draft& draft) {
    const auto copy = std::make_shared<Plan>(node);
    copy->inputs = std::move(inputs);
    draft.piece.originals[copy.get()] = &node;
    return copy;
  }

  // An index that has its rows already is muted while the join is loaded, and the rows of the other side find all
  // pairs. That works for one side only.
  PlanPtr Borrow(const IndexedSide& side, bool& may_mute, Draft& draft) {
    const std::shared_ptr<JoinIndex> index = IndexFor(side);
    const bool is_full = index->GetDataflow().Started();
    const bool muted = is_full && std::exchange(may_mute, false);
    // Even then the rows have to pass through what may fail on them.
    const bool may_fail = (side.need.filter && !CannotFail(*side.need.filter)) || side.input.get() == side.base;
    std::shared_ptr<Fragment> understudy;
    if (is_full && (!muted || may_fail)) {
      understudy = Build(std::make_shared<Fragment>(shapes_.Of(*side.base)), PieceFor(*side.base));
    }
    PlanPtr rows = AddLink(*side.base, {index, understudy}, side.base_columns, draft);
    Link& link = *draft.piece.links.back();
    link.loan = index->Lend(side.need);
    link.loan->muted = muted;
    if (side.map != nullptr) rows = WithInputs(*side.map, {rows}, draft);
    draft.piece.surroundings.loans[rows.get()] = link.loan.get();
    return rows;
  }

  std::shared_ptr<JoinIndex> IndexFor(const IndexedSide& side) {
    const ShapePtr& shape = shapes_.Of(side);
    if (std::shared_ptr<JoinIndex> running = RunningIndex(*shape, side)) return running;
    auto index = std::make_shared<JoinIndex>(shape, side, runtime_);
    shape->running = index;
    std::vector<std::weak_ptr<JoinIndex>>& indexes = sharing_.indexes_;
    if (indexes.size() == indexes.capacity()) std::erase_if(indexes, [](const auto& one) { return one.expired(); });
    indexes.push_back(index);
    if (JoinIndex::StoreBehind(side) == nullptr) {
      Build(index, PieceFor(*side.input));
    } else {  // It fills itself, and reads only the columns that it keeps.
      index->Build(name_, Piece(side.input), runtime_);
      index->GetDataflow().StartWithoutStoredRows();
    }
    return index;
  }

  Sharing& sharing_;
  Runtime& runtime_;
  const std::string& name_;
  const Cuts& cuts_;
  PlanShapes shapes_;
  std::unordered_map<const Plan*, Supply> supplies_;
  std::vector<std::shared_ptr<Fragment>> made_;  // The oldest first.
};

std::shared_ptr<Dataflow> Sharing::Start(const std::string& name, const PlanPtr& plan, std::shared_ptr<Output> output) {
  const Cuts cuts(*plan);
  if (!cuts.IsEmpty()) return Assembly(*this, name, cuts).Start(plan, std::move(output));
  auto query = std::make_shared<Dataflow>(name, Piece(plan), std::move(output), runtime_, false);
  query->Start();
  return query;
}

void Sharing::NarrowIndexes() {
  for (const std::weak_ptr<JoinIndex>& index : indexes_) {
    if (!index.expired()) index.lock()->Narrow();
  }
}

PlanNotes Sharing::Foresee(const Plan& plan) {
  const Cuts cuts(plan);
  const PlanShapes shapes(cuts, shapes_);
  const auto find = [](const Shape& shape, const IndexedSide* side) -> Fragment* {
    return side != nullptr ? RunningIndex(shape, *side).get() : Running(shape).get();
  };
  return NotesOn(UsesOf(cuts, shapes, find), nullptr);
}

PlanNotes NotesOnSharing(const Dataflow& query) { return NotesOn(query.Uses(), &query); }

}  // namespace tailrace
