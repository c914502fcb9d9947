#pragma once

#include "functions/function.h"

// Functions between a text and an array of its parts.
namespace tailrace {

void AddTextArrayFunctions(FunctionRegistry& registry);
// The kernel of each gives an array of all its rows.
void AddTextTableFunctions(FunctionRegistry& registry);

}  // namespace tailrace
