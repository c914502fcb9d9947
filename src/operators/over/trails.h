#pragma once

#include <vector>

#include "functions/aggregate.h"
#include "plan/nodes.h"

namespace tailrace {

// lag, from the last values of its column, which lie flat in the entry of a partition.
class Trails {
 public:
  static bool Computes(const OverCall& call);

  // For the calls that it computes. It reserves their words.
  Trails(std::span<const OverCall> calls, PayloadLayout& layout);

  // Takes `some` of the rows in order, with the entry of each. Their results, a column a call, start at row `first`.
  void Follow(const Batch& rows, Selection some, Entries entries, Batch& results, size_t first) const;

 private:
  // The last values of one column, the newest first, and then its Marks.
  struct Trail {
    // A bit for each value.
    struct Marks {
      uint16_t exist;
      uint16_t are_null;
    };

    size_t column;
    Type type;
    std::vector<size_t> readers;  // Among the calls.
    size_t depth;
    size_t first_word;
  };

  template <typename T>
  void Follow(const Trail& trail, const Batch& rows, Selection some, Entries entries, Batch& results,
              size_t first) const;

  std::span<const OverCall> calls_;
  std::vector<Trail> trails_;
};

}  // namespace tailrace
