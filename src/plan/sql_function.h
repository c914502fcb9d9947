#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "plan/binder.h"

namespace tailrace {

// What CREATE FUNCTION defines. A call is replaced by the body.
struct SqlFunction {
  std::string name;  // In lower case.
  std::vector<Type> parameters;
  ExprPtr body;  // Column i is parameter i.
};

std::shared_ptr<const SqlFunction> BindFunction(const ast::CreateFunction& create, BindContext& context);

// The body of the overload that fits best, with these arguments. Null if none fits.
ExprPtr InlineFunction(std::span<const std::shared_ptr<const SqlFunction>> overloads, std::span<const ExprPtr> args,
                       const TimeZone& zone);

}  // namespace tailrace
