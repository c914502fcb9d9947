#pragma once

#include <array>
#include <span>
#include <utility>
#include <vector>

#include "operators/join_pairs.h"
#include "operators/join_rules.h"

namespace tailrace {

// The changes that a join has made to its sides, in order, each with the stored rows that it met. Replaying them gives
// the output, so that conditions are evaluated and columns are built for many instants at once.
// All records must last until then. One that has been erased will do.
class JoinLog {
 public:
  struct Change {
    size_t side;
    const Record* row;
    int64_t weight;
    int64_t instant;
    Record* stored = nullptr;  // Where its side has the row, if it keeps it.
  };

  JoinLog(const Plan& join, std::span<const JoinSide, 2> sides);

  // Notes a candidate for the next change, with the weight that it has now.
  void Meet(Record* partner) {
    partners_.push_back(partner);
    weights_.push_back(partner->weight);
  }
  // Unless `complete`, the change has more candidates, and comes again with those.
  void Add(const Change& change, bool complete);
  bool IsFull() const { return partners_.size() >= kCapacity; }

  // Gives the output, and empties the log. It keeps the notes of preserved sides: see JoinSide.
  Batch Replay(int64_t now, ErrorOutput& errors);
  // The stored left rows that are of no more use, since they needed only one match. A row may occur twice.
  std::vector<Record*> TakeSettled() { return std::exchange(settled_, {}); }

 private:
  static constexpr size_t kCapacity = 2 * kBatchRows;

  struct Logged {
    Change change;
    size_t end;  // Of its candidates.
    bool complete;
  };

  // Rows of the output that have yet to be unpacked. A null record gives NULLs.
  struct Pairs {
    void Add(const Change& change, const Record* own, const Record* other, Int128 weight);

    std::array<std::vector<const Record*>, 2> records;
    std::vector<int64_t> weights;
    std::vector<int64_t> instants;
  };

  Pairs Candidates() const;
  RowList Matches(int64_t now, ErrorOutput& errors) const;
  void ReplayMatch(const Change& change, uint32_t candidate);
  void Complete(const Change& change);
  void AddAlone(const Change& change, size_t side, const Record* row, bool matched, int64_t weight);
  Batch Unpack(const Pairs& pairs, bool with_right) const;

  const JoinNode& node_;
  std::span<const JoinSide, 2> sides_;
  JoinCondition condition_;
  bool ends_at_match_;

  std::vector<Logged> changes_;
  std::vector<Record*> partners_;
  std::vector<int64_t> weights_;

  int64_t matches_ = 0;  // Of the change that is being replayed.
  Pairs out_;
  std::vector<bool> marks_;
  std::vector<Record*> settled_;
};

}  // namespace tailrace
