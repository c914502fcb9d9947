#include "server/postgres/copy_reader.h"

#include <algorithm>

#include "base/error.h"

namespace tailrace::postgres {

void RowCopyReader::Add(std::string_view bytes) {
  constexpr size_t kDecodedAtOnce = size_t{64} << 10;
  pending_ += bytes;
  // A long record is looked at again only once it has doubled.
  if (pending_.size() >= kDecodedAtOnce + 2 * undecoded_) DecodePending(/*is_last=*/false);
}

Upload RowCopyReader::Finish(std::vector<ast::Option>& options) {
  DecodePending(/*is_last=*/true);
  CloseBatch();
  options.clear();
  return {.rows = std::move(rows_)};
}

void RowCopyReader::DecodePending(bool is_last) {
  try {
    pending_.erase(0, Decode(pending_, is_last));
    undecoded_ = pending_.size();
  } catch (const Error& error) {
    throw error.In(fmt::format("COPY {}, line {}{}", target_.name, line_, field_ ? ", column " + field_->name : ""));
  }
}

size_t RowCopyReader::AddRow() {
  if (batch_.rows == capacity_) {
    constexpr size_t kValuesInBatch = size_t{1} << 17;
    CloseBatch();
    // The first is small, for the many copies that are.
    const size_t most = std::clamp<size_t>(kValuesInBatch / std::max<size_t>(target_.columns.size(), 1), 16, 16384);
    capacity_ = rows_.empty() ? std::min<size_t>(most, 256) : most;
    for (const Field& field : target_.columns) batch_.columns.emplace_back(field.type, capacity_);
    batch_.provenance = {unit_, 0, Column(TypeId::kBigInt, capacity_)};
  }
  batch_.provenance.numbers.Set(batch_.rows, line_);
  return batch_.rows++;
}

void RowCopyReader::CloseBatch() {
  const size_t rows = std::exchange(batch_.rows, capacity_);
  if (rows > 0) rows_.push_back(batch_.Slice(0, rows));
  batch_ = {};
}

}  // namespace tailrace::postgres
