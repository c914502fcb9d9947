#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "operators/top/ranked_rows.h"
#include "state/row_index.h"

namespace tailrace {

// Changes the steps of one partition, and finds those whose wanted ranks change, without a pass over the others.
// A step is what takes ranks: a row for row_number, and else a group of peers, with the sum of their weights.
//
// Two cuts divide the steps into the skipped, the wanted and the rest. A step's note is a rank that it once had, and is
// always on the right side of both cuts, so a binary search finds them. The note is exact for the last step before each
// cut, from where a cut walks to its new place, and for all wanted steps if the output has the rank.
//
//   OFFSET 1 LIMIT 2      a:1 | c:2  e:3 | g:4  h:4
//   after inserting b     a:1 | b:2  c:3 | e:4  g:5  h:4
class Reranker {
 public:
  struct Change {
    std::string_view bytes;
    int64_t weight;
  };
  // The wanted ranks of a step. For a group of peers that is one rank or none. Unless the output has the rank, only
  // their number is right.
  struct Move {
    Record* step;
    RankRange before;
    RankRange after;
  };

  explicit Reranker(const TopBounds& bounds) : bounds_(bounds) {}

  // The changes are in order, and no step has two. Gives a move for each of them, and then for other steps.
  std::span<const Move> Apply(RowIndex::Edit& steps, std::span<const Change> changes);

  static RecordList::Iterator FirstBeyond(const RecordList& steps, int64_t rank);

 private:
  // The last step whose rank is within a bound, if there is one.
  struct Cut {
    bool Covers(std::string_view bytes) const { return step != nullptr && bytes <= step->Bytes(); }

    Record* step = nullptr;
    int64_t rank = 1;
  };

  static Cut FindCut(const RecordList& steps, int64_t bound);
  int64_t Width(int64_t weight) const { return bounds_.dense ? std::min<int64_t>(weight, 1) : weight; }
  RankRange Wanted(const Record& step, int64_t rank, int64_t weight) const;
  void Label(Record* step, int64_t rank);
  Cut MoveCut(const RecordList& steps, const Cut& from, std::span<const Change> changes, int64_t bound);
  void Renumber(const RecordList& steps, const Cut& from, std::span<const Change> changes);

  const TopBounds& bounds_;
  Cut low_;
  Cut high_;
  std::vector<Move> moves_;  // While a step is in here, its note is negated.
};

}  // namespace tailrace
