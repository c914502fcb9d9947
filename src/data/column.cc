#include "data/column.h"

#include <atomic>
#include <bit>
#include <deque>
#include <mutex>
#include <numeric>

namespace tailrace {
namespace {

size_t ValueBytes(Type type) {
  return WithStorage(type, []<typename T>(std::type_identity<T>) { return sizeof(T); });
}

// The bytes of a value. Copying these is defined even where a NULL left them uninitialised.
template <size_t kSize>
struct Raw {
  std::byte bytes[kSize];
};

template <typename Visitor>
void WithRawValues(Type type, Visitor&& visit) {
  WithStorage(type, [&]<typename T>(std::type_identity<T>) { visit(std::type_identity<Raw<sizeof(T)>>()); });
}

template <typename T>
void Gather(const T* from, Selection rows, T* __restrict to) {
  for (size_t i = 0; i < rows.size(); ++i) to[i] = from[rows[i]];
}

}  // namespace

Selection AllRows(size_t count) {
  static std::mutex mutex;
  static std::deque<RowList> lists;  // The shorter ones stay, since callers still point into them.
  static std::atomic<const RowList*> longest{nullptr};
  const RowList* list = longest.load(std::memory_order_acquire);
  if (list == nullptr || list->size() < count) {
    const std::lock_guard lock(mutex);
    if (lists.empty() || lists.back().size() < count) {
      RowList& longer = lists.emplace_back(std::bit_ceil(std::max<size_t>(count, 4096)));
      std::iota(longer.begin(), longer.end(), 0);
      longest.store(&longer, std::memory_order_release);
    }
    list = &lists.back();
  }
  return {list->data(), count};
}

Column::Column(Type type, size_t size)
    : type_(type), size_(size), values_(std::make_shared_for_overwrite<Int128[]>(size * ValueBytes(type) / 16 + 1)) {}

Column Column::Null(Type type, size_t size) {
  Column column(type, size);
  std::fill_n(column.MutableNulls(), size, true);
  return column;
}

Column Column::Concat(std::span<const Column> parts) {
  if (parts.size() == 1 || !parts[0].Exists()) return parts[0];
  size_t size = 0;
  for (const Column& part : parts) size += part.size_;
  Column result(parts[0].type_, size);
  const size_t width = ValueBytes(result.type_);
  size_t at = 0;
  for (const Column& part : parts) {
    std::memcpy(result.MutableValues<char>() + at * width, part.values_.get(), part.size_ * width);
    if (part.nulls_) std::copy_n(part.Nulls(), part.size_, result.MutableNulls() + at);
    result.BorrowText(part);
    at += part.size_;
  }
  return result;
}

bool* Column::MutableNulls() {
  if (!nulls_) {
    const auto nulls = std::make_shared<bool[]>(size_ + 1);
    nulls_ = std::shared_ptr<bool>(nulls, nulls.get());
  }
  return nulls_.get();
}

void Column::CopyRows(const Column& from, Selection rows) {
  const uint32_t mask = from.RowMask();
  WithRawValues(type_, [&]<typename T>(std::type_identity<T>) {
    const T* source = from.Values<T>();
    T* target = MutableValues<T>();
    for (const uint32_t row : rows) target[row] = source[row & mask];
  });
  if (const bool* source = from.Nulls()) {
    bool* target = MutableNulls();
    for (const uint32_t row : rows) target[row] = source[row & mask];
  }
  BorrowText(from);
}

TextArena& Column::Arena() {
  if (!arena_) arena_ = std::make_shared<TextArena>();
  return *arena_;
}

void Column::BorrowText(const Column& other) {
  if (other.arena_) Arena().Borrow(other.arena_);
}

Column Column::Slice(size_t begin, size_t count) const {
  if (!Exists() || count == size_) return *this;
  Column slice = *this;
  slice.size_ = count;
  slice.values_ = std::shared_ptr<void>(values_, static_cast<char*>(values_.get()) + begin * ValueBytes(type_));
  if (nulls_) slice.nulls_ = std::shared_ptr<bool>(nulls_, nulls_.get() + begin);
  return slice;
}

Column Column::Take(Selection rows) const {
  if (!Exists()) return {};
  if (size_ == 1) return Repeat(rows.size());
  Column result(type_, rows.size());
  WithRawValues(type_,
                [&]<typename T>(std::type_identity<T>) { Gather(Values<T>(), rows, result.MutableValues<T>()); });
  if (nulls_) Gather(Nulls(), rows, result.MutableNulls());
  result.arena_ = arena_;
  return result;
}

Column Column::Repeat(size_t count) const {
  if (count == 1) return *this;
  if (IsNull(0)) return Null(type_, count);
  Column result(type_, count);
  WithRawValues(
      type_, [&]<typename T>(std::type_identity<T>) { std::fill_n(result.MutableValues<T>(), count, Values<T>()[0]); });
  result.arena_ = arena_;
  return result;
}

Column Column::Detach() const {
  if (!Exists() || type_.GetStorage() != Storage::kText) return *this;
  Column result(type_, size_);
  result.nulls_ = nulls_;
  for (size_t row = 0; row < size_; ++row) {
    if (!IsNull(row)) result.Set(row, Get<std::string_view>(row));
  }
  return result;
}

Column Column::As(Type type) const {
  TR_CHECK(type.GetStorage() == type_.GetStorage());
  Column result = *this;
  result.type_ = type;
  return result;
}

bool IdenticalValues(const Column& a, size_t a_row, const Column& b, size_t b_row) {
  if (a.IsNull(a_row) || b.IsNull(b_row)) return a.IsNull(a_row) == b.IsNull(b_row);
  return WithStorage(
      a.GetType(), [&]<typename T>(std::type_identity<T>) { return ValueIdentical(a.Get<T>(a_row), b.Get<T>(b_row)); });
}

int CompareValues(const Column& a, size_t a_row, const Column& b, size_t b_row) {
  return WithStorage(a.GetType(), [&]<typename T>(std::type_identity<T>) {
    const T x = a.Get<T>(a_row);
    const T y = b.Get<T>(b_row);
    return ValueLess(x, y) ? -1 : static_cast<int>(ValueLess(y, x));
  });
}

}  // namespace tailrace
