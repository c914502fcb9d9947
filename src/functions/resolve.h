#pragma once

#include <optional>

#include "functions/expr.h"

// Chooses among overloads and puts in the implicit casts.
namespace tailrace {

struct ResolvedCall {
  const Overload& overload;
  std::vector<ExprPtr> args;
  Type result;
};

// Both throw if no overload takes these arguments.
ResolvedCall Resolve(const FunctionRegistry& registry, std::string_view name, std::vector<ExprPtr> args,
                     const TimeZone& zone);
ExprPtr MakeCall(std::string_view name, std::vector<ExprPtr> args, const TimeZone& zone);

// The type to which all of these convert implicitly. TEXT if they are all untyped literals.
std::optional<Type> CommonType(std::span<const ExprPtr> values);

// operand IN (values...)
ExprPtr MakeIn(const ExprPtr& operand, std::span<const ExprPtr> values, const TimeZone& zone);

}  // namespace tailrace
