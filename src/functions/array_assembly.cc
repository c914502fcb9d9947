// Makes arrays, measures them and takes them apart.

#include <algorithm>

#include "functions/nested_values.h"
#include "functions/text_split.h"

namespace tailrace {
namespace {

using std::optional;
using std::string_view;

optional<string_view> Construct(RowArguments args) {
  std::string& array = ScratchText();
  for (const Column& element : args.call.args) AppendElement(array, element, args.row);
  return KeepText(args.call, array);
}

// The array is argument number `kArray`, and the new element the other one. A NULL array counts as empty.
template <size_t kArray>
optional<string_view> Extend(RowArguments args) {
  std::string& array = ScratchText();
  for (size_t i = 0; i < 2; ++i) {
    if (i == kArray) {
      array += args.Get<string_view>(i).value_or("");
    } else {
      AppendElement(array, args.call.args[i], args.row);
    }
  }
  return KeepText(args.call, array);
}

optional<string_view> ConcatenateArrays(RowArguments args) {
  const optional<string_view> a = args.Get<string_view>(0);
  const optional<string_view> b = args.Get<string_view>(1);
  if (!a || !b) return a ? a : b;
  char* const out = AllocateText(args.call, a->size() + b->size());
  return string_view(out, Put(Put(out, *a), *b));
}

void Subscript(KernelCall& call) {
  for (const uint32_t row : call.rows) {
    const auto index = call.args[1].Get<int64_t>(row);
    ArrayCursor cursor(call.args[0].Get<string_view>(row), call.result.GetType());
    if (index >= 1) cursor.Skip(index - 1);
    if (index < 1 || cursor.AtEnd()) {
      call.result.SetNull(row);
    } else {
      ordered::Read(cursor.Rest().data(), call.result, row);
    }
  }
}

AnyArray Slice(AnyArray array, int64_t from, int64_t to) {
  from = std::max<int64_t>(from, 1);
  ArrayCursor cursor = array.Cursor();
  cursor.Skip(from - 1);
  const string_view rest = cursor.Rest();
  if (to >= from) cursor.Skip(to - from + 1);
  return {rest.substr(0, rest.size() - cursor.Rest().size())};
}

int32_t Cardinality(AnyArray array) { return static_cast<int32_t>(ArrayLength(array.bytes, array.element)); }

// An empty array has no dimensions.
optional<int32_t> Dimensions(AnyArray array) { return array.bytes.empty() ? std::nullopt : optional(1); }
optional<int32_t> Lower(AnyArray array, int64_t dimension) { return dimension == 1 ? Dimensions(array) : std::nullopt; }
optional<int32_t> Upper(AnyArray array, int64_t dimension) {
  return Lower(array, dimension) ? optional(Cardinality(array)) : std::nullopt;
}

void AddJoining(FunctionRegistry& registry, string_view name, std::vector<Type> params, Kernel kernel,
                FunctionDoc doc) {
  Overload overload{
      .name = "||", .params = std::move(params), .result = TypeId::kArray, .kernel = kernel, .strict = false};
  registry.Add(overload);
  overload.name = name;
  overload.doc = doc;
  registry.Add(std::move(overload));
}

}  // namespace

void RegisterArrays(FunctionRegistry& registry) {
  using enum TypeId;
  registry.Add({.name = "array",
                .params = {kUnknown},
                .result = kArray,
                .kernel = ForEachRow<Construct>,
                .variadic = true,
                .strict = false});
  registry.Add({.name = "subscript", .params = {kArray, kBigInt}, .kernel = Subscript});
  registry.Add<Slice>("array_slice");

  // First, so that an untyped literal beside an array is an array too.
  AddJoining(registry, "array_cat", {kArray, kArray}, ForEachRow<ConcatenateArrays>,
             {"Two arrays joined. A NULL array counts as empty.", "array_cat(ARRAY[1, 2], ARRAY[3])", "{1,2,3}"});
  AddJoining(registry, "array_append", {kArray, kUnknown}, ForEachRow<Extend<0>>,
             {"With one more element at the end, which may be NULL.", "array_append(ARRAY[1, 2], 3)", "{1,2,3}"});
  AddJoining(registry, "array_prepend", {kUnknown, kArray}, ForEachRow<Extend<1>>,
             {"With one more element in front, which may be NULL.", "array_prepend(1, ARRAY[2, 3])", "{1,2,3}"});

  registry.Add<Cardinality>("cardinality", {"How many elements an array has.", "cardinality(ARRAY[7, 8])", "2"});
  registry.Add<Upper>("array_length", {"The length of dimension 1, which is also its last subscript. NULL for an empty "
                                       "array.",
                                       "array_length(ARRAY[7, 8], 1)", "2"});
  registry.Alias("array_upper", "array_length");
  registry.Add<Lower>("array_lower", {"The first subscript of dimension 1. NULL for an empty array.",
                                      "array_lower(ARRAY[7, 8], 1)", "1"});
  registry.Add<Dimensions>("array_ndims",
                           {"The number of dimensions. NULL for an empty array.", "array_ndims(ARRAY[7, 8])", "1"});
  AddTextArrayFunctions(registry);
}

}  // namespace tailrace
