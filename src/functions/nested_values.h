#pragma once

#include <optional>
#include <string_view>

#include "data/array.h"
#include "data/jsonb.h"
#include "functions/row_adapter.h"
#include "functions/text_result.h"

// Arrays and JSONB as parameters and results of the row adapter.
namespace tailrace {

inline constexpr Type kTextArray = Type::ArrayOf(TypeId::kText);

struct AnyArray {
  ArrayCursor Cursor() const { return {bytes, element}; }

  std::string_view bytes;
  Type element;
};

struct TextArray {
  std::string_view bytes;
};

template <>
struct SqlValue<AnyArray> : PlainValue<AnyArray, TypeId::kArray, std::string_view> {
  static AnyArray Load(Stored bytes, Type type) { return {bytes, type.Element()}; }
  static Stored Store(AnyArray value, Type /*type*/, Column& /*result*/) { return value.bytes; }
};

template <>
struct SqlValue<TextArray> : PlainValue<TextArray, TypeId::kArray, std::string_view> {
  static constexpr Type kType = kTextArray;
  static Stored Store(TextArray value, Type /*type*/, Column& /*result*/) { return value.bytes; }
};

template <>
struct SqlValue<Jsonb> : PlainValue<Jsonb, TypeId::kJsonb, std::string_view> {
  static Stored Store(Jsonb value, Type /*type*/, Column& /*result*/) { return value.bytes; }
};

// The arguments of one row, for a function that sees NULLs or takes any number of arguments.
struct RowArguments {
  size_t Count() const { return call.args.size(); }
  bool IsNull(size_t index) const { return call.args[index].IsNull(row); }
  // Nothing if it is NULL, or was left out.
  template <typename T>
  std::optional<T> Get(size_t index) const {
    if (index >= Count() || IsNull(index)) return std::nullopt;
    return row_adapter::Reader<T>(call.args, index)(row);
  }
  // The argument as an array would hold it.
  std::string AsElement(size_t index) const {
    std::string element;
    AppendElement(element, call.args[index], row);
    return element;
  }

  KernelCall& call;
  uint32_t row;
};

// The kernel of a function that takes RowArguments and gives a std::optional.
template <auto kFunction>
void ForEachRow(KernelCall& call) {
  for (const uint32_t row : call.rows) {
    call.row = row;
    if (const auto value = kFunction(RowArguments{call, row})) {
      using Out = SqlValue<std::decay_t<decltype(*value)>>;
      call.result.MutableValues<typename Out::Stored>()[row] = Out::Store(*value, call.result.GetType(), call.result);
    } else {
      call.result.SetNull(row);
    }
  }
}

// What ->> gives: a string without its quotes, nothing for null, and JSON for the rest. Any new text is kept in
// `result`.
std::optional<std::string_view> JsonbAsText(Jsonb value, Column& result);

}  // namespace tailrace
