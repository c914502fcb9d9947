#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "engine/runtime.h"
#include "engine/sharing/cuts.h"
#include "plan/signature.h"

namespace tailrace {

class Feed;
class Fragment;

// What equal sub-plans, or equal join indexes, have in common, whichever queries they are in. There is one object for
// each, for as long as somebody holds it.
struct Shape {
  NodeSignature signature;
  // These keep the addresses in the signature from being used again.
  PlanPtr node;
  std::shared_ptr<Feed> feed;
  std::vector<std::shared_ptr<Shape>> inputs;

  bool forgets_history = false;  // Its rows and its state follow from what its leaves have given, in whatever steps.
  bool passes_stream = false;  // Below it there is only a stream that is not retained, through operators without state.
  std::weak_ptr<Fragment> running;  // The newest that computes it.
};
using ShapePtr = std::shared_ptr<Shape>;

class ShapeTable {
 public:
  explicit ShapeTable(const Runtime& runtime) : runtime_(runtime) {}

  // Of a node on such inputs. A scan of a stream is that of the pass that it would join now. Settings count too,
  // and so does `cut`, which says where its query is cut above it and below.
  ShapePtr Of(const Plan& node, std::vector<ShapePtr> inputs, std::string_view cut);
  ShapePtr OfIndex(ShapePtr input, const IndexKey& key);

 private:
  ShapePtr Intern(Shape shape);

  const Runtime& runtime_;
  std::unordered_multimap<size_t, std::weak_ptr<Shape>> by_hash_;
  size_t sweep_at_ = 0;
};

// The shapes of the parts of one plan that can be shared.
class PlanShapes {
 public:
  PlanShapes(const Cuts& cuts, ShapeTable& table);

  const ShapePtr& Of(const Plan& node) const { return nodes_.at(&node); }
  const ShapePtr& Of(const IndexedSide& side) const { return indexes_.at(&side); }

 private:
  std::unordered_map<const Plan*, ShapePtr> nodes_;
  std::unordered_map<const IndexedSide*, ShapePtr> indexes_;
};

}  // namespace tailrace
