#include "data/row_codec.h"

namespace tailrace {

void PutRow(ByteWriter& out, std::span<const Column> columns, size_t row) {
  for (const Column& column : columns) {
    out.Put(column.IsNull(row));
    if (column.IsNull(row)) continue;
    WithStorage(column.GetType(), [&]<typename T>(std::type_identity<T>) { out.Put(column.Get<T>(row)); });
  }
}

void GetRow(ByteReader& in, std::span<Column> columns, size_t row) {
  for (Column& column : columns) {
    if (in.Get<bool>()) {
      column.SetNull(row);
    } else {
      WithStorage(column.GetType(), [&]<typename T>(std::type_identity<T>) { column.Set(row, in.Get<T>()); });
    }
  }
}

Column PackRows(const Batch& batch) {
  Column packed(TypeId::kBytea, batch.rows);
  ByteWriter out;
  for (size_t row = 0; row < batch.rows; ++row) {
    out.Bytes().clear();
    PutRow(out, batch.columns, row);
    packed.Set(row, out.Bytes());
  }
  return packed;
}

void PutBatch(ByteWriter& out, const Batch& batch) {
  out.Put<uint64_t>(batch.rows);
  out.Put<uint64_t>(batch.columns.size());
  for (const Column& column : batch.columns) out.Put(column.GetType());
  out.Put(batch.weights.Exists());
  for (size_t row = 0; row < batch.rows; ++row) {
    PutRow(out, batch.columns, row);
    if (batch.weights.Exists()) out.Put(batch.Weight(row));
  }
}

Batch GetBatch(ByteReader& in) {
  Batch batch{.rows = in.Get<uint64_t>()};
  for (auto left = in.Get<uint64_t>(); left > 0; --left) batch.columns.emplace_back(in.Get<Type>(), batch.rows);
  if (in.Get<bool>()) batch.weights = Column(TypeId::kBigInt, batch.rows);
  for (size_t row = 0; row < batch.rows; ++row) {
    GetRow(in, batch.columns, row);
    if (batch.weights.Exists()) batch.weights.Set(row, in.Get<int64_t>());
  }
  return batch;
}

}  // namespace tailrace
