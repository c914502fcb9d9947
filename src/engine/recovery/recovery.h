#pragma once

#include <memory>
#include <span>

#include "engine/recovery/records.h"
#include "sql/ast.h"

namespace tailrace {

struct CatalogEntry;
struct Session;

// Opens the data folder, and brings a new session to where the last run was: it executes the definitions again,
// restores the last checkpoint into what they have built, and repeats the steps of the journal.
// A stream for which the script only sets other limits or policies takes those, and keeps all that it has.
void Recover(std::span<const ast::Statement* const> script, Session& session);

// For a checkpoint.
Image DescribeSession(Session& session);

// This run answers for the object, though an earlier one made it: the end of the script starts and ends its inputs.
void Claim(const CatalogEntry& entry, Session& session);

}  // namespace tailrace
