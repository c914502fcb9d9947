#pragma once

#include "base/calendar.h"
#include "operators/match/match_layout.h"

namespace tailrace {

inline constexpr int64_t kNoRow = -1;
inline constexpr size_t kNoVariable = SIZE_MAX;

// What expressions can see of a partition.
struct PartitionRows {
  explicit PartitionRows(const MatchLayout& of) : layout(of), rows(of.cells) {}

  int64_t Time(int64_t position) const { return rows.Integer(position, layout.node.ordering.order[0].column); }
  // The last time that a match from this row can have.
  int64_t Deadline(int64_t start) const {
    int64_t last = 0;
    const std::optional<int64_t>& within = layout.node.within;
    return !within || __builtin_add_overflow(Time(start), *within - 1, &last) ? kNever : last;
  }

  // A value that IsOfRow, given the row and its variable.
  void Read(const MatchValue& value, int64_t position, size_t variable, const ValueSlot& into) const {
    if (position < 0 || position >= rows.End()) return into.SetNull();
    if (value.kind == MatchValue::Kind::kColumn) return rows.Read(position, value.column, into);
    if (value.kind == MatchValue::Kind::kPosition) return into.Set(position);
    if (variable == kNoVariable) return into.SetNull();
    into.Set(std::string_view(layout.automaton.variables[variable]));
  }

  const MatchLayout& layout;
  RowQueue rows;
  int64_t matches = 0;  // So far.
  bool ended = false;
};

}  // namespace tailrace
