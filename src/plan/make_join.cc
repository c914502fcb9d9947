#include <algorithm>

#include "functions/cast.h"
#include "functions/resolve.h"
#include "plan/joins.h"
#include "plan/late_rows.h"
#include "plan/time_bounds.h"

namespace tailrace {
namespace {

using JoinKind = JoinNode::Kind;

class JoinBuilder {
 public:
  JoinBuilder(JoinNode join, PlanPtr left, PlanPtr right)
      : join_(std::move(join)),
        widths_{left->columns.size(), right->columns.size()},
        inputs_{std::move(left), std::move(right)} {}

  void Add(const ExprPtr& condition) {
    for (const auto& [lesser, greater, slack] :
         IsHarmless(*condition) ? ImpliedBounds(*condition, widths_[kLeftSide]) : std::vector<ImpliedBound>()) {
      // Equal integers are a key. Only between event times is there more to learn from that.
      if (AsEquality(*condition) && lesser->type.IsInteger() && !(IsTime(*lesser) && IsTime(*greater))) continue;
      join_.bounds.push_back({*SideOf(*lesser), ColumnOf(lesser), ColumnOf(greater), slack});
    }
    if (AddKey(*condition)) return;
    // A row that fails a test of its own has a key that nothing matches, and so is not even stored.
    const std::optional<size_t> side = SideOf(*condition);
    if (!side || !IsHarmless(*condition)) return rest_.push_back(condition);
    JoinKey& key = join_.keys.emplace_back();
    key.columns[*side] = ColumnOf(MakeCase(condition, MakeBoolean(true), MakeNull(TypeId::kBoolean)));
    key.columns[1 - *side] = Materialize(inputs_[1 - *side], MakeBoolean(true));
  }

  PlanPtr Build() {
    if (!join_.lookup && std::ranges::any_of(join_.bounds, [&](const JoinBound& bound) { return IsInTime(bound); })) {
      for (PlanPtr& input : inputs_) input = WithoutLateRows(input);
    }
    if (join_.lookup) join_.bounds.clear();
    if (!join_.GivesRight() && rest_.empty()) KeepDistinctKeys();
    const size_t left_width = inputs_[kLeftSide]->columns.size();
    join_.condition =
        ShiftColumns(Conjunction(rest_), static_cast<ptrdiff_t>(left_width - widths_[kLeftSide]), widths_[kLeftSide]);
    ColumnList columns = ColumnRange(0, widths_[kLeftSide]);
    const size_t more = join_.GivesRight() ? widths_[kRightSide] : join_.kind == JoinKind::kMark ? 1 : 0;
    for (size_t i = 0; i < more; ++i) columns.push_back(left_width + i);
    return Project(MakePlan(std::move(join_), std::move(inputs_)), columns);
  }

 private:
  // Nothing if it reads both. A constant counts as left.
  std::optional<size_t> SideOf(const Expr& expr) const {
    if (ReadsOnly(expr, 0, widths_[kLeftSide])) return kLeftSide;
    return ReadsOnly(expr, widths_[kLeftSide], SIZE_MAX) ? std::optional(kRightSide) : std::nullopt;
  }

  size_t ColumnOf(const ExprPtr& value) {
    const auto found = std::ranges::find_if(computed_, [&](const auto& one) { return SameExpr(*one.first, *value); });
    if (found != computed_.end()) return found->second;
    const size_t side = *SideOf(*value);
    const ExprPtr own = side == kLeftSide ? value : ShiftColumns(value, -static_cast<ptrdiff_t>(widths_[kLeftSide]));
    return computed_.emplace_back(value, Materialize(inputs_[side], own)).second;
  }

  bool AddKey(const Expr& condition) {
    std::optional<Equality> equality = AsEquality(condition);
    if (!equality || condition.is_volatile) return false;
    auto& [left, right] = equality->sides;
    if (SideOf(*left) == kRightSide) std::swap(left, right);
    if (SideOf(*left) != kLeftSide || SideOf(*right) != kRightSide || !Contains(*left, Expr::Kind::kColumn))
      return false;
    if (left->type.scale != right->type.scale) {
      const Type type = *CommonType(equality->sides);
      if (type.precision == kMaxPrecision) {
        // The wider scale may not hold every value. Equal decimals are equal as floats, and the rest is checked.
        rest_.push_back(MakeExpr(condition));
      }
      for (ExprPtr& side : equality->sides)
        side = MakeCast(side, type.precision == kMaxPrecision ? TypeId::kDouble : type, {});
    }
    join_.keys.push_back({{ColumnOf(left), ColumnOf(right)}, equality->nulls_match});
    return true;
  }

  bool IsTime(size_t side, size_t column) const {
    const TimeInfo& time = inputs_[side]->columns[column].time;
    return time.order != TimeInfo::Order::kNone || time.advances;
  }

  bool IsTime(const Expr& value) const {
    const size_t side = *SideOf(value);
    return value.IsColumn() && IsTime(side, value.column - (side == kRightSide ? widths_[kLeftSide] : 0));
  }

  bool IsInTime(const JoinBound& bound) const {
    return IsTime(bound.side, bound.column) && IsTime(1 - bound.side, bound.other);
  }

  // Where only the presence of a key matters, the left rows hear only of its coming and going.
  void KeepDistinctKeys() {
    PlanPtr& right = inputs_[kRightSide];
    std::vector<size_t*> references;
    for (JoinKey& key : join_.keys) references.push_back(&key.columns[kRightSide]);
    for (JoinBound& bound : join_.bounds) references.push_back(bound.side == kRightSide ? &bound.column : &bound.other);
    ColumnList columns;
    for (const size_t* column : references) {
      if (std::ranges::find(columns, *column) == columns.end()) columns.push_back(*column);
    }
    const auto is_time = [&](size_t column) { return right->columns[column].time.IsBounded(); };
    if (right->IsUniqueOn(columns) || std::ranges::any_of(columns, is_time)) return;
    if (columns.empty()) {
      join_.keys.push_back({{Materialize(inputs_[kLeftSide], MakeBoolean(true)), 0}});
      columns.push_back(Materialize(right, MakeBoolean(true)));
    }
    for (size_t* column : references) *column = std::ranges::find(columns, *column) - columns.begin();
    right = MakePlan(AggregateNode{columns.size()}, Project(right, columns));
  }

  JoinNode join_;
  size_t widths_[2];
  Plans inputs_;
  Exprs rest_;
  std::vector<std::pair<ExprPtr, size_t>> computed_;
};

}  // namespace

PlanPtr PlanJoin(JoinNode join, PlanPtr left, PlanPtr right, const Exprs& conditions) {
  JoinBuilder builder(std::move(join), std::move(left), std::move(right));
  for (const ExprPtr& condition : conditions) builder.Add(condition);
  return builder.Build();
}

}  // namespace tailrace
