#include "plan/bind_length.h"

#include "data/interval.h"

namespace tailrace {

int64_t BindPositiveLength(const ast::Expr& written, bool is_count, const std::string& what, const std::string& hint,
                           BindContext& context, int64_t greatest_count) {
  const auto refuse = [&](std::string_view why, const std::string& advice) {
    return Error(sqlstate::kBadParameter, "{} {}", what, why).WithHint(advice).At(written.offset);
  };
  const Type type = ExprBinder(Scope(), context.Zone(), what, &context).Bind(written)->type;
  if (is_count && !type.IsInteger() && !(type == Type() && written.kind == ast::Expr::Kind::kParameter))
    throw refuse("must be a whole number", hint);
  if (!is_count && type.id != TypeId::kInterval && type.id != TypeId::kUnknown)
    throw refuse("needs a unit of time", hint);
  const std::optional<Column> known =
      BindConstant(written, is_count ? TypeId::kBigInt : TypeId::kInterval, what, context);
  if (!known) return is_count ? 1 : kDay;
  const Column& value = *known;
  const Interval interval = is_count ? Interval{} : Interval::Unpack(value.Get<Int128>(0));
  if (interval.months != 0) throw refuse("cannot be in months or years, whose length varies", "Write it in days.");
  const Int128 length = is_count ? Int128{value.Get<int64_t>(0)} : interval.Span();
  if (length <= 0) {
    const std::string text = is_count ? std::to_string(value.Get<int64_t>(0)) : IntervalText(interval);
    throw refuse("must be positive, but it is " + text, hint);
  }
  if (length > (is_count ? greatest_count : kLongestLength))
    throw refuse(is_count ? fmt::format("must be at most {}", greatest_count) : "must be at most 10,000 years", hint);
  return static_cast<int64_t>(length);
}

}  // namespace tailrace
