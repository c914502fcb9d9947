#pragma once

#include "base/bytes.h"
#include "data/batch.h"

// Rows as self-contained bytes. Equal bytes mean identical rows, and the reverse.
namespace tailrace {

void PutRow(ByteWriter& out, std::span<const Column> columns, size_t row);
// Text is copied.
void GetRow(ByteReader& in, std::span<Column> columns, size_t row);

// Each row as one BYTEA.
Column PackRows(const Batch& batch);

}  // namespace tailrace
