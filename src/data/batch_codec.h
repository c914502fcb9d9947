#pragma once

#include <span>

#include "base/bytes.h"
#include "data/batch.h"

// Batches as bytes that every later version reads: a column at a time, with types, weights, instants and provenance.
// Columns that are absent or constant stay so. Equal batches give equal bytes, whatever lies under their NULLs.
namespace tailrace {

void PutBatch(ByteWriter& out, const Batch& batch);
// The batch owns its text. Throws if the bytes are no batch. Damage to a value is for a checksum to find.
Batch GetBatch(ByteReader& in);

void PutWave(ByteWriter& out, std::span<const Batch> wave);
Wave GetWave(ByteReader& in);

}  // namespace tailrace
