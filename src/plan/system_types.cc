#include "plan/system_types.h"

#include <algorithm>

#include "functions/cast.h"
#include "functions/resolve.h"
#include "plan/query_binder.h"

namespace tailrace {
namespace {

bool NamesObject(Type type) { return type.system >= SystemType::kRegClass && type.system <= SystemType::kRegProc; }
bool IsVector(Type type) { return type.system == SystemType::kVector; }

ExprPtr SmallNumber(int64_t value) { return MakeConstant(Column::Of(TypeId::kInteger, value)); }

// `direction` is "in" or "out".
ExprPtr ConvertObject(const ExprPtr& value, Type type, std::string_view direction, BindContext* context) {
  constexpr std::string_view kNames[] = {"", "regclass", "regtype", "regnamespace", "regrole", "regproc"};
  const std::string_view name = kNames[static_cast<size_t>(type.system)];
  const std::string function = fmt::format("{}{}", name, direction);
  if (ExprPtr converted = context != nullptr ? context->BindSessionCall(function, {&value, 1}) : nullptr) {
    return converted;
  }
  throw Error(sqlstate::kNotSupported, "type {} cannot be used here", name);
}

ExprPtr FieldOf(const ExprPtr& row, std::string_view field) {
  if (row->type.system != SystemType::kPlacedElement) {
    throw Error(sqlstate::kNotSupported, "a field of a row is not supported yet");
  }
  if (field != "x" && field != "n") throw Error(sqlstate::kUndefinedColumn, "the row has no field {}", Excerpt(field));
  return MakeCall("subscript", {row, SmallNumber(field == "x" ? 1 : 2)}, {});
}

// The first argument is a vector.
ExprPtr CallWithVector(const std::string& name, Exprs args) {
  const bool takes_positions = name == "subscript" || name == "array_slice";
  if (!takes_positions && !name.starts_with("array_") && name != "cardinality") return nullptr;
  args[0] = VectorAsArray(args[0]);
  for (size_t i = 1; takes_positions && i < args.size(); ++i) {
    args[i] = MakeCall("+", {MakeCast(args[i], TypeId::kBigInt, {}), SmallNumber(1)}, {});
  }
  const ExprPtr result = MakeCall(name, std::move(args), {});
  const bool gives_position = name == "array_lower" || name == "array_upper" || name == "array_position";
  return gives_position ? MakeCall("-", {result, SmallNumber(1)}, {}) : result;
}

}  // namespace

ExprPtr CastWithSystemTypes(const ExprPtr& value, Type type, BindContext* context, const TimeZone& zone) {
  const bool is_text = value->type.id == TypeId::kText || value->type.id == TypeId::kUnknown;
  if (NamesObject(type) && is_text) return ConvertObject(value, type, "in", context);
  if (NamesObject(value->type) && type.id == TypeId::kText) return ConvertObject(value, value->type, "out", context);
  return MakeCast(type.IsArray() ? VectorAsArray(value) : value, type, zone);
}

ExprPtr VectorAsArray(const ExprPtr& value) {
  if (!IsVector(value->type)) return value;
  const ExprPtr words = MakeCall("string_to_array", {value, MakeConstant(Column::Of(TypeId::kText, " "))}, {});
  return MakeCast(words, Type::ArrayOf(TypeId::kInteger), {});
}

ExprPtr CallWithSystemTypes(const std::string& name, std::span<const ExprPtr> args, BindContext* context) {
  if (name == "field_of" && args.size() == 2 && args[1]->IsConstant() && args[1]->type == Type() &&
      !args[1]->constant.IsNull(0)) {
    return FieldOf(args[0], args[1]->constant.Get<std::string_view>(0));
  }
  if (!args.empty() && IsVector(args[0]->type)) return CallWithVector(name, {args.begin(), args.end()});

  const auto names_object = [](const ExprPtr& arg) { return NamesObject(arg->type); };
  if (std::ranges::none_of(args, names_object)) return nullptr;
  if (name != "||" && name != "concat" && name != "concat_ws" && name != "format") return nullptr;
  Exprs texts;
  for (const ExprPtr& arg : args)
    texts.push_back(names_object(arg) ? ConvertObject(arg, arg->type, "out", context) : arg);
  return MakeCall(name, std::move(texts), context->Zone());
}

ExprPtr MakePlacedElement(const ExprPtr& element, const ExprPtr& position) {
  if (!element->type.IsInteger()) throw Error(sqlstate::kNotSupported, "_pg_expandarray takes only integers");
  const ExprPtr pair = MakeCall("array", {element, position}, {});
  Type type = pair->type;
  type.system = SystemType::kPlacedElement;
  return MakeCast(pair, type, {});
}

PlanPtr PrintSystemTypes(const PlanPtr& plan, BindContext& context) {
  const auto is_plain = [](const PlanColumn& column) { return column.type.system == SystemType::kNone; };
  if (std::ranges::all_of(plan->columns, is_plain)) return plan;
  Exprs values = ColumnRefs(plan->columns);
  for (size_t i = 0; i < values.size(); ++i) {
    if (!is_plain(plan->columns[i])) values[i] = CastWithSystemTypes(values[i], TypeId::kText, &context, {});
  }
  return WithColumns(plan, std::move(values));
}

}  // namespace tailrace
