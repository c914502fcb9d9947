#include "functions/array.h"

#include "data/array.h"
#include "functions/cast.h"
#include "functions/evaluator.h"
#include "functions/resolve.h"

namespace tailrace {
namespace {

// The arguments are the operand, the array and the name of the operator.
template <bool kAll>
class Quantifier {
 public:
  static void Run(KernelCall& call) {
    Quantifier quantifier(call);
    for (const uint32_t row : call.rows) quantifier.Add(row);
    quantifier.Settle();
  }

 private:
  static constexpr size_t kPairsAtOnce = 2048;

  explicit Quantifier(KernelCall& call)
      : call_(call),
        element_(call.args[1].GetType().Element()),
        test_(MakeCall(call.args[2].Get<std::string_view>(0),
                       {MakeColumnRef(0, call.args[0].GetType()), MakeColumnRef(1, element_)}, call.zone)) {}

  void Add(uint32_t row) {
    rows_.push_back(row);
    if (call_.args[1].IsNull(row)) return;
    const auto array = call_.args[1].Get<std::string_view>(row);
    elements_ += array;
    owners_.insert(owners_.end(), ArrayLength(array, element_), row);
    if (owners_.size() >= kPairsAtOnce) Settle();
  }

  // Tests the pairs of an operand and an element that have gathered, and gives their rows a result.
  void Settle() {
    const Column& operand = call_.args[0];
    const Batch pairs{
        .rows = owners_.size(),
        .columns = {operand.Size() == 1 ? operand : operand.Take(owners_), ArrayElements(elements_, element_)}};
    Evaluator evaluator(pairs, /*now=*/0);
    const Column outcomes = owners_.empty() ? Column() : evaluator.Evaluate(*test_, AllRows(pairs.rows));
    const std::vector<RowError> errors = evaluator.TakeErrors();
    auto error = errors.begin();
    size_t pair = 0;
    for (const uint32_t row : rows_) {
      call_.row = row;
      bool decided = false;
      bool unknown = call_.args[1].IsNull(row);
      for (; pair < owners_.size() && owners_[pair] == row; ++pair) {
        if (error != errors.end() && error->row == pair) {
          if (!decided) throw error->error;
          ++error;
        }
        unknown = unknown || outcomes.IsNull(pair);
        decided = decided || (!outcomes.IsNull(pair) && outcomes.Get<bool>(pair) != kAll);
      }
      call_.result.Set(row, decided != kAll);
      if (unknown && !decided) call_.result.SetNull(row);
    }
    rows_.clear();
    owners_.clear();
    elements_.clear();
  }

  KernelCall& call_;
  Type element_;
  ExprPtr test_;
  RowList rows_;
  RowList owners_;  // The row of each element.
  std::string elements_;
};

// The type that an untyped literal takes from what it is compared with.
Type TypeBeside(Type other) {
  return other.id == TypeId::kUnknown ? TypeId::kText : other.IsArray() ? other : Type(other.id);
}

ExprPtr MakeInArray(const ExprPtr& operand, const Column& array, const TimeZone& zone) {
  const Column elements = ArrayElements(array.Get<std::string_view>(0), array.GetType().Element());
  std::vector<ExprPtr> values;
  values.reserve(elements.Size());
  for (size_t row = 0; row < elements.Size(); ++row) values.push_back(MakeConstant(elements.Slice(row, 1)));
  return MakeIn(operand, values, zone);
}

}  // namespace

ExprPtr MakeQuantified(std::string_view op, bool all, const ExprPtr& operand, const ExprPtr& array,
                       const TimeZone& zone) {
  if (array->type.id == TypeId::kUnknown) {
    return MakeQuantified(op, all, operand, MakeCast(array, Type::ArrayOf(TypeBeside(operand->type)), zone), zone);
  }
  if (!array->type.IsArray()) {
    throw Error(sqlstate::kWrongObjectType, "{} needs an array or a subquery, not type {}", all ? "ALL" : "ANY",
                array->type.Name());
  }
  const Type element = array->type.Element();
  const ExprPtr value = operand->type.id == TypeId::kUnknown ? MakeCast(operand, TypeBeside(element), zone) : operand;
  MakeCall(op, {value, MakeColumnRef(0, element)}, zone);  // Throws if there is no such operator.

  const Column& constant = array->constant;
  if (op == (all ? "<>" : "=") && array->IsConstant() && !constant.IsNull(0) &&
      !constant.Get<std::string_view>(0).empty() && !value->is_volatile) {
    const ExprPtr found = MakeInArray(value, constant, zone);
    return all ? MakeCall("not", {found}, zone) : found;
  }
  return MakeExpr({.kind = Expr::Kind::kCall,
                   .type = TypeId::kBoolean,
                   .args = {value, array, MakeConstant(Column::Of(TypeId::kText, op))},
                   .name = all ? "all" : "any",
                   .kernel = all ? Quantifier<true>::Run : Quantifier<false>::Run,
                   .strict = false,
                   .zone = zone});
}

ExprPtr MakeEmptyArray(Type array_type) {
  const bool bare_decimal = array_type.element_id == TypeId::kDecimal && array_type.precision == 0;
  return MakeConstant(Column::Of(bare_decimal ? Type::ArrayOf(Type::Decimal(1, 0)) : array_type, std::string_view()));
}

}  // namespace tailrace
