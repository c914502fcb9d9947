#include <cmath>

#include "functions/aggregate_families.h"
#include "functions/aggregate_packing.h"
#include "functions/exact_number.h"
#include "functions/exact_sum.h"

// corr, covar_* and regr_*, of pairs (y, x). They come from exact sums and are rounded once, so cancellation costs
// nothing and a constant column has a spread of exactly zero.
namespace tailrace {
namespace {

struct Moments final : OwnedValue {
  enum Sum : uint8_t { kX, kY, kXx, kYy, kXy };

  void Add(double y, double x, int64_t weight) {
    count += weight;
    sums[kX].Add(x, weight);
    sums[kY].Add(y, weight);
    sums[kXx].AddSquare(x, weight);
    sums[kYy].AddSquare(y, weight);
    sums[kXy].AddProduct(x, y, weight);
  }
  void Add(const Moments& other, int64_t sign) {
    count += other.count * sign;
    for (size_t i = 0; i < sums.size(); ++i) sums[i].Add(other.sums[i], sign);
  }

  // count * sum((a - avg(a)) * (b - avg(b))). Nothing, which stands for NaN, if a value is not finite.
  std::optional<ExactNumber> Spread(Sum a, Sum b, Sum product) const {
    if (sums[a].NotFinite() || sums[b].NotFinite()) return std::nullopt;
    return ExactNumber{count} * sums[product].Value() - sums[a].Value() * sums[b].Value();
  }

  void Save(ByteWriter& out) const override {
    out.Put(count);
    for (const ExactSum& sum : sums) sum.Save(out);
  }
  void Restore(ByteReader& in) override {
    count = in.Get<int64_t>();
    for (ExactSum& sum : sums) sum.Restore(in);
  }

  int64_t count = 0;
  std::array<ExactSum, 5> sums;
};

// The statistics of the fitted line, which have no value if that would be vertical.
std::optional<double> OfLine(AggregateKind kind, const Moments& moments) {
  using enum Moments::Sum;
  const std::optional<ExactNumber> xx = moments.Spread(kX, kX, kXx);
  const std::optional<ExactNumber> yy = moments.Spread(kY, kY, kYy);
  const std::optional<ExactNumber> xy = moments.Spread(kX, kY, kXy);
  if (xx && xx->IsZero()) return std::nullopt;
  if (yy && yy->IsZero()) {
    if (kind == AggregateKind::kCorr) return std::nullopt;
    if (kind == AggregateKind::kRegrR2) return 1;
  }
  if (!xy) return std::nan("");
  if (kind == AggregateKind::kRegrSlope) return RoundRatio(*xy, *xx);
  if (kind == AggregateKind::kRegrIntercept) {
    return RoundRatio(moments.sums[kY].Value() * *xx - moments.sums[kX].Value() * *xy,
                      ExactNumber{moments.count} * *xx);
  }
  const double r2 = RoundRatio(*xy * *xy, *xx * *yy);
  return kind == AggregateKind::kRegrR2 ? r2 : xy->mantissa.sign() * std::sqrt(r2);
}

std::optional<double> Statistic(AggregateKind kind, const Moments& moments) {
  using enum Moments::Sum;
  const ExactNumber count{moments.count};
  const auto mean = [&](const ExactSum& sum) { return sum.NotFinite().value_or(RoundRatio(sum.Value(), count)); };
  const auto spread = [&](Moments::Sum a, Moments::Sum b, Moments::Sum product, int64_t divisor) {
    const std::optional<ExactNumber> exact = moments.Spread(a, b, product);
    return exact ? RoundRatio(*exact, count * ExactNumber{divisor}) : std::nan("");
  };
  switch (kind) {
    case AggregateKind::kRegrAvgX:
      return mean(moments.sums[kX]);
    case AggregateKind::kRegrAvgY:
      return mean(moments.sums[kY]);
    case AggregateKind::kRegrSxx:
      return spread(kX, kX, kXx, 1);
    case AggregateKind::kRegrSyy:
      return spread(kY, kY, kYy, 1);
    case AggregateKind::kRegrSxy:
      return spread(kX, kY, kXy, 1);
    case AggregateKind::kCovarPop:
      return spread(kX, kY, kXy, moments.count);
    case AggregateKind::kCovarSamp:
      if (moments.count < 2) return std::nullopt;
      return spread(kX, kY, kXy, moments.count - 1);
    default:
      return OfLine(kind, moments);
  }
}

class Regression final : public Accumulator {
 public:
  Regression(const AggregateCall& call, PayloadLayout& layout) : call_(call), moments_(layout.AddOwned<Moments>()) {}

  void Add(const AggregateInput& input) const override {
    std::array pair = {Column(TypeId::kDouble, 1), Column(TypeId::kDouble, 1)};
    const auto* packed = input.values.Values<std::string_view>();
    for (const uint32_t row : input.rows) {
      Unpack(call_.parts, packed[row], pair, 0);
      moments_.Get(input.groups[row]).Add(pair[0].Get<double>(0), pair[1].Get<double>(0), input.Weight(row));
    }
  }

  void Merge(Entries into, Entries from, int64_t sign) const override {
    for (size_t i = 0; i < into.size(); ++i) {
      if (const Moments* moments = moments_.Find(from[i])) moments_.Get(into[i]).Add(*moments, sign);
    }
  }

  void Finish(const int64_t* group, Column& result, size_t row) const override {
    const Moments* moments = moments_.Find(group);
    if (moments == nullptr || moments->count <= 0) return result.SetNull(row);
    const std::optional<double> value = Statistic(call_.kind, *moments);
    if (!value) return result.SetNull(row);
    result.Set(row, *value);
  }

 private:
  AggregateCall call_;
  OwnedSlot<Moments> moments_;
};

}  // namespace

std::unique_ptr<Accumulator> MakeRegression(const AggregateCall& call, PayloadLayout& layout) {
  return std::make_unique<Regression>(call, layout);
}

}  // namespace tailrace
