#pragma once

#include <cstdint>
#include <optional>
#include <vector>

// The words of MATCH_RECOGNIZE that the syntax tree and the plan have in common.
namespace tailrace {

// A regular expression over rows.
struct RowPattern {
  enum class Kind : uint8_t {
    kVariable,
    kStart,  // ^
    kEnd,    // $
    kSequence,
    kAlternation,
    kPermutation,
    kRepetition,  // Of its one part.
    kExclusion,   // Likewise.
  };

  Kind kind = Kind::kSequence;
  std::vector<RowPattern> parts;
  size_t variable = 0;
  int64_t min = 0;
  std::optional<int64_t> max;
  bool reluctant = false;
};

enum class RowsPerMatch : uint8_t { kOne, kOneWithTimeouts, kAll, kAllButEmpty, kAllWithUnmatched };

enum class AfterMatch : uint8_t { kPastLastRow, kToNextRow, kToFirst, kToLast };

}  // namespace tailrace
