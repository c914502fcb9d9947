#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "engine/routing/publisher.h"
#include "engine/runtime.h"
#include "operators/operator.h"

namespace tailrace {

class Feed;
class Inlet;

// What an input wants done with a row whose expression fails. Of several inputs, the later in this list has its way.
enum class ErrorPolicy : uint8_t { kNone, kFailByDefault, kSkip, kFail };

// Where the changes to a plan come from, directly or through materialized views.
struct Origins {
  void Add(const Origins& other);

  std::vector<std::shared_ptr<Feed>> feeds;  // The passes that a dataflow would join if it started now.
  bool table = false;                        // One that can change.
  bool rejected_log = false;
  ErrorPolicy policy = ErrorPolicy::kNone;
};

struct ReadRequest {
  const ColumnList& columns;  // The others need not exist in the batches.
  const std::optional<IndexLookup>& lookup;
  bool snapshot;  // No changes will follow.
  bool ordered;   // Whether the order of the rows can show in a result.
};

// Gives rows a wave at a time, and at last an empty one. Writes to a table after it was opened do not show.
using RowCursor = std::function<Wave()>;
RowCursor ReadBatches(Wave batches);

// A relation that a dataflow can read while it changes.
class Source : public Relation {
 public:
  // The present rows. None, unless it stores them.
  virtual RowCursor Read(const ReadRequest& /*request*/) { return ReadBatches({}); }
  // From now on the inlet gets the changes.
  virtual void Attach(Inlet& inlet) = 0;
  virtual void Detach(Inlet& inlet) = 0;
  virtual Origins GetOrigins() = 0;
  // Where a dataflow would get the changes if it started now, for EXPLAIN.
  virtual const Publisher* NextPublisher() { return nullptr; }

  bool has_ended_for_some = false;  // See Inlet::End.
};

// Null for a node that is no scan.
inline Source* SourceOf(const Plan& node) {
  const auto* scan = node.As<ScanNode>();
  return scan != nullptr ? static_cast<Source*>(scan->relation.get()) : nullptr;
}

// A snapshot has none.
Origins OriginsOf(const Plan& plan);

}  // namespace tailrace
