#include <cmath>

#include "data/array.h"
#include "data/interval.h"
#include "data/ranked_bag.h"
#include "functions/aggregate_bag.h"
#include "functions/aggregate_families.h"

// median, percentile_cont and percentile_disc: exact, by looking up ranks.
namespace tailrace {
namespace {

// The value `share` of the way from one to another.
double Between(double from, double to, double share) { return from + share * (to - from); }

int64_t Between(int64_t from, int64_t to, double share) {
  return from + std::llrint(share * (static_cast<long double>(to) - from));
}

Int128 Between(Int128 packed_from, Int128 packed_to, double share) {
  const Interval from = Interval::Unpack(packed_from);
  const Interval to = Interval::Unpack(packed_to);
  const auto part = [&](int64_t Interval::*field) {
    return static_cast<double>(static_cast<Int128>(to.*field) - from.*field) * share;
  };
  const Interval step =
      Interval::FromFractions(part(&Interval::months), part(&Interval::days), part(&Interval::micros));
  return Interval::FromFractions(from.months + step.months, from.days + step.days,
                                 static_cast<long double>(from.micros) + step.micros)
      .Pack();
}

template <typename T>
class Percentiles final : public BagAccumulator<T, RankedBag<T>> {
 public:
  Percentiles(const AggregateCall& call, Type type, PayloadLayout& layout)
      : BagAccumulator<T, RankedBag<T>>(layout),
        call_(call),
        type_(type),
        interpolates_(call.kind != AggregateKind::kPercentileDisc && CanInterpolate(type)) {}

  void Finish(const int64_t* group, Column& result, size_t row) const override {
    const RankedBag<T>* bag = this->Find(group);
    if (bag == nullptr || bag->Size() == 0 || call_.fractions_are_null) return result.SetNull(row);
    if (!call_.gives_array) return Set(*bag, call_.fractions[0], result, row);
    Column values(type_, call_.fractions.size());
    std::string array;
    for (size_t i = 0; i < call_.fractions.size(); ++i) {
      Set(*bag, call_.fractions[i], values, i);
      AppendElement(array, values, i);
    }
    result.Set(row, array);
  }

 private:
  void Set(const RankedBag<T>& bag, std::optional<double> fraction, Column& result, size_t row) const {
    if (!fraction) return result.SetNull(row);
    const int64_t last = bag.Size() - 1;
    const auto at = [&](double whole) {
      const int64_t rank = whole < static_cast<double>(last) ? std::max<int64_t>(static_cast<int64_t>(whole), 0) : last;
      return bag.At(call_.descending ? last - rank : rank);
    };
    if constexpr (!std::is_same_v<T, bool> && !std::is_same_v<T, std::string_view>) {
      if (interpolates_) {
        const double position = *fraction * static_cast<double>(last);
        const double below = std::floor(position);
        return result.Set(row, below == position ? at(below) : Between(at(below), at(below + 1), position - below));
      }
    }
    result.Set(row, at(std::ceil(*fraction * static_cast<double>(bag.Size())) - 1));
  }

  AggregateCall call_;
  Type type_;
  bool interpolates_;
};

}  // namespace

bool CanInterpolate(Type type) {
  return type.id == TypeId::kDouble || type.id == TypeId::kInterval || type.id == TypeId::kTime ||
         type.id == TypeId::kTimestamp || type.id == TypeId::kTimestampTz;
}

std::unique_ptr<Accumulator> MakePercentiles(const AggregateCall& call, Type argument, PayloadLayout& layout) {
  return WithStorage(argument, [&]<typename T>(std::type_identity<T>) -> std::unique_ptr<Accumulator> {
    return std::make_unique<Percentiles<T>>(call, argument, layout);
  });
}

}  // namespace tailrace
