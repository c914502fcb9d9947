// Makes JSONB values, and changed copies of them.

#include "data/jsonb_edit.h"
#include "functions/jsonb_keys.h"

namespace tailrace {
namespace {

using std::optional;
using std::string_view;

Jsonb KeepJsonb(KernelCall& call, string_view value) {
  CheckJsonbDepth({value});
  return {KeepText(call, value)};
}

optional<Jsonb> Convert(RowArguments args) {
  std::string& out = ScratchText();
  AppendAsJsonb(out, args.call.args[0], args.row, args.call.zone);
  return KeepJsonb(args.call, out);
}

optional<Jsonb> ArrayOfArguments(RowArguments args) {
  std::string& out = ScratchText();
  JsonbArrayBuilder array(out);
  for (const Column& element : args.call.args) AppendAsJsonb(array.Next(), element, args.row, args.call.zone);
  array.Finish();
  return KeepJsonb(args.call, out);
}

string_view KeyAt(RowArguments args, size_t index) {
  const Column& column = args.call.args[index];
  if (args.IsNull(index)) throw Error(sqlstate::kBadParameter, "argument {}: a key must not be NULL", index + 1);
  if (column.GetType().id == TypeId::kText) return column.Get<string_view>(args.row);
  if (column.GetType().IsArray() || column.GetType().id == TypeId::kJsonb) {
    throw Error(sqlstate::kBadParameter, "argument {}: a key cannot have type {}", index + 1, column.GetType().Name());
  }
  std::string key;
  AppendAsJsonb(key, column, args.row, args.call.zone);
  return KeepText(args.call, *JsonbAsText({key}, args.call.result));
}

optional<Jsonb> ObjectOfArguments(RowArguments args) {
  if (args.Count() % 2 != 0) {
    throw Error(sqlstate::kBadParameter, "argument list must have even number of elements")
        .WithHint("Keys and values come in turn.");
  }
  std::string& out = ScratchText();
  JsonbObjectBuilder object(out);
  for (size_t i = 0; i < args.Count(); i += 2) {
    AppendAsJsonb(object.Next(KeyAt(args, i)), args.call.args[i + 1], args.row, args.call.zone);
  }
  object.Finish();
  return KeepJsonb(args.call, out);
}

Jsonb ConcatenateJsonb(KernelCall& call, Jsonb a, Jsonb b) {
  std::string& out = ScratchText();
  if (a.IsObject() && b.IsObject()) {
    JsonbObjectBuilder object(out);
    for (JsonbCursor members : {JsonbCursor(a), JsonbCursor(b)}) {
      while (!members.AtEnd()) {
        object.Next(members.Next().String());
        out += members.Next().bytes;
      }
    }
    object.Finish();
  } else {
    JsonbArrayBuilder array(out);
    for (const Jsonb part : {a, b}) {
      if (!part.IsArray()) {
        array.Next() += part.bytes;
        continue;
      }
      for (JsonbCursor elements(part); !elements.AtEnd();) array.Next() += elements.Next().bytes;
    }
    array.Finish();
  }
  return KeepJsonb(call, out);
}

void AppendWithoutNulls(std::string& out, Jsonb value) {
  if (value.IsScalar()) {
    out += value.bytes;
  } else if (value.IsArray()) {
    JsonbArrayBuilder array(out);
    for (JsonbCursor elements(value); !elements.AtEnd();) AppendWithoutNulls(array.Next(), elements.Next());
    array.Finish();
  } else {
    JsonbObjectBuilder object(out);
    for (JsonbCursor members(value); !members.AtEnd();) {
      const string_view key = members.Next().String();
      const Jsonb member = members.Next();
      if (member.GetKind() != Jsonb::Kind::kNull) AppendWithoutNulls(object.Next(key), member);
    }
    object.Finish();
  }
}

Jsonb StripNulls(KernelCall& call, Jsonb value) {
  std::string& out = ScratchText();
  AppendWithoutNulls(out, value);
  return {KeepText(call, out)};
}

void RequireContainer(Jsonb value) {
  if (value.IsScalar()) throw Error(sqlstate::kBadParameter, "cannot change a part of a jsonb {}", value.KindName());
}

// Without the members whose key, or the elements for which, `drops` says true. It is asked in order.
template <typename Drops>
Jsonb Without(KernelCall& call, Jsonb value, Drops drops) {
  RequireContainer(value);
  std::string& out = ScratchText();
  JsonbCursor cursor(value);
  if (value.IsArray()) {
    JsonbArrayBuilder array(out);
    while (!cursor.AtEnd()) {
      if (const Jsonb element = cursor.Next(); !drops(element)) array.Next() += element.bytes;
    }
    array.Finish();
  } else {
    JsonbObjectBuilder object(out);
    while (!cursor.AtEnd()) {
      const Jsonb key = cursor.Next();
      if (const Jsonb member = cursor.Next(); !drops(key)) object.Next(key.String()) += member.bytes;
    }
    object.Finish();
  }
  return {KeepText(call, out)};
}

Jsonb WithoutKey(KernelCall& call, Jsonb value, string_view key) {
  return Without(call, value,
                 [&](Jsonb item) { return item.GetKind() == Jsonb::Kind::kString && item.String() == key; });
}

Jsonb WithoutKeys(KernelCall& call, Jsonb value, Prepared<KeySet> keys) {
  return Without(call, value, [&](Jsonb item) { return keys->Find(item).has_value(); });
}

Jsonb WithoutElement(KernelCall& call, Jsonb value, int64_t index) {
  if (value.IsObject()) throw Error(sqlstate::kBadParameter, "cannot delete from object using integer index");
  const optional<Jsonb> element = value.At(index);
  return Without(call, value, [&](Jsonb item) { return element && item.bytes.data() == element->bytes.data(); });
}

Jsonb Edited(KernelCall& call, Jsonb value, const JsonbPath& path, JsonbEdit edit, Jsonb item = {}) {
  RequireContainer(value);
  std::string& out = ScratchText();
  AppendEditedJsonb(out, value, path.steps, edit, item);
  return KeepJsonb(call, out);
}

Jsonb DeletePath(KernelCall& call, Jsonb value, Prepared<JsonbPath> path) {
  return Edited(call, value, *path, JsonbEdit::kDelete);
}

Jsonb Set(KernelCall& call, Jsonb value, Prepared<JsonbPath> path, Jsonb item, optional<bool> creates) {
  return Edited(call, value, *path, creates.value_or(true) ? JsonbEdit::kSet : JsonbEdit::kReplace, item);
}

Jsonb Insert(KernelCall& call, Jsonb value, Prepared<JsonbPath> path, Jsonb item, optional<bool> after) {
  return Edited(call, value, *path, after.value_or(false) ? JsonbEdit::kInsertAfter : JsonbEdit::kInsertBefore, item);
}

void AddBuilder(FunctionRegistry& registry, string_view name, Kernel kernel, FunctionDoc doc) {
  registry.Add({.name = name, .result = TypeId::kJsonb, .kernel = kernel});
  registry.Add({.name = name,
                .params = {TypeId::kUnknown},
                .result = TypeId::kJsonb,
                .kernel = kernel,
                .variadic = true,
                .strict = false,
                .mixes_types = true,
                .doc = doc});
}

}  // namespace

void RegisterJsonbAssembly(FunctionRegistry& registry) {
  registry.Add<ConcatenateJsonb>("||");
  registry.Add<WithoutKey>("-");
  registry.Add<WithoutKeys>("-");
  registry.Add<WithoutElement>("-");
  registry.Add<DeletePath>("#-");

  registry.Add({.name = "to_jsonb",
                .params = {TypeId::kUnknown},
                .result = TypeId::kJsonb,
                .kernel = ForEachRow<Convert>,
                .doc = {"A value of any type as JSON. Times are written as in ISO 8601.", "to_jsonb(ARRAY['a', NULL])",
                        R"(["a", null])"}});
  AddBuilder(registry, "jsonb_build_array", ForEachRow<ArrayOfArguments>,
             {"A JSON array of values of any types.", "jsonb_build_array(1, 'a', NULL)", R"([1, "a", null])"});
  AddBuilder(registry, "jsonb_build_object", ForEachRow<ObjectOfArguments>,
             {"A JSON object, from keys and values in turn.", "jsonb_build_object('b', 1, 'a', true)",
              R"({"a": true, "b": 1})"});
  registry.Add<Set>("jsonb_set", {"With a new value at a path. The last step is added if it is missing, unless false "
                                  "follows.",
                                  R"(jsonb_set('{"a": [1, 2]}', '{a,0}', '9'))", R"({"a": [9, 2]})"});
  registry.Add<Insert>("jsonb_insert", {"With a value inserted before the element at a path, or after it if true "
                                        "follows, or under a new key.",
                                        "jsonb_insert('[1, 2]', '{1}', '9')", "[1, 9, 2]"});
  registry.Add<StripNulls>("jsonb_strip_nulls",
                           {"Without the keys whose value is null, at any depth.",
                            R"(jsonb_strip_nulls('{"a": null, "b": [null]}'))", R"({"b": [null]})"});
  registry.Alias("to_json", "to_jsonb");
  registry.Alias("array_to_json", "to_jsonb");
  registry.Alias("json_build_array", "jsonb_build_array");
  registry.Alias("json_build_object", "jsonb_build_object");
  registry.Alias("json_strip_nulls", "jsonb_strip_nulls");
}

}  // namespace tailrace
