#include "server/postgres/oids.h"

#include <algorithm>

#include "base/error.h"

namespace tailrace::postgres {
namespace {

struct WireType {
  TypeId id;
  Oid oid;
  Oid array;
  int16_t size = -1;
};

// A type goes out as its first entry.
constexpr WireType kWireTypes[] = {
    {TypeId::kText, 25, 1009},        {TypeId::kInteger, 23, 1007, 4},     {TypeId::kBigInt, 20, 1016, 8},
    {TypeId::kSmallInt, 21, 1005, 2}, {TypeId::kBoolean, 16, 1000, 1},     {TypeId::kDecimal, 1700, 1231},
    {TypeId::kReal, 700, 1021, 4},    {TypeId::kDouble, 701, 1022, 8},     {TypeId::kBytea, 17, 1001},
    {TypeId::kDate, 1082, 1182, 4},   {TypeId::kTimestamp, 1114, 1115, 8}, {TypeId::kTimestampTz, 1184, 1185, 8},
    {TypeId::kTime, 1083, 1183, 8},   {TypeId::kInterval, 1186, 1187, 16}, {TypeId::kUuid, 2950, 2951, 16},
    {TypeId::kJsonb, 3802, 3807},     {TypeId::kJsonb, kJsonOid, 199},     {TypeId::kBigInt, kOidOid, 1028},
    {TypeId::kText, 1043, 1015},  // varchar
    {TypeId::kText, 1042, 1014},  // bpchar
    {TypeId::kText, 19, 1003},    // name
    {TypeId::kText, 18, 1002},    // "char"
};
constexpr Oid kUnknownOid = 705;

const WireType& WireTypeOf(TypeId id) {
  return *std::ranges::find(kWireTypes, id == TypeId::kUnknown ? TypeId::kText : id, &WireType::id);
}

}  // namespace

Oid OidOf(Type type) { return type.IsArray() ? WireTypeOf(type.element_id).array : WireTypeOf(type.id).oid; }

Type TypeOf(Oid oid) {
  if (oid == 0 || oid == kUnknownOid) return TypeId::kUnknown;
  for (const WireType& type : kWireTypes) {
    if (type.oid == oid) return type.id;
    if (type.array == oid) return Type::ArrayOf(type.id);
  }
  throw Error(sqlstate::kNotSupported, "the type with OID {} is not supported", oid)
      .WithHint("Send the value as text, or leave its type open.");
}

Oid ElementOf(Oid array) { return std::ranges::find(kWireTypes, array, &WireType::array)->oid; }

int16_t BinarySize(Type type) { return type.IsArray() ? int16_t{-1} : WireTypeOf(type.id).size; }

int32_t TypeModifier(Type type) { return type.precision == 0 ? -1 : (type.precision << 16 | type.scale) + 4; }

}  // namespace tailrace::postgres
