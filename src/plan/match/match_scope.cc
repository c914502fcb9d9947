// The part of MatchScope that keeps sets of variables and values. Calls are in match_calls.cc.

#include "plan/match/match_scope.h"

#include <algorithm>

#include "plan/arrival_lookup.h"
#include "plan/subqueries.h"

namespace tailrace {
namespace {

// Each partial match keeps so many positions.
constexpr int64_t kMaxOffsetInCondition = 255;

bool IsForInput(const Expr& node) {
  return node.IsPlaceholder() || node.kind == Expr::Kind::kNow || (node.is_volatile && node.args.empty());
}

bool ScansPassingRows(const Plan* node) { return ScansStream(*node) && !node->As<ScanNode>()->relation->StoresRows(); }

bool ReadsChangingTable(const Expr& node) {
  if (node.kind != Expr::Kind::kSubquery) return false;
  const Plan& plan = *SubqueryOf(node).plan;
  return plan.lifetime == Lifetime::kOpen && std::ranges::none_of(NodesOf(plan), ScansPassingRows);
}

}  // namespace

MatchScope::MatchScope(const ast::MatchTable& match, const Scope& input, PlanPtr& rows, QueryBinder& query)
    : rows_(rows),
      query_(query),
      classifier_(input.items.size()),
      position_(classifier_ + 1),
      width_(position_ + 1),
      sets_{{"", Variables(match.variables.size(), true)}},
      scope_(input),
      special_calls_([this](const ast::Expr& call) { return BindSpecialCall(call); }) {
  scope_.of_pattern = true;
  scope_.items.push_back({.name = "classifier", .type = TypeId::kText, .hidden = true});
  scope_.items.push_back({.name = "position", .type = TypeId::kBigInt, .hidden = true});
  for (size_t i = 0; i < match.variables.size(); ++i) {
    Variables one(match.variables.size());
    one[i] = true;
    AddSet(match.variables[i], std::move(one));
  }
  for (const auto& [name, members] : match.subsets) {
    Variables all(match.variables.size());
    for (const ast::Name& member : members) {
      const Variables& some = FindSet(member);
      for (size_t i = 0; i < all.size(); ++i) all[i] = all[i] || some[i];
    }
    AddSet(name, std::move(all));
  }
}

void MatchScope::AddSet(const ast::Name& name, Variables variables) {
  if (std::ranges::any_of(sets_, [&](const Set& set) { return name.Matches(set.name); })) {
    throw Error(sqlstate::kDuplicateAlias, "there is a pattern variable \"{}\" already", name.text).At(name.offset);
  }
  sets_.push_back({name.text, std::move(variables)});
  for (size_t i = 0; i < width_; ++i) {
    if (name.Matches(scope_.items[i].table)) scope_.items[i].table.clear();
    const Scope::Item item = scope_.items[i];
    scope_.items.push_back({item.name, item.type, name.text, item.hidden || item.merged, /*merged=*/true});
  }
}

size_t MatchScope::SetNamed(const ast::Name& name) const {
  std::vector<std::string> names;
  for (size_t i = 1; i < sets_.size(); ++i) {
    if (name.Matches(names.emplace_back(sets_[i].name))) return i;
  }
  throw Error(sqlstate::kUndefinedTable, "the pattern has no variable \"{}\"", name.text)
      .WithHint(DidYouMean(name.text, names))
      .At(name.offset);
}

ExprBinder MatchScope::Binder() {
  return {scope_, query_, defined_ ? "DEFINE" : "MEASURES", {.special_calls = &special_calls_}};
}

MatchExpr MatchScope::BindCondition(const ast::Expr& condition, size_t variable) {
  defined_ = variable;
  try {
    return Detach(AtRow(Binder().BindAs(condition, TypeId::kBoolean), {MatchRow::From::kLast}));
  } catch (const Error& error) {
    throw error.At(error.offset.value_or(condition.offset));
  }
}

ExprPtr MatchScope::BindMeasure(const ast::Expr& measure) {
  defined_.reset();
  return AtRow(Binder().BindValue(measure), {MatchRow::From::kLast});
}

ExprPtr MatchScope::Add(MatchValue value) {
  const auto known = std::ranges::find_if(values_, [&](const MatchValue& other) {
    return value.kind != MatchValue::Kind::kAggregate && other.kind == value.kind && other.column == value.column &&
           other.row == value.row;
  });
  const size_t number = known - values_.begin();
  if (known == values_.end()) values_.push_back(std::move(value));
  return MakeColumnRef(scope_.items.size() + number, values_[number].field.type);
}

ExprPtr MatchScope::CurrentRow(size_t column) {
  return Add({.field = {rows_->columns[column].name, rows_->columns[column].type}, .column = column});
}

std::vector<MatchValue> MatchScope::Collect(std::span<ExprPtr> exprs, size_t first) const {
  std::vector<bool> used(scope_.items.size() + values_.size());
  for (const ExprPtr& expr : exprs) MarkColumns(*expr, used);
  std::vector<MatchValue> values;
  Exprs moved(used.size());
  for (size_t i = scope_.items.size(); i < used.size(); ++i) {
    if (!used[i]) continue;
    values.push_back(values_[i - scope_.items.size()]);
    moved[i] = MakeColumnRef(first + values.size() - 1, values.back().field.type);
  }
  for (ExprPtr& expr : exprs) expr = Substitute(expr, moved);
  return values;
}

ExprPtr MatchScope::Cell(size_t set, size_t column) const {
  return MakeColumnRef(set * width_ + column, scope_.items[column].type);
}

std::optional<size_t> MatchScope::SetRead(std::span<const ExprPtr> exprs, std::optional<size_t> set) const {
  std::vector<bool> used(scope_.items.size() + values_.size());
  for (const ExprPtr& expr : exprs) MarkColumns(*expr, used);
  for (size_t i = 0; i < scope_.items.size(); ++i) {
    if (!used[i] || i % width_ == position_) continue;
    if (set && *set != i / width_) {
      throw Error(sqlstate::kBadColumnReference,
                  "the columns inside {} must all be of one pattern variable, or all bare", ToUpper(inside_))
          .WithHint("SUBSET gives several variables one name.");
    }
    set = i / width_;
  }
  return set;
}

ExprPtr MatchScope::AtRow(const ExprPtr& expr, const MatchRow& row) {
  return Rewrite(expr, [&](const ExprPtr& node) -> ExprPtr {
    if (!node->IsColumn() || node->column >= scope_.items.size()) return nullptr;
    using enum MatchValue::Kind;
    const size_t set = node->column / width_;
    const size_t column = node->column % width_;
    MatchValue value{column == classifier_ ? kClassifier : column == position_ ? kPosition : kColumn, {}, row};
    if (value.kind == kColumn) value.column = column;
    if (row.from != MatchRow::From::kCurrent) value.row.among = sets_[set].variables;
    value.field = {NameOf(value, set), node->type};
    if (defined_) FitToCondition(value);
    return Add(std::move(value));
  });
}

void MatchScope::FitToCondition(MatchValue& value) const {
  MatchRow& row = value.row;
  const bool is_current = row.from == MatchRow::From::kLast && row.skip == 0 && row.among[*defined_];
  if (value.kind == MatchValue::Kind::kClassifier && row.shift != 0) {
    if (!is_current || row.shift > 0) {
      throw Error(sqlstate::kNotSupported, "in DEFINE, CLASSIFIER can only go back from the row that is tested")
          .WithHint("Write PREV(CLASSIFIER(), n), or use FIRST or LAST.");
    }
    row = {MatchRow::From::kLast, sets_[0].variables, -row.shift};
  } else if (is_current) {
    row = {.shift = row.shift};
  }
  if (row.from == MatchRow::From::kLast && row.skip > kMaxOffsetInCondition) {
    throw Error(sqlstate::kLimitExceeded, "in DEFINE, LAST can go back at most {} rows", kMaxOffsetInCondition)
        .WithHint("PREV has no such limit.");
  }
}

std::string MatchScope::NameOf(const MatchValue& value, size_t set) const {
  const std::string& variable = sets_[set].name;
  std::string name = variable + (set == 0 ? "" : ".") +
                     scope_.items[value.kind == MatchValue::Kind::kPosition ? position_ : value.column].name;
  if (value.kind == MatchValue::Kind::kClassifier) name = fmt::format("CLASSIFIER({})", variable);
  const auto wrap = [&](std::string_view function, int64_t offset, int64_t usual) {
    name = fmt::format("{}({}{})", function, name, offset == usual ? "" : fmt::format(", {}", offset));
  };
  const MatchRow& row = value.row;
  if (row.from == MatchRow::From::kFirst) wrap("FIRST", row.skip, 0);
  if (row.from == MatchRow::From::kLast && (row.skip > 0 || row.final)) wrap("LAST", row.skip, 0);
  if (row.final) name = "FINAL " + name;
  if (row.shift != 0) wrap(row.shift < 0 ? "PREV" : "NEXT", std::abs(row.shift), 1);
  return name;
}

// A subquery is a join, and a random number has to be the same whenever its row is looked at. So they become columns of
// the input, together with the OR, CASE or the like that guards them.
MatchExpr MatchScope::Detach(ExprPtr expr) {
  expr = Rewrite(expr, [&](const ExprPtr& node) -> ExprPtr {
    const bool guards = node->kind >= Expr::Kind::kAnd && Contains(*node, Expr::Kind::kSubquery);
    if (!guards && !IsForInput(*node)) return nullptr;
    if (const std::optional<MatchRow> row = OnlyRowOf(*node)) return ComputeInInput(node, *row);
    if (!IsForInput(*node)) return nullptr;
    throw Error(sqlstate::kNotSupported, "a subquery here can use the columns of only one row of the match")
        .WithHint("Look the values up before the pattern, in a subquery in FROM.");
  });
  std::vector<MatchValue> values = Collect({&expr, 1}, 0);
  return {expr, std::move(values)};
}

std::optional<MatchRow> MatchScope::OnlyRowOf(const Expr& expr) const {
  std::optional<MatchRow> row;
  const bool reads_more = AnyNode(expr, [&](const Expr& node) {
    if (!node.IsColumn()) return false;
    const MatchValue& value = values_[node.column - scope_.items.size()];
    if (!row) row = value.row;
    return value.kind != MatchValue::Kind::kColumn || value.row != *row;
  });
  return reads_more ? std::nullopt : std::optional(row.value_or(MatchRow()));
}

ExprPtr MatchScope::ComputeInInput(const ExprPtr& expr, const MatchRow& row) {
  const ExprPtr over_input = Rewrite(expr, [&](const ExprPtr& node) {
    return node->IsColumn() ? MakeColumnRef(values_[node->column - scope_.items.size()].column, node->type) : nullptr;
  });
  const bool looks_up = std::ranges::any_of(NodesOf(*rows_), ScansPassingRows) && AnyNode(*expr, ReadsChangingTable);
  const ExprPtr lowered = looks_up ? LookUpOnArrival(rows_, over_input) : LowerSubqueries(rows_, over_input);
  const size_t column = Materialize(rows_, lowered);
  return Add({.field = {rows_->columns[column].name, expr->type}, .row = row, .column = column});
}

}  // namespace tailrace
