#include "engine/recovery/change.h"

#include "engine/recovery/recovery.h"
#include "engine/session.h"

namespace tailrace {

void ReplaceObject(const CatalogEntry& old, const std::vector<const ast::Statement*>&, Session&) {
  throw Error(sqlstate::kNotSupported, "\"{}\" has another definition in the data folder", old.name);
}
void NoteKept(const CatalogEntry&, Session&) {}

}  // namespace tailrace
