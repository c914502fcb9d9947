#include "state/key_runs.h"

#include <bit>
#include <numeric>

namespace tailrace {

DistinctKeys::DistinctKeys(std::span<const KeyedRow> rows) : key_of(rows.size()) {
  constexpr uint32_t kFree = UINT32_MAX;
  constexpr size_t kRowsAhead = 16;
  RowList slots(std::bit_ceil(2 * rows.size()), kFree);
  const size_t mask = slots.size() - 1;
  for (uint32_t row = 0; row < rows.size(); ++row) {
    if (row + kRowsAhead < rows.size()) __builtin_prefetch(rows[row + kRowsAhead].record);
    size_t slot = rows[row].hash & mask;
    while (slots[slot] != kFree && !rows[firsts[slots[slot]]].HasKeyOf(rows[row])) slot = (slot + 1) & mask;
    if (slots[slot] == kFree) {
      slots[slot] = firsts.size();
      firsts.push_back(row);
    }
    key_of[row] = slots[slot];
  }
}

KeyRuns::KeyRuns(std::span<const KeyedRow> keyed) : DistinctKeys(keyed), rows(keyed.size()), ends(firsts.size()) {
  for (const uint32_t key : key_of) ++ends[key];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), uint32_t{0});
  for (uint32_t row = 0; row < keyed.size(); ++row) rows[ends[key_of[row]]++] = row;
}

}  // namespace tailrace
