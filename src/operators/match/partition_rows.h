#pragma once

#include "operators/match/match_layout.h"

namespace tailrace {

inline constexpr int64_t kNoRow = -1;
inline constexpr size_t kNoVariable = SIZE_MAX;

// What expressions can see of a partition.
struct PartitionRows {
  explicit PartitionRows(const MatchLayout& of) : layout(of), rows(of.cells) {}

  int64_t Time(int64_t position) const { return rows.Integer(position, layout.node.ordering.order[0].column); }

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
