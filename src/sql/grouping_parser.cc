#include "sql/grouping_parser.h"

#include <memory>
#include <vector>

#include "sql/expression_parser.h"

namespace tailrace {
namespace {

using Set = std::vector<size_t>;
using Sets = std::vector<Set>;

// PostgreSQL's limit on a select list. With kMaxGroupingSets it bounds what multiplying out can cost.
constexpr size_t kMaxSetKeys = 1664;

class GroupingParser {
 public:
  GroupingParser(TokenCursor& tokens, std::vector<ast::Expr>& keys) : tokens_(tokens), keys_(keys) {}

  // The elements of the list multiply: a, ROLLUP (b) is (a, b) and (a). Gives no sets if all are plain.
  Sets ParseList() {
    Set plain;
    Sets product;
    do {
      if (AtSets()) {
        if (product.empty()) product.emplace_back();
        Multiply(product, ParseElement());
      } else {
        ParseKeys(plain);
      }
    } while (tokens_.Accept(","));
    for (Set& set : product) Append(set, plain);
    return product;
  }

 private:
  bool AtSets() const { return tokens_.AtAny({"( )", "rollup (", "cube (", "grouping sets"}); }

  Sets ParseElement() {
    if (tokens_.Accept("rollup (")) return ParseRollup();
    if (tokens_.Accept("cube (")) return ParseCube();
    Sets sets;
    if (tokens_.Accept("grouping sets")) {
      AddGroupingSets(sets);
    } else {
      sets.emplace_back();
      if (!tokens_.Accept("( )")) ParseKeys(sets[0]);
    }
    return sets;
  }

  Sets ParseRollup() {
    Sets sets(1);
    do {
      Set longer = sets.back();
      ParseKeys(longer);
      CheckSize(sets.size() + 1, longer.size());
      sets.push_back(std::move(longer));
    } while (tokens_.Accept(","));
    tokens_.ExpectListEnd();
    std::ranges::reverse(sets);
    return sets;
  }

  Sets ParseCube() {
    Sets sets(1);
    do {
      Sets with_and_without(2);
      ParseKeys(with_and_without[0]);
      Multiply(sets, with_and_without);
    } while (tokens_.Accept(","));
    tokens_.ExpectListEnd();
    return sets;
  }

  // Nested lists add to the same `sets`, so that all of them together stay within the limit.
  void AddGroupingSets(Sets& sets) {
    const TokenCursor::Nested nested(tokens_);
    tokens_.Expect("(");
    do {
      if (tokens_.Accept("grouping sets")) {
        AddGroupingSets(sets);
        continue;
      }
      for (Set& set : ParseElement()) {
        CheckSize(sets.size() + 1, set.size());
        sets.push_back(std::move(set));
      }
    } while (tokens_.Accept(","));
    tokens_.ExpectListEnd();
  }

  // An expression, or several in parentheses.
  void ParseKeys(Set& set) {
    const auto expr = std::make_unique<ast::Expr>();  // Off the stack, since a subquery may recurse through here.
    ParseExpression(tokens_, *expr);
    AddKeys(*expr, set);
  }

  [[gnu::noinline]] void AddKeys(ast::Expr& expr, Set& set) {
    if (expr.kind == ast::Expr::Kind::kRow && !expr.args.empty()) {
      for (ast::Expr& field : expr.args) AddKeys(field, set);
    } else {
      set.push_back(keys_.size());
      keys_.push_back(std::move(expr));
    }
  }

  [[gnu::noinline]] void Append(Set& set, const Set& more) const {
    CheckSize(1, set.size() + more.size());
    set.insert(set.end(), more.begin(), more.end());
  }

  [[gnu::noinline]] void Multiply(Sets& sets, const Sets& factor) const {
    CheckSize(sets.size() * factor.size(), 0);
    if (factor.size() == 1 && factor[0].empty()) return;
    Sets product;
    for (Set& set : sets) {
      product.insert(product.end(), factor.size() - 1, set);
      product.push_back(std::move(set));
    }
    for (size_t i = 0; i < product.size(); ++i) Append(product[i], factor[i % factor.size()]);
    sets = std::move(product);
  }

  [[gnu::noinline]] void CheckSize(size_t sets, size_t keys) const {
    if (sets > ast::kMaxGroupingSets) {
      throw Error(sqlstate::kTooComplex, "too many grouping sets present (maximum {})", ast::kMaxGroupingSets)
          .At(tokens_.Offset());
    }
    if (keys > kMaxSetKeys) {
      throw Error(sqlstate::kTooComplex, "a grouping set can have at most {} keys", kMaxSetKeys).At(tokens_.Offset());
    }
  }

  TokenCursor& tokens_;
  std::vector<ast::Expr>& keys_;
};

}  // namespace

void ParseGroupBy(TokenCursor& tokens, ast::Select& select) {
  if (tokens.At("distinct")) tokens.Unsupported("GROUP BY DISTINCT");
  // Alone, ALL is DuckDB's "every column that is no aggregate". Before a list it is the default.
  if (tokens.At("all") && (tokens.AtStatementEnd(1) || tokens.AtAny({")", "having", "order", "limit", "emit"}, 1))) {
    tokens.Unsupported("GROUP BY ALL");
  }
  tokens.Accept("all");
  select.grouping_sets = GroupingParser(tokens, select.group_by).ParseList();
}

}  // namespace tailrace
