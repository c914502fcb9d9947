#include "operators/rules/rule_ticker.h"

#include <algorithm>

#include "operators/rules/rule_matcher.h"

namespace tailrace {
namespace {

// If its tests do not look at the time, one trial speaks for all ticks.
bool IsSilentWithoutEvents(const RuleDefinition& definition, const Histories& empty) {
  const RuleEvent& timer = definition.events[0];
  const auto reads_time = [&](const RuleTest& test) {
    return test.condition && !ReadsOnly(*test.condition, timer.CountValues(), SIZE_MAX);
  };
  if (std::ranges::any_of(timer.tests, reads_time) || std::ranges::any_of(timer.sequel, reads_time)) return false;
  Batch tick{.rows = 1};
  for (const Field& column : timer.source.columns) tick.columns.push_back(Column::Of<int64_t>(column.type, 0));
  RuleMatcher matcher(definition, empty);
  matcher.Start(tick, 0);
  return matcher.Next() == RuleMatcher::Step::kDone && matcher.failures.empty();
}

}  // namespace

RuleTicker::RuleTicker(const RuleDefinition& definition, const Histories& histories, StateStore& state)
    : definition_(definition),
      histories_(histories),
      passed_(state.Create<Cell>(kDawn).value),
      needs_events_(IsSilentWithoutEvents(definition, histories)) {}

int64_t RuleTicker::FirstFrom(int64_t time) const {
  const auto& [cycle, offsets] = definition_.timer;
  const int64_t into_cycle = time % cycle + (time % cycle < 0 ? cycle : 0);
  const auto offset = std::ranges::lower_bound(offsets, into_cycle);
  const Int128 tick = Int128{time} - into_cycle + (offset != offsets.end() ? *offset : Int128{cycle} + offsets[0]);
  return static_cast<int64_t>(std::min<Int128>(tick, kNever));
}

std::vector<int64_t> RuleTicker::Upcoming(int64_t start, int64_t end, size_t count) const {
  std::vector<int64_t> ticks;
  for (int64_t tick = Next(start); tick < end && ticks.size() < count; tick = FirstFrom(tick + 1))
    ticks.push_back(tick);
  return ticks;
}

int64_t RuleTicker::SilentThrough(int64_t next_event) const {
  int64_t first_of_any = kNever;
  int64_t first_of_each_chosen = kDawn;
  for (size_t i = 1; i < histories_.size(); ++i) {
    const RuleEvent& event = definition_.events[i];
    const int64_t first =
        std::min(histories_[i]->FirstTime(), event.source.kind == RuleSource::Kind::kRule ? next_event : kNever);
    first_of_any = std::min(first_of_any, first);
    if (event.IsChosen()) first_of_each_chosen = std::max(first_of_each_chosen, first);
  }
  return std::max(first_of_each_chosen, needs_events_ ? first_of_any : kDawn);
}

}  // namespace tailrace
