#include "engine/pg_catalog/relations.h"
#include "engine/session.h"

// The SQL standard's views of the catalog.
namespace tailrace::pg_catalog {
namespace {

const std::string& DatabaseOf(const SystemCatalog& catalog) { return catalog.GetSession().identity.database; }

void AddRowOfTable(const Class& relation, const SystemCatalog& catalog, Rows& rows) {
  rows.Add(
      {{"table_catalog", DatabaseOf(catalog)}, {"table_schema", relation.schema.name}, {"table_name", relation.name}});
}

void ListSchemata(SystemCatalog& catalog, Rows& rows) {
  for (const Named& schema : kSchemas)
    rows.Add({{"catalog_name", DatabaseOf(catalog)}, {"schema_name", schema.name}, {"schema_owner", kOwner.name}});
}

// PostgreSQL leaves out materialized views, but they are what a dashboard is to pick from.
void ListStandardTables(SystemCatalog& catalog, Rows& rows) {
  for (const Class& relation : catalog.GetObjects().classes) {
    if (relation.kind == Class::Kind::kIndex) continue;
    const bool is_table = relation.kind == Class::Kind::kTable;
    AddRowOfTable(relation, catalog, rows);
    rows.Set({{"table_type", is_table                              ? "BASE TABLE"
                             : relation.kind == Class::Kind::kView ? "VIEW"
                                                                   : "MATERIALIZED VIEW"},
              {"is_insertable_into", is_table && relation.schema.oid == kPublic.oid ? "YES" : "NO"}});
  }
}

void ListStandardViews(SystemCatalog& catalog, Rows& rows) {
  for (const Class& relation : catalog.GetObjects().classes) {
    if (relation.kind != Class::Kind::kView) continue;
    AddRowOfTable(relation, catalog, rows);
    rows.Set({{"view_definition", ViewDefinition(relation)}});
  }
}

void SetPrecision(const ColumnType& type, Rows& rows) {
  const BaseType& base = *type.base;
  const int64_t modifier = type.modifier - kModifierBias;
  if (base.category == 'S') {
    rows.Set({{"character_octet_length", modifier > 0 ? std::min<int64_t>(4 * modifier, INT32_MAX) : 1 << 30}});
    if (modifier > 0) rows.Set({{"character_maximum_length", modifier}});
  } else if (base.id == TypeId::kDecimal) {
    rows.Set(
        {{"numeric_precision", modifier >> 16}, {"numeric_precision_radix", 10}, {"numeric_scale", modifier & 0xFFFF}});
  } else if (Type(base.id).IsInteger()) {
    rows.Set({{"numeric_precision", 8 * base.length}, {"numeric_precision_radix", 2}, {"numeric_scale", 0}});
  } else if (Type(base.id).IsFloat()) {
    rows.Set({{"numeric_precision", base.id == TypeId::kReal ? 24 : 53}, {"numeric_precision_radix", 2}});
  } else if (base.category == 'D' || base.category == 'T') {
    rows.Set({{"datetime_precision", base.id == TypeId::kDate ? 0 : 6}});
  }
}

void ListStandardColumns(SystemCatalog& catalog, Rows& rows) {
  for (const Class& relation : catalog.GetObjects().classes) {
    if (relation.kind == Class::Kind::kIndex) continue;
    int position = 0;
    for (const Attribute& attribute : relation.attributes) {
      AddRowOfTable(relation, catalog, rows);
      rows.Set({{"column_name", attribute.name},
                {"ordinal_position", ++position},
                {"is_nullable", attribute.not_null ? "NO" : "YES"},
                {"data_type", attribute.type.is_array ? "ARRAY" : attribute.type.base->sql_name},
                {"udt_catalog", DatabaseOf(catalog)},
                {"udt_name", attribute.type.Name()},
                {"is_generated", attribute.is_generated ? "ALWAYS" : "NEVER"},
                {"is_updatable", relation.access_method == kHeap.oid && relation.kind == Class::Kind::kTable &&
                                         relation.schema.oid == kPublic.oid
                                     ? "YES"
                                     : "NO"}});
      if (!attribute.expression.empty())
        rows.Set({{attribute.is_generated ? "generation_expression" : "column_default", attribute.expression}});
      if (!attribute.type.is_array) SetPrecision(attribute.type, rows);
    }
  }
}

void AddRowOfConstraint(const Class& relation, const Constraint& constraint, const SystemCatalog& catalog, Rows& rows) {
  AddRowOfTable(relation, catalog, rows);
  rows.Set({{"constraint_catalog", DatabaseOf(catalog)},
            {"constraint_schema", relation.schema.name},
            {"constraint_name", constraint.name}});
}

void ListTableConstraints(SystemCatalog& catalog, Rows& rows) {
  for (const Class& relation : catalog.GetObjects().classes) {
    for (const Constraint& constraint : relation.constraints) {
      AddRowOfConstraint(relation, constraint, catalog, rows);
      rows.Set({{"constraint_type", constraint.kind == Constraint::Kind::kPrimaryKey ? "PRIMARY KEY"
                                    : constraint.kind == Constraint::Kind::kUnique   ? "UNIQUE"
                                                                                     : "CHECK"}});
    }
  }
}

template <bool kOfKeys>
void ListColumnUsage(SystemCatalog& catalog, Rows& rows) {
  for (const Class& relation : catalog.GetObjects().classes) {
    for (const Constraint& constraint : relation.constraints) {
      if (kOfKeys && constraint.kind == Constraint::Kind::kCheck) continue;
      for (size_t i = 0; i < constraint.columns.size(); ++i) {
        AddRowOfConstraint(relation, constraint, catalog, rows);
        rows.Set({{"column_name", relation.attributes[constraint.columns[i]].name}});
        if (kOfKeys) rows.Set({{"ordinal_position", i + 1}});
      }
    }
  }
}

constexpr SystemRelation kStandardRelations[] = {
    {13001, "columns",
     "table_catalog table_schema table_name column_name ordinal_position:int4 column_default is_nullable data_type "
     "character_maximum_length:int4 character_octet_length:int4 numeric_precision:int4 numeric_precision_radix:int4 "
     "numeric_scale:int4 datetime_precision:int4 interval_type character_set_name collation_name domain_schema "
     "domain_name udt_catalog udt_schema=pg_catalog udt_name is_identity=NO identity_generation identity_increment "
     "is_generated generation_expression is_updatable",
     ListStandardColumns},
    {13002, "constraint_column_usage",
     "table_catalog table_schema table_name column_name constraint_catalog constraint_schema constraint_name",
     ListColumnUsage<false>},
    {13003, "key_column_usage",
     "constraint_catalog constraint_schema constraint_name table_catalog table_schema table_name column_name "
     "ordinal_position:int4 position_in_unique_constraint:int4",
     ListColumnUsage<true>},
    {13004, "referential_constraints",
     "constraint_catalog constraint_schema constraint_name unique_constraint_catalog unique_constraint_schema "
     "unique_constraint_name match_option update_rule delete_rule"},
    {13005, "schemata", "catalog_name schema_name schema_owner", ListSchemata},
    {13006, "table_constraints",
     "constraint_catalog constraint_schema constraint_name table_catalog table_schema table_name constraint_type "
     "is_deferrable=NO initially_deferred=NO enforced=YES",
     ListTableConstraints},
    {13007, "tables", "table_catalog table_schema table_name table_type is_insertable_into is_typed=NO commit_action",
     ListStandardTables},
    {13008, "views",
     "table_catalog table_schema table_name view_definition check_option=NONE is_updatable=NO is_insertable_into=NO",
     ListStandardViews},
};

}  // namespace

std::span<const SystemRelation> InformationSchemaRelations() { return kStandardRelations; }

}  // namespace tailrace::pg_catalog
