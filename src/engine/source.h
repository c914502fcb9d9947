#pragma once

#include "operators/operator.h"

namespace tailrace {

class Dataflow;
class Feed;

// A relation that a dataflow can read while it changes.
class Source : public Relation {
 public:
  // From now on the dataflow gets the changes. If rows are stored, it gets those first.
  virtual void Attach(Dataflow& dataflow) = 0;
  virtual void Detach(Dataflow& dataflow) = 0;
  // The present rows, if they are stored.
  virtual std::optional<Wave> Contents() { return std::nullopt; }
  // The pass over an input from which a dataflow that attached now would, at length, get its rows. Null if none.
  virtual std::shared_ptr<Feed> CurrentFeed() { return nullptr; }
};

// Null for a plan that reads only constants.
inline Source* SourceOf(const Plan& plan) {
  const auto* scan = plan.Leaf().As<ScanNode>();
  return scan != nullptr ? static_cast<Source*>(scan->relation.get()) : nullptr;
}

// Hands the changes of a stored relation to the dataflows that read it.
class Publisher final : public Consumer {
 public:
  explicit Publisher(size_t columns) : progress_{std::vector<int64_t>(columns, kDawn)} {}

  void Add(Dataflow& dataflow, const Wave& contents);
  void Remove(Dataflow& dataflow) { std::erase(readers_, &dataflow); }
  bool HasReaders() const { return !readers_.empty(); }

  void Consume(Wave wave) override;
  void Advance(const Progress& progress) override;

 private:
  std::vector<Dataflow*> readers_;
  Progress progress_;
};

}  // namespace tailrace
