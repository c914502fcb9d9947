#pragma once

#include "engine/pg_catalog/system_catalog.h"

// The functions that depend on the session or on the catalog.
namespace tailrace::pg_catalog {

struct SystemFunction;

// Null if there is none.
const SystemFunction* FindSystemFunction(std::string_view name);

// Throws if it does not take these arguments.
ExprPtr BindSystemCall(const SystemFunction& function, std::span<const ExprPtr> args, SystemCatalog& catalog);

}  // namespace tailrace::pg_catalog
