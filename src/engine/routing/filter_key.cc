#include "engine/routing/filter_key.h"

#include <algorithm>
#include <bit>

#include "base/hash.h"
#include "data/decimal.h"
#include "data/interval.h"
#include "plan/fallibility.h"
#include "plan/predicates.h"

namespace tailrace {
namespace {

// Several IN lists multiply.
constexpr size_t kMaxKeyCombinations = 4096;

// A comparison or an IN of something with constants.
struct ConstantTest {
  ExprPtr operand;
  Column constants;
  char relation;  // '=' for any of them, '<' for at most, '>' for at least and '!' for another.
};

bool IsNullConstant(const Expr& expr) { return expr.IsConstant() && expr.constant.IsNull(0); }

std::optional<ConstantTest> AsConstantTest(const Expr& condition);

std::optional<ConstantTest> AsAlternatives(const Expr& disjunction) {
  ExprPtr operand;
  std::vector<Column> parts;
  for (const ExprPtr& alternative : disjunction.args) {
    if (IsNullConstant(*alternative)) continue;
    const std::optional<ConstantTest> test = AsConstantTest(*alternative);
    if (!test || test->relation != '=') return std::nullopt;
    if (operand && (!SameExpr(*operand, *test->operand) || test->constants.GetType().scale != parts[0].GetType().scale))
      return std::nullopt;
    operand = test->operand;
    parts.push_back(test->constants);
  }
  return operand ? std::optional(ConstantTest{operand, Column::Concat(parts), '='}) : std::nullopt;
}

std::optional<ConstantTest> AsConstantTest(const Expr& condition) {
  if (condition.kind == Expr::Kind::kOr) return AsAlternatives(condition);
  const bool is_list = IsCall(condition, "in");
  if (!is_list && !IsComparisonCall(condition)) return std::nullopt;
  const bool swapped = !condition.args[1]->IsConstant();
  const ExprPtr& operand = condition.args[swapped ? 1 : 0];
  const Expr& constants = *condition.args[swapped ? 0 : 1];
  if (!constants.IsConstant() || constants.type.GetStorage() != operand->type.GetStorage()) return std::nullopt;
  char relation = is_list ? '=' : condition.name == "<>" ? '!' : condition.name[0];
  if (swapped && (relation == '<' || relation == '>')) relation = relation == '<' ? '>' : '<';
  return ConstantTest{operand, constants.constant, relation};
}

// Goes through the conditions as they are written. One that may fail has to see every row that those before it pass, so
// it either becomes a test, whose failures are admitted, or ends the key.
class FilterKeyBuilder {
 public:
  // False if no later condition can be used.
  bool Add(const ExprPtr& condition) {
    if (condition->is_volatile || Contains(*condition, Expr::Kind::kNow)) return false;
    const std::optional<ConstantTest> test = AsConstantTest(*condition);
    const bool may_fail = !(test && IsTested(*test->operand)) && !CannotFail(*condition);
    const size_t values = test && test->relation == '=' ? test->constants.Size() : 0;
    if (values == 1 || (values > 1 && (combinations_ == 1 || combinations_ * values <= kMaxKeyCombinations))) {
      if (may_fail) TestPassedOver();
      key_.tests.push_back({test->operand, test->constants});
      combinations_ *= values;
      has_equality_ = true;
      return true;
    }
    if (!may_fail) {
      passed_over_.push_back(condition);
    } else if (has_equality_) {
      return false;
    } else {
      TestPassedOver();
      // A comparison fails where its operand does, and without the constant more filters are of one shape.
      key_.tests.push_back({test ? MakeNot(MakeIsNull(test->operand)) : condition});
      if (test) tested_ = test->operand;
    }
    if (test && (test->relation == '<' || test->relation == '>') && !test->constants.IsNull(0)) Narrow(*test);
    return true;
  }

  std::optional<FilterKey> Finish() {
    if (ranges_.empty()) return has_equality_ ? std::optional(std::move(key_)) : std::nullopt;
    const auto closed = std::ranges::find_if(ranges_, [](const Range& range) { return range.low && range.high; });
    const Range& range = closed != ranges_.end() ? *closed : ranges_[0];
    return FilterKey{std::move(key_.tests), range.operand, range.low.value_or(INT64_MIN),
                     range.high.value_or(INT64_MAX)};
  }

 private:
  static constexpr size_t kMaxRanges = 16;

  struct Range {
    ExprPtr operand;
    std::optional<int64_t> low;
    std::optional<int64_t> high;
  };

  bool IsTested(const Expr& operand) const { return tested_ && SameExpr(*tested_, operand); }

  // They may be what keeps the next test from failing.
  void TestPassedOver() {
    for (ExprPtr& condition : std::exchange(passed_over_, {})) key_.tests.push_back({std::move(condition)});
  }

