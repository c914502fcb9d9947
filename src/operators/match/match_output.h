#pragma once

#include <memory>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "operators/match/partition_rows.h"
#include "operators/match/tally.h"
#include "operators/operator.h"
#include "state/payload.h"

namespace tailrace {

// Turns matches into rows, and collects what went wrong. It is for one worker.
class MatchOutput {
 public:
  struct Match {
    int64_t Size() const { return std::ssize(states); }

    int64_t start;
    std::span<const Automaton::StateId> states;  // By row.
    bool timed_out = false;
    bool unmatched = false;  // It only stands for its start row.
  };
  struct Problem {
    bool operator<(const Problem& other) const {
      return std::tie(stamp, rejection.record, rejection.error.message) <
             std::tie(other.stamp, other.rejection.record, other.rejection.error.message);
    }

    int64_t stamp;
    bool is_fatal;
    Rejection rejection;
  };

  // With `keys_only`, each match gives one row that has just those.
  MatchOutput(const MatchLayout& layout, bool keys_only);

  void Add(const Match& match, const PartitionRows& partition);
  void AddKeys(const PartitionRows& partition, int64_t start) { AddRow({start}, partition, start); }
  void Reject(const Error& error, const PartitionRows& partition, int64_t position);
  // Throws if the partition has too many threads, or all of them together. `position` is any of its rows.
  void CheckBudget(int64_t threads, int64_t crowding, const PartitionRows& partition, int64_t position) const {
    if (threads > layout_.most_threads || crowding > kKeysInBudget * layout_.most_threads)
      ExceedBudget(threads, partition, position);
  }
  // An error that ends the query.
  void Fail(const Error& error) { problems_.push_back({stamp, true, {Rejection::Reason::kExpression, "", error}}); }

  size_t Rows() const { return full_.size() * kBatchRows + batch_.rows; }
  // The rows have their stamp as one more column.
  Wave TakeRows();
  std::vector<Problem> TakeProblems() { return std::exchange(problems_, {}); }

  int64_t stamp = 0;  // When it becomes certain what is added now.

 private:
  static constexpr int64_t kKeysInBudget = 50;

  // The rows of the match that belong to some variables.
  struct Members {
    Variables variables;
    std::vector<int64_t> positions;
    size_t so_far = 0;  // Up to the row that is being output.
  };
  struct Aggregate {
    std::unique_ptr<Accumulator> accumulator;
    Tally tally;
    size_t added = 0;  // Of its members.
  };

  [[noreturn]] void ExceedBudget(int64_t threads, const PartitionRows& partition, int64_t position) const;
  void FindMembers(const Match& match);
  size_t VariableAt(const Match& match, int64_t position) const;
  void AddRow(const Match& match, const PartitionRows& partition, int64_t current);
  void Accumulate(size_t output, const Match& match, const PartitionRows& partition);
  int64_t Locate(size_t output, int64_t current) const;
  void Read(size_t output, const Match& match, const PartitionRows& partition, int64_t current) const;
  void Seal();

  const MatchLayout& layout_;
  std::span<const MatchValue> outputs_;
  std::vector<Members> members_;
  std::vector<size_t> members_of_;                    // By output, if it has any.
  std::vector<std::optional<Aggregate>> aggregates_;  // Likewise.
  PayloadLayout totals_layout_{0};
  std::optional<Payload> totals_;
  Column scratch_{TypeId::kBigInt, 1};
  ValueSlot value_ = ValueSlot::Of(scratch_);

  Batch batch_;
  Wave full_;
  std::vector<Problem> problems_;
};

}  // namespace tailrace
