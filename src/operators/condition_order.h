#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

namespace tailrace {

// Chooses the order of a filter's conditions from samples of its rows, as A-Greedy does (Babu et al., 2004): next comes
// the condition that drops the most, for its cost, of the sampled rows that those before it have left. So of two
// conditions that drop the same rows, only one goes to the front.
//
// Conditions are numbered as they are written. One that may fail is never overtaken, or a row that fails could be
// dropped unseen. It may overtake others, unless it has failed in a recent sample.
class ConditionOrder {
 public:
  static constexpr size_t kMaxConditions = 32;
  static constexpr size_t kSampleRows = 64;

  // What one condition did with all rows of a sample.
  struct Trial {
    uint64_t passed;  // A bit for each row.
    double nanoseconds;
    bool failed = false;
  };

  explicit ConditionOrder(std::vector<bool> may_fail);

  const std::vector<size_t>& Order() const { return order_; }
  // Takes a trial for each condition. True if the order has changed.
  bool Learn(size_t rows, std::vector<Trial> trials);
  // In nanoseconds for a row.
  double CostOf(size_t condition) const { return costs_[condition]; }
  // Whether there are enough samples that one odd timing does no harm.
  bool KnowsCosts() const { return samples_.size() >= 3; }

 private:
  using ConditionSet = uint32_t;
  using RowBits = std::vector<uint64_t>;  // By sample.

  struct Sample {
    size_t rows;
    std::vector<Trial> trials;
  };

  void EstimateCosts();
  // For each condition, all that have to come before it.
  std::vector<ConditionSet> Prerequisites() const;
  std::vector<size_t> Greedy(std::span<const ConditionSet> prerequisites) const;
  RowBits AllSampledRows() const;
  double Weigh(const RowBits& rows) const;
  // Gives the cost, and leaves the rows that pass.
  double Simulate(std::span<const size_t> conditions, RowBits& rows) const;

  std::vector<bool> may_fail_;
  std::vector<size_t> order_;
  std::deque<Sample> samples_;  // The newest first.
  std::vector<double> costs_;
};

}  // namespace tailrace
