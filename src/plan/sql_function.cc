#include "plan/sql_function.h"

#include "data/decimal.h"
#include "functions/cast.h"
#include "functions/resolve.h"
#include "plan/query_binder.h"
#include "sql/parser.h"

namespace tailrace {
namespace {

// Nothing if an argument does not convert implicitly.
std::optional<int> Cost(const SqlFunction& function, std::span<const ExprPtr> args) {
  if (function.parameters.size() != args.size()) return std::nullopt;
  int cost = 0;
  for (size_t i = 0; i < args.size(); ++i) {
    const Type wanted = function.parameters[i];
    const Type found = args[i]->type;
    if (found.id == wanted.id && !found.IsArray()) continue;
    if (found.id == TypeId::kUnknown) {
      cost += wanted.id == TypeId::kText ? 0 : 1;
      continue;
    }
    const std::optional<Type> common = CommonType(std::array{args[i], MakeNull(wanted)});
    if (!common || common->id != wanted.id) return std::nullopt;
    cost += static_cast<int>(wanted.id) - static_cast<int>(found.id);
  }
  return cost;
}

}  // namespace

std::shared_ptr<const SqlFunction> BindFunction(const ast::CreateFunction& create, BindContext& context) {
  SqlFunction function{ToLower(create.name.text)};
  Scope scope;
  Exprs meanings;
  Exprs null_tests;
  for (const auto& [name, written] : create.parameters) {
    if (name && scope.TryFind(*name)) {
      throw Error(sqlstate::kBadFunctionDefinition, "parameter name \"{}\" used more than once", name->text)
          .At(name->offset);
    }
    const Type type = written.type == Type(TypeId::kDecimal) ? QuotientType({}, {}) : written.type;
    const ExprPtr parameter = MakeColumnRef(function.parameters.size(), type);
    function.parameters.push_back(type);
    scope.items.push_back({fmt::format("${}", function.parameters.size()), type});
    if (name) scope.items.push_back({name->text, type, function.name});
    meanings.resize(scope.items.size(), parameter);
    null_tests.push_back(MakeIsNull(parameter));
  }
  QueryBinder binder(context);
  const ExprPtr body = Substitute(ExprBinder(scope, binder, "a function").Bind(create.body), meanings);
  try {
    function.body = MakeCast(body, create.result.type, context.Zone());
  } catch (const Error& error) {
    if (error.state != sqlstate::kCannotCast) throw;
    throw Error(sqlstate::kBadFunctionDefinition, "return type mismatch in function declared to return {}",
                create.result.type.Name())
        .At(create.body.offset);
  }
  if (create.strict && !null_tests.empty()) {
    function.body = MakeCase(MakeLogical(Expr::Kind::kOr, null_tests), MakeNull(function.body->type), function.body);
  }
  return std::make_shared<const SqlFunction>(std::move(function));
}

ExprPtr InlineFunction(std::span<const std::shared_ptr<const SqlFunction>> overloads, std::span<const ExprPtr> args,
                       const TimeZone& zone) {
  const SqlFunction* best = nullptr;
  int best_cost = 0;
  for (const std::shared_ptr<const SqlFunction>& overload : overloads) {
    const std::optional<int> cost = Cost(*overload, args);
    if (!cost || (best != nullptr && *cost >= best_cost)) continue;
    best = overload.get();
    best_cost = *cost;
  }
  if (best == nullptr) return nullptr;
  Exprs cast;
  for (size_t i = 0; i < args.size(); ++i) cast.push_back(MakeCast(args[i], best->parameters[i], zone));
  // Each call has volatile nodes of its own.
  const ExprPtr body = Rewrite(best->body, [](const ExprPtr& node) {
    return node->is_volatile && node->args.empty() ? MakeExpr(*node) : nullptr;
  });
  ExprPtr inlined = Substitute(body, cast);
  if (inlined->depth > 2 * size_t{kMaxNesting}) throw Error(sqlstate::kTooComplex, "functions are nested too deeply");
  return inlined;
}

}  // namespace tailrace
