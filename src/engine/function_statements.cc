#include "engine/session.h"
#include "plan/sql_function.h"
#include "sql/function_parser.h"

// CREATE FUNCTION.
namespace tailrace {

void Execute(const ast::CreateFunction& create, const std::string& text, Session& session) {
  session.CheckCanDefine("CREATE FUNCTION");
  const ast::Name signature = Signature(create.name, create.parameters);
  const CatalogEntry* old = session.catalog.Find(signature);
  if (old != nullptr && !create.or_replace) {
    throw Error(sqlstate::kDuplicateFunction, "function {} already exists", signature.text).At(signature.offset);
  }
  if (old != nullptr) session.catalog.CheckUnused(session.catalog.Get(signature, ast::ObjectKind::kFunction));

  Resolver resolver(session);
  resolver.replaced = old;
  CatalogEntry entry{ast::ObjectKind::kFunction, signature.text, text};
  entry.function = BindFunction(create, resolver);
  entry.reads = resolver.reads;
  if (old != nullptr) session.catalog.Remove({old->name});
  session.AddToCatalog(std::move(entry));
  if (old != nullptr) session.database.LetGoOfRemoved();
}

}  // namespace tailrace
