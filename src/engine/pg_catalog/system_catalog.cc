#include "engine/pg_catalog/system_catalog.h"

#include "engine/pg_catalog/functions.h"
#include "engine/pg_catalog/relations.h"
#include "engine/session.h"

namespace tailrace::pg_catalog {
namespace {

const SystemRelation* FindSystemRelation(std::span<const SystemRelation> relations, const ast::Name& name) {
  const auto found = std::ranges::find_if(relations, [&](const SystemRelation& one) { return name.Matches(one.name); });
  return found == relations.end() ? nullptr : &*found;
}

}  // namespace

PlanPtr SystemCatalog::Resolve(const ast::NamedTable& table) {
  const SystemRelation* relation = nullptr;
  if (table.schema && table.schema->Matches(kInformationSchema.name)) {
    relation = FindSystemRelation(InformationSchemaRelations(), table.name);
  } else if (table.schema ? table.schema->Matches(kPgCatalog.name)
                          : EqualsIgnoringCase(table.name.text.substr(0, 3), "pg_")) {
    relation = FindSystemRelation(PgCatalogRelations(), table.name);
  }
  if (relation == nullptr || (!table.schema && session_.catalog.Find(table.name) != nullptr)) return nullptr;
  RefuseInDefinition(relation->name);
  Rows rows(relation->columns);
  if (relation->list != nullptr) relation->list(*this, rows);
  return std::move(rows).Finish();
}

ExprPtr SystemCatalog::BindCall(const std::string& name, std::span<const ExprPtr> args) {
  const SystemFunction* function = FindSystemFunction(name);
  if (function == nullptr) return nullptr;
  RefuseInDefinition(name);
  return BindSystemCall(*function, args, *this);
}

const Objects& SystemCatalog::GetObjects() {
  if (!objects_) objects_ = std::make_shared<const Objects>(ListObjects(session_.catalog));
  return *objects_;
}

// It would keep the answer of this moment, and get another when a data folder is opened.
void SystemCatalog::RefuseInDefinition(std::string_view what) const {
  if (!session_.definition) return;
  throw Error(sqlstate::kNotSupported, "{} cannot be used in a definition", what)
      .WithHint("It depends on the connection or on the catalog. Queries, INSERT, UPDATE and DELETE can use it.");
}

}  // namespace tailrace::pg_catalog
