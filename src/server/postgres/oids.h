#pragma once

#include <cstdint>

#include "data/type.h"

// The numbers by which PostgreSQL's clients know types.
namespace tailrace::postgres {

using Oid = uint32_t;

// These share a type with others, but have a binary form of their own.
inline constexpr Oid kOidOid = 26;
inline constexpr Oid kJsonOid = 114;

Oid OidOf(Type type);
// Unknown for 0 and for `unknown`. A DECIMAL is bare. Throws if there is no such type here.
Type TypeOf(Oid oid);
// Of an array that TypeOf knows.
Oid ElementOf(Oid array);

// As RowDescription has them: -1 if it varies, and if there is none.
int16_t BinarySize(Type type);
int32_t TypeModifier(Type type);

}  // namespace tailrace::postgres
