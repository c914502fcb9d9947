#include "functions/aggregate_families.h"
#include "functions/exact_sum.h"
#include "functions/row_adapter.h"

// The aggregates that are sums: taking a row out is adding it with a negative weight.
namespace tailrace {
namespace {

template <typename T>
void MergeSlot(Slot<T> slot, Entries into, Entries from, int64_t sign) {
  for (size_t i = 0; i < into.size(); ++i) slot.Add(into[i], slot.Get(from[i]) * sign);
}

void MergeSlot(OwnedSlot<ExactSum> slot, Entries into, Entries from, int64_t sign) {
  for (size_t i = 0; i < into.size(); ++i) {
    if (const ExactSum* sum = slot.Find(from[i])) slot.Get(into[i]).Add(*sum, sign);
  }
}

// Calls add(group, value, weight) for each row, with the value as a double or an Int128.
template <typename Add>
void ForEachNumber(const AggregateInput& input, const Add& add) {
  const auto loop = [&]<typename Wide, typename T>(std::type_identity<Wide>, const T* values) {
    for (const uint32_t row : input.rows) add(input.groups[row], static_cast<Wide>(values[row]), input.Weight(row));
  };
  const Type type = input.values.GetType();
  if (type.IsFloat()) return loop(std::type_identity<double>(), input.values.Values<double>());
  if (type.IsInteger()) return loop(std::type_identity<Int128>(), input.values.Values<int64_t>());
  loop(std::type_identity<Int128>(), input.values.Values<Int128>());
}

class Count final : public Accumulator {
 public:
  explicit Count(PayloadLayout& layout) : count_(layout.Add<int64_t>()) {}

  void Add(const AggregateInput& input) const override {
    const Slot<int64_t> count = count_;
    for (const uint32_t row : input.rows) count.Add(input.groups[row], input.Weight(row));
  }
  void Merge(Entries into, Entries from, int64_t sign) const override { MergeSlot(count_, into, from, sign); }
  void Finish(const int64_t* group, Column& result, size_t row) const override { result.Set(row, count_.Get(group)); }

 private:
  Slot<int64_t> count_;
};

// Integers and decimals of up to 19 digits: 128 bits hold any sum of them.
template <typename T>
class NarrowSum final : public Accumulator {
 public:
  NarrowSum(int scale, bool average, PayloadLayout& layout)
      : scale_(scale), average_(average), count_(layout.Add<int64_t>()), sum_(layout.Add<Int128>()) {}

  void Add(const AggregateInput& input) const override {
    const T* values = input.values.Values<T>();
    for (const uint32_t row : input.rows) {
      count_.Add(input.groups[row], input.Weight(row));
      sum_.Add(input.groups[row], static_cast<Int128>(values[row]) * input.Weight(row));
    }
  }

  void Merge(Entries into, Entries from, int64_t sign) const override {
    MergeSlot(count_, into, from, sign);
    MergeSlot(sum_, into, from, sign);
  }

  void Finish(const int64_t* group, Column& result, size_t row) const override {
    const int64_t count = count_.Get(group);
    const Int128 sum = sum_.Get(group);
    const Type type = result.GetType();
    if (count == 0) return result.SetNull(row);
    if (type.id == TypeId::kDouble) return result.Set(row, static_cast<double>(sum) / static_cast<double>(count));
    if (type.id == TypeId::kBigInt) {
      if (sum != static_cast<int64_t>(sum)) ThrowOutOfRange(type);
      return result.Set(row, static_cast<int64_t>(sum));
    }
    if (!average_) return result.Set(row, Decimal{sum, scale_}.Fit(type));
    const Int128 unit = kPowersOfTen[type.scale - scale_];
    const Int128 fraction = sum % count * unit;
    result.Set(row, sum / count * unit + (fraction + (sum < 0 ? -count : count) / 2) / count);
  }

 private:
  int scale_;
  bool average_;
  Slot<int64_t> count_;
  Slot<Int128> sum_;
};

// Floats, and decimals whose sum could overflow on the way to a result that fits.
class WideTotal final : public Accumulator {
 public:
  WideTotal(int scale, bool average, PayloadLayout& layout)
      : scale_(scale), average_(average), count_(layout.Add<int64_t>()), sum_(layout.AddOwned<ExactSum>()) {}

  void Add(const AggregateInput& input) const override {
    ForEachNumber(input, [this](Entry group, auto value, int64_t weight) {
      count_.Add(group, weight);
      sum_.Get(group).Add(value, weight);
    });
  }

  void Merge(Entries into, Entries from, int64_t sign) const override {
    MergeSlot(count_, into, from, sign);
    MergeSlot(sum_, into, from, sign);
  }

