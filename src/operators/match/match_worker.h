#pragma once

#include <vector>

#include "operators/match/match_output.h"
#include "operators/match/tracer.h"

namespace tailrace {

// What has come of a start row.
struct Finding {
  enum class Kind : uint8_t { kMatch, kTimeout, kUnmatched };

  PartitionRows* partition;
  Kind kind;
  int64_t start;
  int64_t end;
  int64_t earlier_matches;
};

// All that one worker needs to search any partition.
struct MatchWorker {
  // ALL ROWS PER MATCH can give the square of its input. So there the workers only list what they find, with the keys
  // as output, and one more writes the rows in order, a wave at a time.
  MatchWorker(const MatchLayout& layout, bool lists)
      : only_lists(lists), output(layout, lists), stepper(layout, output), tracer(layout, stepper) {}

  MatchOutput::Match Trace(const Finding& finding) {
    const bool timed_out = finding.kind == Finding::Kind::kTimeout;
    return {finding.start, tracer.Trace(*finding.partition, finding.start, finding.end, timed_out), timed_out,
            finding.kind == Finding::Kind::kUnmatched};
  }

  bool only_lists;
  std::vector<Finding> findings;  // By row of the output, if so.
  MatchOutput output;
  Stepper stepper;
  Tracer tracer;
  FirstOfKind distinct_cohorts;
  std::vector<int64_t> decided;  // Starts that need not wait for earlier ones.
  std::vector<ThreadList> spare_lists;
};

}  // namespace tailrace
