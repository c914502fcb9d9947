#pragma once

#include <memory>
#include <optional>

#include "engine/recovery/records.h"
#include "operators/graph.h"

namespace tailrace {

class Dataflow;
class Fragment;

// Where the rows of a fragment enter a dataflow that reads it. It keeps the fragment alive.
//
// A fragment that is running already has given rows that its new reader has missed. Those come from an *understudy*: a
// copy of the fragment that is loaded with the reader, and thrown away after that.
class Link {
 public:
  // `leaf` stands for the fragment in the reader's plan, and has these of its columns. `understudy` may be null.
  Link(PlanPtr leaf, std::shared_ptr<Fragment> source, ColumnList columns, std::shared_ptr<Fragment> understudy);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() { Detach(); }

  // For the fragments. As in an inlet, rows go through at once, and progress waits until all sources have delivered.
  void Deliver(const Fragment& from, const Wave& wave);
  void Announce(const Fragment& from, const Progress& progress);
  void Fail(const Error& error);

  // For the reader.
  const Plan& Leaf() const { return *leaf_; }
  const std::shared_ptr<Fragment>& GetSource() const { return source_; }
  void Connect(Consumer& entry) { entry_ = &entry; }
  void Attach(Dataflow& reader);
  // Takes the progress of a source that is running already.
  void CatchUp();
  void Advance();
  // The reader has been loaded.
  void DismissUnderstudy();
  void Detach();
  int64_t ReaderNumber() const;
  InputRecord Save() const;
  void Restore(const InputRecord& record);

  bool recounts = false;       // The source gives the rows so far itself.
  std::unique_ptr<Loan> loan;  // If the source is a join index.

 private:
  PlanPtr leaf_;
  std::shared_ptr<Fragment> source_;
  ColumnList columns_;
  std::shared_ptr<Fragment> understudy_;
  Dataflow* reader_ = nullptr;  // While it is attached.
  Consumer* entry_ = nullptr;
  Progress progress_;
  bool ended_ = false;
};

// What one dataflow runs of a plan.
struct Piece {
  Piece() = default;
  explicit Piece(const PlanPtr& uncut) : whole(uncut), own(uncut) {}

  PlanPtr whole;  // Down to the scans.
  PlanPtr own;    // With a leaf for each link, in which all but the inputs are as in the node that it stands for.
  std::unordered_map<const Plan*, const Plan*> originals;  // Of the nodes of `own` that are not in `whole`.
  std::vector<std::unique_ptr<Link>> links;                // Those of a join come after all that are below it.
  Graph::Surroundings surroundings{};
  bool is_kept = false;           // In the data folder.
  std::optional<int64_t> number;  // That it had in an earlier run.
};

}  // namespace tailrace
