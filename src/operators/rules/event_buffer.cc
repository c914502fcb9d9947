#include "operators/rules/event_buffer.h"

namespace tailrace {

EventBuffer::EventBuffer(const RuleSet& rules) : schema_(rules.Columns()) {
  for (size_t rule = 0; rule < rules.heads.size(); ++rule) columns_of_.push_back(rules.ColumnsOf(rule));
}

void EventBuffer::Hold(const Batch& rows) {
  Batch room{.rows = 2 * rows.rows + 16};
  for (size_t i = 0; i < schema_.size(); ++i) {
    Column& column = room.columns.emplace_back(schema_[i].type, room.rows);
    if (rows.rows > 0) column.CopyRows(rows.columns[i], AllRows(rows.rows));
  }
  rows_ = rows.rows;
  room_ = std::move(room);
}

size_t EventBuffer::Append(int64_t instant, size_t rule, std::span<const Column* const> attributes) {
  if (rows_ == room_.rows) Hold(room_);
  const size_t row = rows_++;
  room_.columns[0].Set(row, instant);
  for (size_t other = 0; other < columns_of_.size(); ++other) {
    for (size_t i = 1; other != rule && i < columns_of_[other].size(); ++i)
      room_.columns[columns_of_[other][i]].SetNull(row);
  }
  if (columns_of_.size() > 1) room_.columns.back().Set(row, static_cast<int64_t>(rule));
  size_t bytes = 0;
  for (size_t i = 0; i < attributes.size(); ++i) {
    Column& column = room_.columns[columns_of_[rule][i + 1]];
    if (attributes[i]->IsNull(0)) {
      column.SetNull(row);
      continue;
    }
    WithStorage(column.GetType(), [&]<typename T>(std::type_identity<T>) {
      const T value = attributes[i]->Get<T>(0);
      if constexpr (std::is_same_v<T, std::string_view>) bytes += value.size();
      column.Set(row, value);
    });
  }
  return bytes;
}

Batch EventBuffer::EventsOf(size_t rule, size_t first) const {
  return room_.Project(columns_of_[rule]).Slice(first, rows_ - first);
}

Batch EventBuffer::TakeFirst(size_t count) {
  if (count == 0) return {};
  Batch taken = room_.Slice(0, count);
  if (count < rows_) {
    Hold(room_.Slice(count, rows_ - count).Detach());
  } else {
    room_ = {};
    rows_ = 0;
  }
  return taken;
}

}  // namespace tailrace
