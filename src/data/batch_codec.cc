#include "data/batch_codec.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

//   batch:    rows | number of columns | columns | weights | instants | has a unit | [unit] | first | numbers
//   column:   size + 1, or 0 if it is absent | type | has NULLs | [a bit for each row] | the values that are not NULL
//   integers: the least | width | each less the least, in `width` bytes
//   text:     the sizes, as integers | the bytes
namespace tailrace {
namespace {

void RequireOfBatch(bool holds, std::string_view what) {
  if (!holds) throw Error(sqlstate::kCorrupt, "a saved batch of rows has a wrong {}", what);
}

char* Extend(ByteWriter& out, size_t size) {
  out.Bytes().resize(out.Bytes().size() + size);
  return out.Bytes().data() + out.Bytes().size() - size;
}

template <typename Visitor>
void WithWidth(size_t width, const Visitor& visit) {
  if (width == 1) return visit(uint8_t());
  if (width == 2) return visit(uint16_t());
  if (width == 4) return visit(uint32_t());
  RequireOfBatch(width == 8, "width");
  visit(uint64_t());
}

void PutValues(ByteWriter& out, std::span<const int64_t> values) {
  const auto [least, most] = std::ranges::minmax(values);
  const auto base = static_cast<uint64_t>(least);
  const uint64_t range = static_cast<uint64_t>(most) - base;
  const uint8_t width = range <= UINT8_MAX ? 1 : range <= UINT16_MAX ? 2 : range <= UINT32_MAX ? 4 : 8;
  out.Put(base);
  out.Put(width);
  char* to = Extend(out, values.size() * width);
  WithWidth(width, [&]<typename T>(T) {
    for (size_t i = 0; i < values.size(); ++i) StoreUnaligned(to + i * sizeof(T), static_cast<T>(values[i] - base));
  });
}

void GetIntegers(ByteReader& in, std::span<int64_t> values) {
  const auto base = in.Get<uint64_t>();
  WithWidth(in.Get<uint8_t>(), [&]<typename T>(T) {
    const char* from = in.Take(values.size() * sizeof(T)).data();
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = static_cast<int64_t>(base + LoadUnaligned<T>(from + i * sizeof(T)));
    }
  });
}

void PutValues(ByteWriter& out, std::span<const std::string_view> texts) {
  std::vector<int64_t> sizes(texts.size());
  size_t total = 0;
  for (size_t i = 0; i < texts.size(); ++i) total += sizes[i] = std::ssize(texts[i]);
  PutValues(out, std::span<const int64_t>(sizes));
  char* to = Extend(out, total);
  for (const std::string_view text : texts) to += text.copy(to, text.size());
}

void GetTexts(ByteReader& in, std::span<std::string_view> texts, TextArena& arena) {
  std::vector<int64_t> sizes(texts.size());
  GetIntegers(in, sizes);
  size_t total = 0;
  for (const int64_t size : sizes) {
    RequireOfBatch(size >= 0 && size <= UINT32_MAX, "size of a text");
    total += size;
  }
  const char* from = arena.Copy(in.Take(total)).data();
  for (size_t i = 0; i < texts.size(); from += sizes[i++]) texts[i] = {from, static_cast<size_t>(sizes[i])};
}

template <typename T>
void PutValues(ByteWriter& out, std::span<const T> values) {
  std::memcpy(Extend(out, values.size_bytes()), values.data(), values.size_bytes());
}

// Into the first rows.
template <typename T>
void GetValues(ByteReader& in, Column& column, size_t count) {
  const std::span<T> values(column.MutableValues<T>(), count);
  if constexpr (std::is_same_v<T, int64_t>) {
    GetIntegers(in, values);
  } else if constexpr (std::is_same_v<T, std::string_view>) {
    GetTexts(in, values, column.Arena());
  } else if constexpr (std::is_same_v<T, bool>) {
    std::ranges::transform(in.Take(count), values.begin(), [](char byte) { return byte != 0; });
  } else {
    std::memcpy(values.data(), in.Take(values.size_bytes()).data(), values.size_bytes());
  }
}

void PutColumn(ByteWriter& out, const Column& column, size_t rows) {
  if (!column.Exists()) return out.PutCount(0);
  const size_t size = std::min(column.Size(), rows);
  const Type type = column.GetType();
  out.PutCount(size + 1);
  out.Put(type.id);
  out.Put(type.precision);
  out.Put(type.scale);
  out.Put(type.element_id);

  const bool* nulls = column.Nulls();
  const bool has_nulls = nulls != nullptr && std::find(nulls, nulls + size, true) != nulls + size;
  out.Put(has_nulls);
  Column values = column.Slice(0, size);
  if (has_nulls) {
    auto* bits = reinterpret_cast<uint8_t*>(Extend(out, (size + 7) / 8));
    RowList present;
    for (uint32_t row = 0; row < size; ++row) {
      bits[row / 8] |= static_cast<int>(nulls[row]) << (row % 8);
      if (!nulls[row]) present.push_back(row);
    }
    values = column.Take(present);
  }
  if (values.Size() == 0) return;
  WithStorage(type, [&]<typename T>(std::type_identity<T>) {
    PutValues(out, std::span<const T>(values.Values<T>(), values.Size()));
  });
}

Type GetType(ByteReader& in) {
  Type type(in.Get<TypeId>());
  type.precision = in.Get<uint8_t>();
  type.scale = in.Get<uint8_t>();
  type.element_id = in.Get<TypeId>();
  RequireOfBatch(type.id <= TypeId::kArray && type.element_id < TypeId::kArray && type.precision <= kMaxPrecision &&
                     type.scale <= kMaxPrecision,
                 "type");
  return type;
}

Column GetColumn(ByteReader& in, size_t rows) {
  const uint64_t size_and_one = in.GetCount();
  if (size_and_one == 0) return {};
  const size_t size = size_and_one - 1;
  RequireOfBatch(size == rows || size == 1, "number of rows");
  const Type type = GetType(in);
  const bool has_nulls = in.Get<uint8_t>() != 0;
  const std::string_view bits = in.Take(has_nulls ? (size + 7) / 8 : 0);
  if (!has_nulls) ByteReader(in).Take(size);  // So that a wrong size fails before it is allocated.

  Column column(type, size);
  bool* nulls = has_nulls ? column.MutableNulls() : nullptr;
  size_t present = size;
  for (size_t row = 0; has_nulls && row < size; ++row) {
    nulls[row] = (bits[row / 8] >> (row % 8) & 1) != 0;
    present -= nulls[row] ? 1 : 0;
  }
  WithStorage(type, [&]<typename T>(std::type_identity<T>) {
    if (present > 0) GetValues<T>(in, column, present);
    T* values = column.MutableValues<T>();
    for (size_t row = size; has_nulls && row-- > 0;) values[row] = nulls[row] ? T() : values[--present];
  });
  return column;
}

Column GetIntegerColumn(ByteReader& in, size_t rows) {
  Column column = GetColumn(in, rows);
  if (!column.Exists()) return column;
  RequireOfBatch(column.GetType().GetStorage() == Storage::kInt, "type");
  return column.Size() == rows ? column : column.Repeat(rows);
}

}  // namespace

