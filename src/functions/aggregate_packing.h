#pragma once

#include "functions/resolve_aggregate.h"

// An accumulator reads one column. Several values of a row reach it as one BYTEA, which sorts as they do one after
// another, so that bags, DISTINCT and min serve for them as for any value.
namespace tailrace {

class Packer {
 public:
  void AddKey(const AggregateRequest::Key& key);
  void AddNullable(const ExprPtr& value) { AddKey({value}); }
  // A row in which this is NULL packs to NULL, so the aggregate does not see it.
  void AddRequired(const ExprPtr& value, bool descending = false);

  // Sets the argument and the call's parts.
  void Finish(ResolvedAggregate& resolved);

 private:
  void Add(const ExprPtr& value, bool descending, char letter);

  std::vector<ExprPtr> values_;
  std::vector<AggregateCall::Part> parts_;
  std::string letters_;
};

// Reads the last `values.size()` parts into `row` of those columns.
void Unpack(std::span<const AggregateCall::Part> parts, std::string_view packed, std::span<Column> values, size_t row);

}  // namespace tailrace
