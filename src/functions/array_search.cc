// Looks for elements in arrays. Both sides have one type, so it compares their bytes and decodes nothing.

#include <algorithm>
#include <vector>

#include "functions/nested_values.h"

namespace tailrace {
namespace {

using std::optional;
using std::string_view;

// Says whether an array has an element. NULL is never found.
class ElementFinder {
 public:
  ElementFinder(AnyArray array, AnyArray sought) : array_(array) {
    constexpr int64_t kMaxScans = 16;
    if (sought.Cursor().Skip(kMaxScans) < kMaxScans) return;
    for (ArrayCursor cursor = array.Cursor(); !cursor.AtEnd();) sorted_.push_back(cursor.Next());
    std::ranges::sort(sorted_);
  }

  bool Has(string_view element) const {
    if (element == kNullElement) return false;
    if (!sorted_.empty()) return std::ranges::binary_search(sorted_, element);
    for (ArrayCursor cursor = array_.Cursor(); !cursor.AtEnd();) {
      if (cursor.Next() == element) return true;
    }
    return false;
  }

 private:
  AnyArray array_;
  std::vector<string_view> sorted_;
};

// Whether `array` has all of `sought`, or any.
template <bool kAll>
bool Has(AnyArray array, AnyArray sought) {
  const ElementFinder finder(array, sought);
  for (ArrayCursor cursor = sought.Cursor(); !cursor.AtEnd();) {
    if (finder.Has(cursor.Next()) != kAll) return !kAll;
  }
  return kAll;
}

optional<int32_t> ArrayPosition(RowArguments args) {
  const optional<AnyArray> array = args.Get<AnyArray>(0);
  if (!array || array->bytes.empty()) return std::nullopt;
  if (args.Count() > 2 && args.IsNull(2)) throw Error(sqlstate::kNullNotAllowed, "initial position must not be null");
  const int64_t start = args.Get<int64_t>(2).value_or(1);
  const std::string sought = args.AsElement(1);
  int32_t position = 1;
  for (ArrayCursor cursor = array->Cursor(); !cursor.AtEnd(); ++position) {
    if (cursor.Next() == sought && position >= start) return position;
  }
  return std::nullopt;
}

optional<string_view> Positions(RowArguments args) {
  const optional<AnyArray> array = args.Get<AnyArray>(0);
  if (!array) return std::nullopt;
  const std::string sought = args.AsElement(1);
  std::string& positions = ScratchText();
  int64_t position = 1;
  for (ArrayCursor cursor = array->Cursor(); !cursor.AtEnd(); ++position) {
    char encoded[1 + sizeof position];
    if (cursor.Next() == sought) positions.append(encoded, ordered::Put(encoded, position));
  }
  return KeepText(args.call, positions);
}

// Without a third argument, it removes.
optional<string_view> ArrayReplace(RowArguments args) {
  const optional<AnyArray> array = args.Get<AnyArray>(0);
  if (!array) return std::nullopt;
  const std::string sought = args.AsElement(1);
  const std::string replacement = args.Count() > 2 ? args.AsElement(2) : "";
  std::string& out = ScratchText();
  for (ArrayCursor cursor = array->Cursor(); !cursor.AtEnd();) {
    const string_view element = cursor.Next();
    AppendChecked(out, element == sought ? replacement : element);
  }
  return KeepText(args.call, out);
}

}  // namespace

void RegisterArraySearch(FunctionRegistry& registry) {
  using enum TypeId;
  registry.Add<Has<true>>("@>");
  registry.Add<Has<true>>("<@").kernel = Swapped<RowAdapter<Has<true>>::Run>;
  registry.Add<Has<false>>("&&");

  const auto add = [&](string_view name, std::vector<Type> params, Type result, Kernel kernel, FunctionDoc doc) {
    registry.Add(
        {.name = name, .params = std::move(params), .result = result, .kernel = kernel, .strict = false, .doc = doc});
  };
  add("array_position", {kArray, kUnknown}, kInteger, ForEachRow<ArrayPosition>, {});
  add("array_position", {kArray, kUnknown, kBigInt}, kInteger, ForEachRow<ArrayPosition>,
      {"The subscript of the first element that is a value, or NULL. Where to start may follow.",
       "array_position(ARRAY['a', 'b'], 'b')", "2"});
  add("array_positions", {kArray, kUnknown}, Type::ArrayOf(kInteger), ForEachRow<Positions>,
      {"The subscripts of all elements that are a value, or NULL.", "array_positions(ARRAY[7, 8, 7], 7)", "{1,3}"});
  add("array_remove", {kArray, kUnknown}, kArray, ForEachRow<ArrayReplace>,
      {"Without the elements that are a value, or NULL.", "array_remove(ARRAY[1, NULL, 2], NULL)", "{1,2}"});
  add("array_replace", {kArray, kUnknown, kUnknown}, kArray, ForEachRow<ArrayReplace>,
      {"With the elements that are a value, or NULL, replaced.", "array_replace(ARRAY[1, 2, 1], 1, 0)", "{0,2,0}"});
}

}  // namespace tailrace
