// ASOF JOIN and JOIN ... FOR SYSTEM_TIME AS OF an event time. Both pick one right row by key and time. In the first,
// the other conditions narrow the candidates; in the second they are asked of the row that was picked.

#include <algorithm>
#include <optional>
#include <utility>

#include "base/text.h"
#include "functions/cast.h"
#include "functions/resolve.h"
#include "plan/asof.h"
#include "plan/bind_expr.h"
#include "plan/query_binder.h"
#include "plan/versions.h"

namespace tailrace {
namespace {

// Two values that a condition compares, each over the columns of its own side.
struct Link {
  ExprPtr sides[2];
  bool swapped;  // The right one was written first.
};

std::optional<Link> AsLink(std::span<const ExprPtr> values, size_t width) {
  for (const bool swapped : {false, true}) {
    const ExprPtr& left = values[swapped ? 1 : 0];
    const ExprPtr& right = values[swapped ? 0 : 1];
    if (ReadsOnly(*left, width, SIZE_MAX) || ReadsOnly(*right, 0, width)) continue;
    if (ReadsOnly(*left, 0, width) && ReadsOnly(*right, width, SIZE_MAX)) {
      return Link{{left, ShiftColumns(right, -static_cast<ptrdiff_t>(width))}, swapped};
    }
  }
  return std::nullopt;
}

// A cast that leaves the stored number as it is would only hide a column, with its watermark or its key.
ExprPtr Uncast(const ExprPtr& value) {
  if (!IsCall(*value, "cast")) return value;
  const Type from = value->args[0]->type;
  const Type to = value->type;
  const bool is_same = (from.IsInteger() && to.IsInteger()) || (from.IsPointInTime() && to.IsPointInTime() &&
                                                                (to.id != TypeId::kTimestampTz || value->zone.IsUtc()));
  return is_same && from.id <= to.id ? value->args[0] : value;
}

// The node and its inputs, to which it adds the columns that it has to compute.
struct Builder {
  void Add(const Link& link, size_t (&columns)[2]) {
    const std::optional<Type> common =
        link.sides[0]->type.scale != link.sides[1]->type.scale ? CommonType(link.sides) : std::nullopt;
    for (const size_t side : {kLeftSide, kRightSide}) {
      columns[side] =
          Materialize(inputs[side], common ? MakeCast(link.sides[side], *common, {}) : Uncast(link.sides[side]));
    }
  }
  void AddKey(const Link& link, bool nulls_match = false) {
    Add(link, node.keys.emplace_back(JoinKey{.nulls_match = nulls_match}).columns);
  }
  PlanPtr Build() const { return PlanAsOf(node, inputs[kLeftSide], inputs[kRightSide]); }

