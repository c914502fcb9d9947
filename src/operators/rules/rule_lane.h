#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "operators/operator.h"
#include "operators/rules/event_buffer.h"
#include "operators/rules/rule_matcher.h"

namespace tailrace {

// Terminators from outside the rule set, in the order in which they take effect.
struct Firings {
  struct One {
    int64_t time;
    uint32_t definition;
    uint32_t row;
  };

  std::span<const One> all;
  std::span<const Batch> rows;  // By definition.
};

// One thread's share of some firings. It works on them in order until it has a wave of output, and goes on when that
// has been taken. An event that a rule of the set reads takes effect before the next firing, as does all that follows
// from it.
class RuleLane {
 public:
  struct Failure {
    uint32_t firing;
    size_t rows_after;  // Of that firing.
    Rejection rejection;
  };
  struct Yield {
    Batch batch;
    RowList firings;  // By row.
    std::vector<Failure> failures;
  };
  static constexpr uint32_t kFinished = UINT32_MAX;

  RuleLane(const RuleSet& rules, std::span<const Histories> histories, WorkLimits limits);

  // The events that it stores get numbers from `first_number` on.
  void Assign(const Firings& firings, RowList share, int64_t first_number);
  void Run();
  // The first firing that may give more.
  uint32_t Frontier() const { return done_ < share_.size() ? share_[done_] : kFinished; }
  // Set if that firing has exceeded the budget. Nothing of it is given.
  const std::optional<Error>& Excess() const { return excess_; }
  // What has come of the firings up to this one.
  Yield TakeThrough(uint32_t firing);
  int64_t NextNumber() const { return next_number_; }

 private:
  struct Terminator {
    size_t definition;
    const Batch* rows;
    size_t row;
    std::shared_ptr<const Batch> owner;
  };
  struct Reader {
    size_t definition;
    size_t event;
  };

  void Start(const Terminator& terminator);
  // False if the terminator is done.
  bool Step();
  std::string TextOf(const Terminator& terminator) const;
  void RunCascade(const Terminator& first);
  void FeedBack(size_t rule, size_t first_row);
  void Exceed(const Terminator& first, bool by_size);

  const RuleSet& rules_;
  std::span<const Histories> histories_;
  WorkLimits limits_;
  std::vector<std::unique_ptr<RuleMatcher>> matchers_;  // By definition, once they are needed.
  std::vector<std::vector<Reader>> readers_;            // By rule.
  std::vector<std::vector<std::string>> names_;         // Likewise: of its columns.
  bool feeds_back_ = false;

  Firings firings_;
  RowList share_;
  size_t done_ = 0;
  std::optional<Terminator> current_;
  std::deque<Terminator> derived_;
  int64_t next_number_ = 0;

  EventBuffer output_;
  RowList output_firings_;
  size_t text_bytes_ = 0;                             // That have been put out in this run.
  std::vector<std::pair<size_t, Failure>> failures_;  // With the number of rows before each.
  std::optional<Error> excess_;
};

}  // namespace tailrace
