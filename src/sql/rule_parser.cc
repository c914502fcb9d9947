#include "sql/rule_parser.h"

#include <set>

#include "data/number_text.h"
#include "sql/expression_parser.h"
#include "sql/length_parser.h"
#include "sql/rule.h"
#include "sql/type_parser.h"

namespace tailrace {
namespace {

// Negations and aggregates are evaluated by recursion, where one is in the conditions of another.
constexpr size_t kMaxRuleEvents = 100;

class RuleParser {
 public:
  RuleParser(TokenCursor& tokens, ast::Rule& rule) : tokens_(tokens), rule_(rule) {
    tokens_.accept_operand = [this](ast::Expr& out) { return AcceptOperand(out); };
  }
  RuleParser(const RuleParser&) = delete;
  RuleParser& operator=(const RuleParser&) = delete;
  ~RuleParser() { tokens_.accept_operand = nullptr; }

  void Parse() {
    LookAhead();
    tokens_.Expect("define");
    rule_.name = tokens_.ExpectObjectName();
    if (tokens_.Accept("(") && !tokens_.Accept(")")) ParseAttributes();
    tokens_.Expect("from");
    if (tokens_.At("not") || (tokens_.AtAny({"each", "last", "first"}) && tokens_.At("(", 2))) {
      tokens_.Fail(
          "the event or the Timer that sets the rule off. NOT, EACH, LAST and FIRST look back from it, after AND");
    }
    ParseEvent(rule_.terminator);
    AcceptAlias(rule_.terminator);
    while (tokens_.Accept("and")) ParseItem(rule_.items.emplace_back());
    if (tokens_.Accept("where")) ParseAssignments();
    if (tokens_.Accept("consuming")) {
      do {
        rule_.consuming.push_back(tokens_.ExpectName());
      } while (tokens_.AcceptAny({",", "and"}));
    }
    if (!tokens_.AtStatementEnd())
      tokens_.FailWithKeywords("AND, WHERE, CONSUMING or the end of the rule", "WHERE CONSUMING EACH LAST FIRST");
  }

 private:
  using ItemKind = ast::RuleItem::Kind;

  // Makes `==` and `=> $p` plain equalities, and pairs the parentheses.
  void LookAhead() {
    first_ = &tokens_.Peek();
    std::vector<size_t> open;
    for (size_t i = 0; !tokens_.AtStatementEnd(i); ++i) {
      if (tokens_.At("==", i) || (tokens_.At("=>", i) && AtParameter(i + 1))) tokens_.ReadAsOperator(i, "=");
      group_sizes_.push_back(0);
      if (tokens_.At("(", i)) open.push_back(i);
      if (!tokens_.At(")", i) || open.empty()) continue;
      group_sizes_[open.back()] = i + 1 - open.back();
      open.pop_back();
    }
  }

  // Past the parentheses that open there, if any do.
  size_t PastGroup(size_t ahead) const {
    const auto at = static_cast<size_t>(&tokens_.Peek(ahead) - first_);
    return ahead + (at < group_sizes_.size() ? group_sizes_[at] : 0);
  }
  bool AtWord(size_t ahead) const {
    return tokens_.At(Token::Kind::kWord, ahead) || tokens_.At(Token::Kind::kQuotedName, ahead);
  }
  bool AtParameter(size_t ahead = 0) const {
    const Token& token = tokens_.Peek(ahead);
    return token.kind == Token::Kind::kPunctuation && token.text.size() > 1 && token.text[0] == '$';
  }
  bool AtWithin(size_t ahead) const { return tokens_.At("within", ahead) && !tokens_.At("group", ahead + 1); }
  // Unlike SQL's BETWEEN, it has two bare names.
  bool AtBetween(size_t ahead) const {
    return tokens_.At("between", ahead) && AtWord(ahead + 1) && tokens_.At("and", ahead + 2) && AtWord(ahead + 3) &&
           !tokens_.AtAny({".", "("}, ahead + 4);
  }

  void ParseAttributes() {
    do {
      const ast::Name name = tokens_.ExpectName();
      tokens_.Accept(":");
      rule_.attributes.push_back({name, ParseType(tokens_)});
    } while (tokens_.Accept(","));
    tokens_.ExpectListEnd();
  }

  void ParseEvent(ast::RuleEvent& event) {
    if (++events_ > kMaxRuleEvents)
      throw Error(sqlstate::kTooComplex, "a rule can have at most {} events", kMaxRuleEvents).At(tokens_.Offset());
    event.type = tokens_.ExpectName();
    AcceptConditions(event);
  }

  void AcceptAlias(ast::RuleEvent& event) {
    if (tokens_.Accept("as")) event.alias = tokens_.ExpectName();
  }

  void AcceptConditions(ast::RuleEvent& event) {
    if (!tokens_.Accept("(") || tokens_.Accept(")")) return;
    if (event.type.Matches("timer") && tokens_.At("every") && !tokens_.At(Token::Kind::kOperator, 1)) {
      tokens_.Take();
      ParseLength(event.every.emplace());
      if (!tokens_.AcceptAny({",", "and"})) return tokens_.ExpectListEnd();
    }
    ParseExpressionList(tokens_, event.conditions);
    tokens_.ExpectListEnd();
  }

  void ParseLength(ast::Expr& out) {
    if (!AcceptLengthWithUnits(tokens_, {"from", "and"}, out)) ExpressionParser(tokens_).ParseConjunct(out);
  }

  void ParseSpan(ast::RuleEvent& event) {
    if (tokens_.Accept("between")) {
      event.from = tokens_.ExpectName();
      tokens_.Expect("and");
      event.other = tokens_.ExpectName();
      return;
    }
    if (!tokens_.Accept("within")) tokens_.Fail("WITHIN a length FROM an event, or BETWEEN two events");
    ParseLength(event.within.emplace());
    tokens_.Expect("from");
    event.from = tokens_.ExpectName();
  }

