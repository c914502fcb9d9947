// Comparisons, and the functions that take a value of any type.

#include "functions/row_adapter.h"

namespace tailrace {
namespace {

template <typename T>
inline bool Equal(T a, T b) {
  return ValueEqual(a, b);
}

template <typename T>
inline bool Less(T a, T b) {
  return ValueLess(a, b);
}

template <>
inline bool Equal(Decimal a, Decimal b) {
  return a.scale == b.scale ? a.digits == b.digits : Compare(a, b) == 0;
}

template <>
inline bool Less(Decimal a, Decimal b) {
  return a.scale == b.scale ? a.digits < b.digits : Compare(a, b) < 0;
}

template <>
inline bool Equal(Interval a, Interval b) {
  return a.Span() == b.Span();
}

template <>
inline bool Less(Interval a, Interval b) {
  return a.Span() < b.Span();
}

template <typename T>
inline bool NotEqual(T a, T b) {
  return !Equal(a, b);
}

template <typename T>
inline bool NotLess(T a, T b) {
  return !Less(a, b);
}

template <typename T>
inline bool Greater(T a, T b) {
  return Less(b, a);
}

template <typename T>
inline bool NotGreater(T a, T b) {
  return !Less(b, a);
}

// A constant rarely has the scale of the column that it meets. Rescaling it once keeps the rows on the fast path.
template <Kernel kKernel>
void AtOneScale(KernelCall& call) {
  if (call.rows.size() <= 1) return kKernel(call);
  Column args[] = {call.args[0], call.args[1]};
  const bool first_is_coarser = args[0].GetType().scale < args[1].GetType().scale;
  Column& coarser = args[first_is_coarser ? 0 : 1];
  const int scale = args[first_is_coarser ? 1 : 0].GetType().scale;
  if (coarser.Size() == 1 && coarser.GetType().scale != scale) {
    const std::optional<Int128> digits = Decimal{coarser.Get<Int128>(0), coarser.GetType().scale}.AtScale(scale);
    if (digits) coarser = Column::Of(Type::Decimal(kMaxPrecision, scale), *digits);
  }
  KernelCall rescaled{.args = args, .rows = call.rows, .result = call.result, .zone = call.zone};
  kKernel(rescaled);
}

template <typename T, bool (*kTest)(T, T)>
void Test(KernelCall& call) {
  if constexpr (std::is_same_v<T, Decimal>) {
    AtOneScale<RowAdapter<kTest>::Run>(call);
  } else {
    RowAdapter<kTest>::Run(call);
  }
}

struct Operator {
  std::string_view name;
  Kernel kernel;
};

template <typename T>
constexpr Operator kOperators[] = {
    {"=", Test<T, Equal<T>>},    {"<>", Test<T, NotEqual<T>>}, {"<", Test<T, Less<T>>},
    {">=", Test<T, NotLess<T>>}, {">", Test<T, Greater<T>>},   {"<=", Test<T, NotGreater<T>>},
};

void AddOperators(FunctionRegistry& registry, std::span<const Operator> operators,
                  std::initializer_list<TypeId> types) {
  for (const TypeId type : types) {
    for (const auto& [name, kernel] : operators) {
      registry.Add({.name = name, .params = {type, type}, .result = TypeId::kBoolean, .kernel = kernel});
    }
  }
}

// Calls visit(std::type_identity<T>()) with a type that Equal and Less take for values of `type`.
template <typename Visitor>
void WithComparable(Type type, Visitor&& visit) {
  if (type.id == TypeId::kInterval) return visit(std::type_identity<Interval>());
  WithStorage(type, visit);
}

bool Not(bool value) { return !value; }

void IsNull(KernelCall& call) {
  bool* const results = call.result.MutableValues<bool>();
  for (const uint32_t row : call.rows) results[row] = call.args[0].IsNull(row);
}

void IsDistinctFrom(KernelCall& call) {
  bool* const results = call.result.MutableValues<bool>();
  WithComparable(call.args[0].GetType(), [&]<typename T>(std::type_identity<T>) {
    const row_adapter::Reader<T> a(call.args, 0);
    const row_adapter::Reader<T> b(call.args, 1);
    for (const uint32_t row : call.rows) {
      const bool a_is_null = call.args[0].IsNull(row);
      const bool b_is_null = call.args[1].IsNull(row);
      results[row] = a_is_null || b_is_null ? a_is_null != b_is_null : !Equal(a(row), b(row));
    }
  });
}

template <bool kGreatest>
void Extreme(KernelCall& call) {
  const Type type = call.result.GetType();
  WithComparable(type, [&]<typename T>(std::type_identity<T>) {
    using Stored = typename SqlValue<T>::Stored;
    for (const uint32_t row : call.rows) {
      bool found = false;
      Stored best{};
      for (const Column& arg : call.args) {
        if (arg.IsNull(row)) continue;
        const T value = SqlValue<T>::Load(arg.Get<Stored>(row), type);
        const T held = SqlValue<T>::Load(best, type);
        if (!found || (kGreatest ? Less(held, value) : Less(value, held))) best = arg.Get<Stored>(row);
        found = true;
      }
      call.result.MutableValues<Stored>()[row] = best;
      if (!found) call.result.SetNull(row);
    }
  });
}

void TypeOf(KernelCall& call) {
  const std::string_view name = call.result.Arena().Copy(call.args[0].GetType().Name());
  for (const uint32_t row : call.rows) call.result.MutableValues<std::string_view>()[row] = name;
}

}  // namespace

void RegisterComparisons(FunctionRegistry& registry) {
  using enum TypeId;
  AddOperators(registry, kOperators<std::string_view>, {kText, kBytea, kJsonb, kArray});
  AddOperators(registry, kOperators<int64_t>, {kBigInt, kDate, kTimestamp, kTimestampTz, kTime});
  AddOperators(registry, kOperators<Decimal>, {kDecimal});
  AddOperators(registry, kOperators<double>, {kDouble});
  AddOperators(registry, kOperators<Interval>, {kInterval});
  AddOperators(registry, kOperators<Int128>, {kUuid});
  AddOperators(registry, kOperators<bool>, {kBoolean});

  registry.Add<Not>("not");
  registry.Add({.name = "is_null", .params = {kUnknown}, .result = kBoolean, .kernel = IsNull, .strict = false});
  registry.Add({.name = "is_distinct_from",
                .params = {kUnknown, kUnknown},
                .result = kBoolean,
                .kernel = IsDistinctFrom,
                .strict = false});
  registry.Add({.name = "greatest",
                .params = {kUnknown},
                .kernel = Extreme<true>,
                .variadic = true,
                .strict = false,
                .doc = {"The greatest argument that is not NULL.", "greatest(1, NULL, 3)", "3"}});
  registry.Add({.name = "least",
                .params = {kUnknown},
                .kernel = Extreme<false>,
                .variadic = true,
                .strict = false,
                .doc = {"The least argument that is not NULL.", "least(1, NULL, 3)", "1"}});
  registry.Add({.name = "typeof",
                .params = {kUnknown},
                .result = kText,
                .kernel = TypeOf,
                .strict = false,
                .doc = {"The name of a value's type.", "typeof(1.50)", "decimal(3,2)"}});
}

}  // namespace tailrace
