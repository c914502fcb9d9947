#include "functions/resolve.h"

#include <algorithm>

#include "base/text.h"
#include "data/decimal.h"
#include "data/sort.h"
#include "functions/cast.h"

namespace tailrace {
namespace {

constexpr int kImpossible = 1000;

bool TakesAsItIs(TypeId param, Type arg) {
  return param == arg.id || (param == TypeId::kBigInt && arg.IsInteger()) ||
         (param == TypeId::kDouble && arg.IsFloat());
}

int ImplicitCastCost(Type from, TypeId to) {
  if (TakesAsItIs(to, from)) return 0;
  if (from.IsInteger()) return to == TypeId::kDouble ? 2 : to == TypeId::kDecimal ? 3 : kImpossible;
  if (from.id == TypeId::kDecimal && to == TypeId::kDouble) return 4;
  if (from.id == TypeId::kDate && to == TypeId::kTimestampTz) return 1;
  if (from.id == TypeId::kDate && to == TypeId::kTimestamp) return 2;
  if (from.id == TypeId::kTimestamp && to == TypeId::kTimestampTz) return 2;
  return from.id == TypeId::kTime && to == TypeId::kInterval ? 4 : kImpossible;
}

// A typed argument whose type an untyped literal beside it can share.
const Expr* Sibling(std::span<const ExprPtr> args, TypeId param) {
  const auto found = std::ranges::find_if(args, [&](const ExprPtr& arg) { return TakesAsItIs(param, arg->type); });
  return found == args.end() ? nullptr : found->get();
}

TypeId ParamAt(const Overload& overload, size_t index) {
  return overload.params[std::min(index, overload.params.size() - 1)];
}

std::optional<Type> PolymorphicType(const Overload& overload, std::span<const ExprPtr> args) {
  std::vector<ExprPtr> polymorphic;
  for (size_t i = 0; i < args.size(); ++i) {
    if (ParamAt(overload, i) == TypeId::kUnknown) polymorphic.push_back(args[i]);
  }
  return CommonType(polymorphic);
}

int Cost(const Overload& overload, std::span<const ExprPtr> args) {
  if (overload.variadic ? args.size() < overload.params.size() : args.size() != overload.params.size()) {
    return kImpossible;
  }
  if (!PolymorphicType(overload, args)) return kImpossible;
  int worst = 0;
  int total = 0;
  for (size_t i = 0; i < args.size(); ++i) {
    const TypeId param = ParamAt(overload, i);
    if (param == TypeId::kUnknown) continue;
    int cost = ImplicitCastCost(args[i]->type, param);
    if (args[i]->type.id == TypeId::kUnknown) {
      cost = Sibling(args, param) != nullptr ? 0 : param == TypeId::kText ? 1 : param == TypeId::kDouble ? 2 : 3;
    } else if (cost == kImpossible && param == TypeId::kText && overload.casts_to_text) {
      cost = 10;
    }
    worst = std::max(worst, cost);
    total += cost;
  }
  return worst == kImpossible ? kImpossible : std::min(total, kImpossible - 1);
}

std::string TypeList(std::span<const Type> types) {
  std::vector<std::string> names;
  for (const Type type : types) names.push_back(type.Name());
  return Join(names, ", ");
}

std::vector<Type> TypesOf(std::span<const ExprPtr> args) {
  std::vector<Type> types;
  for (const ExprPtr& arg : args) types.push_back(arg->type);
  return types;
}

[[noreturn]] void ThrowNoOverload(std::string_view name, std::span<const ExprPtr> args) {
  if (!name.empty() && !IsLetter(name[0]) && name[0] != '_' && !args.empty()) {
    throw Error(sqlstate::kUndefinedFunction, "operator does not exist: {}{} {}",
                args.size() > 1 ? args[0]->type.Name() + " " : "", name, args.back()->type.Name())
        .WithHint("You might need to add explicit type casts.");
  }
  std::vector<std::string> signatures;
  std::vector<std::string> names = {"count", "sum", "avg", "min", "max", "stddev", "variance", "coalesce", "nullif"};
  for (const Overload& overload : BuiltinFunctions().Overloads()) {
    if (!overload.doc.about.empty()) names.emplace_back(overload.name);
    if (overload.name != name) continue;
    const std::vector<Type> params(overload.params.begin(), overload.params.end());
    signatures.push_back(fmt::format("{}({})", name, TypeList(params)));
  }
  throw Error(sqlstate::kUndefinedFunction, "function {}({}) does not exist", name, TypeList(TypesOf(args)))
      .WithHint(signatures.empty() ? DidYouMean(name, names) : fmt::format("There is {}.", Join(signatures, ", ")));
}

std::optional<Type> Wider(Type a, Type b) {
  if (a == b || b.id == TypeId::kUnknown) return a;
  if (a.id == TypeId::kUnknown) return b;
  if (!(a.IsNumber() && b.IsNumber()) && !(a.IsPointInTime() && b.IsPointInTime())) return std::nullopt;
  const TypeId wider = std::max(a.id, b.id);
  if (wider != TypeId::kDecimal) return wider;
  a = AsDecimalType(a);
  b = AsDecimalType(b);
  const int scale = std::max(a.scale, b.scale);
  return Type::Decimal(std::min(kMaxPrecision, std::max(a.precision - a.scale, b.precision - b.scale) + scale), scale);
}

// args[1] is the whole list, sorted.
void InSortedList(KernelCall& call) {
  const Column& list = call.args[1];
  WithStorage(list.GetType(), [&]<typename T>(std::type_identity<T>) {
    const std::span<const T> values(list.Values<T>(), list.Size());
    bool* found = call.result.MutableValues<bool>();
    for (const uint32_t row : call.rows) {
      const T value = call.args[0].Get<T>(row);
      const auto equal = [&](const T& other) { return ValueEqual(value, other); };
      const auto less = [](const T& a, const T& b) { return ValueLess(a, b); };
      found[row] = values.size() <= 8 ? std::ranges::any_of(values, equal)
                                      : std::binary_search(values.begin(), values.end(), value, less);
    }
  });
}

}  // namespace

std::optional<Type> CommonType(std::span<const ExprPtr> values) {
  std::optional<Type> common = Type();
  for (size_t i = 0; i < values.size() && common; ++i) common = Wider(*common, values[i]->type);
  if (common && common->id == TypeId::kDecimal) {  // A quoted number keeps its places.
    for (const ExprPtr& value : values) {
      if (value->type.id == TypeId::kUnknown) common = Wider(*common, MakeCast(value, TypeId::kDecimal, {})->type);
    }
  }
  return common == Type() ? Type(TypeId::kText) : common;
}

ExprPtr MakeCall(std::string_view name, std::vector<ExprPtr> args, const TimeZone& zone) {
  const Overload* best = nullptr;
  int best_cost = kImpossible;
  for (const Overload& overload : BuiltinFunctions().Overloads()) {
    if (overload.name != name) continue;
    if (const int cost = Cost(overload, args); cost < best_cost) {
      best = &overload;
      best_cost = cost;
    }
  }
  if (best == nullptr) ThrowNoOverload(name, args);

  const Type common = *PolymorphicType(*best, args);
  for (size_t i = 0; i < args.size(); ++i) {
    const TypeId param = ParamAt(*best, i);
    if (param != TypeId::kUnknown && TakesAsItIs(param, args[i]->type)) continue;
    const bool shares_type = args[i]->type.id == TypeId::kUnknown && param != TypeId::kDecimal;
    const Expr* sibling = shares_type ? Sibling(args, param) : nullptr;
    args[i] = MakeCast(args[i], param == TypeId::kUnknown ? common : sibling != nullptr ? sibling->type : param, zone);
  }
  Type result = best->result.id == TypeId::kUnknown ? common : best->result;
  if (best->result_rule != nullptr) result = best->result_rule(TypesOf(args));
  return MakeExpr({.kind = Expr::Kind::kCall,
                   .type = result,
                   .args = std::move(args),
                   .name = best->name,
                   .kernel = best->kernel,
                   .strict = best->strict,
                   .is_volatile = best->is_volatile,
                   .zone = zone});
}

ExprPtr MakeIn(const ExprPtr& operand, std::span<const ExprPtr> values, const TimeZone& zone) {
  std::vector<ExprPtr> all(values.begin(), values.end());
  all.push_back(operand);
  std::optional<Type> type = CommonType(all);
  // Equal intervals can differ in their bits, and a decimal as wide as can be may not hold the operand.
  if (type && (type->id == TypeId::kInterval || type->precision == kMaxPrecision)) type.reset();

  std::vector<Column> constants;
  std::vector<ExprPtr> tests;
  for (const ExprPtr& value : values) {
    const ExprPtr typed = type ? MakeCast(value, *type, zone) : nullptr;
    if (typed && typed->IsConstant() && !typed->constant.IsNull(0)) {
      constants.push_back(typed->constant);
    } else {
      tests.push_back(MakeCall("=", {operand, value}, zone));
    }
  }
  if (!constants.empty()) {
    const Batch list = Sorted({.rows = constants.size(), .columns = {Column::Concat(constants)}}, LeadingColumns(1));
    const std::vector<ExprPtr> args = {MakeCast(operand, *type, zone), MakeConstant(list.columns[0].Detach())};
    tests.insert(
        tests.begin(),
        MakeExpr(
            {.kind = Expr::Kind::kCall, .type = TypeId::kBoolean, .args = args, .name = "in", .kernel = InSortedList}));
  }
  return MakeLogical(Expr::Kind::kOr, std::move(tests));
}

}  // namespace tailrace