  void Finish(const int64_t* group, Column& result, size_t row) const override {
    if (count_.Get(group) == 0) return result.SetNull(row);
    const ExactSum& sum = *sum_.Find(group);
    const int64_t divisor = average_ ? count_.Get(group) : 1;
    const Type type = result.GetType();
    if (type.IsFloat()) {
      return result.Set(row, SqlValue<double>::Store(sum.Round() / static_cast<double>(divisor), type, result));
    }
    const std::optional<Int128> digits = sum.Quotient(type.scale - scale_, divisor);
    if (!digits) ThrowOutOfRange(type);
    result.Set(row, Decimal{*digits, type.scale}.Fit(type));
  }

 private:
  int scale_;
  bool average_;
  Slot<int64_t> count_;
  OwnedSlot<ExactSum> sum_;
};

class IntervalSum final : public Accumulator {
 public:
  IntervalSum(bool average, PayloadLayout& layout)
      : average_(average),
        count_(layout.Add<int64_t>()),
        fields_{layout.Add<Int128>(), layout.Add<Int128>(), layout.Add<Int128>()} {}

  void Add(const AggregateInput& input) const override {
    for (const uint32_t row : input.rows) {
      const Interval value = Interval::Unpack(input.values.Get<Int128>(row));
      const std::array<Int128, 3> parts = {value.months, value.days, value.micros};
      count_.Add(input.groups[row], input.Weight(row));
      for (size_t i = 0; i < parts.size(); ++i) fields_[i].Add(input.groups[row], parts[i] * input.Weight(row));
    }
  }

  void Merge(Entries into, Entries from, int64_t sign) const override {
    MergeSlot(count_, into, from, sign);
    for (const Slot<Int128> field : fields_) MergeSlot(field, into, from, sign);
  }

  void Finish(const int64_t* group, Column& result, size_t row) const override {
    if (count_.Get(group) == 0) return result.SetNull(row);
    const auto part = [&](size_t i) {
      return static_cast<long double>(fields_[i].Get(group)) / (average_ ? count_.Get(group) : 1);
    };
    result.Set(row, Interval::FromFractions(part(0), part(1), part(2)).Pack());
  }

 private:
  bool average_;
  Slot<int64_t> count_;
  std::array<Slot<Int128>, 3> fields_;
};

// From the exact sum and sum of squares, where the usual cancellation costs nothing.
class Variance final : public Accumulator {
 public:
  Variance(int scale, bool sample, bool root, PayloadLayout& layout)
      : scale_(scale),
        sample_(sample),
        root_(root),
        count_(layout.Add<int64_t>()),
        sum_(layout.AddOwned<ExactSum>()),
        squares_(layout.AddOwned<ExactSum>()) {}

  void Add(const AggregateInput& input) const override {
    ForEachNumber(input, [this](Entry group, auto value, int64_t weight) {
      count_.Add(group, weight);
      sum_.Get(group).Add(value, weight);
      squares_.Get(group).AddSquare(value, weight);
    });
  }

  void Merge(Entries into, Entries from, int64_t sign) const override {
    MergeSlot(count_, into, from, sign);
    MergeSlot(sum_, into, from, sign);
    MergeSlot(squares_, into, from, sign);
  }

  void Finish(const int64_t* group, Column& result, size_t row) const override {
    const int64_t count = count_.Get(group);
    const int64_t freedom = count - (sample_ ? 1 : 0);
    if (freedom <= 0) return result.SetNull(row);
    const double variance = ExactSum::Variance(*sum_.Find(group), *squares_.Find(group), count, freedom, scale_);
    result.Set(row, root_ ? std::sqrt(variance) : variance);
  }

 private:
  int scale_;
  bool sample_;
  bool root_;
  Slot<int64_t> count_;
  OwnedSlot<ExactSum> sum_;
  OwnedSlot<ExactSum> squares_;
};

}  // namespace

std::unique_ptr<Accumulator> MakeCount(PayloadLayout& layout) { return std::make_unique<Count>(layout); }

std::unique_ptr<Accumulator> MakeSum(Type argument, bool average, PayloadLayout& layout) {
  if (argument.id == TypeId::kInterval) return std::make_unique<IntervalSum>(average, layout);
  if (argument.IsInteger()) return std::make_unique<NarrowSum<int64_t>>(0, average, layout);
  if (argument.IsFloat() || argument.precision > 19)
    return std::make_unique<WideTotal>(argument.scale, average, layout);
  return std::make_unique<NarrowSum<Int128>>(argument.scale, average, layout);
}

std::unique_ptr<Accumulator> MakeVariance(Type argument, bool sample, bool root, PayloadLayout& layout) {
  return std::make_unique<Variance>(argument.scale, sample, root, layout);
}

}  // namespace tailrace