  AsOfNode node;
  PlanPtr inputs[2];
};

PlanPtr BindNearest(Builder builder, const Exprs& conditions, size_t offset) {
  const size_t width = builder.inputs[kLeftSide]->columns.size();
  const size_t right_width = builder.inputs[kRightSide]->columns.size();
  const auto fail = [offset](std::string_view message) {
    throw Error(sqlstate::kBadDefinition, "{}", message)
        .WithHint("Write ON l.key = r.key AND l.ts >= r.ts. A condition on the row that was picked goes in WHERE.")
        .At(offset);
  };
  Exprs own[2];
  std::optional<Link> time;
  std::vector<std::pair<Link, bool>> keys;
  for (const ExprPtr& condition : conditions) {
    const std::optional<Equality> equality = AsEquality(*condition);
    const bool orders = IsComparisonCall(*condition) && !equality && condition->name != "<>";
    const std::optional<Link> link = equality ? AsLink(equality->sides, width)
                                     : orders ? AsLink(condition->args, width)
                                              : std::nullopt;
    if (ReadsOnly(*condition, 0, width)) {
      own[kLeftSide].push_back(condition);
    } else if (ReadsOnly(*condition, width, SIZE_MAX)) {
      own[kRightSide].push_back(ShiftColumns(condition, -static_cast<ptrdiff_t>(width)));
    } else if (!link) {
      fail("an ASOF join can link its sides only by equalities and one inequality");
    } else if (equality) {
      keys.emplace_back(*link, equality->nulls_match);
    } else if (std::exchange(time, link)) {
      fail("an ASOF join can have only one inequality between its sides");
    } else {
      builder.node.forward = (condition->name[0] == '<') != link->swapped;
      builder.node.strict = condition->name.size() == 1;
    }
  }
  if (!time) fail("an ASOF join needs an inequality between its sides");

  builder.inputs[kRightSide] = Filter(builder.inputs[kRightSide], Conjunction(own[kRightSide]));
  if (!builder.node.outer) {
    builder.inputs[kLeftSide] = Filter(builder.inputs[kLeftSide], Conjunction(own[kLeftSide]));
  } else if (const ExprPtr wanted = Conjunction(own[kLeftSide])) {
    builder.AddKey({{wanted, MakeBoolean(true)}});
  }
  for (const auto& [link, nulls_match] : keys) builder.AddKey(link, nulls_match);
  builder.Add(*time, builder.node.times);
  ColumnList columns = ColumnRange(0, width);
  for (size_t i = 0; i < right_width; ++i) columns.push_back(builder.inputs[kLeftSide]->columns.size() + i);
  return Project(builder.Build(), columns);
}

// An equality between a left value and one of a version.
struct VersionKey {
  bool Fixes(size_t column) const {
    const Expr* value = link.sides[kRightSide].get();
    if (IsCall(*value, "cast") && IsHarmless(*value)) value = value->args[0].get();
    return value->IsColumn() && value->column == column;
  }

