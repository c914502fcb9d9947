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

}  // namespace tailrace
