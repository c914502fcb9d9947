#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/error.h"
#include "base/integers.h"

namespace tailrace {

enum class TypeId : uint8_t {
  kUnknown,  // NULL or a quoted literal, until its context gives it a type.
  kBoolean,
  kSmallInt,
  kInteger,
  kBigInt,
  kDecimal,
  kReal,
  kDouble,
  kText,
  kBytea,
  kDate,
  kTimestamp,
  kTimestampTz,
  kTime,
  kInterval,
  kUuid,
  kJsonb,
  kArray,  // Of any other type, with one dimension.
};

// The few ways in which values are held. Kernels and containers are written for these, not for each type.
enum class Storage : uint8_t {
  kBool,   // bool
  kInt,    // int64_t: the integers; TIME, DATE and the timestamps in microseconds
  kWide,   // Int128: DECIMAL without its point, INTERVAL packed, UUID
  kFloat,  // double: a REAL is one that a float can hold
  kText,   // std::string_view: also JSONB and arrays, as data/jsonb.h and data/array.h say
};

// The types of PostgreSQL's catalog that are held as one of the above, but act otherwise: see plan/system_types.h. No
// stored column has one.
enum class SystemType : uint8_t {
  kNone,
  // A BIGINT that is the number of an object, and is read and printed as its name.
  kRegClass,
  kRegType,
  kRegNamespace,
  kRegRole,
  kRegProc,
  kVector,        // A TEXT such as `2 1`, which is used as an array that starts at 0.
  kPlacedElement  // An array of an element and its position, which are the fields x and n.
};

inline constexpr int kMaxPrecision = 38;
inline constexpr size_t kMaxValueBytes = size_t{256} << 20;

[[noreturn]] void ThrowValueTooLong();
[[noreturn]] void ThrowNestedArray();

inline void CheckValueSize(UInt128 size) {
  if (size > kMaxValueBytes) ThrowValueTooLong();
}

struct Type {
  constexpr Type(TypeId type_id = TypeId::kUnknown) : id(type_id) {}  // NOLINT(google-explicit-constructor)
  // Precision 0 is a bare DECIMAL, which the binder completes.
  static constexpr Type Decimal(int precision, int scale) {
    Type type(TypeId::kDecimal);
    type.precision = static_cast<uint8_t>(precision);
    type.scale = static_cast<uint8_t>(scale);
    return type;
  }
  // Throws if the element is an array itself.
  static constexpr Type ArrayOf(Type element) {
    if (element.IsArray()) ThrowNestedArray();
    element.element_id = element.id;
    element.id = TypeId::kArray;
    element.system = SystemType::kNone;
    return element;
  }

  bool operator==(const Type&) const = default;
  constexpr bool IsArray() const { return id == TypeId::kArray; }
  constexpr Type Element() const {
    Type element(element_id);
    element.precision = precision;
    element.scale = scale;
    return element;
  }
  bool IsInteger() const { return id >= TypeId::kSmallInt && id <= TypeId::kBigInt; }
  bool IsFloat() const { return id == TypeId::kReal || id == TypeId::kDouble; }
  bool IsNumber() const { return id >= TypeId::kSmallInt && id <= TypeId::kDouble; }
  bool IsPointInTime() const { return id >= TypeId::kDate && id <= TypeId::kTimestampTz; }

  constexpr Storage GetStorage() const {
    switch (id) {
      case TypeId::kBoolean:
        return Storage::kBool;
      case TypeId::kDecimal:
      case TypeId::kInterval:
      case TypeId::kUuid:
        return Storage::kWide;
      case TypeId::kReal:
      case TypeId::kDouble:
        return Storage::kFloat;
      case TypeId::kUnknown:
      case TypeId::kText:
      case TypeId::kBytea:
      case TypeId::kJsonb:
      case TypeId::kArray:
        return Storage::kText;
      default:
        return Storage::kInt;
    }
  }
  // The greatest value of an integer type. The least is -IntegerMax() - 1.
  int64_t IntegerMax() const {
    return id == TypeId::kSmallInt ? INT16_MAX : id == TypeId::kInteger ? INT32_MAX : INT64_MAX;
  }
  std::string Name() const;

  TypeId id;
  uint8_t precision = 0;  // Of a DECIMAL, or of the elements of an array of them.
  uint8_t scale = 0;
  TypeId element_id = TypeId::kUnknown;
  SystemType system = SystemType::kNone;
};

// By any of its SQL names, in lower case.
std::optional<TypeId> FindType(std::string_view name);
std::string SuggestType(std::string_view name);

[[noreturn]] void ThrowOutOfRange(Type type);

// Calls visit(std::type_identity<T>()) with the C++ type that holds values of `type`.
template <typename Visitor>
decltype(auto) WithStorage(Type type, Visitor&& visit) {
  switch (type.GetStorage()) {
    case Storage::kBool:
      return visit(std::type_identity<bool>());
    case Storage::kInt:
      return visit(std::type_identity<int64_t>());
    case Storage::kWide:
      return visit(std::type_identity<Int128>());
    case Storage::kFloat:
      return visit(std::type_identity<double>());
    case Storage::kText:
      return visit(std::type_identity<std::string_view>());
  }
  TR_UNREACHABLE();
}

// SQL's order of stored values. NaN equals itself and is greater than any number.
template <typename T>
constexpr bool ValueLess(const T& a, const T& b) {
  if constexpr (std::is_same_v<T, double>) return a < b || (__builtin_isnan(b) && !__builtin_isnan(a));
  return a < b;
}

template <typename T>
constexpr bool ValueIdentical(const T& a, const T& b) {
  if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<uint64_t>(a) == std::bit_cast<uint64_t>(b);
  } else {
    return a == b;
  }
}

template <typename T>
constexpr bool ValueEqual(const T& a, const T& b) {
  if constexpr (std::is_same_v<T, double>) return a == b || (__builtin_isnan(a) && __builtin_isnan(b));
  return a == b;
}

// One bit pattern for all values that are equal: there is one zero and one NaN.
template <typename T>
constexpr T Canonical(const T& value) {
  if constexpr (std::is_same_v<T, double>) return __builtin_isnan(value) ? __builtin_nan("") : value + 0.0;
  return value;
}

}  // namespace tailrace
