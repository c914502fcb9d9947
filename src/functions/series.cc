// generate_series and generate_subscripts. A series is never held, so it may be of any length.

#include <algorithm>

#include "data/array.h"
#include "data/decimal.h"
#include "functions/datetime_arithmetic.h"
#include "functions/table_rows.h"

namespace tailrace {
namespace {

[[noreturn]] void ThrowZeroStep() { throw Error(sqlstate::kBadParameter, "step size cannot equal zero"); }

bool AnyIsNull(std::span<const Column> inputs, uint32_t row) {
  return std::ranges::any_of(inputs, [&](const Column& input) { return input.IsNull(row); });
}

// Values a fixed step apart, held as T. The arithmetic is unsigned, since the step past the last value may wrap.
template <typename T, typename Unsigned>
class EvenSteps : public TableRows {
 public:
  size_t Next(std::span<Column> out, size_t at, size_t room) override {
    const auto count = static_cast<size_t>(std::min<UInt128>(left_, room));
    T* const values = out[0].MutableValues<T>() + at;
    Unsigned value = next_;
    const Unsigned step = step_;
    constexpr size_t kLanes = 8;  // At -O2, only a loop of known length is vectorised.
    size_t i = 0;
    for (; i + kLanes <= count; i += kLanes, value += kLanes * step) {
#pragma GCC unroll 8
      for (size_t lane = 0; lane < kLanes; ++lane) values[i + lane] = static_cast<T>(value + lane * step);
    }
    for (; i < count; ++i, value += step) values[i] = static_cast<T>(value);
    next_ = value;
    left_ -= count;
    return count;
  }

 protected:
  explicit EvenSteps(std::span<const Column> inputs) : inputs_(inputs) {}

  void Clear() { left_ = 0; }
  void Reset(T first, T last, Int128 step) {
    if (step == 0) ThrowZeroStep();
    next_ = first;
    step_ = static_cast<Unsigned>(step);
    const UInt128 distance = step > 0 ? UInt128(last) - UInt128(first) : UInt128(first) - UInt128(last);
    left_ = (step > 0 ? first > last : first < last) ? 0 : distance / (step > 0 ? UInt128(step) : -UInt128(step)) + 1;
  }

  std::span<const Column> inputs_;

 private:
  Unsigned next_ = 0;
  Unsigned step_ = 0;
  UInt128 left_ = 0;
};

class IntegerSeries final : public EvenSteps<int64_t, uint64_t> {
 public:
  explicit IntegerSeries(std::span<const Column> inputs) : EvenSteps(inputs) {}

  void Start(uint32_t row) override {
    if (AnyIsNull(inputs_, row)) return Clear();
    const int64_t step = inputs_.size() > 2 ? inputs_[2].Get<int64_t>(row) : 1;
    Reset(inputs_[0].Get<int64_t>(row), inputs_[1].Get<int64_t>(row), step);
  }
};

class Subscripts final : public EvenSteps<int64_t, uint64_t> {
 public:
  explicit Subscripts(std::span<const Column> inputs) : EvenSteps(inputs) {}

  void Start(uint32_t row) override {
    if (AnyIsNull(inputs_, row) || inputs_[1].Get<int64_t>(row) != 1) return Clear();
    const int64_t length = ArrayLength(inputs_[0].Get<std::string_view>(row), inputs_[0].GetType().Element());
    if (inputs_.size() > 2 && inputs_[2].Get<bool>(row)) return Reset(length, 1, -1);
    Reset(1, length, 1);
  }
};

class DecimalSeries final : public EvenSteps<Int128, UInt128> {
 public:
  DecimalSeries(std::span<const Column> inputs, Type type) : EvenSteps(inputs), type_(type) {}

  void Start(uint32_t row) override {
    if (AnyIsNull(inputs_, row)) return Clear();
    const auto input = [&](size_t i) { return Decimal{inputs_[i].Get<Int128>(row), inputs_[i].GetType().scale}; };
    const Int128 step = (inputs_.size() > 2 ? input(2) : Decimal{1, 0}).Fit(Type::Decimal(kMaxPrecision, type_.scale));
    const int direction = step > 0 ? 1 : -1;
    Int128 last = input(1).Fit(type_);
    if (Compare({last, type_.scale}, input(1)) == direction) last -= direction;  // It was rounded outward.
    Reset(input(0).Fit(type_), last, step);
  }

 private:
  Type type_;
};

// Months, and days in a zone, differ in length. Each value is then the one before plus the step, as in PostgreSQL.
class TimeSeries final : public EvenSteps<int64_t, uint64_t> {
 public:
  TimeSeries(std::span<const Column> inputs, const TimeZone& zone) : EvenSteps(inputs), zone_(zone) {}

  void Start(uint32_t row) override {
    Clear();
    time_.reset();
    if (AnyIsNull(inputs_, row)) return;
    step_ = Interval::Unpack(inputs_[2].Get<Int128>(row));
    last_ = inputs_[1].Get<int64_t>(row);
    if (step_.Span() == 0) ThrowZeroStep();
    const auto first = inputs_[0].Get<int64_t>(row);
    if (step_.months == 0 && (step_.days == 0 || zone_.IsUtc())) return Reset(first, last_, step_.Span());
    time_ = first;
  }

  size_t Next(std::span<Column> out, size_t at, size_t room) override {
    size_t count = EvenSteps::Next(out, at, room);
    for (; time_ && count < room && (step_.Span() > 0 ? *time_ <= last_ : *time_ >= last_); ++count) {
      out[0].Set(at + count, *time_);
      try {
        time_ = AddInterval(*time_, step_, zone_);
      } catch (const Error&) {
        time_.reset();  // Beyond all times, and so beyond the last.
      }
    }
    return count;
  }

 private:
  TimeZone zone_;
  Interval step_;
  std::optional<int64_t> time_;
  int64_t last_ = 0;
};

}  // namespace

std::unique_ptr<TableRows> MakeSeries(const TableCall& call, std::span<const Column> inputs) {
  const Type type = call.columns[0].type;
  if (type.IsInteger()) return std::make_unique<IntegerSeries>(inputs);
  if (type.id == TypeId::kDecimal) return std::make_unique<DecimalSeries>(inputs, type);
  return std::make_unique<TimeSeries>(inputs, type.id == TypeId::kTimestampTz ? call.zone : TimeZone());
}

std::unique_ptr<TableRows> MakeSubscripts(const TableCall& /*call*/, std::span<const Column> inputs) {
  return std::make_unique<Subscripts>(inputs);
}

}  // namespace tailrace
