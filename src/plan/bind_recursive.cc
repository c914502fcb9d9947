#include <algorithm>

#include "functions/cast.h"
#include "functions/resolve.h"
#include "plan/query_binder.h"
#include "plan/recursion_rules.h"

namespace tailrace {
namespace {

// A term may be bound and planned twice, and so may each inside it.
constexpr int kMaxNestedTerms = 8;
constexpr int kLeastGrownScale = 10;

// A decimal of the base term has only the digits that its own values need.
Type WithRoom(Type type) { return type.id == TypeId::kDecimal ? Type::Decimal(kMaxPrecision, type.scale) : type; }

// Gives more places to the decimals for which the term computes more. False if there are none.
bool GrowScales(PlanColumns& columns, const Plan& term) {
  bool grown = false;
  for (size_t i = 0; i < columns.size(); ++i) {
    Type& type = columns[i].type;
    const Type computed = term.columns[i].type;
    if (type.id != TypeId::kDecimal || computed.id != TypeId::kDecimal || computed.scale <= type.scale) continue;
    if (type.scale >= kLeastGrownScale) continue;
    type = Type::Decimal(kMaxPrecision, std::max<int>(computed.scale, kLeastGrownScale));
    grown = true;
  }
  return grown;
}

PlanPtr WithTypesOf(const Relation& table, const BoundQuery& term, size_t offset, const TimeZone& zone) {
  Exprs values;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const Type type = table.columns[i].type;
    Exprs alike = {MakeColumnRef(i, type), term.Value(i)};
    if (const Type overall = Unify(alike, "UNION", zone);
        overall.id != type.id || (type.id != TypeId::kDecimal && overall != type)) {
      throw Error(sqlstate::kTypeMismatch,
                  "recursive query \"{}\" column {} has type {} in non-recursive term but type {} overall", table.name,
                  i + 1, type.Name(), overall.Name())
          .WithHint("Cast the output of the non-recursive term to the correct type.")
          .At(offset);
    }
    values.push_back(MakeCast(term.Value(i), type, zone));
  }
  return WithColumns(term.plan, std::move(values));
}

}  // namespace

PlanPtr QueryBinder::BindRecursive(const ast::CommonTable& table) {
  const std::optional<RecursiveForm> form = AsRecursive(table);
  if (!form) return Rename(Bind(*table.query).Rows(), table.columns);
  if (++nested_terms_ > kMaxNestedTerms) {
    throw Error(sqlstate::kTooComplex, "recursive queries are nested more than {} deep", kMaxNestedTerms)
        .At(table.name.offset);
  }
  const size_t outer_tables = common_tables_.size();
  BindWith(*table.query);
  const PlanPtr base = Rename(Bind(form->base).Rows(), table.columns);

  const auto relation = std::make_shared<Relation>();
  relation->name = table.name.text;
  relation->append_only = false;
  relation->lifetime = base->lifetime;
  for (const PlanColumn& column : base->columns) relation->columns.push_back({column.name, WithRoom(column.type)});
  const size_t width = base->columns.size();
  const auto bind_term = [&] {
    common_tables_.push_back({table.name.text, MakePlan(LoopInputNode{relation, ColumnRange(0, width)})});
    BoundQuery term = Bind(form->term);
    common_tables_.pop_back();
    if (term.visible == width) return term;
    throw Error(sqlstate::kSyntax, "each UNION query must have the same number of columns").At(form->term.offset);
  };
  BoundQuery term = bind_term();
  if (GrowScales(relation->columns, *term.plan)) term = bind_term();
  common_tables_.resize(outer_tables);
  --nested_terms_;

  Plans terms;
  for (const BoundQuery& one : {BoundQuery{base, width, {}, Exprs(width)}, term}) {
    terms.push_back(WithTypesOf(*relation, one, form->base.offset, context_.Zone()));
  }
  return MakePlan(RecursiveNode{relation, form->all, form->linear}, std::move(terms));
}

}  // namespace tailrace
