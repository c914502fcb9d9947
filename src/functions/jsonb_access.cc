// Looks into JSONB values.

#include <algorithm>
#include <vector>

#include "data/jsonb_number.h"
#include "data/jsonb_text.h"
#include "data/number_text.h"
#include "functions/jsonb_keys.h"

namespace tailrace {
namespace {

using std::optional;
using std::string_view;

optional<Jsonb> Member(Jsonb value, string_view key) { return value.Find(key); }

// PostgreSQL takes a scalar for an array of itself here, though not in a path.
optional<Jsonb> Element(Jsonb value, int64_t index) {
  return value.IsScalar() && (index == 0 || index == -1) ? value : value.At(index);
}

optional<Jsonb> Step(Jsonb value, string_view step) {
  if (!value.IsArray()) return value.Find(step);
  const optional<int64_t> index = ParseInteger(step);
  return index ? value.At(*index) : std::nullopt;
}

optional<Jsonb> NumberedStep(Jsonb value, int64_t step) {
  return value.IsArray() ? value.At(step) : value.Find(std::to_string(step));
}

optional<Jsonb> Follow(Jsonb value, Prepared<JsonbPath> path) {
  optional<Jsonb> found = value;
  for (size_t i = 0; found && i < path->steps.Size(); ++i) {
    found = path->steps.IsNull(i) ? std::nullopt : Step(*found, path->steps.Get<string_view>(i));
  }
  return found;
}

optional<Jsonb> FollowArguments(RowArguments args) {
  optional<Jsonb> found = args.Get<Jsonb>(0);
  for (size_t i = 1; found && i < args.Count(); ++i) found = Step(*found, *args.Get<string_view>(i));
  return found;
}

template <typename Key, optional<Jsonb> (*kFind)(Jsonb, Key)>
optional<string_view> AsText(KernelCall& call, Jsonb value, Key key) {
  const optional<Jsonb> found = kFind(value, key);
  return found ? JsonbAsText(*found, call.result) : std::nullopt;
}

optional<string_view> FollowArgumentsAsText(RowArguments args) {
  const optional<Jsonb> found = FollowArguments(args);
  return found ? JsonbAsText(*found, args.call.result) : std::nullopt;
}

// Equal for equal scalars.
string_view Identity(Jsonb scalar) {
  return scalar.GetKind() == Jsonb::Kind::kNumber ? WithoutPlaces(scalar) : scalar.bytes;
}

bool Includes(Jsonb value, Jsonb part);

// The keys of both are in the same order.
bool ObjectIncludes(Jsonb object, Jsonb part) {
  JsonbCursor members(object);
  for (JsonbCursor sought(part); !sought.AtEnd();) {
    const string_view key = sought.Next().bytes;
    for (;; members.Next()) {
      if (members.AtEnd()) return false;
      if (members.Next().bytes == key) break;
    }
    if (!Includes(members.Next(), sought.Next())) return false;
  }
  return true;
}

bool AnyElementIncludes(Jsonb array, Jsonb part) {
  for (JsonbCursor elements(array); !elements.AtEnd();) {
    if (Includes(elements.Next(), part)) return true;
  }
  return false;
}

bool ArrayIncludes(Jsonb array, Jsonb part) {
  constexpr size_t kMaxScans = 16;
  std::vector<string_view> sorted;
  if (part.Size() > kMaxScans) {
    for (JsonbCursor elements(array); !elements.AtEnd();) sorted.push_back(Identity(elements.Next()));
    std::ranges::sort(sorted);
  }
  for (JsonbCursor sought(part); !sought.AtEnd();) {
    const Jsonb element = sought.Next();
    if (std::ranges::binary_search(sorted, Identity(element))) continue;
    if ((!sorted.empty() && element.IsScalar()) || !AnyElementIncludes(array, element)) return false;
  }
  return true;
}

bool Includes(Jsonb value, Jsonb part) {
  if (value.GetKind() != part.GetKind()) return false;
  if (value.IsScalar()) return Identity(value) == Identity(part);
  return value.IsObject() ? ObjectIncludes(value, part) : ArrayIncludes(value, part);
}

// Only at the top does an array contain a bare scalar.
bool Contains(Jsonb value, Jsonb part) {
  return value.IsArray() && part.IsScalar() ? AnyElementIncludes(value, part) : Includes(value, part);
}

// Whether `test` holds for a key of an object, an element of an array, or a scalar itself.
template <typename Test>
bool AnyKey(Jsonb value, Test test) {
  if (value.IsScalar()) return test(value);
  for (JsonbCursor cursor(value); !cursor.AtEnd();) {
    if (test(cursor.Next())) return true;
    if (value.IsObject()) cursor.Next();
  }
  return false;
}

bool HasKey(Jsonb value, string_view key) {
  return AnyKey(value, [&](Jsonb found) { return found.GetKind() == Jsonb::Kind::kString && found.String() == key; });
}

bool HasAnyKey(Jsonb value, Prepared<KeySet> keys) {
  return AnyKey(value, [&](Jsonb found) { return keys->Find(found).has_value(); });
}

bool HasAllKeys(Jsonb value, Prepared<KeySet> keys) {
  std::vector<bool> seen(keys->Size());
  size_t missing = keys->Size();
  return missing == 0 || AnyKey(value, [&](Jsonb found) {
           const optional<size_t> number = keys->Find(found);
           if (!number || seen[*number]) return false;
           seen[*number] = true;
           return --missing == 0;
         });
}

string_view KindName(Jsonb value) { return value.KindName(); }

int32_t JsonbLength(Jsonb value) {
  if (!value.IsArray()) throw Error(sqlstate::kBadParameter, "cannot get array length of a jsonb {}", value.KindName());
  return static_cast<int32_t>(value.Size());
}

string_view Pretty(KernelCall& call, Jsonb value) {
  std::string& text = ScratchText();
  AppendJsonbText(text, value, JsonStyle::kIndented);
  return KeepText(call, text);
}

}  // namespace

optional<string_view> JsonbAsText(Jsonb value, Column& result) {
  if (value.GetKind() == Jsonb::Kind::kNull) return std::nullopt;
  if (value.GetKind() == Jsonb::Kind::kString) return value.String();
  std::string text;
  AppendJsonbText(text, value);
  return result.Arena().Copy(text);
}

void RegisterJsonbAccess(FunctionRegistry& registry) {
  using enum TypeId;
  registry.Add<Member>("->");
  registry.Add<Element>("->");
  registry.Add<Follow>("#>");
  registry.Add<AsText<string_view, Member>>("->>");
  registry.Add<AsText<int64_t, Element>>("->>");
  registry.Add<AsText<Prepared<JsonbPath>, Follow>>("#>>");
  registry.Add<Step>("subscript");
  registry.Add<NumberedStep>("subscript");
  registry.Add<Contains>("@>");
  registry.Add<Contains>("<@").kernel = Swapped<RowAdapter<Contains>::Run>;
  registry.Add<HasKey>("?");
  registry.Add<HasAnyKey>("?|");
  registry.Add<HasAllKeys>("?&");

  registry.Add(
      {.name = "jsonb_extract_path",
       .params = {kJsonb, kText},
       .result = kJsonb,
       .kernel = ForEachRow<FollowArguments>,
       .variadic = true,
       .doc = {"The value at a path, like `#>`.", R"(jsonb_extract_path('{"a": ["x"]}', 'a', '0'))", R"("x")"}});
  registry.Add(
      {.name = "jsonb_extract_path_text",
       .params = {kJsonb, kText},
       .result = kText,
       .kernel = ForEachRow<FollowArgumentsAsText>,
       .variadic = true,
       .doc = {"The text at a path, like `#>>`.", R"(jsonb_extract_path_text('{"a": ["x"]}', 'a', '0'))", "x"}});
  registry.Add<KindName>("jsonb_typeof",
                         {"One of object, array, string, number, boolean and null.", "jsonb_typeof('[1]')", "array"});
  registry.Add<JsonbLength>("jsonb_array_length",
                            {"How many elements a JSON array has.", "jsonb_array_length('[1, [2, 3]]')", "2"});
  registry.Add<Pretty>("jsonb_pretty",
                       {"As text, indented and with a line for each value.", "length(jsonb_pretty('[1]'))", "9"});
  registry.Alias("json_extract_path", "jsonb_extract_path");
  registry.Alias("json_extract_path_text", "jsonb_extract_path_text");
  registry.Alias("json_typeof", "jsonb_typeof");
  registry.Alias("json_array_length", "jsonb_array_length");
}

}  // namespace tailrace
