#pragma once

#include <memory>
#include <optional>
#include <unordered_map>

#include "engine/sharing/cuts.h"
#include "engine/sharing/join_index.h"
#include "engine/sharing/link.h"

namespace tailrace {

// Cuts the pieces out of a plan. Which fragment stands at the other end of each link is for a subclass to say.
class PieceMaker {
 public:
  virtual ~PieceMaker() = default;

 protected:
  struct Supply {
    std::shared_ptr<Fragment> source;
    std::shared_ptr<Fragment> understudy;
    bool is_muted = false;  // See Loan.
    bool recounts = false;  // See Link.
  };

  PieceMaker(const Cuts& cuts, bool is_kept) : cuts_(cuts), is_kept_(is_kept) {}

  // Both are asked for the next link of `reader`. A node that is no fragment has no supply.
  virtual std::optional<Supply> SupplyOf(const Plan& node, const Piece& reader) = 0;
  virtual Supply IndexFor(const IndexedSide& side, const Piece& reader, bool may_mute) = 0;

  // One that computes `node`, the root of a fragment.
  Piece PieceOfFragment(const Plan& node, std::optional<int64_t> number = {});
  // One that gives the rows of `node`, and computes them too unless that is the root of a fragment.
  Piece PieceFor(const Plan& node, std::optional<int64_t> number = {});

  const Cuts& cuts_;

 private:
  struct Draft {
    Piece piece;
    std::unordered_map<const Plan*, PlanPtr> copies;
  };

  Draft StartDraft(const Plan& node, std::optional<int64_t> number) const;
  PlanPtr Read(const Plan& node, Draft& draft);
  PlanPtr Copy(const Plan& node, Draft& draft);
  PlanPtr Borrow(const IndexedSide& side, bool& may_mute, Draft& draft);
  // Gives its leaf.
  static PlanPtr AddLink(const Plan& node, const Supply& supply, const ColumnList& columns, Draft& draft);
  // The properties stay as they are.
  static PlanPtr WithInputs(const Plan& node, Plans inputs, Draft& draft);

  bool is_kept_;
};

}  // namespace tailrace
