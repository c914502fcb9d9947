#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <numeric>

#include "base/random.h"
#include "base/text.h"
#include "data/value_text.h"
#include "functions/cast.h"
#include "functions/resolve_aggregate.h"

// Each accumulator against a recomputation, for each way in which a group changes. Rows are pairs of integers.
namespace tailrace {
namespace {

struct Row {
  int64_t x;
  int64_t y;
  auto operator<=>(const Row&) const = default;
};
using Rows = std::vector<Row>;

struct Case {
  AggregateRequest request;
  std::function<std::string(Rows sorted)> expected;  // Of at least one row.
};

// A group of one aggregate.
class Group {
 public:
  Group(const ResolvedAggregate& aggregate, GroupChanges changes)
      : aggregate_(aggregate),
        accumulator_(MakeAccumulator(aggregate.call, aggregate.argument->type, changes, layout_)),
        words_(layout_.End()) {}
  Group(const Group&) = delete;
  ~Group() {
    for (const PayloadLayout::Owned& owned : layout_.OwnedWords()) delete OwnedAt(owned.word);
  }

  void Add(const Row& row, int64_t weight) {
    const Batch batch{1, {Column::Of(TypeId::kBigInt, row.x), Column::Of(TypeId::kBigInt, row.y)}};
    accumulator_->Add(
        {{&entry_, 1}, AllRows(1), Evaluator(batch, 0).Evaluate(*aggregate_.argument, AllRows(1)), &weight});
  }
  void Merge(const Group& from) { accumulator_->Merge({&entry_, 1}, {&from.entry_, 1}, 1); }
  void Slide(const Group& slice, int64_t sign) { accumulator_->Slide({&entry_, 1}, {&slice.entry_, 1}, sign); }

  // Gives the size of what was saved.
  size_t SaveAndRestore() {
    size_t bytes = 0;
    for (const auto& [word, create] : layout_.OwnedWords()) {
      const std::unique_ptr<OwnedValue> old(OwnedAt(word));
      if (!old) continue;
      ByteWriter out;
      old->Save(out);
      ByteReader in(out.Bytes());
      StoreUnaligned(&words_[word], create());
      OwnedAt(word)->Restore(in);
      EXPECT_TRUE(in.AtEnd());
      bytes += out.Bytes().size();
    }
    return bytes;
  }

  std::string Result() const {
    Column result(AggregateType(aggregate_.call, aggregate_.argument->type), 1);
    accumulator_->Finish(entry_, result, 0);
    return result.IsNull(0) ? "NULL" : ValueText(result, 0);
  }

 private:
  OwnedValue* OwnedAt(size_t word) const { return LoadUnaligned<OwnedValue*>(&words_[word]); }

