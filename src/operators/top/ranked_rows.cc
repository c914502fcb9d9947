#include "operators/top/ranked_rows.h"

#include <utility>

#include "base/clock.h"

namespace tailrace {

TopBounds::TopBounds(const TopNode& node)
    : skip(std::min(node.skip, kUnbounded)),
      last(skip + std::min(node.count.value_or(kUnbounded), kUnbounded - skip)),
      numbers(node.ranking == TopNode::Ranking::kRowNumber),
      dense(node.ranking == TopNode::Ranking::kDenseRank),
      gives_rank(node.gives_rank),
      order_size(node.ordering.order.size()) {}

void RankedRows::Add(const Record& row, int64_t rank, int64_t weight) {
  records_.push_back(&row);
  ranks_.push_back(rank);
  weights_.push_back(weight);
  if (instant_) instants_.push_back(*instant_);
  if (records_.size() == kBatchRows) Cut();
}

void RankedRows::AddNumbered(const Record& row, RankRange ranks, int64_t sign) {
  if (!gives_rank_ && ranks.Size() > 0) return Add(row, 0, sign * ranks.Size());
  for (int64_t rank = ranks.begin; rank < ranks.end; ++rank) Add(row, rank, sign);
}

Wave RankedRows::Finish() {
  if (!records_.empty()) Cut();
  return std::exchange(batches_, {});
}

void RankedRows::Cut() {
  ThrowIfInterrupted();
  Batch& batch = batches_.emplace_back(Batch{records_.size(), format_.Unpack(records_)});
  if (gives_rank_) batch.columns.push_back(IntegerColumn(ranks_));
  if (std::ranges::any_of(weights_, [](int64_t weight) { return weight != 1; }))
    batch.weights = IntegerColumn(weights_);
  if (instant_) batch.instants = IntegerColumn(instants_);
  records_.clear();
  instants_.clear();
  ranks_.clear();
  weights_.clear();
}

}  // namespace tailrace
