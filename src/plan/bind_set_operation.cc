// UNION ALL is a node. The others count each row's copies on either side of such a union.

#include "functions/cast.h"
#include "functions/resolve.h"
#include "plan/query_binder.h"

namespace tailrace {
namespace {

using SetKind = ast::SetOperation::Kind;

PlanPtr CompareCounts(Plans sides, SetKind kind, bool all) {
  const size_t width = sides[0]->columns.size();
  for (const size_t side : {kLeftSide, kRightSide}) {
    MapNode marked = IdentityMap(sides[side]->columns);
    marked.outputs.push_back(MakeBoolean(side == kLeftSide));
    marked.names.emplace_back("is_left");
    sides[side] = MakePlan(std::move(marked), sides[side]);
  }
  const PlanPtr counted =
      MakePlan(AggregateNode{width, {{.filter = width}, {}}}, MakePlan(UnionNode(), std::move(sides)));
  const ExprPtr left = MakeColumnRef(width, TypeId::kBigInt);
  const ExprPtr right = MakeCall("-", {MakeColumnRef(width + 1, TypeId::kBigInt), left}, {});
  const ExprPtr zero = MakeConstant(Column::Of(TypeId::kBigInt, int64_t{0}));
  const ExprPtr copies = MakeCall(kind == SetKind::kIntersect ? "least" : "-", {left, right}, {});

  MapNode map = IdentityMap(counted->columns);
  map.filter = kind == SetKind::kExcept && !all ? MakeCall("=", {right, zero}, {}) : MakeCall(">", {copies, zero}, {});
  map.outputs[width] = copies;
  map.names[width] = "copies";
  map.outputs.resize(all ? width + 1 : width);
  map.names.resize(map.outputs.size());
  const PlanPtr rows = MakePlan(std::move(map), counted);
  return all ? MakePlan(RepeatNode(), rows) : rows;
}

}  // namespace

PlanPtr QueryBinder::BindSetOperation(const ast::SetOperation& operation) {
  constexpr std::string_view kNames[] = {"UNION", "INTERSECT", "EXCEPT"};
  const std::string_view name = kNames[static_cast<size_t>(operation.kind)];
  std::vector<BoundQuery> operands;
  for (const ast::QueryPtr& query : operation.operands) {
    if (operands.emplace_back(Bind(*query)).visible == operands[0].visible) continue;
    throw Error(sqlstate::kSyntax, "each {} query must have the same number of columns", name).At(query->offset);
  }
  const size_t width = operands[0].visible;
  std::vector<Exprs> values(operands.size());
  for (size_t column = 0; column < width; ++column) {
    Exprs alike;
    for (const BoundQuery& operand : operands) alike.push_back(operand.Value(column));
    Unify(alike, name, context_.Zone());
    for (size_t i = 0; i < operands.size(); ++i) values[i].push_back(alike[i]);
  }
  Plans inputs;
  for (size_t i = 0; i < operands.size(); ++i) inputs.push_back(WithColumns(operands[i].plan, std::move(values[i])));
  if (operation.kind != SetKind::kUnion) return CompareCounts(std::move(inputs), operation.kind, operation.all);
  const PlanPtr all = MakePlan(UnionNode(), std::move(inputs));
  return operation.all ? all : MakePlan(AggregateNode{width}, all);
}

}  // namespace tailrace
