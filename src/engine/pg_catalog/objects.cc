#include "engine/pg_catalog/objects.h"

#include <unordered_set>

#include "base/hash.h"
#include "engine/pg_catalog/relations.h"
#include "engine/stream.h"
#include "engine/table.h"
#include "plan/sql_function.h"
#include "sql/parser.h"
#include "sql/token_cursor.h"

namespace tailrace::pg_catalog {
namespace {

constexpr Oid kFirstUserOid = 16'384;

std::string QuotedNames(std::span<const Attribute> attributes, const ColumnList& columns) {
  std::vector<std::string> names;
  for (const size_t column : columns) names.push_back(QuoteName(attributes[column].name));
  return Join(names, ", ");
}

// Without the parentheses that ExprText puts around an operator.
std::string BareText(const Expr& expr, std::span<const std::string> names) {
  const std::string text = ExprText(expr, names);
  const bool is_enclosed = expr.kind == Expr::Kind::kAnd || expr.kind == Expr::Kind::kOr ||
                           (expr.kind == Expr::Kind::kCall && (!IsLetter(expr.name[0]) || expr.name == "in"));
  return is_enclosed ? text.substr(1, text.size() - 2) : text;
}

class ObjectLister {
 public:
  explicit ObjectLister(const Catalog& catalog) {
    for (const CatalogEntry& entry : catalog.Entries()) {
      if (entry.kind == ast::ObjectKind::kIndex) created_indexes_.insert(entry.indexed->name + '\0' + entry.name);
    }
    for (const CatalogEntry& entry : catalog.Entries()) {
      if (catalog.IsHidden(entry)) continue;
      if (entry.plan) AddRelation(entry);
      if (entry.function) AddFunction(entry);
    }
    AddSystemRelations(PgCatalogRelations(), kPgCatalog);
    AddSystemRelations(InformationSchemaRelations(), kInformationSchema);
  }

  Objects objects;

 private:
  // It fits an INTEGER, as some clients need. Of two names with one hash, the older object keeps the number.
  Oid NewOid(std::string_view name, Oid parent = 0) {
    constexpr Oid kRange = INT32_MAX - kFirstUserOid;
    auto offset = static_cast<Oid>(HashCombine(HashBytes(name), static_cast<uint64_t>(parent)) % kRange);
    while (!offsets_.insert(offset).second) offset = (offset + 1) % kRange;
    return kFirstUserOid + offset;
  }

  void AddRelation(const CatalogEntry& entry) {
    Class relation{.oid = NewOid(entry.name),
                   .name = entry.name,
                   .schema = kPublic,
                   .kind = Class::Kind::kView,
                   .statement = entry.definition};
    for (const PlanColumn& column : entry.plan->columns)
      relation.attributes.push_back({column.name, ColumnType::Of(column.type)});
    const bool is_table = entry.kind == ast::ObjectKind::kTable;
    if (is_table || entry.kind == ast::ObjectKind::kStream) {
      relation.kind = Class::Kind::kTable;
      relation.access_method = is_table ? kHeap.oid : kStreamMethod.oid;
      AddRules(is_table ? entry.RelationAs<Table>()->Definition() : entry.RelationAs<Stream>()->Definition(), relation);
    } else if (entry.kind == ast::ObjectKind::kMaterializedView) {
      relation.kind = Class::Kind::kMaterializedView;
      relation.access_method = kHeap.oid;
    }
    objects.classes.push_back(std::move(relation));
    if (!is_table && entry.kind != ast::ObjectKind::kMaterializedView) return;

    const size_t indexed = objects.classes.size() - 1;
    bool is_primary = is_table && entry.RelationAs<Table>()->HasPrimaryKey();
    for (const Index& index : entry.RelationAs<StoredRelation>()->NamedIndexes())
      AddIndex(index, indexed, std::exchange(is_primary, false));
  }

  void AddRules(const StreamDefinition& definition, Class& relation) {
    std::vector<std::string> names;
    for (const PlanColumn& column : definition.columns) names.push_back(QuoteName(column.name));
    for (size_t i = 0; i < std::min(relation.attributes.size(), definition.rules.size()); ++i) {
      const StreamDefinition::ColumnRule& rule = definition.rules[i];
      Attribute& attribute = relation.attributes[i];
      attribute.type = ColumnType::Of(definition.columns[i].type, rule.max_length);
      attribute.not_null = rule.not_null;
      attribute.is_generated = !rule.field;
      if (const ExprPtr& value = rule.computed ? rule.computed : rule.default_value)
        attribute.expression = BareText(*value, names);
      if (rule.IsArrivalTime()) attribute.expression = "proctime()";
    }
    for (const StreamDefinition::Check& check : definition.checks) {
      std::vector<bool> used(names.size());
      MarkColumns(*check.condition, used);
      Constraint constraint{.oid = NewOid("check " + check.name, relation.oid),
                            .name = check.name,
                            .kind = Constraint::Kind::kCheck,
                            .definition = fmt::format("CHECK ({})", ExprText(*check.condition, names)),
                            .pretty_definition = fmt::format("CHECK ({})", BareText(*check.condition, names))};
      for (size_t i = 0; i < used.size(); ++i) {
        if (used[i]) constraint.columns.push_back(i);
      }
      relation.constraints.push_back(std::move(constraint));
    }
  }

