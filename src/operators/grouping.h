#pragma once

#include <absl/functional/function_ref.h>

#include "operators/error_output.h"
#include "state/keyed_state.h"
#include "state/state_store.h"

namespace tailrace {

// The rows that an aggregate sees: its filter holds and its argument is not NULL.
Selection AdmittedRows(const Batch& batch, const AggregateCall& call, Selection rows, RowList& scratch);
// The results of groups[from] up to groups[to], each in the same row. One that fails is NULL.
void FinishRows(const Accumulator& accumulator, Entries groups, uint32_t from, size_t to, Column& result,
                std::vector<RowError>& errors);

// Where to look at groups while rows are added.
struct Stops {
  struct Leg {
    uint32_t rows;
    uint32_t groups;
  };

  // Gives the number of the stop.
  uint32_t Add(Entry group) {
    groups.push_back(group);
    return groups.size() - 1;
  }
  // The groups that were added since the last call are looked at after so many of the rows.
  void After(size_t rows) { legs.push_back({static_cast<uint32_t>(rows), static_cast<uint32_t>(groups.size())}); }

  std::vector<Entry> groups;
  std::vector<Leg> legs;  // Each says where it ends.
};
// Adds each of `rows` that the call admits to groups[row], a leg at a time. After each it calls look(from, to), with
// the numbers of the leg's stops.
void AddByLegs(const Accumulator& accumulator, const AggregateCall& call, const Batch& batch, Entries groups,
               Selection rows, std::span<const Stops::Leg> legs, absl::FunctionRef<void(uint32_t, uint32_t)> look);

// The keys and the aggregates of a GROUP BY: how a group lies in an entry, and what can be done with groups in bulk.
class Grouping {
 public:
  // Only one that `is_traced` has AddAndTrace.
  Grouping(const PlanColumns& input, size_t keys, std::span<const AggregateCall> calls, GroupChanges changes,
           StateStore& state, bool is_traced = false);

  // To be called when the operator is advanced.
  void EndStep();

  const EntryLayout& Layout() const { return layout_; }
  // For the operator's own use. To be called before any table is made.
  Slot<int64_t> AddScratchWord() { return layout_.payload.Add<int64_t>(); }
  // Without keys there is one group. Creates it, and gives its row.
  Failures StartGlobalGroup(KeyedState& state) const;
  bool IsEmpty(const int64_t* group) const { return row_count_.Get(group) == 0; }

  // Adds each of `rows` to groups[row].
  void Add(const Batch& batch, Entries groups, Selection rows) const;
  void Merge(Entries into, Entries from) const;
  void Slide(Entries windows, Entries slices, int64_t sign) const;
  // Merges into the table's groups with the same keys, creating them as needed.
  void MergeInto(PaneTable& table, Entries from) const;

  // A row for each group: `leading`, the keys, and the first `calls` results.
  Failures Finish(Entries groups, std::vector<Column> leading, size_t calls = SIZE_MAX) const;

  // A row for each stop.
  struct Trace {
    Failures finished;
    Column sizes;  // How many rows the group had.
  };
  // Add, with a Finish at each stop. The last stop is after all rows.
  Trace AddAndTrace(const Batch& batch, Entries groups, Selection rows, const Stops& stops) const;

  // One result that is an integer or a time, of a group that is not empty.
  int64_t Peek(size_t call, const int64_t* group) const;

 private:
  struct Aggregate {
    AggregateCall call;
    Type type;
    std::unique_ptr<Accumulator> accumulator;
    size_t first_word;
    bool owns_state;  // Else it only reads what another keeps.
  };

  // Counts of one column's distinct values under different filters.
  struct DistinctCounts {
    std::vector<AggregateCall> calls;
    std::unique_ptr<Accumulator> accumulator;
  };

  void ShareDistinctValues(const PlanColumns& input, std::span<const AggregateCall> calls);
  void AddAggregate(const AggregateCall& call, Type argument, GroupChanges changes);

  EntryLayout layout_;
  Slot<int64_t> row_count_;
  int64_t* steps_ = nullptr;           // Counted only for aggregates that forget between them.
  std::vector<Aggregate> aggregates_;  // Without repeats. The first is count(*).
  std::vector<DistinctCounts> shared_;
  std::vector<size_t> results_;  // The aggregate of each call.
};

}  // namespace tailrace