  void Narrow(const ConstantTest& bound) {
    auto range =
        std::ranges::find_if(ranges_, [&](const Range& one) { return SameExpr(*one.operand, *bound.operand); });
    if (range == ranges_.end() && ranges_.size() == kMaxRanges) return;
    if (range == ranges_.end()) range = ranges_.insert(range, {bound.operand});
    const int64_t rank = RankOfValue(bound.constants, bound.operand->type, 0);
    if (bound.relation == '>') {
      range->low = std::max(range->low.value_or(rank), rank);
    } else {
      range->high = std::min(range->high.value_or(rank), rank);
    }
  }

  FilterKey key_;
  Exprs passed_over_;
  ExprPtr tested_;  // The last operand whose failures a test admits.
  std::vector<Range> ranges_;
  size_t combinations_ = 1;
  bool has_equality_ = false;
};

// An interval as its length, and a decimal at the scale of `type`, without the places that do not fit.
Int128 ComparableWide(const Column& values, Type type, size_t row) {
  const auto value = values.Get<Int128>(row);
  if (type.id == TypeId::kInterval) return Interval::Unpack(value).Span();
  const int scale = values.GetType().scale;
  if (scale == type.scale) return value;
  if (scale > type.scale) return value / kPowersOfTen[scale - type.scale];
  return Decimal{value, scale}.AtScale(type.scale).value_or((value < 0 ? -1 : 1) * kPowersOfTen[kMaxPrecision]);
}

}  // namespace

bool FilterKey::HasShapeOf(const FilterKey& other) const {
  const auto same = [](const Test& a, const Test& b) {
    return a.allowed.has_value() == b.allowed.has_value() && SameExpr(*a.expr, *b.expr);
  };
  return std::ranges::equal(tests, other.tests, same) &&
         (ranged && other.ranged ? SameExpr(*ranged, *other.ranged) : ranged == other.ranged);
}

std::vector<ExprPtr> FilterKey::Operands() const {
  Exprs operands;
  for (const Test& test : tests) {
    if (test.allowed) operands.push_back(test.expr);
  }
  if (ranged) operands.push_back(ranged);
  return operands;
}

std::optional<FilterKey> KeyOfFilter(const Plan& map) {
  const auto* node = map.As<MapNode>();
  const auto* scan = node != nullptr && node->filter ? map.Input()->As<ScanNode>() : nullptr;
  if (scan == nullptr || map.lifetime == Lifetime::kFixed) return std::nullopt;
  Exprs columns;
  for (size_t i = 0; i < scan->columns.size(); ++i) {
    columns.push_back(MakeColumnRef(scan->columns[i], map.Input()->columns[i].type));
  }
  FilterKeyBuilder builder;
  for (const ExprPtr& condition : WrittenConditions(node->filter)) {
    if (!builder.Add(Substitute(condition, columns))) break;
  }
  return builder.Finish();
}

const Plan* SoleReaderOf(const Plan& leaf, const Plan& plan) {
  const Plan* reader = nullptr;
  for (const Plan* node : NodesOf(plan)) {
    for (const PlanPtr& input : node->inputs) {
      if (input.get() == &leaf && std::exchange(reader, node) != nullptr) return nullptr;
    }
  }
  return reader;
}

void HashValues(const Column& values, Type type, Selection rows, std::span<uint64_t> hashes) {
  WithStorage(type, [&]<typename T>(std::type_identity<T>) {
    for (const uint32_t row : rows) {
      uint64_t& hash = hashes[row];
      if constexpr (std::is_same_v<T, Int128>) {
        const Int128 value = ComparableWide(values, type, row);
        hash = HashCombine(HashCombine(hash, static_cast<uint64_t>(value >> 64)), static_cast<uint64_t>(value));
      } else if constexpr (std::is_same_v<T, std::string_view>) {
        hash = HashCombine(hash, HashBytes(values.Get<T>(row)));
      } else if constexpr (std::is_same_v<T, double>) {
        hash = HashCombine(hash, std::bit_cast<uint64_t>(Canonical(values.Get<T>(row))));
      } else {
        hash = HashCombine(hash, static_cast<uint64_t>(values.Get<T>(row)));
      }
    }
  });
}

int64_t RankOfValue(const Column& values, Type type, size_t row) {
  return WithStorage(type, [&]<typename T>(std::type_identity<T>) -> int64_t {
    if constexpr (std::is_same_v<T, Int128>) {
      const Int128 value = ComparableWide(values, type, row);
      return static_cast<int64_t>(type.id == TypeId::kUuid ? value >> 64
                                                           : std::clamp<Int128>(value, INT64_MIN, INT64_MAX));
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      uint64_t start = 0;
      values.Get<T>(row).copy(reinterpret_cast<char*>(&start), sizeof(start));
      return static_cast<int64_t>(__builtin_bswap64(start)) ^ INT64_MIN;
    } else if constexpr (std::is_same_v<T, double>) {
      const auto bits = std::bit_cast<int64_t>(Canonical(values.Get<T>(row)));
      return bits < 0 ? bits ^ INT64_MAX : bits;
    } else {
      return values.Get<T>(row);
    }
  });
}

}  // namespace tailrace
