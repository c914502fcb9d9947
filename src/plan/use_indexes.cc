#include <algorithm>
#include <map>

#include "functions/cast.h"
#include "functions/evaluator.h"
#include "plan/optimize.h"

// The filter stays above the lookup, which therefore has only to find no fewer rows than pass it.
namespace tailrace {
namespace {

// Several lists on one index multiply.
constexpr size_t kMaxCombinations = 65536;

// The values that a condition allows a column of the scan. They may repeat, and be NULL.
struct Choices {
  size_t column;
  Column values;
};

// Whether no two values of the one type become the same value of the other.
bool CastKeepsApart(Type from, Type to) {
  const auto is_exact = [](Type type) { return type.IsInteger() || type.id == TypeId::kDecimal; };
  if (from == to || (is_exact(from) && is_exact(to) && from.scale <= to.scale)) return true;
  if (to.id == TypeId::kDouble) return from.id == TypeId::kReal || (from.IsInteger() && from.id != TypeId::kBigInt);
  return from.id == TypeId::kDate && to.id == TypeId::kTimestamp;
}

std::optional<Choices> Compared(const Expr& operand, const Expr& constants) {
  const Expr& column = operand.name == "cast" ? *operand.args[0] : operand;
  if (!column.IsColumn() || !constants.IsConstant() || !CastKeepsApart(column.type, operand.type)) return std::nullopt;
  if (constants.type == column.type) return Choices{column.column, constants.constant};
  if (constants.type.GetStorage() != operand.type.GetStorage() ||
      (constants.type != operand.type && !constants.type.IsNumber())) {
    return std::nullopt;
  }
  // A value that the column cannot hold becomes NULL, or is rounded to one that the filter drops.
  const Batch given{constants.constant.Size(), {constants.constant}};
  const ExprPtr cast = MakeCast(MakeColumnRef(0, constants.type), column.type, {});
  return Choices{column.column, Evaluator(given, /*now=*/0).Evaluate(*cast, AllRows(given.rows))};
}

std::optional<Choices> ChoicesOf(const Expr& condition) {
  if (condition.kind == Expr::Kind::kOr) {
    std::vector<Column> parts;
    size_t column = 0;
    for (const ExprPtr& alternative : condition.args) {
      if (alternative->IsConstant() && alternative->constant.IsNull(0)) continue;
      const std::optional<Choices> choices = ChoicesOf(*alternative);
      if (!choices || (!parts.empty() && choices->column != column)) return std::nullopt;
      column = choices->column;
      parts.push_back(choices->values);
    }
    return parts.empty() ? std::nullopt : std::optional(Choices{column, Column::Concat(parts)});
  }
  if (condition.kind != Expr::Kind::kCall || (condition.name != "=" && condition.name != "in")) return std::nullopt;
  const bool reversed = condition.args[0]->IsConstant();
  return Compared(*condition.args[reversed ? 1 : 0], *condition.args[reversed ? 0 : 1]);
}

Column DistinctValues(const Column& values) {
  if (values.Size() == 1) return values.IsNull(0) ? values.Slice(0, 0) : values;
  RowList kept;
  for (const uint32_t row : SortedRows({values.Size(), {values}}, LeadingColumns(1))) {
    if (!values.IsNull(row) && (kept.empty() || CompareValues(values, kept.back(), values, row) != 0))
      kept.push_back(row);
  }
  return values.Take(kept);
}

// By column of the relation.
void CollectChoices(const Expr& condition, const ScanNode& scan, std::map<size_t, Column>& allowed) {
  if (condition.kind == Expr::Kind::kAnd) {
    for (const ExprPtr& part : condition.args) CollectChoices(*part, scan, allowed);
  } else if (const std::optional<Choices> choices = ChoicesOf(condition)) {
    Column values = DistinctValues(choices->values);
    Column& known = allowed[scan.columns[choices->column]];
    if (!known.Exists() || values.Size() < known.Size()) known = std::move(values);
  }
}

std::optional<size_t> CountKeys(const ColumnList& index, const std::map<size_t, Column>& allowed) {
  size_t keys = 1;
  for (const size_t column : index) {
    if (!allowed.contains(column)) return std::nullopt;
    const size_t values = allowed.at(column).Size();
    if (keys > 1 && values > 1 && keys * values > kMaxCombinations) return std::nullopt;
    keys *= values;
  }
  return keys;
}

Batch Combinations(const ColumnList& index, const std::map<size_t, Column>& allowed) {
  Batch keys{.rows = *CountKeys(index, allowed)};
  size_t stride = 1;
  for (const size_t column : index) {
    const Column& values = allowed.at(column);
    RowList rows(keys.rows);
    for (size_t row = 0; row < keys.rows; ++row) rows[row] = row / stride % values.Size();
    keys.columns.push_back(values.Size() == keys.rows ? values : values.Take(rows));
    stride *= values.Size();
  }
  return keys;
}

PlanPtr WithLookup(const PlanPtr& plan) {
  const auto* map = plan->As<MapNode>();
  const auto* scan = map != nullptr && map->filter ? plan->Input()->As<ScanNode>() : nullptr;
  if (scan == nullptr || !scan->snapshot || scan->lookup) return plan;
  std::vector<ColumnList> indexes = scan->relation->Indexes();
  if (indexes.empty()) return plan;
  std::map<size_t, Column> allowed;
  CollectChoices(*map->filter, *scan, allowed);
  std::erase_if(indexes, [&](const ColumnList& index) { return !CountKeys(index, allowed); });
  if (indexes.empty()) return plan;

  // A key finds one row at most. Failing that, more columns are likely to find fewer.
  const auto merit = [&](const ColumnList& index) {
    return std::pair(std::ranges::count(scan->relation->keys, index) > 0, index.size());
  };
  const ColumnList& best = *std::ranges::max_element(indexes, {}, merit);
  ScanNode lookup = *scan;
  lookup.lookup = {best, Combinations(best, allowed)};
  return MakePlan(*map, MakePlan(std::move(lookup)));
}

}  // namespace

PlanPtr UseIndexes(const PlanPtr& plan) { return Transform(plan, WithLookup); }

}  // namespace tailrace