  int64_t ExpectRank() {
    const std::optional<int64_t> rank = ParseInteger(tokens_.Peek().text);
    if (!tokens_.At(Token::Kind::kNumber) || !rank || *rank < 1) tokens_.Fail("a whole number from 1 up");
    tokens_.Take();
    return *rank;
  }

  // The words that make an item of what follows.
  void AcceptSelection(ast::RuleItem& item) {
    const bool has_rank = tokens_.At(Token::Kind::kNumber) && tokens_.AtAny({"- last", "- first"}, 1);
    if (has_rank) {
      item.rank = ExpectRank();
      tokens_.Take();
    }
    if (tokens_.AtAny({"last", "first"})) {
      item.kind = tokens_.Take().text == "last" ? ItemKind::kLast : ItemKind::kFirst;
      if (has_rank || !tokens_.Accept("(")) return;
      item.rank = ExpectRank();
      tokens_.Expect(")");
    } else if (tokens_.Accept("each")) {
      item.kind = ItemKind::kEach;
    } else if (tokens_.At("not") && AtEventWithSpan(1)) {
      tokens_.Take();
      item.kind = ItemKind::kNot;
    } else if (AtEventWithSpan(0)) {
      tokens_.Fail("EACH, LAST, FIRST or NOT before the event");
    }
  }

  bool AtEventWithSpan(size_t ahead) const {
    const size_t end = PastGroup(ahead + 1);
    return AtWord(ahead) && !AtAggregate(ahead) && (AtWithin(end) || AtBetween(end) || tokens_.At("as", end));
  }

  void ParseItem(ast::RuleItem& item) {
    AcceptSelection(item);
    if (item.kind == ItemKind::kCondition) return ExpressionParser(tokens_).ParseConjunct(item.condition);
    ParseEvent(item.event);
    AcceptAlias(item.event);
    ParseSpan(item.event);
  }

  void ParseAssignments() {
    do {
      ast::Assignment& assignment = rule_.assignments.emplace_back();
      assignment.column = tokens_.ExpectName();
      if (!tokens_.AcceptAny({"=", ": ="})) tokens_.Fail("\"=\" and the attribute's value");
      ExpressionParser(tokens_).ParseConjunct(assignment.value);
      if (tokens_.At("or")) tokens_.Fail("parentheses around a value that has AND or OR");
    } while (tokens_.AcceptAny({",", "and"}));
  }

  bool AtAggregate(size_t ahead) const {
    if (!AtWord(ahead) || !tokens_.At("(", ahead + 1) || !AtWord(ahead + 2)) return false;
    const bool is_classic = tokens_.AtAny({"count", "sum", "avg", "min", "max"}, ahead);
    size_t end = PastGroup(ahead + 3);
    const bool has_conditions = end > ahead + 3;
    const bool has_attribute = tokens_.At(".", end);
    if (has_attribute) end = PastGroup(end + 2);
    return AtWithin(end) || (is_classic && tokens_.At(")", end) && AtWithin(end + 1)) ||
           (is_classic && tokens_.At(")", end) && has_attribute && tokens_.At("(", ahead + 5) && AtBetween(end + 1)) ||
           ((is_classic || (has_conditions && has_attribute)) && AtBetween(end));
  }

  // T-Rex has the conditions after the attribute, and the span after the call.
  [[gnu::noinline]] void ParseAggregate(std::optional<ast::Name> parameter, ast::Expr& out) {
    ast::RuleAggregate aggregate{.function = tokens_.ExpectLabel(), .parameter = std::move(parameter)};
    tokens_.Expect("(");
    ParseEvent(aggregate.event);
    if (tokens_.Accept(".")) {
      aggregate.attribute = tokens_.ExpectLabel();
      AcceptConditions(aggregate.event);
    }
    const bool is_closed = tokens_.Accept(")");
    ParseSpan(aggregate.event);
    if (!is_closed) tokens_.Expect(")");
    out.name = {ast::AggregateColumn(rule_.aggregates.size()), /*quoted=*/true, out.offset};
    rule_.aggregates.push_back(std::move(aggregate));
    tokens_.Grow();
  }

  bool AcceptOperand(ast::Expr& out) {
    const bool is_parameter = AtParameter();
    if (!is_parameter && !AtAggregate(0)) return false;
    out.kind = ast::Expr::Kind::kColumn;
    if (!is_parameter) {
      ParseAggregate(std::nullopt, out);
      return true;
    }
    const Token& before = tokens_.Previous();
    const bool is_compared =
        before.kind == Token::Kind::kOperator && before.text.find_first_not_of("<=>") == std::string::npos;
    out.name = {.text = tokens_.Take().text, .offset = out.offset};
    const bool is_new = parameters_.insert(ToLower(out.name.text)).second;
    std::erase_if(rule_.unused_parameters, [&](const ast::Name& name) { return out.name.Matches(name.text); });
    if (is_new && is_compared && AtAggregate(1) && tokens_.Accept("=")) {
      ParseAggregate(out.name, out);
    } else if (is_new) {
      rule_.unused_parameters.push_back(out.name);
    }
    return true;
  }

  TokenCursor& tokens_;
  ast::Rule& rule_;
  const Token* first_ = nullptr;
  std::vector<size_t> group_sizes_;  // For each token of the statement: from an opening parenthesis past its match.
  std::set<std::string> parameters_;
  size_t events_ = 0;
};

}  // namespace

ast::Define ParseDefine(TokenCursor& tokens) {
  auto rule = std::make_shared<ast::Rule>();
  RuleParser(tokens, *rule).Parse();
  return {std::move(rule)};
}

}  // namespace tailrace