  const ResolvedAggregate& aggregate_;
  PayloadLayout layout_{0};
  std::unique_ptr<Accumulator> accumulator_;
  std::vector<int64_t> words_;
  Entry entry_ = words_.data();
};

std::string Text(double number) { return ValueText(Column::Of(TypeId::kDouble, number), 0); }

std::string ListOfX(const Rows& rows, std::string_view delimiter) {
  std::vector<std::string> values;
  for (const Row& row : rows) values.push_back(Text(row.x));
  return Join(values, delimiter);
}

Rows DistinctX(Rows sorted) {
  const auto same_x = [](const Row& a, const Row& b) { return a.x == b.x; };
  sorted.erase(std::unique(sorted.begin(), sorted.end(), same_x), sorted.end());
  return sorted;
}

Rows ByFallingY(Rows sorted) {
  std::ranges::stable_sort(sorted, std::greater(), &Row::y);
  return sorted;
}

std::string Median(const Rows& sorted) {
  const int64_t sum = sorted[sorted.size() / 2].x + sorted[(sorted.size() - 1) / 2].x;
  return Text(sum / 2.0);
}

std::string FirstQuartile(const Rows& rows) { return std::to_string(rows[(rows.size() - 1) / 4].x); }

std::string FirstMostFrequent(const Rows& rows) {
  return Text(std::ranges::max(rows, {}, [&](const Row& row) { return std::ranges::count(rows, row.x, &Row::x); }).x);
}

template <typename Operation>
std::string Fold(const Rows& rows) {
  int64_t bits = rows[0].x;
  for (const Row& row : std::span(rows).subspan(1)) bits = Operation()(bits, row.x);
  return Text(bits);
}

// Half the sum, over all pairs of rows, of the product of their differences.
double Spread(const Rows& rows, int64_t Row::*a, int64_t Row::*b) {
  double sum = 0;
  for (const Row& one : rows) {
    for (const Row& other : rows) sum += (one.*a - other.*a) * (one.*b - other.*b);
  }
  return sum / 2;
}

std::vector<Case> Cases() {
  const ExprPtr x = MakeColumnRef(0, TypeId::kBigInt);
  const ExprPtr y = MakeColumnRef(1, TypeId::kBigInt);
  const ExprPtr text = MakeCast(x, TypeId::kText, {});
  const ExprPtr truth = MakeCast(y, TypeId::kBoolean, {});
  const ExprPtr quarter = MakeConstant(Column::Of(TypeId::kDouble, 0.25));
  const ExprPtr dash = MakeConstant(Column::Of(TypeId::kText, std::string_view("-")));
  const AggregateRequest::Key falling_x{x, true};
  const AggregateRequest::Key falling_y{y, true};
  return {
      {{"median", {x}}, Median},
      {{.name = "median", .args = {x}, .distinct = true}, [](const Rows& r) { return Median(DistinctX(r)); }},
      {{"quantile_disc", {x, quarter}}, FirstQuartile},
      {{"percentile_disc", {quarter}, {falling_x}, true},
       [](const Rows& r) {
         return FirstQuartile({r.rbegin(), r.rend()});
       }},
      {{"mode", {x}}, FirstMostFrequent},
      {{"mode", {}, {falling_x}, true},
       [](const Rows& r) {
         return FirstMostFrequent({r.rbegin(), r.rend()});
       }},
      {{"bit_and", {x}}, Fold<std::bit_and<>>},
      {{"bit_or", {x}}, Fold<std::bit_or<>>},
      {{"bit_xor", {x}}, Fold<std::bit_xor<>>},
      {{.name = "bit_xor", .args = {x}, .distinct = true},
       [](const Rows& r) { return Fold<std::bit_xor<>>(DistinctX(r)); }},
      {{"bool_and", {truth}}, [](const Rows& r) { return std::ranges::all_of(r, &Row::y) ? "true" : "false"; }},
      {{"bool_or", {truth}}, [](const Rows& r) { return std::ranges::any_of(r, &Row::y) ? "true" : "false"; }},
      {{"any_value", {x}}, [](const Rows& r) { return Text(r[0].x); }},
      {{"arg_min", {x, y}}, [](const Rows& r) { return Text(std::ranges::min(r, {}, &Row::y).x); }},
      {{"arg_max", {x, y}}, [](const Rows& r) { return Text(ByFallingY(r)[0].x); }},
      {{"string_agg", {text, dash}, {falling_y, {x}}}, [](const Rows& r) { return ListOfX(ByFallingY(r), "-"); }},
      {{"array_agg", {x}}, [](const Rows& r) { return "{" + ListOfX(r, ",") + "}"; }},
      {{.name = "array_agg", .args = {x}, .distinct = true},
       [](const Rows& r) { return "{" + ListOfX(DistinctX(r), ",") + "}"; }},
      {{"jsonb_agg", {x}, {falling_y}}, [](const Rows& r) { return "[" + ListOfX(ByFallingY(r), ", ") + "]"; }},
      {{"covar_pop", {y, x}}, [](const Rows& r) { return Text(Spread(r, &Row::x, &Row::y) / std::pow(r.size(), 2)); }},
      {{"regr_slope", {y, x}},
       [](const Rows& r) {
         return r[0].x == r.back().x ? "NULL" : Text(Spread(r, &Row::x, &Row::y) / Spread(r, &Row::x, &Row::x));
       }},
  };
}

class AccumulatorTest : public testing::Test {
 protected:
  // Few values, so that they tie, and then many, so that the bags take their larger forms.
  void ForEachCase(const std::function<void(const ResolvedAggregate&)>& run) {
    for (const Case& one : Cases()) {
      case_ = &one;
      for (const int64_t values : {4, 400}) {
        SCOPED_TRACE(fmt::format("{} of {} values", one.request.name, values));
        values_ = values;
        run(ResolveAggregate(one.request));
      }
    }
  }

