#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "plan/query_binder.h"

namespace tailrace {

Error NeedsOrderOfTime(std::string_view what);

// Binds the expressions of DEFINE and MEASURES, in which a column belongs to some row of a match.
//
// ExprBinder is shown the input's columns once for each set of variables. Navigation and aggregates then turn those
// references into references to a MatchValue each, and what is left over at the end reads the last row of its set.
class MatchScope {
 public:
  // `rows` may get more columns.
  MatchScope(const ast::MatchTable& match, const Scope& input, PlanPtr& rows, QueryBinder& query);

  // A variable or a SUBSET.
  const Variables& FindSet(const ast::Name& name) const { return sets_[SetNamed(name)].variables; }
  // What MATCH_ROWTIME() gives. Without it that is an error.
  void SetTimeType(Type type) { time_type_ = type; }

  MatchExpr BindCondition(const ast::Expr& condition, size_t variable);
  // This reads values, whose numbers are those of Add.
  ExprPtr BindMeasure(const ast::Expr& measure);
  ExprPtr Add(MatchValue value);
  ExprPtr CurrentRow(size_t column);
  // With the values that `exprs` read numbered from `first` on, in the order in which it gives them.
  std::vector<MatchValue> Collect(std::span<ExprPtr> exprs, size_t first) const;

 private:
  struct Set {
    std::string name;  // Empty for that of all variables, which is the first.
    Variables variables;
  };

  void AddSet(const ast::Name& name, Variables variables);
  size_t SetNamed(const ast::Name& name) const;
  ExprBinder Binder();

  ExprPtr BindSpecialCall(const ast::Expr& call);
  ExprPtr BindWithSemantics(const ast::Expr& call);
  bool IsFinal(const ast::Expr& semantics) const;
  ExprPtr BindNavigation(const ast::Expr& call);
  int64_t BindOffset(const ast::Expr& call, int64_t otherwise);
  ExprPtr BindAggregate(const ast::Expr& call);
  ExprPtr BindClassifier(const ast::Expr& call) const;
  ExprPtr BindMatchFunction(const ast::Expr& call);

  ExprPtr Cell(size_t set, size_t column) const;
  // The one set of which `exprs` read columns, if they read any.
  std::optional<size_t> SetRead(std::span<const ExprPtr> exprs, std::optional<size_t> set = {}) const;
  // Each column becomes that of `row` in its set.
  ExprPtr AtRow(const ExprPtr& expr, const MatchRow& row);
  void FitToCondition(MatchValue& value) const;
  std::string NameOf(const MatchValue& value, size_t set) const;
  // For the operator to evaluate.
  MatchExpr Detach(ExprPtr expr);
  // The one row of which it reads columns, if it reads nothing else.
  std::optional<MatchRow> OnlyRowOf(const Expr& expr) const;
  ExprPtr ComputeInInput(const ExprPtr& expr, const MatchRow& row);

  PlanPtr& rows_;
  QueryBinder& query_;
  size_t classifier_;  // Two more columns that each set has in the scope.
  size_t position_;
  size_t width_;
  std::vector<Set> sets_;
  Scope scope_;
  std::vector<MatchValue> values_;  // To expressions, these are the columns after those of the scope.
  std::optional<Type> time_type_;
  std::function<ExprPtr(const ast::Expr&)> special_calls_;

  // Where the binder is.
  std::optional<size_t> defined_;
  std::string inside_;  // The navigation or aggregate whose argument this is.
  bool final_ = false;
};

}  // namespace tailrace
