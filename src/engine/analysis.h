#pragma once

#include "engine/dataflow.h"
#include "plan/explain.h"

// What EXPLAIN says of filters, and what EXPLAIN ANALYZE adds.
namespace tailrace {

// Which filters of a running query are looked up in an index, and with how many others.
void NoteFilterIndexes(const Dataflow& query, PlanNotes& notes);
// Likewise if a query started now. One that `shares` leaves the filter below a join to that.
void ForeseeFilterIndexes(const Plan& plan, bool shares, PlanNotes& notes);
// The rows and the time of each node, and what its operator has observed.
void NoteObservations(const Dataflow& query, PlanNotes& notes);

}  // namespace tailrace