void PutBatch(ByteWriter& out, const Batch& batch) {
  out.PutCount(batch.rows);
  out.PutCount(batch.columns.size());
  for (const Column& column : batch.columns) PutColumn(out, column, batch.rows);
  PutColumn(out, batch.weights, batch.rows);
  PutColumn(out, batch.instants, batch.rows);
  const Provenance& provenance = batch.provenance;
  out.Put(provenance.unit != nullptr);
  if (provenance.unit) out.PutText(*provenance.unit);
  out.PutCount(provenance.first);
  PutColumn(out, provenance.numbers, batch.rows);
}

Batch GetBatch(ByteReader& in) {
  Batch batch{.rows = in.GetCount()};
  RequireOfBatch(batch.rows <= UINT32_MAX, "number of rows");
  for (uint64_t left = in.GetCount(); left > 0; --left) batch.columns.push_back(GetColumn(in, batch.rows));
  batch.weights = GetIntegerColumn(in, batch.rows);
  batch.instants = GetIntegerColumn(in, batch.rows);
  Provenance& provenance = batch.provenance;
  if (in.Get<uint8_t>() != 0) provenance.unit = std::make_shared<const std::string>(in.GetText());
  provenance.first = static_cast<int64_t>(in.GetCount());
  provenance.numbers = GetIntegerColumn(in, batch.rows);
  return batch;
}

void PutWave(ByteWriter& out, std::span<const Batch> wave) {
  out.PutCount(wave.size());
  for (const Batch& batch : wave) PutBatch(out, batch);
}

Wave GetWave(ByteReader& in) {
  Wave wave;
  for (uint64_t left = in.GetCount(); left > 0; --left) wave.push_back(GetBatch(in));
  return wave;
}

}  // namespace tailrace
