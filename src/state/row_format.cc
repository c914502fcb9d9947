#include "state/row_format.h"

#include <algorithm>
#include <numeric>

#include "base/hash.h"
#include "base/prefetch.h"
#include "data/interval.h"
#include "data/ordered_bytes.h"
#include "state/stored_record.h"

namespace tailrace {
namespace {

// Text outside the key and the order starts with its length plus one, or with this and four bytes of length.
constexpr uint8_t kLongText = 0xFE;
constexpr size_t kLongTextHeader = 5;
constexpr size_t kRowsAhead = 8;

char* PutCounted(char* out, std::string_view text) {
  if (text.size() + 1 < kLongText) {
    *out++ = static_cast<char>(text.size() + 1);
  } else {
    *out = static_cast<char>(kLongText);
    StoreUnaligned(out + 1, static_cast<uint32_t>(text.size()));
    out += kLongTextHeader;
  }
  return out + text.copy(out, text.size());
}

std::string_view CountedText(const char* in) {
  const auto tag = static_cast<uint8_t>(*in);
  if (tag != kLongText) return {in + 1, tag - size_t{1}};
  return {in + kLongTextHeader, LoadUnaligned<uint32_t>(in + 1)};
}

// Loads the eight bytes that end with the value. Before it there is always at least the record's header.
int64_t TakeInteger(const char*& in, bool descending) {
  const size_t size = ordered::IntegerSize(*in);
  const uint64_t sign = static_cast<uint8_t>(*in) < ordered::kMiddle ? ~uint64_t{0} : 0;
  in += 1 + size;
  const uint64_t mask = size == 8 ? ~uint64_t{0} : (uint64_t{1} << 8 * size) - 1;
  const uint64_t bits = (__builtin_bswap64(LoadUnaligned<uint64_t>(in - 8)) & mask) | (sign & ~mask);
  return static_cast<int64_t>(descending ? ~bits : bits);
}

template <typename T, typename Put>
void PackColumn(const Column& column, const SortKey& key, std::span<char*> cursors, const Put& put) {
  const T* values = column.Values<T>();
  const bool* nulls = column.Nulls();
  const bool descending = key.descending;
  for (size_t row = 0; row < cursors.size(); ++row) {
    char* const start = cursors[row];
    if constexpr (std::is_same_v<T, std::string_view>) {
      const size_t ahead = row + kRowsAhead;
      if (ahead < cursors.size() && !column.IsNull(ahead)) PrefetchBytes(values[ahead]);
    }
    if (nulls != nullptr && nulls[row]) {
      *cursors[row]++ = key.nulls_first ? ordered::kNullFirst : ordered::kNullLast;
      continue;
    }
    if constexpr (std::is_same_v<T, int64_t>) {
      cursors[row] = put(start, descending ? ~values[row] : values[row]);  // That inverts each of its bytes.
    } else {
      cursors[row] = put(start, values[row]);
      if (descending) ordered::Invert(start, cursors[row]);
    }
  }
}

// A cursor is null for a row of NULLs.
template <typename Take>
void UnpackColumn(Column& column, std::span<const char*> cursors, const Take& take) {
  for (size_t row = 0; row < cursors.size(); ++row) {
    const char*& in = cursors[row];
    if (in != nullptr && !ordered::IsNull(in)) {
      take(in, row);
      continue;
    }
    column.SetNull(row);
    if (in != nullptr) ++in;
  }
}

}  // namespace

RowFormat::RowFormat(std::vector<Type> types, std::span<const size_t> key, std::span<const SortKey> order)
    : types_(std::move(types)),
      key_fields_(key.size()),
      first_field_(types_.size(), SIZE_MAX),
      exact_field_(types_.size()) {
  for (const size_t column : key) AddField({column}, /*ordered=*/true);
  for (const SortKey& entry : order) AddField(entry, /*ordered=*/true);
  for (size_t column = 0; column < types_.size(); ++column) {
    if (first_field_[column] == SIZE_MAX || !fields_[first_field_[column]].exact) AddField({column}, /*ordered=*/false);
  }
}

void RowFormat::AddField(const SortKey& key, bool ordered) {
  const Type type = types_[key.column];
  first_field_[key.column] = std::min(first_field_[key.column], fields_.size());
  fields_.push_back({key, type.GetStorage(), ordered, !ordered || (!type.IsFloat() && type.id != TypeId::kInterval)});
  if (fields_.back().exact) exact_field_[key.column] = fields_.size() - 1;
}

PackedRows RowFormat::Pack(const Batch& batch, size_t fields) const {
  size_t fixed_room = sizeof(Record);
  const size_t rows = batch.rows;
  std::vector<size_t> text_room;  // By row, if there is any text.
  for (const Field& field : std::span(fields_).first(fields)) {
    fixed_room += field.storage == Storage::kWide ? sizeof(Int128) + 1 : sizeof(int64_t) + 1;
    if (field.storage != Storage::kText) continue;
    text_room.resize(rows);
    const Column& column = batch.columns[field.key.column];
    for (size_t row = 0; row < rows; ++row) {
      if (!column.IsNull(row)) text_room[row] += column.Get<std::string_view>(row).size() * (field.ordered ? 2 : 1);
    }
  }
  const size_t fixed_words = fixed_room / sizeof(Record) + 1;
  for (size_t& room : text_room) room = (room + fixed_room) / sizeof(Record) + 1 - fixed_words;
  const size_t words = std::accumulate(text_room.begin(), text_room.end(), rows * fixed_words);
  PackedRows packed{std::vector<KeyedRow>(rows), std::make_unique_for_overwrite<Record[]>(words)};
  const std::span<KeyedRow> keyed = packed.rows;
  std::vector<char*> cursors(rows);
  Record* next = packed.memory.get();
  for (size_t row = 0; row < rows; next += fixed_words + (text_room.empty() ? 0 : text_room[row]), ++row) {
    keyed[row].record = next;
    cursors[row] = reinterpret_cast<char*>(next + 1);
  }

  const auto pack = [&](const Field& field) {
    const Column& column = batch.columns[field.key.column];
    WithStorage(column.GetType(), [&]<typename T>(std::type_identity<T>) {
      PackColumn<T>(column, field.key, cursors, [ordered = field.ordered, exact = field.exact](char* out, T value) {
        if constexpr (std::is_same_v<T, std::string_view>) {
          if (!ordered) return PutCounted(out, value);
        } else if constexpr (std::is_same_v<T, Int128>) {
          if (!exact) value = Interval::Unpack(value).Span();
        }
        return ordered::Put(out, exact ? value : Canonical(value));
      });
    });
  };
  std::ranges::for_each(std::span(fields_).first(key_fields_), pack);
  for (size_t row = 0; row < rows; ++row) {
    keyed[row].key_size = cursors[row] - keyed[row].record->Data();
    keyed[row].hash = HashBytes(keyed[row].Key());
  }
  std::ranges::for_each(std::span(fields_).first(fields).subspan(key_fields_), pack);

  for (size_t row = 0; row < rows; ++row) {
    const auto size = static_cast<size_t>(cursors[row] - keyed[row].record->Data());
    if (size > Record::kMaxSize) throw Error(sqlstate::kLimitExceeded, "a row that is to be stored is over 256 MiB");
    packed.memory[keyed[row].record - packed.memory.get()] = {0, size};
  }
  return packed;
}

std::vector<Column> RowFormat::Unpack(std::span<const Record* const> records) const {
  std::vector<size_t> all(types_.size());
  std::iota(all.begin(), all.end(), 0);
  return Unpack(records, all);
}

std::vector<Column> RowFormat::Unpack(std::span<const Record* const> records, std::span<const size_t> columns,
                                      bool are_stored) const {
  std::vector<const char*> cursors(records.size());
  const bool reads_all = columns.size() == types_.size();
  for (size_t row = 0; row < records.size(); ++row) {
    if (row + kRowsAhead < records.size()) __builtin_prefetch(records[row + kRowsAhead]);
    if (records[row] == nullptr) continue;
    cursors[row] = records[row]->Data();
    if (reads_all) PrefetchBytes(records[row]->Bytes());
  }
  std::vector<bool> missing(types_.size());
  for (const size_t column : columns) missing[column] = true;
  std::vector<Column> unpacked(types_.size());
  auto left = std::count(missing.begin(), missing.end(), true);
  for (auto field = fields_.begin(); left > 0; ++field) {
    const size_t index = field->key.column;
    const bool descending = field->key.descending;
    if (!field->exact || !missing[index]) {
      for (const char*& in : cursors) in = in != nullptr ? Skip(in, *field) : nullptr;
      continue;
    }
    missing[index] = false;
    --left;
    Column& column = unpacked[index] = Column(types_[index], records.size());
    if (field->storage == Storage::kInt) {
      UnpackColumn(column, cursors, [&](const char*& in, size_t row) { column.Set(row, TakeInteger(in, descending)); });
    } else if (field->storage == Storage::kText && !field->ordered) {
      UnpackColumn(column, cursors, [&](const char*& in, size_t row) {
        const std::string_view text = CountedText(in);
        if (are_stored && text.size() >= RecordShape::kLargeBytes) {
          column.MutableValues<std::string_view>()[row] = text;
          column.Arena().Borrow(RecordShape::OwnerOf(*records[row]));
        } else {
          column.Set(row, text);
        }
        in = text.data() + text.size();
      });
    } else {
      UnpackColumn(column, cursors,
                   [&](const char*& in, size_t row) { in = ordered::Read(in, column, row, descending); });
    }
  }
  std::vector<Column> picked;
  picked.reserve(columns.size());
  for (const size_t column : columns) picked.push_back(unpacked[column]);
  return picked;
}

const char* RowFormat::Skip(const char* in, const Field& field) {
  if (ordered::IsNull(in)) return in + 1;
  if (field.storage == Storage::kInt) return in + 1 + ordered::IntegerSize(*in);
  if (field.storage != Storage::kText || field.ordered) return ordered::Skip(in, field.storage, field.key.descending);
  const std::string_view text = CountedText(in);
  return text.data() + text.size();
}

const char* RowFormat::FieldStart(const Record& record, size_t field) const {
  const char* in = record.Data();
  for (size_t i = 0; i < field; ++i) in = Skip(in, fields_[i]);
  return in;
}

KeyedRow RowFormat::Keyed(const Record& record) const {
  const std::string_view key = Prefix(record, 0);
  return {&record, HashBytes(key), key.size()};
}

std::string_view RowFormat::Prefix(const Record& record, size_t count) const {
  return {record.Data(), FieldStart(record, key_fields_ + count)};
}

std::string_view RowFormat::FieldBytes(const Record& record, size_t field) const {
  const char* start = FieldStart(record, field);
  return {start, Skip(start, fields_[field])};
}

std::string_view RowFormat::Slice(const Record& record, size_t column) const {
  return FieldBytes(record, first_field_[column]);
}

std::string_view RowFormat::OrderEntry(const Record& record, size_t entry) const {
  return FieldBytes(record, key_fields_ + entry);
}

std::string_view RowFormat::Value(const Record& record, size_t column) const {
  return FieldBytes(record, exact_field_[column]);
}

void RowFormat::Read(std::string_view value, size_t column, Column& into, size_t row) const {
  const Field& field = fields_[exact_field_[column]];
  if (field.storage == Storage::kText && !field.ordered && !ordered::IsNull(value.data())) {
    return into.Set(row, CountedText(value.data()));
  }
  ordered::Read(value.data(), into, row, field.key.descending);
}

void RowFormat::BorrowRest(const Record& record, std::span<Column> into) const {
  if (into.empty()) return;
  const char* in = FieldStart(record, fields_.size() - into.size());
  for (Column& column : into) {
    const Storage storage = column.GetType().GetStorage();
    const bool is_null = *column.MutableNulls() = ordered::IsNull(in);
    if (is_null) {
      ++in;
    } else if (storage == Storage::kInt) {
      column.Set(0, TakeInteger(in, /*descending=*/false));
    } else if (storage == Storage::kText) {
      const std::string_view text = *column.MutableValues<std::string_view>() = CountedText(in);
      in = text.data() + text.size();
    } else {
      in = ordered::Read(in, column, 0);
    }
  }
}

int64_t RowFormat::Integer(const Record& record, size_t column) const {
  const char* in = FieldStart(record, first_field_[column]);
  return TakeInteger(in, fields_[first_field_[column]].key.descending);
}

}  // namespace tailrace
