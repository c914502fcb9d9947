#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/sharing/join_index.h"
#include "plan/explain.h"

namespace tailrace {

// Starts standing queries on the fragments that are running already, and makes those that are missing.
class Sharing {
 public:
  explicit Sharing(Runtime& runtime) : runtime_(runtime) {}

  std::shared_ptr<Dataflow> Start(const std::string& name, const PlanPtr& plan, std::shared_ptr<Output> output,
                                  bool may_pause = false);
  // After queries were dropped: lets the join indexes drop the rows and columns that only those needed.
  void NarrowIndexes();

  // The roots of the fragments that a query would take over if it started now, and whether each gives its rows so far
  // itself.
  using Joinable = std::map<const Plan*, bool>;
  Joinable FindRunning(const Plan& plan);
  // For EXPLAIN: what a query would share if it started now, and with whom.
  PlanNotes Foresee(const Plan& plan);

 private:
  class Assembly;
  class Reassembly;

  std::shared_ptr<JoinIndex> MakeIndex(const ShapePtr& shape, const IndexedSide& side);

  Runtime& runtime_;
  ShapeTable shapes_{runtime_};
  std::vector<std::weak_ptr<JoinIndex>> indexes_;
  std::map<int64_t, std::weak_ptr<Fragment>> rebuilt_;  // Those of an earlier run, by number.
};

// For EXPLAIN: what a running query shares, and with whom.
PlanNotes NotesOnSharing(const Dataflow& query);

}  // namespace tailrace
