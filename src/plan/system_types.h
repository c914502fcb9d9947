#pragma once

#include "functions/expr.h"
#include "plan/binder.h"

// What sets the types that have a SystemType apart from those that hold them. Only the binder knows of it: to the rest
// of the engine a regclass is a BIGINT. The names of objects come from `context`, which may be null, by the calls that
// PostgreSQL has for that, such as regclassin and regclassout.
namespace tailrace {

// MakeCast, where either type may be one of these.
ExprPtr CastWithSystemTypes(const ExprPtr& value, Type type, BindContext* context, const TimeZone& zone);

// The elements of a vector. Any other value is left as it is.
ExprPtr VectorAsArray(const ExprPtr& value);

// The call, if such a type of an argument changes what it does. Otherwise null.
ExprPtr CallWithSystemTypes(const std::string& name, std::span<const ExprPtr> args, BindContext* context);

// A pair that has the fields x and n.
ExprPtr MakePlacedElement(const ExprPtr& element, const ExprPtr& position);

// With such columns as text, which is how they leave a query.
PlanPtr PrintSystemTypes(const PlanPtr& plan, BindContext& context);

}  // namespace tailrace
