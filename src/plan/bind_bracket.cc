// A CQL window: its lengths, and the stream that it stands on.

#include <algorithm>

#include "plan/bind_length.h"
#include "plan/event_time.h"
#include "plan/query_binder.h"

namespace tailrace {
namespace {

int64_t BindBracketLength(const ast::Expr& expr, std::string_view what, bool in_rows, const PlanColumn& time,
                          BindContext& context) {
  std::string hint =
      "Write [RANGE 10 SECONDS SLIDE 2 SECONDS], [NOW], [RANGE UNBOUNDED], or [ROWS 10 SLIDE 2] to count rows.";
  if (time.type.IsInteger())
    hint = fmt::format("The event time \"{}\" is an integer, so write [RANGE 100].", time.name);
  if (in_rows) hint = "Write [ROWS 100], or [RANGE 5 MINUTES] for a length of time.";
  return BindPositiveLength(expr, in_rows || time.type.IsInteger(), fmt::format("the {} of a window", what), hint,
                            context);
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
      keys.push_back(
          Materialize(rows, ExprBinder(input.scope, context_.Zone(), "PARTITION BY", &context_).BindValue(key)));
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
