#pragma once

#include <optional>
#include <vector>

#include "plan/decorrelate.h"

namespace tailrace {

// A relation as a stream of the versions of its rows.
struct Versions {
  Peeled view;  // The stream, and what the relation shows of a version.
  size_t time = 0;
  std::vector<ColumnList> keys;  // Any one of them will do. With none, the key is what a join makes it.
  AsOfNode node;                 // With what it says of ties and deletions.
};

// Nothing if its rows hold at all times. Throws, pointing at `offset`, if it changes and has no versions.
std::optional<Versions> VersionsOf(const PlanPtr& plan, size_t offset);

}  // namespace tailrace
