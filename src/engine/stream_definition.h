#pragma once

#include "engine/runtime.h"
#include "plan/plan.h"

namespace tailrace {

// What CREATE STREAM says, bound.
struct StreamDefinition {
  struct ColumnRule {
    std::optional<size_t> field;  // Where it is in a record. Absent if it is computed.
    ExprPtr computed;             // Over the columns that are fields. Null for those, and for PROCTIME().
    bool not_null = false;
    std::optional<int64_t> max_length;  // VARCHAR(n)

    bool IsArrivalTime() const { return !field && !computed; }
  };

  // With the columns that the wanted ones are computed from.
  std::vector<bool> WithDependencies(std::vector<bool> wanted) const;
  // Turns the fields of records into the columns of the stream, but for the time of arrival. A cell that cannot be
  // computed, is too long, or is NULL and must not be, becomes a bad cell. Those end up in row order.
  void Complete(Decoded& decoded, const std::vector<bool>& wanted) const;

  std::string name;
  PlanColumns columns;
  std::vector<ColumnRule> rules;
  Schema fields;

  std::optional<size_t> event_time;
  int64_t delay = 0;
  std::optional<int64_t> idle_timeout;
  std::optional<int64_t> max_skew;
  std::optional<double> rate;

  std::shared_ptr<Connector> connector;  // Null for a stream that INSERT feeds.
  Extent extent = Extent::kPipe;
  OnError on_error = OnError::kFail;
  bool fail_on_late = false;
};

// Without `connect`, the stream has no connector, whatever its options say.
StreamDefinition DefineStream(const ast::Create& create, Runtime& runtime, const TimeZone& zone, bool connect);
// For FROM 'path' and read_csv(...).
StreamDefinition DefineStream(const ast::FileTable& file, Runtime& runtime, const TimeZone& zone);

// Thrown when a check would have to read from a pipe in order to learn its columns.
struct ColumnsUnknown : std::exception {};

}  // namespace tailrace
