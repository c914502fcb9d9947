#include "plan/bind_parameter.h"

#include "data/number_text.h"
#include "functions/cast.h"

namespace tailrace {
namespace {

// A parameter's type has no modifiers.
Type AsParameterType(Type type) { return type.IsArray() ? Type::ArrayOf(type.element_id) : type.id; }

}  // namespace

ExprPtr BindParameter(const ast::Expr& parameter, BindContext* context) {
  Parameters* parameters = context != nullptr ? context->GetParameters() : nullptr;
  const auto number = static_cast<size_t>(ParseInteger(std::string_view(parameter.text).substr(1)).value_or(0));
  if (parameters == nullptr || number == 0 ||
      number > (parameters->values ? parameters->values->size() : kMaxParameters)) {
    throw Error(sqlstate::kUndefinedParameter, "there is no parameter {}", parameter.text.substr(0, 20));
  }
  if (parameters->values) return MakeConstant((*parameters->values)[number - 1]);

  if (parameters->types.size() < number) parameters->types.resize(number);
  Expr null{.constant = Column::Null(TypeId::kUnknown)};
  if (const Type type = parameters->types[number - 1]; type != Type()) return MakeCast(MakeExpr(null), type, {});
  null.detail = std::make_shared<const SettleType>([parameters, number](Type type) {
    Type& settled = parameters->types[number - 1];
    if (settled == Type()) settled = AsParameterType(type);
  });
  return MakeExpr(std::move(null));
}

ExprPtr WithoutSettling(const ExprPtr& value) {
  return value->IsConstant() && value->detail ? MakeConstant(value->constant) : value;
}

bool AwaitsParameters(const Column& value, BindContext* context) {
  const Parameters* parameters = context != nullptr && value.IsNull(0) ? context->GetParameters() : nullptr;
  return parameters != nullptr && !parameters->values && !parameters->types.empty();
}

}  // namespace tailrace
