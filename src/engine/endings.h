#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "engine/dataflow.h"

namespace tailrace {

// The inputs that have no end of their own are ended in this order, once no statement can follow.
enum class Ending : uint8_t {
  kWritten,  // Tables, and streams without a connector.
  kClock,
  kRejected,
  kRest,  // Whatever is left open because a kept dataflow goes on in a later run.
};

struct InletPlace {
  Dataflow* dataflow;
  size_t place;
};

// A later run can write more, so a kept query gets an end only if it would hold results back without one, and only if
// this run `closes` and has claimed it. Then the views below it get one too. The queries are the oldest first.
std::vector<InletPlace> InletsToEnd(const std::vector<std::shared_ptr<Dataflow>>& queries, Ending ending, bool closes);

// A kept query that an earlier run has given the end of `source`. Null if there is none.
const Dataflow* FindEndedReader(const std::vector<std::shared_ptr<Dataflow>>& queries, const Source& source);

}  // namespace tailrace
