#include "base/calendar.h"
#include "data/interval.h"
#include "plan/query_binder.h"

namespace tailrace {
namespace {

constexpr int64_t kMaxWindowsPerRow = 1'000'000;
constexpr int64_t kMaxWindowYears = 10'000;

// Microseconds, or a number of calendar months.
struct Length {
  int64_t count;
  bool in_months;
};

// What stands in for a parameter that has no value yet.
constexpr Length kSomeLength{kDay, false};

std::optional<Length> BindLength(const ast::Expr& expr, std::string_view what, Type time_type, BindContext& context) {
  const std::optional<Column> value = BindConstant(expr, TypeId::kInterval, what, context);
  if (!value) return std::nullopt;
  const Interval interval = Interval::Unpack(value->Get<Int128>(0));
  const auto refuse = [&](std::string_view why) {
    return Error(sqlstate::kBadParameter, "{} {}: '{}'", what, why, IntervalText(interval)).At(expr.offset);
  };
  const Int128 span = interval.Span();
  if (std::max(span, -span) > kMaxWindowYears * 360 * kDay) throw refuse("must be at most 10,000 years");
  if (interval.months != 0 && (interval.days != 0 || interval.micros != 0))
    throw refuse("mixes months with days or time");
  if (time_type.id == TypeId::kDate && span % kDay != 0) throw refuse("must be whole days for a DATE column");
  if (span <= 0 && what != "the window offset") throw refuse("must be positive");
  return Length{interval.months != 0 ? interval.months : static_cast<int64_t>(span), interval.months != 0};
}

int64_t BindFixedLength(const ast::Expr& expr, std::string_view what, Type time_type, BindContext& context) {
  const Length length = BindLength(expr, what, time_type, context).value_or(kSomeLength);
  if (length.in_months) throw Error(sqlstate::kBadParameter, "{} cannot be in months", what).At(expr.offset);
  return length.count;
}

WindowGrid BindGrid(const ast::WindowTable& window, Type time_type, BindContext& context) {
  const bool cumulative = window.kind == ast::WindowKind::kCumulate;
  const std::optional<Length> given_size = BindLength(window.lengths.back(), "the window size", time_type, context);
  const std::optional<Length> given_slide =
      BindLength(window.lengths[0], cumulative ? "the window step" : "the window slide", time_type, context);
  const Length size = given_size.value_or(given_slide.value_or(kSomeLength));
  const Length slide = given_slide.value_or(size);
  if (size.in_months != slide.in_months) {
    throw Error(sqlstate::kBadParameter, "either both lengths of a window are in months, or neither is")
        .At(window.lengths[0].offset);
  }
  WindowGrid grid{cumulative, size.in_months, slide.count, size.count};
  if (grid.MostWindowsPerRow() > kMaxWindowsPerRow) {
    throw Error(sqlstate::kLimitExceeded, "this puts a row in {} windows, and the limit is a million",
                grid.MostWindowsPerRow())
        .WithHint("Use a longer slide or a shorter size.")
        .At(window.lengths[0].offset);
  }
  if (window.offset) grid.offset = BindFixedLength(*window.offset, "the window offset", time_type, context);
  if (window.time_zone) {
    const std::optional<Column> name = BindConstant(*window.time_zone, TypeId::kText, "time_zone", context);
    try {
      if (time_type.id == TypeId::kDate) throw Error(sqlstate::kBadParameter, "a DATE column has no time zone");
      if (name) grid.zone = TimeZone::Named(name->Get<std::string_view>(0));
    } catch (const Error& error) {
      throw error.At(window.time_zone->offset);
    }
  }
  return grid;
}

}  // namespace

BoundTable BindWindow(const ast::WindowTable& window, BoundTable input, BindContext& context) {
  Scope& scope = input.scope;
  const size_t time = scope.Find(window.time);
  const Type type = scope.items[time].type;
  if (!type.IsPointInTime()) {
    throw Error(sqlstate::kTypeMismatch, "the time of a window must be a timestamp or a date, but \"{}\" is {}",
                window.time.text, type.Name())
        .WithHint(
            "Convert it in a computed column or a subquery, with a cast or with to_timestamp. For numbers in a file, "
            "the option timestamp_format = 'epoch_s' or the like does that.")
        .At(window.time.offset);
  }
  WindowNode node{.window = {.time = time}};
  if (window.kind == ast::WindowKind::kSession) {
    node.window.shape = SessionGap{BindFixedLength(window.lengths[0], "the session gap", type, context)};
  } else {
    node.window.shape = BindGrid(window, type, context);
  }
  for (const ast::Expr& key : window.partition_by) {
    const ExprPtr column = ExprBinder(scope, context.Zone(), "PARTITION BY").Bind(key);
    if (!column->IsColumn()) throw Error(sqlstate::kNotSupported, "PARTITION BY takes columns").At(key.offset);
    node.partition.push_back(column->column);
  }

  for (Scope::Item& item : scope.items) item.in_key = false;
  for (const char* bound : {"window_start", "window_end"}) {
    for (Scope::Item& item : scope.items) item.hidden = item.hidden || EqualsIgnoringCase(item.name, bound);
    scope.items.push_back({bound, type, scope.items[time].table});
  }
  return {MakePlan(std::move(node), input.plan), std::move(scope)};
}

}  // namespace tailrace
