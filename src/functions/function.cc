#include "functions/function.h"

namespace tailrace {

void FunctionRegistry::Alias(std::string_view alias, std::string_view name) {
  for (size_t i = 0, count = overloads_.size(); i < count; ++i) {
    if (overloads_[i].name != name) continue;
    Add(overloads_[i]).name = alias;
  }
}

const FunctionRegistry& BuiltinFunctions() {
  static const FunctionRegistry kRegistry = [] {
    FunctionRegistry registry;
    for (const auto family : {RegisterArithmetic, RegisterComparisons, RegisterMath, RegisterText, RegisterPatterns,
                              RegisterBinary, RegisterDatetime, RegisterDatetimeFormats}) {
      family(registry);
    }
    return registry;
  }();
  return kRegistry;
}

}  // namespace tailrace
