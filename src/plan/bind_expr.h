#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/plan.h"
#include "sql/ast.h"

namespace tailrace {

// The names that an expression can use: one for each column of its input.
struct Scope {
  struct Item {
    std::string name;
    Type type;
    bool hidden = false;
  };

  static Scope Of(const PlanColumns& columns, std::string table = "");

  // Nothing if no column has the name. Throws if several do.
  std::optional<size_t> TryFind(const ast::Name& name) const;
  size_t Find(const ast::Name& name) const;
  void CheckQualifier(const std::optional<ast::Name>& qualifier) const;

  std::string table;
  std::vector<Item> items;
};

struct BoundAggregate {
  AggregateCall call;
  ExprPtr argument;  // Null in count(*).
  ExprPtr filter;    // May be null.
};

// Gives names their columns and expressions their types.
class ExprBinder {
 public:
  // `clause` is for messages. Aggregates are allowed if there is a list to put them in: aggregate i is then column
  // number i after those of the scope.
  ExprBinder(const Scope& scope, TimeZone zone, std::string_view clause,
             std::vector<BoundAggregate>* aggregates = nullptr)
      : scope_(scope), zone_(zone), clause_(clause), aggregates_(aggregates) {}

  // A quoted literal or NULL comes back without a type.
  ExprPtr Bind(const ast::Expr& expr);
  // Likewise, but those become text.
  ExprPtr BindValue(const ast::Expr& expr);
  // For a place that takes one type and what converts to it implicitly.
  ExprPtr BindAs(const ast::Expr& expr, Type type);

 private:
  ExprPtr BindNode(const ast::Expr& expr);
  std::vector<ExprPtr> BindArgs(const ast::Expr& expr);
  ExprPtr BindLogical(const ast::Expr& expr);
  ExprPtr BindCall(const ast::Expr& call);
  ExprPtr BindAggregate(const ast::Expr& call);
  ExprPtr BindCast(const ast::Expr& expr);
  ExprPtr BindCase(const ast::Expr& expr);
  ExprPtr BindIn(const ast::Expr& expr);
  ExprPtr BindBetween(const ast::Expr& expr);
  ExprPtr MakeFunction(const std::string& name, std::vector<ExprPtr> args) const;

  const Scope& scope_;
  TimeZone zone_;
  std::string_view clause_;
  std::vector<BoundAggregate>* aggregates_;
};

// Casts the values to their common type, and gives it.
Type Unify(std::span<ExprPtr> values, std::string_view construct, const TimeZone& zone);

// The value of an expression that may use no column. It is never NULL.
Column BindConstant(const ast::Expr& expr, Type type, std::string_view clause, const TimeZone& zone, int64_t now);

// The name that PostgreSQL gives the column of a select-list item without an alias.
std::string DefaultColumnName(const ast::Expr& expr, const Scope& scope);

}  // namespace tailrace
