#include "plan/time_bounds.h"

#include <algorithm>

#include "base/calendar.h"
#include "data/interval.h"

namespace tailrace {
namespace {

// Far beyond any time, and safe to add to another.
constexpr int64_t kLongest = int64_t{1} << 61;

int64_t Clamped(Int128 length) { return static_cast<int64_t>(std::clamp<Int128>(length, -kLongest, kLongest)); }

// The terms of a sum: those with a plus, those with a minus, and a constant.
class Sum {
 public:
  Sum(size_t width, Type type, const TimeZone& zone) : width_(width), type_(type), zone_(zone) {}

  // False if it has a part that is none of these.
  bool Add(const ExprPtr& expr, bool negated) {
    const Type type = expr->type;
    if (expr->IsConstant() && !type.IsPointInTime()) return AddConstant(*expr, negated);
    if (IsSameInstant(*expr)) return Add(expr->args[0], negated);
    const bool is_term = (type.IsInteger() || type.IsPointInTime()) && Contains(*expr, Expr::Kind::kColumn) &&
                         (ReadsOnly(*expr, 0, width_) || ReadsOnly(*expr, width_, SIZE_MAX));
    if (IsLinear(*expr) && (!is_term || std::ranges::any_of(expr->args, &Expr::IsConstant))) {
      Sum parts = *this;
      if (type.IsPointInTime()) parts.type_ = type;
      parts.zone_ = expr->zone;
      if (parts.Add(expr->args[0], negated) && parts.Add(expr->args[1], negated != (expr->name == "-"))) {
        *this = std::move(parts);
        return true;
      }
    }
    if (is_term) terms[negated ? 1 : 0].push_back(expr);
    return is_term;
  }

  Exprs terms[2];
  Int128 least = 0;
  Int128 most = 0;

 private:
  static bool IsSameInstant(const Expr& expr) {
    if (!IsCall(expr, "cast")) return false;
    const Type from = expr.args[0]->type;
    if (from.IsInteger() && expr.type.IsInteger()) return from.id <= expr.type.id;
    return from.IsPointInTime() && expr.type.IsPointInTime() && from.id <= expr.type.id &&
           (expr.type.id != TypeId::kTimestampTz || expr.zone.IsUtc());
  }

  // Not of a date and a number, which counts days.
  static bool IsLinear(const Expr& expr) {
    if ((!IsCall(expr, "+") && !IsCall(expr, "-")) || expr.args.size() != 2) return false;
    return std::ranges::all_of(expr.args, [&](const ExprPtr& arg) {
      return expr.type.IsInteger() ? arg->type.IsInteger()
                                   : arg->type.IsPointInTime() || arg->type.id == TypeId::kInterval;
    });
  }

  bool AddConstant(const Expr& constant, bool negated) {
    if (constant.constant.IsNull(0) || (!constant.type.IsInteger() && constant.type.id != TypeId::kInterval))
      return false;
    const LengthRange length = LengthOf(constant, type_, zone_);
    least += negated ? -length.most : length.least;
    most += negated ? -length.least : length.most;
    return std::max(-length.least, length.most) < kLongest;
  }

  size_t width_;
  Type type_;
  TimeZone zone_;
};

}  // namespace

LengthRange LengthOf(const Expr& offset, Type type, const TimeZone& zone) {
  if (offset.type.IsInteger())
    return {Clamped(offset.constant.Get<int64_t>(0)), Clamped(offset.constant.Get<int64_t>(0))};
  const Interval interval = Interval::Unpack(offset.constant.Get<Int128>(0));
  Int128 play = Int128{std::abs(interval.months)} * 3 * kDay;
  if (type.id == TypeId::kTimestampTz && !zone.IsUtc() && (interval.months != 0 || interval.days != 0))
    play += 2 * kDay;
  return {Clamped(interval.Span() - play), Clamped(interval.Span() + play)};
}

std::vector<ImpliedBound> ImpliedBounds(const Expr& condition, size_t width) {
  const std::optional<Equality> equality = AsEquality(condition);
  if (!equality && (!IsComparisonCall(condition) || condition.name == "<>")) return {};
  const std::span<const ExprPtr> sides = equality ? std::span<const ExprPtr>(equality->sides) : condition.args;
  // plus - minus + constant, compared with zero.
  Sum sum(width, sides[0]->type, condition.zone);
  if (!sum.Add(sides[0], false) || !sum.Add(sides[1], true) || sum.terms[0].size() != 1 || sum.terms[1].size() != 1)
    return {};
  const ExprPtr& plus = sum.terms[0][0];
  const ExprPtr& minus = sum.terms[1][0];
  if (ReadsOnly(*plus, 0, width) == ReadsOnly(*minus, 0, width) || std::max(-sum.least, sum.most) >= kLongest)
    return {};
  const int strict = !equality && condition.name.size() == 1 ? 1 : 0;
  std::vector<ImpliedBound> bounds;
  if (equality || condition.name[0] == '<') bounds.push_back({plus, minus, static_cast<int64_t>(-sum.least) - strict});
  if (equality || condition.name[0] == '>') bounds.push_back({minus, plus, static_cast<int64_t>(sum.most) - strict});
  return bounds;
}

}  // namespace tailrace