  void AddIndex(const Index& index, size_t indexed, bool is_primary) {
    Class& relation = objects.classes[indexed];
    relation.has_indexes = true;
    Class added{.oid = NewOid(index.name, relation.oid),
                .name = index.name,
                .schema = kPublic,
                .kind = Class::Kind::kIndex,
                .access_method = kBtree.oid,
                .indexed = indexed,
                .key = index.columns,
                .is_unique = index.unique,
                .is_primary = is_primary};
    for (const size_t column : index.columns)
      added.attributes.push_back({relation.attributes[column].name, relation.attributes[column].type});
    if (index.unique && !created_indexes_.contains(relation.name + '\0' + index.name)) {
      const std::string text = fmt::format("{} ({})", is_primary ? "PRIMARY KEY" : "UNIQUE",
                                           QuotedNames(relation.attributes, index.columns));
      relation.constraints.push_back({NewOid(index.name, added.oid), index.name,
                                      is_primary ? Constraint::Kind::kPrimaryKey : Constraint::Kind::kUnique,
                                      index.columns, added.oid, text, text});
    }
    objects.classes.push_back(std::move(added));
  }

  void AddFunction(const CatalogEntry& entry) {
    Procedure procedure{
        NewOid(entry.name), entry.function->name, {}, ColumnType::Of(entry.function->body->type), entry.definition};
    for (const Type type : entry.function->parameters) procedure.parameters.push_back(ColumnType::Of(type));
    objects.procedures.push_back(std::move(procedure));
  }

  void AddSystemRelations(std::span<const SystemRelation> relations, const Named& schema) {
    for (const SystemRelation& relation : relations) {
      if (relation.oid == 0) continue;
      const bool is_view = relation.oid >= kFirstViewOid;
      Class added{.oid = relation.oid,
                  .name = std::string(relation.name),
                  .schema = schema,
                  .kind = is_view ? Class::Kind::kView : Class::Kind::kTable,
                  .access_method = is_view ? 0 : kHeap.oid};
      const Rows empty(relation.columns);
      for (const Field& field : empty.Columns()) added.attributes.push_back({field.name, ColumnType::Of(field.type)});
      objects.classes.push_back(std::move(added));
    }
  }

  std::unordered_set<std::string> created_indexes_;  // The others belong to constraints.
  std::unordered_set<Oid> offsets_;
};

}  // namespace

Objects ListObjects(const Catalog& catalog) { return std::move(ObjectLister(catalog).objects); }

std::string QuoteName(std::string_view name) {
  return IsPlainName(name) && name == ToLower(name) ? std::string(name) : Quoted(name, '"');
}

std::string IndexDefinition(const Class& index, const Objects& objects, bool with_schema) {
  const Class& relation = objects.classes[index.indexed];
  return fmt::format("CREATE {}INDEX {} ON {}{} USING {} ({})", index.is_unique ? "UNIQUE " : "", QuoteName(index.name),
                     with_schema ? "public." : "", QuoteName(relation.name), kBtree.name,
                     QuotedNames(relation.attributes, index.key));
}

std::string ViewDefinition(const Class& view) {
  TokenCursor tokens(view.statement);
  if (!tokens.At("create")) return std::string(view.statement);  // A rule.
  for (int depth = 0; !tokens.At(Token::Kind::kEnd) && (depth > 0 || !tokens.At("as")); tokens.Take()) {
    depth += tokens.At("(") ? 1 : tokens.At(")") ? -1 : 0;
  }
  return fmt::format(" {};", view.statement.substr(tokens.Peek(1).offset));
}

std::string ParameterList(const Procedure& procedure) {
  const auto create = std::get<ast::CreateFunction>(ParseScript(procedure.statement)[0].node);
  std::vector<std::string> parts;
  for (size_t i = 0; i < procedure.parameters.size(); ++i) {
    const std::optional<ast::Name>& name = create.parameters[i].name;
    parts.push_back((name ? QuoteName(name->text) + " " : "") + FormatType(procedure.parameters[i].GetOid(), -1));
  }
  return Join(parts, ", ");
}

}  // namespace tailrace::pg_catalog
