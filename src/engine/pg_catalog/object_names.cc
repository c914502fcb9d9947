#include "engine/pg_catalog/object_names.h"

#include "data/array.h"
#include "data/number_text.h"
#include "engine/session.h"
#include "functions/cast.h"
#include "functions/resolve.h"
#include "plan/predicates.h"
#include "sql/token_cursor.h"

namespace tailrace::pg_catalog {
namespace {

struct NamedObject {
  Oid oid;
  std::string_view name;
  Named schema = kPublic;
};

// Of any kind but types. Those of the user come first.
std::vector<NamedObject> ObjectsOfKind(SystemType kind, SystemCatalog& catalog) {
  std::vector<NamedObject> all;
  if (kind == SystemType::kRegClass) {
    for (const Class& relation : catalog.GetObjects().classes)
      all.push_back({relation.oid, relation.name, relation.schema});
  } else if (kind == SystemType::kRegNamespace) {
    for (const Named& schema : kSchemas) all.push_back({schema.oid, schema.name});
  } else if (kind == SystemType::kRegRole) {
    const std::string& user = catalog.GetSession().identity.user;
    if (user != kOwner.name) all.push_back({kConnectedRole, user});
    all.push_back({kOwner.oid, kOwner.name});
  } else {
    for (const Procedure& procedure : catalog.GetObjects().procedures) all.push_back({procedure.oid, procedure.name});
    for (const BaseType& base : BaseTypes()) all.push_back({base.input, base.input_name, kPgCatalog});
    all.push_back({kArrayInput, "array_in", kPgCatalog});
  }
  return all;
}

bool IsOnPath(const NamedObject& object) { return object.schema.oid != kInformationSchema.oid; }

std::optional<Oid> FindObject(SystemType kind, std::string_view written, SystemCatalog& catalog) {
  if (kind == SystemType::kRegType) return FindTypeOid(written);
  ast::NamedTable wanted;
  try {
    TokenCursor tokens(written);
    wanted.name = tokens.ExpectLabel();
    if (tokens.Accept(".")) wanted.schema = std::exchange(wanted.name, tokens.ExpectLabel());
    if (!tokens.At(Token::Kind::kEnd)) return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
  for (const NamedObject& object : ObjectsOfKind(kind, catalog)) {
    if (wanted.name.Matches(object.name) &&
        (wanted.schema ? wanted.schema->Matches(object.schema.name) : IsOnPath(object)))
      return object.oid;
  }
  return std::nullopt;
}

[[noreturn]] void ThrowNoObject(SystemType kind, std::string_view name) {
  const auto fail = [&](SqlState state, std::string_view what) {
    return Error(state, "{} {} does not exist", what, Excerpt(name));
  };
  if (kind == SystemType::kRegClass) throw fail(sqlstate::kUndefinedTable, "relation");
  if (kind == SystemType::kRegNamespace) throw fail(sqlstate::kUndefinedSchema, "schema");
  if (kind == SystemType::kRegProc) throw fail(sqlstate::kUndefinedFunction, "function");
  throw fail(sqlstate::kUndefinedObject, kind == SystemType::kRegType ? "type" : "role");
}

ExprPtr ArrayConstant(TypeId element, const std::string& bytes) {
  return MakeConstant(Column::Of(Type::ArrayOf(element), bytes));
}

ExprPtr LookUp(const ExprPtr& key, const ExprPtr& keys, const ExprPtr& values) {
  return MakeCall("subscript",
                  {values, MakeCall("array_position", {keys, MakeCast(key, keys->type.Element(), {})}, {})}, {});
}

}  // namespace

void TextsByOid::Add(Oid oid, std::string_view text) {
  AppendElement(oids_, Column::Of(TypeId::kBigInt, oid), 0);
  AppendElement(texts_, Column::Of(TypeId::kText, text), 0);
}

ExprPtr TextsByOid::TextOf(const ExprPtr& oid) const {
  return LookUp(oid, ArrayConstant(TypeId::kBigInt, oids_), ArrayConstant(TypeId::kText, texts_));
}

ExprPtr TextsByOid::OidOf(const ExprPtr& text) const {
  return LookUp(text, ArrayConstant(TypeId::kText, texts_), ArrayConstant(TypeId::kBigInt, oids_));
}

TextsByOid ObjectNames(SystemType kind, SystemCatalog& catalog) {
  TextsByOid names;
  names.Add(0, "-");
  if (kind == SystemType::kRegType) {
    for (const BaseType& base : BaseTypes()) {
      for (const Oid oid : {base.oid, base.array}) names.Add(oid, FormatType(oid, -1));
    }
    return names;
  }
  for (const NamedObject& object : ObjectsOfKind(kind, catalog)) {
    names.Add(object.oid,
              IsOnPath(object) ? QuoteName(object.name) : fmt::format("{}.{}", object.schema.name, object.name));
  }
  return names;
}

ExprPtr ReadObjectName(SystemType kind, const ExprPtr& text, bool must_exist, SystemCatalog& catalog) {
  const Type type = TypeOfNames(kind);
  if (!text->IsConstant()) return MakeCast(ObjectNames(kind, catalog).OidOf(text), type, {});
  if (text->constant.IsNull(0)) return MakeNull(type);
  const auto written = text->constant.Get<std::string_view>(0);
  std::optional<Oid> oid = must_exist ? ParseInteger(written) : std::nullopt;
  if (!oid) oid = FindObject(kind, written, catalog);
  if (!oid && must_exist) ThrowNoObject(kind, written);
  return oid ? MakeConstant(Column::Of(type, *oid)) : MakeNull(type);
}

ExprPtr PrintObjectName(SystemType kind, const ExprPtr& oid, SystemCatalog& catalog) {
  return MakeCoalesce(ObjectNames(kind, catalog).TextOf(oid), MakeCast(oid, TypeId::kText, {}));
}

}  // namespace tailrace::pg_catalog
