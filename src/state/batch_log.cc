#include "state/batch_log.h"

#include <algorithm>

#include "base/serial.h"
#include "data/batch_codec.h"

namespace tailrace {

void BatchLog::Load(const SavedParts& saved, const std::function<void(Batch, int64_t)>& take) {
  for (const PartId id : saved.Parts()) {
    if (id.group != group_) continue;
    saved.Read(id, [&](std::string_view changes) {
      ForEachChange(changes, [&](std::string_view /*key*/, std::optional<std::string_view> value) {
        ByteReader in(value.value_or(""));
        const auto last = in.Get<int64_t>();
        Batch batch = GetBatch(in);
        NoteAppended(parts_[id.pane], batch.rows, last);
        take(std::move(batch), last);
      });
    });
  }
}

void BatchLog::Append(const Batch& batch, int64_t last) {
  if (parts_.empty()) parts_.try_emplace(0);
  if (parts_.rbegin()->second.rows >= kPartRows) parts_.try_emplace(parts_.rbegin()->first + 1);
  auto& [number, part] = *parts_.rbegin();

  ByteWriter value;
  value.Put(last);
  PutBatch(value, batch);
  Delta delta{.part = {number, group_}};
  delta.Put(ToBytes(part.rows), value.Bytes());
  sink_->Write(std::move(delta));
  NoteAppended(part, batch.rows, last);
}

void BatchLog::NoteAppended(Part& part, size_t rows, int64_t last) {
  part.rows += rows;
  part.last = std::max(part.last, last);
  rows_ += rows;
  least_last_ = std::min(least_last_, part.last);
}

void BatchLog::DropBefore(int64_t limit) {
  if (least_last_ < limit) DropIf([&](const Part& part) { return part.last < limit; });
}

void BatchLog::Clear() {
  if (!parts_.empty()) DropIf([](const Part& /*part*/) { return true; });
}

void BatchLog::DropIf(const std::function<bool(const Part&)>& is_spent) {
  least_last_ = INT64_MAX;
  for (auto part = parts_.begin(); part != parts_.end();) {
    if (!is_spent(part->second)) {
      least_last_ = std::min(least_last_, part++->second.last);
      continue;
    }
    if (sink_ != nullptr) sink_->Write({.part = {part->first, group_}, .replaces = true});
    rows_ -= part->second.rows;
    part = parts_.erase(part);
  }
}

size_t CountBatchBytes(const Batch& batch) {
  size_t bytes = batch.weights.Exists() ? batch.rows * sizeof(int64_t) : 0;
  for (const Column& column : batch.columns) {
    if (!column.Exists()) continue;
    WithStorage(column.GetType(), [&]<typename T>(std::type_identity<T>) {
      bytes += column.Size() * sizeof(T);
      if constexpr (std::is_same_v<T, std::string_view>) {
        for (size_t row = 0; row < column.Size(); ++row) bytes += column.IsNull(row) ? 0 : column.Get<T>(row).size();
      }
    });
  }
  return bytes;
}

}  // namespace tailrace
