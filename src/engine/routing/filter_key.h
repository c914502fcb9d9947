#pragma once

#include <optional>
#include <vector>

#include "plan/plan.h"

namespace tailrace {

// What a row has to be like for a filter to pass it or to fail on it. It may admit too much, since the filter still
// runs. The expressions are its *shape*, which filters that differ only in constants have in common.
//
//   WHERE 10 / x > 1 AND a IN (1, 2) AND b LIKE 'c%' AND p < 7
//   tests: 10 / x is not NULL; a is 1 or 2.  ranged: p, up to 7.
struct FilterKey {
  struct Test {
    ExprPtr expr;
    std::optional<Column> allowed;  // Without these values, `expr` is a condition that has to be true.
  };

  bool HasShapeOf(const FilterKey& other) const;
  // The values by which rows are looked up.
  std::vector<ExprPtr> Operands() const;

  std::vector<Test> tests;  // In order. Each sees the rows that those before it admit.
  ExprPtr ranged;           // May be null. It cannot fail on a row that all tests admit.
  int64_t low = INT64_MIN;  // Ranks, both included.
  int64_t high = INT64_MAX;
};

// For a map on a scan, over the columns of the relation. Nothing if it has no filter that an index could serve.
std::optional<FilterKey> KeyOfFilter(const Plan& map);
// The node of `plan` that reads `leaf`. Null if several do, or none.
const Plan* SoleReaderOf(const Plan& leaf, const Plan& plan);

// Both take values that are not NULL and can be compared with those of `type`.
// Mixes each row's value into hashes[row]. Equal values have the same effect.
void HashValues(const Column& values, Type type, Selection rows, std::span<uint64_t> hashes);
// A greater value never has a lesser rank.
int64_t RankOfValue(const Column& values, Type type, size_t row);

}  // namespace tailrace
