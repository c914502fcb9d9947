#pragma once

#include <array>
#include <set>
#include <tuple>

#include "base/random.h"
#include "operator_harness.h"

namespace tailrace::top_twin {

using Ranking = TopNode::Ranking;

// The columns of the input. No row comes or goes whose time is behind the watermark.
enum : uint8_t { kKey, kTime, kScore, kExtra, kColumns };

// By the definitions: count the rows, or the distinct values, that come before each.
inline ZSet Recompute(const TopNode& node, const std::vector<IntRow>& rows) {
  const auto values = [](const IntRow& row, const std::vector<SortKey>& keys) {
    IntRow picked;
    for (const SortKey& key : keys) picked.push_back(key.descending ? -row[key.column] : row[key.column]);
    return picked;
  };
  std::vector<std::array<IntRow, 3>> keyed;
  for (const IntRow& row : rows) {
    keyed.push_back({IntRow(), values(row, node.ordering.order), values(row, node.ordering.ties)});
    for (const size_t column : node.ordering.partition) keyed.back()[0].push_back(row[column]);
  }
  ZSet result;
  for (size_t i = 0; i < rows.size(); ++i) {
    int64_t rank = 1;
    std::set<IntRow> earlier;
    for (size_t j = 0; j < rows.size(); ++j) {
      if (keyed[j][0] != keyed[i][0]) continue;
      if (node.ranking == Ranking::kRowNumber) {
        rank += std::tie(keyed[j], j) < std::tie(keyed[i], i) ? 1 : 0;
      } else if (keyed[j][1] < keyed[i][1]) {
        rank += node.ranking == Ranking::kRank || earlier.insert(keyed[j][1]).second ? 1 : 0;
      }
    }
    if (rank <= node.skip || (node.count && rank - node.skip > *node.count)) continue;
    IntRow row = rows[i];
    if (node.gives_rank) row.push_back(rank);
    Apply(result, {row});
  }
  return result;
}

inline TopNode RandomNode(Random& random) {
  TopNode node{.ranking = static_cast<Ranking>(random.Below(3)), .gives_rank = random.Below(2) == 0};
  node.skip = random.Below(2) * random.Below(6);
  if (random.Below(6) != 0) node.count = random.Below(20) == 0 ? INT64_MAX : random.Below(30) / 4;
  Ordering& ordering = node.ordering;
  if (random.Below(3) != 0) ordering.partition.push_back(kKey);
  const int64_t use_of_time = random.Below(3);
  if (use_of_time == 0) ordering.partition.push_back(kTime);
  if (use_of_time == 1) ordering.order.push_back({kTime, random.Below(4) == 0});
  if (random.Below(8) != 0) ordering.order.push_back({kScore, random.Below(2) == 0});
  for (const size_t column : {kExtra, kScore, kTime, kKey}) ordering.ties.push_back({column});
  return node;
}

}  // namespace tailrace::top_twin
