// A CQL window: its lengths, and the stream that it stands on.

#include <algorithm>

#include "base/calendar.h"
#include "data/interval.h"
#include "plan/event_time.h"
#include "plan/query_binder.h"

namespace tailrace {
namespace {

// Two of them and a time still fit in 64 bits.
constexpr int64_t kLongestBracket = 10'000 * 360 * kDay;

int64_t BindBracketLength(const ast::Expr& expr, std::string_view what, bool in_rows, const PlanColumn& time,
                          BindContext& context) {
  const auto refuse = [&](std::string_view why, std::string_view hint) {
    return Error(sqlstate::kBadParameter, "the {} of a window {}", what, why)
        .WithHint(std::string(hint))
        .At(expr.offset);
  };
  const std::string clause = fmt::format("the {} of a window", what);
  const bool is_count = in_rows || time.type.IsInteger();
  const Type written = ExprBinder(Scope(), context.Zone(), clause).Bind(expr)->type;
  if (is_count && !written.IsInteger()) {
    throw refuse("must be a whole number",
                 in_rows ? "Write [ROWS 100], or [RANGE 5 MINUTES] for a length of time."
                         : fmt::format("The event time \"{}\" is an integer, so write [RANGE 100].", time.name));
  }
  if (!is_count && written.id != TypeId::kInterval && written.id != TypeId::kUnknown) {
    throw refuse("needs a unit of time",
                 "Write [RANGE 10 SECONDS SLIDE 2 SECONDS], or [ROWS 10 SLIDE 2] to count rows.");
  }
  const Column value =
      BindConstant(expr, is_count ? TypeId::kBigInt : TypeId::kInterval, clause, context.Zone(), context.Now());
  const Interval interval = is_count ? Interval{} : Interval::Unpack(value.Get<Int128>(0));
  if (interval.months != 0) {
    throw refuse("cannot be in months or years, whose length varies", "Write it in days, or use TUMBLE or HOP.");
  }
  const Int128 length = is_count ? Int128{value.Get<int64_t>(0)} : interval.Span();
  if (length <= 0) {
    throw refuse(fmt::format("must be positive, but it is {}",
                             is_count ? std::to_string(value.Get<int64_t>(0)) : IntervalText(interval)),
                 in_rows ? "[ROWS 1] holds the newest row." : "[NOW] holds the rows of the present instant.");
  }
  if (length > kLongestBracket) {
    throw refuse(is_count ? fmt::format("must be at most {}", kLongestBracket) : "must be at most 10,000 years",
                 "[RANGE UNBOUNDED] holds all rows.");
  }
  return static_cast<int64_t>(length);
}

Bracket BindExtent(const ast::Bracket& written, const PlanColumn& time, BindContext& context) {
  if (written.is_now) return {.size = 1};
  Bracket bracket{.in_rows = written.in_rows};
  if (written.slide) bracket.slide = BindBracketLength(*written.slide, "slide", written.in_rows, time, context);
  if (written.size) bracket.size = BindBracketLength(*written.size, "size", written.in_rows, time, context);
  if (bracket.in_rows && bracket.slide == 1) bracket.slide.reset();
  if (!bracket.size && !bracket.slide) bracket.in_rows = false;
  return bracket;
}

// The newest rows of each key are a ranking of all rows so far. Those of one time go by `ties`, or without any by
// their arrival.
PlanPtr NewestOfEach(PlanPtr all, size_t time, ColumnList keys, ColumnList ties, int64_t count) {
  if (ties.empty()) {
    ties.push_back(all->columns.size());
    all = MakePlan(NumberNode(), all);
  }
  Ordering newest_first{std::move(keys), {{time, true, true}}};
  for (const size_t column : ties) {
    if (column != time) newest_first.order.push_back({column, true, true});
  }
  return MakePlan(TopNode{.ordering = std::move(newest_first), .count = count}, all);
}

}  // namespace

BoundTable QueryBinder::BindBracket(const ast::Bracket& written, BoundTable input) {
  try {
    CheckIsStream(
        input.plan, "a window in brackets",
        "A table is a relation already: leave the bracket out, and join it to a stream's window. For its newest "
        "rows, use ORDER BY and LIMIT. CREATE STREAM reads a file as a stream.");
    const ColumnList visible = ColumnRange(0, input.plan->columns.size());
    auto [rows, time, sequence] = TimeRows(input.plan);
    const Bracket bracket = BindExtent(written, rows->columns[time], context_);
    if (!bracket.in_rows && bracket.size && rows->As<ArrivalNode>() != nullptr && rows->lifetime != Lifetime::kOpen) {
      context_.Notice(
          "this RANGE goes by when rows are read, since they have no event time: declare a WATERMARK, or for a file "
          "write read_file(path, event_time => 'column')");
    }
    // Where the order of arrival depends on batches, rows of one time go by value. A ranking does that at once, while a
    // sort waits for the watermark.
    const bool by_value = bracket.in_rows && sequence == Sequence::kArbitrary;
    if (by_value && bracket.slide) {
      SortNode sort{LeadingColumns(visible.size())};
      sort.keys.insert(sort.keys.begin(), {time});
      rows = MakePlan(std::move(sort), rows);
    }
    ColumnList keys;
    for (const ast::Expr& key : written.partition_by) {
      keys.push_back(Materialize(rows, ExprBinder(input.scope, context_.Zone(), "PARTITION BY").BindValue(key)));
    }
    // A window in time holds the same rows with keys as without.
    if (!bracket.in_rows || (keys.empty() && (!by_value || bracket.slide))) {
      return {Project(MakePlan(BracketNode{bracket, time}, rows), visible), std::move(input.scope)};
    }
    if (bracket.slide) {
      throw Error(sqlstate::kNotSupported, "a window with PARTITION BY cannot have a SLIDE")
          .WithHint("Leave one of the two out.");
    }
    const PlanPtr all = MakePlan(BracketNode{.time = time}, rows);
    const PlanPtr newest = NewestOfEach(all, time, std::move(keys), by_value ? visible : ColumnList(), *bracket.size);
    return {Project(newest, visible), std::move(input.scope)};
  } catch (const Error& error) {
    throw error.At(error.offset.value_or(written.offset));
  }
}

}  // namespace tailrace