  Rows AddRandomRows(Group& group) {
    Rows rows;
    for (int64_t left = random_.Below(values_ > 4 ? 30 : 4); left > 0; --left) {
      const Row row{random_.Below(values_) - 1, random_.Below(3)};
      const int64_t weight = 1 + random_.Below(2);
      group.Add(row, weight);
      rows.insert(rows.end(), weight, row);
    }
    return rows;
  }

  void Check(Group& group, const std::deque<Rows>& parts) {
    Rows rows;
    for (const Rows& part : parts) rows.insert(rows.end(), part.begin(), part.end());
    std::ranges::sort(rows);
    if (random_.Below(4) == 0) group.SaveAndRestore();
    EXPECT_EQ(group.Result(), rows.empty() ? "NULL" : case_->expected(rows));
  }

  Random random_{1};
  const Case* case_ = nullptr;
  int64_t values_ = 0;
};

TEST_F(AccumulatorTest, RowsAreInsertedAndGroupsMerged) {
  ForEachCase([&](const ResolvedAggregate& aggregate) {
    Group group(aggregate, GroupChanges::kInserts);
    std::deque<Rows> parts;
    for (int step = 0; step < 8; ++step) {
      Group change(aggregate, GroupChanges::kInserts);
      parts.push_back(AddRandomRows(step % 2 == 0 ? group : change));
      group.Merge(change);
      Check(group, parts);
    }
  });
}

TEST_F(AccumulatorTest, RowsAreTakenOutUntilNoneIsLeft) {
  ForEachCase([&](const ResolvedAggregate& aggregate) {
    Group group(aggregate, GroupChanges::kRetractions);
    std::deque<Rows> parts;
    for (int step = 0; step < 18 || !parts.empty(); ++step) {
      Group change(aggregate, GroupChanges::kRetractions);
      if (step < 18) parts.push_back(AddRandomRows(change));
      if (step >= 6) {
        std::swap(parts.back(), parts[random_.Below(std::ssize(parts))]);
        for (const Row& row : parts.back()) change.Add(row, -1);
        parts.pop_back();
      }
      change.SaveAndRestore();
      group.Merge(change);
      Check(group, parts);
    }
  });
}

TEST_F(AccumulatorTest, SlicesEnterAndLeaveAWindow) {
  ForEachCase([&](const ResolvedAggregate& aggregate) {
    Group window(aggregate, GroupChanges::kSlices);
    std::deque<Group> slices;
    std::deque<Rows> parts;
    for (int step = 0; step < 12; ++step) {
      parts.push_back(AddRandomRows(slices.emplace_back(aggregate, GroupChanges::kSlices)));
      window.Slide(slices.back(), 1);
      if (slices.size() > 4) {
        window.Slide(slices.front(), -1);
        slices.pop_front();
        parts.pop_front();
      }
      Check(window, parts);
    }
  });
}

TEST(Accumulator, ArgMinOfInsertsKeepsOneRow) {
  const ResolvedAggregate aggregate =
      ResolveAggregate({"arg_min", {MakeColumnRef(0, TypeId::kBigInt), MakeColumnRef(1, TypeId::kBigInt)}});
  Group group(aggregate, GroupChanges::kInserts);
  for (int64_t i = 0; i < 1000; ++i) group.Add({i, -i}, 1);
  EXPECT_LT(group.SaveAndRestore(), 32);
  EXPECT_EQ(group.Result(), "999");
}

}  // namespace
}  // namespace tailrace
