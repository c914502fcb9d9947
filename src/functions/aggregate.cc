#include "functions/aggregate.h"

#include "data/decimal.h"

namespace tailrace {
namespace {

constexpr std::pair<std::string_view, AggregateKind> kNames[] = {
    {"count", AggregateKind::kCount},
    {"sum", AggregateKind::kSum},
    {"avg", AggregateKind::kAvg},
    {"min", AggregateKind::kMin},
    {"max", AggregateKind::kMax},
    {"var_samp", AggregateKind::kVarSamp},
    {"variance", AggregateKind::kVarSamp},
    {"var_pop", AggregateKind::kVarPop},
    {"stddev_samp", AggregateKind::kStddevSamp},
    {"stddev", AggregateKind::kStddevSamp},
    {"stddev_pop", AggregateKind::kStddevPop},
};

}  // namespace

std::optional<AggregateKind> FindAggregate(std::string_view name) {
  for (const auto& [known, kind] : kNames) {
    if (known == name) return kind;
  }
  return std::nullopt;
}

std::string_view AggregateName(AggregateKind kind) {
  for (const auto& [name, known] : kNames) {
    if (known == kind) return name;
  }
  return "collect";
}

Type AggregateType(AggregateKind kind, Type argument) {
  const bool adds = kind == AggregateKind::kSum || kind == AggregateKind::kAvg;
  if (kind == AggregateKind::kCount) return TypeId::kBigInt;
  if (kind == AggregateKind::kMin || kind == AggregateKind::kMax || kind == AggregateKind::kCollect) return argument;
  if (adds && argument.id == TypeId::kInterval) return argument;
  if (!argument.IsNumber()) {
    throw Error(sqlstate::kUndefinedFunction, "function {}({}) does not exist", AggregateName(kind), argument.Name())
        .WithHint("It takes numbers. You might need to add an explicit type cast.");
  }
  if (kind == AggregateKind::kAvg && argument.id == TypeId::kDecimal) return QuotientType(argument, {});
  if (kind != AggregateKind::kSum) return TypeId::kDouble;
  if (argument.IsFloat()) return argument;
  return argument.id < TypeId::kBigInt ? TypeId::kBigInt : Type::Decimal(kMaxPrecision, argument.scale);
}

std::unique_ptr<Accumulator> MakeAccumulator(AggregateKind kind, bool distinct, Type argument, GroupChanges changes,
                                             PayloadLayout& layout) {
  if (kind == AggregateKind::kMin || kind == AggregateKind::kMax) {
    return MakeExtreme(argument, kind == AggregateKind::kMax, changes, layout);
  }
  if (distinct) return MakeDistinct(argument, MakeAccumulator(kind, false, argument, changes, layout), layout);
  if (kind == AggregateKind::kCount) return MakeCount(layout);
  if (kind == AggregateKind::kCollect) return MakeCollect(layout);
  if (kind == AggregateKind::kSum || kind == AggregateKind::kAvg) {
    return MakeSum(argument, kind == AggregateKind::kAvg, layout);
  }
  return MakeVariance(argument, kind == AggregateKind::kVarSamp || kind == AggregateKind::kStddevSamp,
                      kind == AggregateKind::kStddevSamp || kind == AggregateKind::kStddevPop, layout);
}

}  // namespace tailrace
