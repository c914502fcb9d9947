#include "engine/pg_catalog/relations.h"
#include "engine/session.h"
#include "engine/settings.h"
#include "sql/token_cursor.h"

// The relations of the schema pg_catalog.
namespace tailrace::pg_catalog {
namespace {

constexpr Oid kOperatorClass = 9001;
constexpr Named kSqlLanguage{14, "sql"};

// From 1, as PostgreSQL counts columns.
std::string ColumnNumbers(const ColumnList& columns, std::string_view separator) {
  std::vector<std::string> numbers;
  for (const size_t column : columns) numbers.push_back(std::to_string(column + 1));
  return Join(numbers, separator);
}

std::string VectorOf(Oid value, size_t count) { return Join(std::vector(count, std::to_string(value)), " "); }

void ListAccessMethods(SystemCatalog& /*catalog*/, Rows& rows) {
  for (const Named& method : {kHeap, kBtree, kStreamMethod}) {
    rows.Add({{"oid", method.oid}, {"amname", method.name}, {"amtype", method.oid == kBtree.oid ? 'i' : 't'}});
  }
}

void ListAttributes(SystemCatalog& catalog, Rows& rows) {
  for (const Class& relation : catalog.GetObjects().classes) {
    int number = 0;
    for (const Attribute& attribute : relation.attributes) {
      const ColumnType& type = attribute.type;
      const int length = type.is_array ? -1 : type.base->length;
      rows.Add({{"attrelid", relation.oid},
                {"attname", attribute.name},
                {"atttypid", type.GetOid()},
                {"attlen", length},
                {"attnum", ++number},
                {"attndims", type.is_array ? 1 : 0},
                {"atttypmod", type.modifier},
                {"attstorage", length < 0 ? 'x' : 'p'},
                {"attnotnull", attribute.not_null},
                {"atthasdef", !attribute.expression.empty()},
                {"attgenerated", attribute.is_generated ? "s" : ""},
                {"attcollation", type.base->Collation()}});
    }
  }
}

void ListDefaults(SystemCatalog& catalog, Rows& rows) {
  Oid oid = 0;
  for (const Class& relation : catalog.GetObjects().classes) {
    for (size_t i = 0; i < relation.attributes.size(); ++i) {
      const std::string& expression = relation.attributes[i].expression;
      if (!expression.empty())
        rows.Add({{"oid", ++oid}, {"adrelid", relation.oid}, {"adnum", i + 1}, {"adbin", expression}});
    }
  }
}

void ListClasses(SystemCatalog& catalog, Rows& rows) {
  for (const Class& relation : catalog.GetObjects().classes) {
    const bool has_identity = relation.kind == Class::Kind::kTable || relation.kind == Class::Kind::kMaterializedView;
    rows.Add({{"oid", relation.oid},
              {"relname", relation.name},
              {"relnamespace", relation.schema.oid},
              {"relam", relation.access_method},
              {"relhasindex", relation.has_indexes},
              {"relkind", static_cast<char>(relation.kind)},
              {"relnatts", relation.attributes.size()},
              {"relchecks", std::ranges::count(relation.constraints, Constraint::Kind::kCheck, &Constraint::kind)},
              {"relreplident", has_identity ? 'd' : 'n'}});
  }
}

void ListCollations(SystemCatalog& /*catalog*/, Rows& rows) {
  for (const Named& collation : {Named{kDefaultCollation, "default"}, Named{950, "C"}, Named{951, "POSIX"}}) {
    rows.Add({{"oid", collation.oid}, {"collname", collation.name}});
  }
}

void ListConstraints(SystemCatalog& catalog, Rows& rows) {
  for (const Class& relation : catalog.GetObjects().classes) {
    for (const Constraint& constraint : relation.constraints) {
      rows.Add({{"oid", constraint.oid},
                {"conname", constraint.name},
                {"contype", static_cast<char>(constraint.kind)},
                {"conrelid", relation.oid},
                {"conindid", constraint.index},
                {"conkey", "{" + ColumnNumbers(constraint.columns, ",") + "}"}});
    }
  }
}

void ListDatabases(SystemCatalog& catalog, Rows& rows) {
  rows.Add({{"datname", catalog.GetSession().identity.database}});
}

void ListIndexKeys(SystemCatalog& catalog, Rows& rows) {
  const std::vector<Class>& classes = catalog.GetObjects().classes;
  for (const Class& index : classes) {
    if (index.kind != Class::Kind::kIndex) continue;
    const size_t width = index.key.size();
    rows.Add({{"indexrelid", index.oid},
              {"indrelid", classes[index.indexed].oid},
              {"indnatts", width},
              {"indnkeyatts", width},
              {"indisunique", index.is_unique},
              {"indisprimary", index.is_primary},
              {"indkey", ColumnNumbers(index.key, " ")},
              {"indcollation", VectorOf(0, width)},
              {"indclass", VectorOf(kOperatorClass, width)},
              {"indoption", VectorOf(0, width)}});
  }
}

void ListIndexDefinitions(SystemCatalog& catalog, Rows& rows) {
  const Objects& objects = catalog.GetObjects();
  for (const Class& index : objects.classes) {
    if (index.kind != Class::Kind::kIndex) continue;
    rows.Add({{"tablename", objects.classes[index.indexed].name},
              {"indexname", index.name},
              {"indexdef", IndexDefinition(index, objects, /*with_schema=*/true)}});
  }
}

void ListKeywords(SystemCatalog& /*catalog*/, Rows& rows) {
  for (const std::string_view word : ReservedWords()) rows.Add({{"word", word}});
}

void ListLanguages(SystemCatalog& /*catalog*/, Rows& rows) {
  rows.Add({{"oid", kSqlLanguage.oid}, {"lanname", kSqlLanguage.name}});
}

void ListMaterializedViews(SystemCatalog& catalog, Rows& rows) {
  for (const Class& view : catalog.GetObjects().classes) {
    if (view.kind != Class::Kind::kMaterializedView) continue;
    rows.Add({{"matviewname", view.name},
              {"matviewowner", kOwner.name},
              {"hasindexes", view.has_indexes},
              {"definition", ViewDefinition(view)}});
  }
}

void ListNamespaces(SystemCatalog& /*catalog*/, Rows& rows) {
  for (const Named& schema : kSchemas) rows.Add({{"oid", schema.oid}, {"nspname", schema.name}});
}

void ListOperatorClasses(SystemCatalog& /*catalog*/, Rows& rows) {
  rows.Add({{"oid", kOperatorClass}, {"opcmethod", kBtree.oid}});
}

void ListProcedures(SystemCatalog& catalog, Rows& rows) {
  for (const Procedure& procedure : catalog.GetObjects().procedures) {
    std::vector<std::string> types;
    for (const ColumnType& type : procedure.parameters) types.push_back(std::to_string(type.GetOid()));
    rows.Add({{"oid", procedure.oid},
              {"proname", procedure.name},
              {"prolang", kSqlLanguage.oid},
              {"pronargs", types.size()},
              {"prorettype", procedure.result.GetOid()},
              {"proargtypes", Join(types, " ")},
              {"prosrc", procedure.statement}});
  }
}

// A connection learns of no other user than its own.
template <bool kAsUsers>
void ListRoles(SystemCatalog& catalog, Rows& rows) {
  const auto add = [&](Oid oid, std::string_view name, bool is_admin) {
    rows.Add({{kAsUsers ? "usesysid" : "oid", oid},
              {kAsUsers ? "usename" : "rolname", name},
              {kAsUsers ? "usesuper" : "rolsuper", is_admin}});
  };
  const Identity& identity = catalog.GetSession().identity;
  const bool is_owner = identity.user == kOwner.name;
  add(is_owner ? kOwner.oid : kConnectedRole, identity.user, identity.role == Role::kAdmin);
  if (!is_owner) add(kOwner.oid, kOwner.name, true);
}

void ListSettingRows(SystemCatalog& catalog, Rows& rows) {
  for (const ListedSetting& setting : ListSettings(catalog.GetSession())) {
    rows.Add({{"name", setting.name},
              {"setting", setting.value},
              {"short_desc", setting.about},
              {"context", setting.can_change ? "user" : "internal"}});
  }
}

void ListTables(SystemCatalog& catalog, Rows& rows) {
  for (const Class& table : catalog.GetObjects().classes) {
    if (table.kind != Class::Kind::kTable) continue;
    rows.Add({{"schemaname", table.schema.name},
              {"tablename", table.name},
              {"tableowner", kOwner.name},
              {"hasindexes", table.has_indexes}});
  }
}

void ListTypes(SystemCatalog& /*catalog*/, Rows& rows) {
  for (const BaseType& base : BaseTypes()) {
    rows.Add({{"oid", base.oid},
              {"typname", base.name},
              {"typlen", base.length},
              {"typbyval", base.length > 0 && base.length <= 8},
              {"typcategory", base.category},
              {"typarray", base.array},
              {"typinput", base.input},
              {"typstorage", base.length < 0 ? 'x' : 'p'},
              {"typcollation", base.Collation()}});
    rows.Add({{"oid", base.array},
              {"typname", ColumnType{&base, true}.Name()},
              {"typlen", -1},
              {"typcategory", 'A'},
              {"typelem", base.oid},
              {"typinput", kArrayInput},
              {"typstorage", 'x'},
              {"typcollation", base.Collation()}});
  }
}

void ListViews(SystemCatalog& catalog, Rows& rows) {
  for (const Class& view : catalog.GetObjects().classes) {
    if (view.kind != Class::Kind::kView) continue;
    rows.Add({{"schemaname", view.schema.name},
              {"viewname", view.name},
              {"viewowner", kOwner.name},
              {"definition", ViewDefinition(view)}});
  }
}

// In the defaults, 10 is kOwner, 11 kPgCatalog and 2200 kPublic.
constexpr SystemRelation kPgRelations[] = {
    {2601, "pg_am", "oid:oid amname amtype", ListAccessMethods},
    {2604, "pg_attrdef", "oid:oid adrelid:oid adnum:int2 adbin", ListDefaults},
    {1249, "pg_attribute",
     "attrelid:oid attname atttypid:oid attstattarget:int4=-1 attlen:int2 attnum:int2 attndims:int4 atttypmod:int4 "
     "attstorage attcompression= attnotnull:bool atthasdef:bool atthasmissing:bool=f attidentity= attgenerated "
     "attisdropped:bool=f attislocal:bool=t attinhcount:int4=0 attcollation:oid attacl:text[] attoptions:text[] "
     "attfdwoptions:text[]",
     ListAttributes},
    {1259, "pg_class",
     "oid:oid relname relnamespace:oid reltype:oid=0 reloftype:oid=0 relowner:oid=10 relam:oid relfilenode:oid=0 "
     "reltablespace:oid=0 relpages:int4=0 reltuples:real=-1 relallvisible:int4=0 reltoastrelid:oid=0 relhasindex:bool "
     "relisshared:bool=f relpersistence=p relkind relnatts:int2 relchecks:int2 relhasrules:bool=f "
     "relhastriggers:bool=f relhassubclass:bool=f relrowsecurity:bool=f relforcerowsecurity:bool=f "
     "relispopulated:bool=t relreplident relispartition:bool=f relacl:text[] reloptions:text[] relpartbound",
     ListClasses},
    {3456, "pg_collation",
     "oid:oid collname collnamespace:oid=11 collowner:oid=10 collprovider=c collisdeterministic:bool=t "
     "collencoding:int4=-1 collcollate=C collctype=C colliculocale",
     ListCollations},
    {2606, "pg_constraint",
     "oid:oid conname connamespace:oid=2200 contype condeferrable:bool=f condeferred:bool=f convalidated:bool=t "
     "conrelid:oid contypid:oid=0 conindid:oid conparentid:oid=0 confrelid:oid=0 confupdtype confdeltype confmatchtype "
     "conislocal:bool=t coninhcount:int4=0 connoinherit:bool=f conkey:int2[] confkey:int2[] conbin",
     ListConstraints},
    {1262, "pg_database",
     "oid:oid=5 datname datdba:oid=10 encoding:int4=6 datlocprovider=c datistemplate:bool=f datallowconn:bool=t "
     "datconnlimit:int4=-1 dattablespace:oid=0 datcollate=C datctype=C daticulocale datacl:text[]",
     ListDatabases},
    {0, "pg_get_keywords", "word catcode=R barelabel:bool=f catdesc=reserved", ListKeywords},
    {2610, "pg_index",
     "indexrelid:oid indrelid:oid indnatts:int2 indnkeyatts:int2 indisunique:bool indnullsnotdistinct:bool=f "
     "indisprimary:bool indisexclusion:bool=f indimmediate:bool=t indisclustered:bool=f indisvalid:bool=t "
     "indcheckxmin:bool=f indisready:bool=t indislive:bool=t indisreplident:bool=f indkey:int2vector "
     "indcollation:oidvector indclass:oidvector indoption:int2vector indexprs indpred",
     ListIndexKeys},
    {12001, "pg_indexes", "schemaname=public tablename indexname tablespace indexdef", ListIndexDefinitions},
    {2612, "pg_language", "oid:oid lanname lanowner:oid=10 lanispl:bool=f lanpltrusted:bool=t", ListLanguages},
    {12002, "pg_matviews",
     "schemaname=public matviewname matviewowner tablespace hasindexes:bool ispopulated:bool=t definition",
     ListMaterializedViews},
    {2615, "pg_namespace", "oid:oid nspname nspowner:oid=10 nspacl:text[]", ListNamespaces},
    {2616, "pg_opclass",
     "oid:oid opcmethod:oid opcname=default_ops opcnamespace:oid=11 opcowner:oid=10 opcdefault:bool=t",
     ListOperatorClasses},
    {1255, "pg_proc",
     "oid:oid proname pronamespace:oid=2200 proowner:oid=10 prolang:oid provariadic:oid=0 prokind=f prosecdef:bool=f "
     "proretset:bool=f provolatile=s proparallel=s pronargs:int2 pronargdefaults:int2=0 prorettype:oid "
     "proargtypes:oidvector proallargtypes:oid[] proargmodes:text[] proargnames:text[] prosrc prosqlbody proacl:text[]",
     ListProcedures},
    {12003, "pg_roles",
     "rolname rolsuper:bool rolinherit:bool=t rolcreaterole:bool=f rolcreatedb:bool=f rolcanlogin:bool=t "
     "rolreplication:bool=f rolconnlimit:int4=-1 rolvaliduntil:timestamptz rolbypassrls:bool=f rolconfig:text[] "
     "oid:oid",
     ListRoles<false>},
    {12004, "pg_settings", "name setting unit short_desc context", ListSettingRows},
    {12005, "pg_tables",
     "schemaname tablename tableowner tablespace hasindexes:bool hasrules:bool=f hastriggers:bool=f rowsecurity:bool=f",
     ListTables},
    {1247, "pg_type",
     "oid:oid typname typnamespace:oid=11 typowner:oid=10 typlen:int2 typbyval:bool=f typtype=b typcategory "
     "typisdefined:bool=t typdelim=, typrelid:oid=0 typelem:oid=0 typarray:oid=0 typinput:regproc typstorage "
     "typnotnull:bool=f typbasetype:oid=0 typtypmod:int4=-1 typndims:int4=0 typcollation:oid typdefault typacl:text[]",
     ListTypes},
    {12006, "pg_user", "usename usesysid:oid usecreatedb:bool=f usesuper:bool userepl:bool=f", ListRoles<true>},
    {12007, "pg_views", "schemaname viewname viewowner definition", ListViews},

    {1261, "pg_auth_members", "roleid:oid member:oid grantor:oid admin_option:bool"},
    {12008, "pg_cursors", "name statement is_holdable:bool is_binary:bool is_scrollable:bool"},
    {2608, "pg_depend", "classid:oid objid:oid objsubid:int4 refclassid:oid refobjid:oid refobjsubid:int4 deptype"},
    {2609, "pg_description", "objoid:oid classoid:oid objsubid:int4 description"},
    {3501, "pg_enum", "oid:oid enumtypid:oid enumsortorder:real enumlabel"},
    {3079, "pg_extension", "oid:oid extname extowner:oid extnamespace:oid extrelocatable:bool extversion"},
    {2611, "pg_inherits", "inhrelid:oid inhparent:oid inhseqno:int4 inhdetachpending:bool"},
    {3256, "pg_policy", "oid:oid polname polrelid:oid polcmd polpermissive:bool polroles:oid[] polqual polwithcheck"},
    {6104, "pg_publication",
     "oid:oid pubname pubowner:oid puballtables:bool pubinsert:bool pubupdate:bool pubdelete:bool pubtruncate:bool "
     "pubviaroot:bool"},
    {6237, "pg_publication_namespace", "oid:oid pnpubid:oid pnnspid:oid"},
    {6106, "pg_publication_rel", "oid:oid prpubid:oid prrelid:oid prqual prattrs:int2vector"},
    {3541, "pg_range", "rngtypid:oid rngsubtype:oid rngmultitypid:oid rngcollation:oid"},
    {2618, "pg_rewrite", "oid:oid rulename ev_class:oid ev_type ev_enabled is_instead:bool"},
    {2224, "pg_sequence",
     "seqrelid:oid seqtypid:oid seqstart:int8 seqincrement:int8 seqmax:int8 seqmin:int8 seqcache:int8 seqcycle:bool"},
    {2396, "pg_shdescription", "objoid:oid classoid:oid description"},
    {3381, "pg_statistic_ext",
     "oid:oid stxrelid:oid stxname stxnamespace:oid stxowner:oid stxstattarget:int4 stxkeys:int2vector stxkind:text[]"},
    {1213, "pg_tablespace", "oid:oid spcname spcowner:oid spcacl:text[] spcoptions:text[]"},
    {2620, "pg_trigger",
     "oid:oid tgrelid:oid tgparentid:oid tgname tgfoid:oid tgenabled tgisinternal:bool tgconstraint:oid"},
};

}  // namespace

std::span<const SystemRelation> PgCatalogRelations() { return kPgRelations; }

}  // namespace tailrace::pg_catalog
