#pragma once

#include "connectors/row_writer.h"
#include "engine/dataflow.h"

namespace tailrace {

// How the changes to a relation are shown as rows.
enum class Envelope : uint8_t {
  kAppend,        // The rows as they are. The plan is append-only.
  kChanges,       // One net change per row and step, deletions first, with `diff` in front.
  kStepsChanges,  // Likewise, with `step` in front of that.
};

Schema EnvelopeSchema(const Plan& plan, Envelope envelope);

// A writer hears of every step, since a terminal holds rows back for a time.
std::shared_ptr<Output> MakeRowOutput(const Plan& plan, Envelope envelope, std::shared_ptr<RowWriter> writer,
                                      const Runtime& runtime);

}  // namespace tailrace
