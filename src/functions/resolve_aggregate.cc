#include "functions/resolve_aggregate.h"

#include "functions/cast.h"

namespace tailrace {

bool IsAggregate(std::string_view name) { return FindAggregate(name).has_value(); }

bool DependsOnOrder(std::string_view name) {
  const std::optional<AggregateKind> kind = FindAggregate(name);
  return kind >= AggregateKind::kStringAgg && kind <= AggregateKind::kJsonbObjectAgg;
}

ResolvedAggregate ResolveAggregate(const AggregateRequest& request) {
  ResolvedAggregate resolved{{.kind = *FindAggregate(request.name), .distinct = request.distinct}};
  if (request.within_group) {
    throw Error(sqlstate::kWrongObjectType, "{} is not an ordered-set aggregate, so it cannot have WITHIN GROUP",
                request.name);
  }
  if (request.args.empty() && resolved.call.kind == AggregateKind::kCount) return resolved;
  if (request.args.size() != 1)
    throw Error(sqlstate::kUndefinedFunction, "function {} takes one argument", request.name);
  const ExprPtr& value = request.args[0];
  resolved.argument = value->type == Type() ? MakeCast(value, TypeId::kText, request.zone) : value;
  AggregateType(resolved.call, resolved.argument->type);
  return resolved;
}

}  // namespace tailrace
