#include "server/postgres/portal.h"

#include <algorithm>
#include <type_traits>

#include "server/postgres/replies.h"

namespace tailrace::postgres {
namespace {

size_t BytesOfRows(const Batch& batch) {
  size_t bytes = 0;
  for (const Column& column : batch.columns) {
    bytes += batch.rows * WithStorage(column.GetType(), []<typename T>(std::type_identity<T>) { return sizeof(T); });
    if (column.GetType().GetStorage() != Storage::kText) continue;
    for (size_t row = 0; row < batch.rows; ++row) {
      if (!column.IsNull(row)) bytes += column.Get<std::string_view>(row).size();
    }
  }
  return bytes;
}

}  // namespace

HeldRows::~HeldRows() {
  for (const Piece& piece : pieces_) held_.used -= piece.bytes;
}

void HeldRows::Notice(const std::string& text) { SendNotice(wire_, text); }

void HeldRows::Rows(const Batch& batch) {
  if (batch.rows == 0) return;
  const size_t bytes = BytesOfRows(batch);
  if (bytes > held_.limit - held_.used) {
    throw Error(sqlstate::kLimitExceeded, "the cursors and portals of a connection may hold {} bytes of rows",
                held_.limit)
        .WithHint("Read the result all at once, or close other cursors. The server's --max-held-size sets the limit.");
  }
  // A few rows of a file could keep all of its blocks alive, and those are not counted.
  pieces_.Push({batch.Detach(), bytes});
  held_.used += bytes;
}

int64_t HeldRows::GiveTo(Receiver& out, int64_t most) {
  int64_t count = 0;
  while (count < most && !pieces_.Empty()) {
    const Piece& piece = pieces_[0];
    const size_t rows = std::min<size_t>(most - count, piece.batch.rows - given_);
    out.Rows(piece.batch.Slice(given_, rows));
    count += static_cast<int64_t>(rows);
    given_ += rows;
    if (given_ < piece.batch.rows) break;
    held_.used -= piece.bytes;
    pieces_.Pop(1);
    given_ = 0;
  }
  return count;
}

}  // namespace tailrace::postgres
