#pragma once

#include <memory>

#include "engine/recovery/records.h"
#include "sql/ast.h"

namespace tailrace {

struct CatalogEntry;
struct Session;

// Opens the data folder, and brings a new session to where the last run was: it executes the definitions again,
// restores the last checkpoint into what they have built, and repeats the steps of the journal.
void Recover(Session& session);

// For a checkpoint.
Image DescribeSession(Session& session);

// Whether the statement adds to the catalog.
bool IsDefinition(const ast::Statement& statement);
// Executes one that does, so that it is kept.
void ExecuteDefinition(const ast::Statement& statement, Session& session);

// This run answers for the object, though an earlier one made it: the end of the script starts and ends its inputs.
void Claim(const CatalogEntry& entry, Session& session);

}  // namespace tailrace