  ExprPtr condition;
  Link link;
};

// The conditions by which a version is picked.
std::vector<VersionKey> VersionKeys(const Versions& versions, const Exprs& conditions, size_t width, size_t offset) {
  std::vector<VersionKey> all;
  for (const ExprPtr& condition : conditions) {
    const std::optional<Equality> equality = AsEquality(*condition);
    std::optional<Link> link = equality ? AsLink(equality->sides, width) : std::nullopt;
    if (!link) continue;
    link->sides[kRightSide] = Substitute(link->sides[kRightSide], versions.view.outputs);
    all.push_back({condition, *link});
  }
  if (versions.keys.empty()) return all;
  for (const ColumnList& key : versions.keys) {
    std::vector<VersionKey> some;
    for (const size_t column : key) {
      const auto found = std::ranges::find_if(all, [column](const VersionKey& one) { return one.Fixes(column); });
      if (found != all.end()) some.push_back(*found);
    }
    if (some.size() == key.size()) return some;
  }
  std::vector<std::string> names;
  for (const size_t column : versions.keys.front()) names.push_back(versions.view.rows->columns[column].name);
  throw Error(sqlstate::kBadDefinition, "a join FOR SYSTEM_TIME needs an equality for each column of the table's key")
      .WithHint(fmt::format("The key is ({}).", Join(names, ", ")))
      .At(offset);
}

PlanPtr BindVersioned(const ast::JoinTable& join, const PlanPtr& left, const PlanPtr& right, const ExprPtr& time,
                      Exprs conditions, const TimeZone& zone) {
  const bool outer = join.kind == ast::JoinKind::kLeft;
  const std::optional<Versions> versions = VersionsOf(right, join.right->offset);
  if (!versions) {
    const JoinNode::Kind kind = outer ? JoinNode::Kind::kLeft : JoinNode::Kind::kInner;
    return MakePlan(JoinNode{.kind = kind, .condition = Conjunction(conditions), .lookup = true}, {left, right});
  }
  const Peeled& view = versions->view;
  Builder builder{versions->node, {left, view.rows}};
  builder.node.outer = outer;
  for (const auto& [condition, link] : VersionKeys(*versions, conditions, left->columns.size(), join.right->offset)) {
    builder.AddKey(link, AsEquality(*condition)->nulls_match);
    std::erase(conditions, condition);
  }
  if (const Type own = view.rows->columns[versions->time].type; own.IsInteger() != time->type.IsInteger()) {
    throw Error(sqlstate::kTypeMismatch, "FOR SYSTEM_TIME AS OF is given {}, but the times of the versions are {}",
                time->type.Name(), own.Name())
        .At(join.right->as_of->offset);
  }
  // The clock is in UTC, as a TIMESTAMP from a source is.
  const ExprPtr since = MakeColumnRef(versions->time, view.rows->columns[versions->time].type);
  const Exprs times = builder.node.deleted ? Exprs{time, since} : MakeCall(">=", {time, since}, zone)->args;
  builder.Add({{times[0], times[1]}}, builder.node.times);

  const auto first = std::ssize(builder.inputs[kLeftSide]->columns);
  MapNode map = IdentityMap(left->columns);
  for (size_t i = 0; i < right->columns.size(); ++i) {
    map.outputs.push_back(ShiftColumns(view.outputs[i], first));
    map.names.push_back(right->columns[i].name);
  }
  Exprs tests;
  if (outer) tests.push_back(MakeNot(MakeIsNull(ShiftColumns(since, first))));
  for (const ExprPtr& condition : view.conditions) tests.push_back(ShiftColumns(condition, first));
  for (const ExprPtr& condition : conditions) tests.push_back(Substitute(condition, map.outputs));
  const ExprPtr holds = Conjunction(tests);
  if (!outer) map.filter = holds;
  for (size_t i = left->columns.size(); i < map.outputs.size() && outer; ++i) {
    ExprPtr& output = map.outputs[i];
    if (tests.size() > 1 || !output->IsColumn()) output = MakeCase(holds, output, MakeNull(output->type));
  }
  return MakePlan(std::move(map), builder.Build());
}

}  // namespace

PlanPtr BindAsOf(const ast::JoinTable& join, const BoundTable& left, const BoundTable& right, const Exprs& conditions,
                 QueryBinder& binder) {
  const size_t offset = join.right->offset;
  const std::optional<ast::Expr>& as_of = join.right->as_of;
  const std::string_view what = join.asof ? "an ASOF join" : "a join FOR SYSTEM_TIME";
  const TimeZone& zone = binder.Context().Zone();
  if (join.asof && as_of) throw Error(sqlstate::kBadDefinition, "an ASOF join cannot have FOR SYSTEM_TIME").At(offset);
  if (join.kind != ast::JoinKind::kInner && join.kind != ast::JoinKind::kLeft) {
    throw Error(sqlstate::kBadDefinition, "{} must be an inner or a left join", what).At(offset);
  }
  if (std::ranges::any_of(conditions, [](const ExprPtr& one) { return Contains(*one, Expr::Kind::kSubquery); })) {
    throw Error(sqlstate::kNotSupported, "the condition of {} cannot have a subquery", what).At(offset);
  }
  if (join.asof) {
    Exprs written = conditions;
    if (!join.using_columns.empty()) written.back() = MakeCall(">=", written.back()->args, zone);
    return BindNearest({{.outer = join.kind == ast::JoinKind::kLeft}, {left.plan, right.plan}}, written, offset);
  }
  const ExprPtr time = ExprBinder(left.scope, binder, "FOR SYSTEM_TIME AS OF").Bind(*as_of);
  const bool is_time =
      time->type.IsPointInTime() || (time->IsColumn() && left.plan->columns[time->column].time.advances);
  if (!is_time || !Contains(*time, Expr::Kind::kColumn) || Contains(*time, Expr::Kind::kSubquery)) {
    throw Error(sqlstate::kTypeMismatch, "FOR SYSTEM_TIME AS OF needs a time from the left side of the join")
        .WithHint("Name the stream's event time, or PROCTIME().")
        .At(as_of->offset);
  }
  return BindVersioned(join, left.plan, right.plan, time, conditions, zone);
}

}  // namespace tailrace
