#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "base/bytes.h"

// Plain data as bytes that are the same in every build: numbers, strings, optionals, pairs, containers, and any struct
// that lists its members once, for both directions:
//
//   static auto Members(auto& self) { return std::tie(self.name, self.size); }
//
// Members can be added at the end of a struct. Bytes from before that leave them at their defaults.
namespace tailrace {

template <typename... Values>
void Serialize(ByteWriter& out, const Values&... values);
template <typename... Values>
void Deserialize(ByteReader& in, Values&... values);

template <typename T>
std::string ToBytes(const T& value) {
  ByteWriter out;
  Serialize(out, value);
  return std::move(out.Bytes());
}

template <typename T>
T FromBytes(std::string_view bytes) {
  ByteReader in(bytes);
  T value{};
  Deserialize(in, value);
  return value;
}

namespace serial {

template <typename T>
void Write(ByteWriter& out, const T& value) {
  if constexpr (std::is_convertible_v<T, std::string_view>) {
    out.PutText(value);
  } else if constexpr (std::is_enum_v<T> || std::is_unsigned_v<T>) {
    out.PutCount(static_cast<uint64_t>(value));
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, Int128>) {
    out.Put(value);
  } else if constexpr (requires { T::Members(value); }) {
    out.PutCount(std::tuple_size_v<decltype(T::Members(value))>);
    std::apply([&](const auto&... members) { Serialize(out, members...); }, T::Members(value));
  } else if constexpr (requires { value.has_value(); }) {
    Serialize(out, value.has_value());
    if (value) Serialize(out, *value);
  } else if constexpr (requires { value.second; }) {
    Serialize(out, value.first, value.second);
  } else {
    out.PutCount(value.size());
    for (const typename T::value_type& item : value) Serialize(out, item);
  }
}

template <typename T>
void Read(ByteReader& in, T& value) {
  if constexpr (std::is_convertible_v<T, std::string_view>) {
    value = in.GetText();
  } else if constexpr (std::is_enum_v<T> || std::is_unsigned_v<T>) {
    value = static_cast<T>(in.GetCount());
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, Int128>) {
    value = in.Get<T>();
  } else if constexpr (requires { T::Members(value); }) {
    uint64_t left = in.GetCount();
    std::apply([&](auto&... members) { ((left > 0 ? (--left, Deserialize(in, members)) : void()), ...); },
               T::Members(value));
    if (left > 0) throw Error(sqlstate::kCorrupt, "saved state has members that this version does not know");
  } else if constexpr (requires { value.has_value(); }) {
    value.reset();
    if (in.GetCount() != 0) Deserialize(in, value.emplace(typename T::value_type()));
  } else if constexpr (requires { value.second; }) {
    Deserialize(in, value.first, value.second);
  } else if constexpr (requires { typename T::mapped_type; }) {
    value.clear();
    for (uint64_t left = in.GetCount(); left > 0; --left) {
      typename T::key_type key{};
      Deserialize(in, key);
      Deserialize(in, value[key]);
    }
  } else {
    value.clear();
    for (uint64_t left = in.GetCount(); left > 0; --left) {
      typename T::value_type item{};
      Deserialize(in, item);
      value.insert(value.end(), std::move(item));
    }
  }
}

}  // namespace serial

template <typename... Values>
void Serialize(ByteWriter& out, const Values&... values) {
  (serial::Write(out, values), ...);
}

template <typename... Values>
void Deserialize(ByteReader& in, Values&... values) {
  (serial::Read(in, values), ...);
}

}  // namespace tailrace
