#pragma once

#include <cstdint>
#include <vector>

#include "base/calendar.h"
#include "data/batch.h"

// The people, auctions and bids of the Nexmark benchmark. The three tables share one sequence of events: of every 50,
// the first is a person, the next three are auctions and the rest are bids.
namespace tailrace {

enum class NexmarkTable { kPerson, kAuction, kBid };

struct NexmarkOptions {
  NexmarkTable table = NexmarkTable::kBid;
  uint64_t seed = 0;
  int64_t events_per_second = 10000;  // Of event time. Positive.
  int64_t start_time = Midnight({2025, 1, 1});
};

Schema NexmarkSchema(NexmarkTable table);

// The table's rows among events [first_event, end_event), with a column for each field of the schema; those not
// `wanted` are left default-constructed. A value depends only on the options and its event's number, so ranges may be
// made in any order and on any thread.
Batch GenerateNexmark(const NexmarkOptions& options, int64_t first_event, int64_t end_event,
                      const std::vector<bool>& wanted);

}  // namespace tailrace
