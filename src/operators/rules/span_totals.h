#pragma once

#include <absl/functional/function_ref.h>

#include <memory>

#include "operators/rules/key_events.h"
#include "plan/rules/rule_set.h"
#include "state/keyed_values.h"

namespace tailrace {

// An aggregate over the events of a key in a span of time. If nothing but the key and the span picks the events, a key
// with many keeps its last total, and the next costs only the events by which the two spans differ.
// State: that total, until its events expire.
class SpanTotals {
 public:
  SpanTotals(const RuleEvent& event, StateStore& state);

  static bool CanSlide(const RuleEvent& event) {
    return event.role == RuleEvent::Role::kAggregate && event.tests.empty();
  }

  // `admit` puts an event's argument into `argument`, and says whether the event counts. Throws if the result is out of
  // range.
  void Compute(const KeyEvents& events, TimeSpan span, absl::FunctionRef<bool(const Record&)> admit, Column& argument,
               Column& result);
  // The events before `horizon` are about to go.
  void Forget(const KeyEvents& events, int64_t horizon);

 private:
  struct Total;
  using End = int64_t TimeSpan::*;
  struct Position {
    int64_t time;
    RecordList::Iterator first_event;  // From that time on.
  };
  struct Method {
    PayloadLayout layout{0};
    std::unique_ptr<Accumulator> accumulator;
  };

  void Add(const Method& method, Entry words, const Column& argument, int64_t weight) const;
  // Moves one end of a total's span, in either direction.
  void Move(Total& total, const KeyEvents& events, End which, Position to, Column& argument) const;
  const Total& Slide(const KeyEvents& events, Position from, Position to, Column& argument);

  const RuleEvent& event_;
  Type argument_type_;
  Method once_;
  Method sliding_;
  KeyedValues* totals_ = nullptr;
};

}  // namespace tailrace
