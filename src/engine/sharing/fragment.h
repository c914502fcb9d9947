#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/dataflow.h"
#include "engine/sharing/shape.h"
#include "operators/recounter.h"

namespace tailrace {

// A sub-plan that runs as a dataflow of its own, once for all the queries that have it. The links of its readers own
// it.
class Fragment : public Output {
 public:
  explicit Fragment(ShapePtr shape) : shape_(std::move(shape)) {}
  Fragment(const Fragment&) = delete;
  Fragment& operator=(const Fragment&) = delete;

  // Makes its dataflow, which the caller has to start.
  void Build(const std::string& name, Piece piece, Runtime& runtime);
  Dataflow& GetDataflow() { return *dataflow_; }
  const Dataflow& GetDataflow() const { return *dataflow_; }
  const Shape& GetShape() const { return *shape_; }
  const Progress& LastProgress() const { return progress_; }
  // Whether a query that starts now would get from it just what it would get from a new one.
  virtual bool CanBeJoined() const;
  // Null unless it can give a new reader its rows so far, with no understudy.
  const Recounter* GetRecounter() const;
  // Whether it has had the rows of streams that a new one would get, if some feeds gave their history.
  bool HasMissedNoRow(const std::function<bool(const Feed&)>& gives_history) const;

  void Add(Link& link);
  void Remove(Link& link) { std::erase(readers_, &link); }

  // The queries that read it at any remove, the oldest first.
  const std::vector<Dataflow*>& Users() const { return users_; }
  void AddUser(Dataflow& query) {
    if (users_.empty() || users_.back() != &query) users_.push_back(&query);
  }
  void RemoveUser(Dataflow& query);
  void StopIfUnused();
  // Each user deals with it in its own name and by its own policy.
  void Reject(const Rejection& rejection);

  void Consume(Wave wave) override;
  void Advance(const Progress& progress) override;
  void Fail(const Error& error) override;
  std::string Save() const override;
  void Restore(std::string_view saved) override;
  // A reader that has that need passes it on through its link.
  void OnNeedOfTime(const std::function<void()>& /*follow*/) override {}

 protected:
  // Whether a new one, loaded now, would come to the same state.
  bool IsAsGoodAsNew() const;

  std::vector<Link*> readers_;  // The oldest first.
  std::optional<Dataflow> dataflow_;

 private:
  bool HasMissedNoStreamRow() const;

  ShapePtr shape_;
  std::vector<std::pair<const Feed*, int64_t>> first_rows_;  // How many rows each stream had had when it began.
  std::vector<Dataflow*> users_;
  Progress progress_;
};

}  // namespace tailrace
