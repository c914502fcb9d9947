#include "state/row_queue.h"

#include <bit>

#include "data/compact_bytes.h"
#include "data/value_text.h"

namespace tailrace {

CellFormat::CellFormat(std::vector<Type> types, std::vector<size_t> stored, size_t flags)
    : types_(std::move(types)), stored_(std::move(stored)), cells_(types_.size()) {
  size_t word = 0;
  for (const size_t column : stored_) {
    const Storage storage = types_[column].GetStorage();
    cells_[column] = {.word = word, .storage = storage};
    if (storage == Storage::kText) text_words_.push_back(word);
    word += storage == Storage::kText || storage == Storage::kWide ? 2 : 1;
  }
  first_flag_ = word * sizeof(int64_t);
  for (const size_t column : stored_) cells_[column].null = first_flag_++;
  words_ = (first_flag_ + flags + sizeof(int64_t) - 1) / sizeof(int64_t);
}

std::vector<int64_t> CellFormat::Pack(const Batch& batch) const {
  std::vector<int64_t> rows(batch.rows * words_);
  for (const size_t index : stored_) {
    const Column& column = batch.columns[index];
    const Cell& cell = cells_[index];
    WithStorage(column.GetType(), [&]<typename T>(std::type_identity<T>) {
      const T* values = column.Values<T>();
      const bool* nulls = column.Nulls();
      int64_t* row = rows.data();
      for (size_t i = 0; i < batch.rows; ++i, row += words_) {
        if (nulls != nullptr && nulls[i]) {
          reinterpret_cast<uint8_t*>(row)[cell.null] = 1;
        } else if constexpr (std::is_same_v<T, std::string_view>) {
          row[cell.word] = std::bit_cast<int64_t>(values[i].data());
          row[cell.word + 1] = std::ssize(values[i]);
        } else {
          std::memcpy(row + cell.word, values + i, sizeof(T));
        }
      }
    });
  }
  return rows;
}

void RowQueue::Append(const int64_t* row) {
  const size_t start = words_.size();
  if (words_.capacity() == 0) words_.reserve(4 * format_.words_);
  words_.insert(words_.end(), row, row + format_.words_);
  for (const size_t word : format_.text_words_) {
    words_[start + word] = text_dropped_ + std::ssize(text_);
    text_ += std::string_view(std::bit_cast<const char*>(row[word]), row[word + 1]);
  }
  ++end_;
}

int64_t RowQueue::TextOffset(int64_t position) const {
  if (position == end_ || format_.text_words_.empty()) return text_dropped_ + std::ssize(text_);
  return Row(position)[format_.text_words_[0]];
}

bool RowQueue::Raise(int64_t position, size_t flag) {
  if (std::exchange(Flags(position)[flag], 1) != 0) return false;
  if (log_ != nullptr && position < log_->saved_end) log_->raised.emplace_back(position, flag);
  return true;
}

// Rows are moved once half of them are gone, which is a constant cost for each.
void RowQueue::DropBefore(int64_t position) {
  begin_ = std::max(begin_, position);
  if (begin_ - first_stored_ < end_ - begin_) return;
  if (!format_.text_words_.empty()) {
    const int64_t first_kept = TextOffset(begin_);
    text_.erase(0, first_kept - std::exchange(text_dropped_, first_kept));
    if (text_.capacity() > 4 * text_.size() + 256) text_.shrink_to_fit();
  }
  words_.erase(words_.begin(), words_.begin() + (Row(begin_) - words_.data()));
  first_stored_ = begin_;
  if (words_.capacity() > 4 * words_.size() + 16 * format_.words_) words_.shrink_to_fit();
}

std::string RowQueue::Describe(int64_t position, std::span<const size_t> columns,
                               std::span<const std::string> names) const {
  Batch row{.rows = 1};
  std::vector<std::string> shown;
  for (const size_t column : columns) {
    Read(position, column, ValueSlot::Of(row.columns.emplace_back(format_.types_[column], 1)));
    shown.push_back(names[column]);
  }
  return RowText(row, shown, 0);
}

void RowQueue::SaveFrom(int64_t from, const Raised& raised, ByteWriter& out) const {
  for (const int64_t position : {begin_, from, end_}) PutCompact(out, position);
  for (const int64_t* word = Row(from); word != Row(end_); ++word) PutCompact(out, *word);
  PutCompact(out, TextOffset(from));
  out.PutText(std::string_view(text_).substr(TextOffset(from) - text_dropped_));
  out.PutCount(raised.size());
  for (const auto& [position, flag] : raised) {
    PutCompact(out, position);
    out.PutCount(flag);
  }
}

void RowQueue::Restore(ByteReader& in) {
  const auto begin = GetCompact<int64_t>(in);
  const auto from = GetCompact<int64_t>(in);
  const bool is_whole = from == begin;
  if (is_whole) first_stored_ = begin_ = begin;
  end_ = GetCompact<int64_t>(in);
  for (size_t left = (end_ - from) * format_.words_; left > 0; --left) words_.push_back(GetCompact<int64_t>(in));
  if (const auto offset = GetCompact<int64_t>(in); is_whole) text_dropped_ = offset;
  text_ += in.GetText();
  for (uint64_t left = in.GetCount(); left > 0; --left) {
    const auto position = GetCompact<int64_t>(in);
    Raise(position, in.GetCount());
  }
  if (!is_whole) DropBefore(begin);
}

}  // namespace tailrace
