#include "plan/rules/rule_timer.h"

#include <algorithm>
#include <numeric>

#include "base/calendar.h"
#include "functions/evaluator.h"

namespace tailrace {
namespace {

constexpr int64_t kWeek = 7 * kDay;
constexpr int64_t kMostTicksInCycle = kWeek / kSecond;

template <int64_t kUnit, int64_t kCycle>
void ReadTimerAttribute(KernelCall& call) {
  for (const uint32_t row : call.rows) {
    const auto time = call.args[0].Get<int64_t>(row);
    call.result.Set<int64_t>(row, kUnit == kDay ? IsoWeekday(time) : FloorMod(time, kCycle) / kUnit);
  }
}

struct TimerAttribute {
  std::string_view name;
  int64_t unit;
  int64_t cycle;
  Kernel kernel;
};

constexpr TimerAttribute kTimerAttributes[] = {{"H", kHour, kDay, ReadTimerAttribute<kHour, kDay>},
                                               {"M", kMinute, kHour, ReadTimerAttribute<kMinute, kHour>},
                                               {"S", kSecond, kMinute, ReadTimerAttribute<kSecond, kMinute>},
                                               {"D", kDay, kWeek, ReadTimerAttribute<kDay, kWeek>}};

std::vector<int64_t> TicksThatPass(const ExprPtr& condition, int64_t period, int64_t cycle, Type time) {
  std::vector<int64_t> ticks(cycle / period);
  for (size_t i = 0; i < ticks.size(); ++i) ticks[i] = static_cast<int64_t>(i) * period;
  const Batch all{ticks.size(), {IntegerColumn(ticks).As(time)}};
  const ExprPtr on_time = Substitute(condition, TimerValues(time));
  std::vector<int64_t> passed;
  constexpr size_t kAtOnce = 2048;
  for (size_t first = 0; first < all.rows; first += kAtOnce) {
    const Batch some = all.Slice(first, std::min(kAtOnce, all.rows - first));
    Evaluator evaluator(some, /*now=*/0);
    for (const uint32_t row : evaluator.Filter(*on_time, AllRows(some.rows))) passed.push_back(ticks[first + row]);
    if (evaluator.Failures() > 0) throw Error(evaluator.TakeErrors()[0].error);
  }
  return passed;
}

}  // namespace

bool IsTimer(const ast::Name& type) { return !type.quoted && type.Matches("timer"); }

Schema TimerColumns(Type time) {
  Schema columns = {{"instant", time}};
  if (time.IsInteger()) return columns;
  for (const TimerAttribute& attribute : kTimerAttributes)
    columns.push_back({std::string(attribute.name), TypeId::kInteger});
  return columns;
}

Exprs TimerValues(Type time) {
  Exprs values = {MakeColumnRef(0, time)};
  if (time.IsInteger()) return values;
  for (const TimerAttribute& attribute : kTimerAttributes) {
    values.push_back(MakeExpr({.kind = Expr::Kind::kCall,
                               .type = TypeId::kInteger,
                               .args = {values[0]},
                               .name = attribute.name,
                               .kernel = attribute.kernel}));
  }
  return values;
}

// Conditions on the attributes repeat within a week, so they are evaluated here, once for each tick of a cycle.
RuleTimer ScheduleTimer(std::optional<int64_t> period, Type time, Exprs& conditions) {
  const auto reads_instant = [](const ExprPtr& condition) { return !ReadsOnly(*condition, 1, SIZE_MAX); };
  const auto first_periodic = std::stable_partition(conditions.begin(), conditions.end(), reads_instant);
  const ExprPtr periodic = Conjunction(Exprs(first_periodic, conditions.end()));
  conditions.erase(first_periodic, conditions.end());

  std::vector<bool> used(1 + std::size(kTimerAttributes));
  if (periodic) MarkColumns(*periodic, used);
  int64_t finest = kNever;
  int64_t repeat = 1;
  for (size_t i = 1; i < used.size(); ++i) {
    if (!used[i]) continue;
    finest = std::min(finest, kTimerAttributes[i - 1].unit);
    repeat = std::max(repeat, kTimerAttributes[i - 1].cycle);
  }
  if (!period && finest == kNever) {
    throw Error(sqlstate::kBadDefinition, "the timer does not say when it ticks")
        .WithHint(time.IsInteger() ? "Write Timer(EVERY 100)." : "Write Timer(EVERY 5 min), or Timer(M % 5 = 0).");
  }
  const int64_t step = period.value_or(finest);
  const int64_t ticks = repeat / std::gcd(step, repeat);
  if (ticks > kMostTicksInCycle || step > INT64_MAX / ticks) {
    throw Error(sqlstate::kTooComplex, "the timer's conditions repeat only after more than {} ticks", kMostTicksInCycle)
        .WithHint("Choose a length after EVERY that is whole seconds and at most a year.");
  }
  RuleTimer timer{step * ticks, periodic ? TicksThatPass(periodic, step, step * ticks, time) : std::vector<int64_t>{0}};
  if (timer.offsets.empty()) throw Error(sqlstate::kBadDefinition, "the timer's conditions never hold");
  return timer;
}

}  // namespace tailrace
