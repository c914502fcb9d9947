#include "functions/aggregate.h"

#include "data/decimal.h"
#include "functions/aggregate_families.h"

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

Type AggregateType(const AggregateCall& call, Type argument) {
  const AggregateKind kind = call.kind;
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

Column AggregateOfNothing(const AggregateCall& call, Type argument) {
  const bool counts = call.kind == AggregateKind::kCount || call.kind == AggregateKind::kRegrCount;
  return counts ? Column::Of<int64_t>(TypeId::kBigInt, 0) : Column::Null(AggregateType(call, argument));
}

std::unique_ptr<Accumulator> MakeAccumulator(const AggregateCall& call, Type argument, GroupChanges changes,
                                             PayloadLayout& layout) {
  const AggregateKind kind = call.kind;
  if (kind == AggregateKind::kMin || kind == AggregateKind::kMax) {
    return MakeExtreme(argument, kind == AggregateKind::kMax, changes, layout);
  }
  if (call.distinct) return MakeDistinct(argument, MakeAccumulator({kind}, argument, changes, layout), layout);
  if (kind == AggregateKind::kCount) return MakeCount(layout);
  if (kind == AggregateKind::kCollect) return MakeCollect(layout);
  if (kind == AggregateKind::kSum || kind == AggregateKind::kAvg) {
    return MakeSum(argument, kind == AggregateKind::kAvg, layout);
  }
  return MakeVariance(argument, kind == AggregateKind::kVarSamp || kind == AggregateKind::kStddevSamp,
                      kind == AggregateKind::kStddevSamp || kind == AggregateKind::kStddevPop, layout);
}

}  // namespace tailrace
