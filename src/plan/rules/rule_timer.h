#pragma once

#include <optional>
#include <string_view>

#include "plan/binder.h"
#include "plan/rules/rule_set.h"

// The timer that can be the terminator of a rule.
namespace tailrace {

bool IsTimer(const ast::Name& type);
// The instant, and unless that is an integer, H, M, S and D.
Schema TimerColumns(Type time);
// Those columns, from the instant alone.
Exprs TimerValues(Type time);
// When it ticks. It takes out the conditions, which are over those columns, that this has settled.
RuleTimer ScheduleTimer(std::optional<int64_t> period, Type time, Exprs& conditions);

}  // namespace tailrace
