#include "functions/resolve.h"

#include <algorithm>

#include "base/text.h"
#include "data/decimal.h"
#include "data/sort.h"
#include "functions/aggregate_families.h"
#include "functions/cast.h"

namespace tailrace {
namespace {

constexpr int kImpossible = 1000;

constexpr Type kAny = TypeId::kUnknown;
constexpr Type kAnyArray = TypeId::kArray;

bool IsOperator(std::string_view name) { return !name.empty() && !IsLetter(name[0]) && name[0] != '_'; }

bool TakesAsItIs(Type param, Type arg) {
  if (param.IsArray()) return param == kAnyArray ? arg.IsArray() : param == arg;
  return param.id == arg.id || (param.id == TypeId::kBigInt && arg.IsInteger()) ||
         (param.id == TypeId::kDouble && arg.IsFloat());
}

int ImplicitCastCost(Type from, Type param) {
  if (TakesAsItIs(param, from)) return 0;
  const TypeId to = param.id;
  if (from.IsInteger()) return to == TypeId::kDouble ? 2 : to == TypeId::kDecimal ? 3 : kImpossible;
  if (from.id == TypeId::kDecimal && to == TypeId::kDouble) return 4;
  if (from.id == TypeId::kDate && to == TypeId::kTimestampTz) return 1;
  if (from.id == TypeId::kDate && to == TypeId::kTimestamp) return 2;
  if (from.id == TypeId::kTimestamp && to == TypeId::kTimestampTz) return 2;
  return from.id == TypeId::kTime && to == TypeId::kInterval ? 4 : kImpossible;
}

// A typed argument whose type an untyped literal beside it can share.
const Expr* Sibling(std::span<const ExprPtr> args, Type param) {
  const auto found = std::ranges::find_if(args, [&](const ExprPtr& arg) { return TakesAsItIs(param, arg->type); });
  return found == args.end() ? nullptr : found->get();
}

int LiteralCost(std::span<const ExprPtr> args, Type param) {
  if (Sibling(args, param) != nullptr) return 0;
  if (param == kAnyArray) return 20;  // More than a cast to text, so that 'a' || 1 is no array.
  return param.id == TypeId::kText ? 1 : param.id == TypeId::kDouble ? 2 : 3;
}

Type ParamAt(const Overload& overload, size_t index) {
  return overload.params[std::min(index, overload.params.size() - 1)];
}

// The common type of the arguments for kAny, and of the elements of those for kAnyArray.
std::optional<Type> PolymorphicType(const Overload& overload, std::span<const ExprPtr> args) {
  std::vector<ExprPtr> values;
  for (size_t i = 0; i < args.size() && !overload.mixes_types; ++i) {
    if (ParamAt(overload, i) == kAny) values.push_back(args[i]);
    if (ParamAt(overload, i) == kAnyArray && args[i]->type.IsArray()) {
      values.push_back(MakeColumnRef(0, args[i]->type.Element()));
    }
  }
  const std::optional<Type> common = CommonType(values);
  const bool nested = common && common->IsArray() && std::ranges::count(overload.params, kAnyArray) > 0;
  return nested ? std::nullopt : common;
}

// Quoted numbers in the literal of an array keep their places.
Type WithPlacesOfLiterals(Type element, const Overload& overload, std::span<const ExprPtr> args) {
  if (element.id != TypeId::kDecimal) return element;
  std::vector<ExprPtr> arrays = {MakeColumnRef(0, Type::ArrayOf(element))};
  for (size_t i = 0; i < args.size(); ++i) {
    if (ParamAt(overload, i) == kAnyArray) arrays.push_back(args[i]);
  }
  return CommonType(arrays)->Element();
}

int Cost(const Overload& overload, std::span<const ExprPtr> args) {
  if (overload.variadic ? args.size() < overload.params.size() : args.size() != overload.params.size()) {
    return kImpossible;
  }
  int total = 0;
  for (size_t i = 0; i < args.size(); ++i) {
    const Type param = ParamAt(overload, i);
    const Type type = args[i]->type;
    if (param == kAny) continue;
    int cost = type == kAny ? LiteralCost(args, param) : ImplicitCastCost(type, param);
    const bool has_own_operator = type.IsArray() && IsOperator(overload.name);
    if (cost == kImpossible && param == TypeId::kText && overload.casts_to_text && !has_own_operator) cost = 10;
    if (cost == kImpossible) return kImpossible;
    total += cost;
  }
  return PolymorphicType(overload, args) ? std::min(total, kImpossible - 1) : kImpossible;
}

ExprPtr CastArgument(const Overload& overload, std::span<const ExprPtr> args, size_t index, Type common,
                     const TimeZone& zone) {
  const ExprPtr& arg = args[index];
  const Type param = ParamAt(overload, index);
  if (overload.mixes_types && arg->type != kAny && (param == kAny || param == kAnyArray)) return arg;
  if (param == kAny) return MakeCast(arg, common, zone);
  if (param == kAnyArray) return MakeCast(arg, Type::ArrayOf(common), zone);
  if (TakesAsItIs(param, arg->type)) return arg;
  const Expr* sibling = arg->type == kAny && param != TypeId::kDecimal ? Sibling(args, param) : nullptr;
  return MakeCast(arg, sibling != nullptr ? sibling->type : param, zone);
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

[[noreturn]] void ThrowNoOverload(const FunctionRegistry& registry, std::string_view name,
                                  std::span<const ExprPtr> args) {
  if (IsOperator(name) && !args.empty()) {
    throw Error(sqlstate::kUndefinedFunction, "operator does not exist: {}{} {}",
                args.size() > 1 ? args[0]->type.Name() + " " : "", name, args.back()->type.Name())
        .WithHint("You might need to add explicit type casts.");
  }
  // The calls that stand for syntax.
  if (name == "array")
    throw Error(sqlstate::kTypeMismatch, "ARRAY types {} cannot be matched", TypeList(TypesOf(args)));
  if ((name == "subscript" || name == "array_slice") && !args.empty()) {
    throw Error(sqlstate::kTypeMismatch, "cannot {} type {} by {}", name == "subscript" ? "subscript" : "slice",
                args[0]->type.Name(), TypeList(TypesOf(args.subspan(1))));
  }
  std::vector<std::string> signatures;
  std::vector<std::string> names = AggregateNames();
  names.insert(names.end(), {"coalesce", "nullif"});
  for (const Overload& overload : registry.Overloads()) {
    if (!overload.doc.about.empty()) names.emplace_back(overload.name);
    if (overload.name != name) continue;
    signatures.push_back(fmt::format("{}({})", name, TypeList(overload.params)));
  }
  throw Error(sqlstate::kUndefinedFunction, "function {}({}) does not exist", name, TypeList(TypesOf(args)))
      .WithHint(signatures.empty() ? DidYouMean(name, names) : fmt::format("There is {}.", Join(signatures, ", ")));
}

std::optional<Type> Wider(Type a, Type b) {
  if (a == b || b.id == TypeId::kUnknown) return a;
  if (a.id == TypeId::kUnknown) return b;
  if (a.IsArray() && b.IsArray()) {
    const std::optional<Type> element = Wider(a.Element(), b.Element());
    return element ? std::optional(Type::ArrayOf(*element)) : std::nullopt;
  }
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
  if (common && common->precision > 0) {  // A quoted number keeps its places.
    const Type bare = common->IsArray() ? Type::ArrayOf(TypeId::kDecimal) : TypeId::kDecimal;
    for (const ExprPtr& value : values) {
      if (value->type.id == TypeId::kUnknown) common = Wider(*common, MakeCast(value, bare, {})->type);
    }
  }
  return common == Type() ? Type(TypeId::kText) : common;
}

ResolvedCall Resolve(const FunctionRegistry& registry, std::string_view name, std::vector<ExprPtr> args,
                     const TimeZone& zone) {
  const Overload* best = nullptr;
  int best_cost = kImpossible;
  for (const Overload& overload : registry.Overloads()) {
    if (overload.name != name) continue;
    if (const int cost = Cost(overload, args); cost < best_cost) {
      best = &overload;
      best_cost = cost;
    }
  }
  if (best == nullptr) ThrowNoOverload(registry, name, args);

  const Type common = WithPlacesOfLiterals(*PolymorphicType(*best, args), *best, args);
  for (size_t i = 0; i < args.size(); ++i) args[i] = CastArgument(*best, args, i, common, zone);
  Type result = best->result == kAny ? common : best->result == kAnyArray ? Type::ArrayOf(common) : best->result;
  if (best->result_rule != nullptr) result = best->result_rule(TypesOf(args));
  return {*best, std::move(args), result};
}

ExprPtr MakeCall(std::string_view name, std::vector<ExprPtr> args, const TimeZone& zone) {
  ResolvedCall call = Resolve(BuiltinFunctions(), name, std::move(args), zone);
  return MakeExpr({.kind = Expr::Kind::kCall,
                   .type = call.result,
                   .args = std::move(call.args),
                   .name = call.overload.name,
                   .kernel = call.overload.kernel,
                   .strict = call.overload.strict,
                   .is_volatile = call.overload.is_volatile,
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
