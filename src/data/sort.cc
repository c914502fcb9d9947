#include "data/sort.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/clock.h"

// Sorts by the first key, then each run of ties by the next. Keys of 64 bits become unsigned numbers for a radix sort.
namespace tailrace {
namespace {

struct Ranked {
  uint64_t rank;
  uint32_t row;
};

constexpr size_t kFewRows = 8;
constexpr size_t kFewNumbers = 32;
// A sort can be interrupted after about this many rows or comparisons.
constexpr size_t kLongWork = size_t{1} << 20;
constexpr uint64_t kSignBit = uint64_t{1} << 63;

uint64_t Rank(bool value) { return value ? 1 : 0; }
uint64_t Rank(int64_t value) { return static_cast<uint64_t>(value) ^ kSignBit; }
uint64_t Rank(double value) {
  const auto bits = std::bit_cast<uint64_t>(Canonical(value));
  return (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
}

void SortByRank(std::vector<Ranked>& items) {
  const auto by_rank = [](const Ranked& a, const Ranked& b) { return a.rank < b.rank; };
  if (std::is_sorted(items.begin(), items.end(), by_rank)) return;
  if (items.size() < 128) return std::stable_sort(items.begin(), items.end(), by_rank);

  uint64_t varying = 0;
  for (const Ranked& item : items) varying |= item.rank ^ items[0].rank;
  std::vector<Ranked> other(items.size());
  while (varying != 0) {
    if (items.size() >= kLongWork) ThrowIfInterrupted();
    const int shift = std::countr_zero(varying);
    varying &= ~(uint64_t{0xFF} << shift);
    std::array<uint32_t, 257> starts{};
    for (const Ranked& item : items) ++starts[((item.rank >> shift) & 0xFF) + 1];
    for (size_t digit = 1; digit < starts.size(); ++digit) starts[digit] += starts[digit - 1];
    for (const Ranked& item : items) other[starts[(item.rank >> shift) & 0xFF]++] = item;
    items.swap(other);
  }
}

using Run = std::span<uint32_t>;

// Most runs of ties are short, and the other ways allocate.
template <typename T>
void SortFew(const T* values, bool descending, Run rows) {
  const auto is_before = [&](uint32_t a, uint32_t b) {
    return descending ? ValueLess(values[b], values[a]) : ValueLess(values[a], values[b]);
  };
  for (size_t next = 1; next < rows.size(); ++next) {
    const uint32_t row = rows[next];
    size_t place = next;
    for (; place > 0 && is_before(row, rows[place - 1]); --place) rows[place] = rows[place - 1];
    rows[place] = row;
  }
}

template <typename T>
void SortByComparing(const T* values, bool descending, Run rows) {
  size_t comparisons = 0;
  std::stable_sort(rows.begin(), rows.end(), [&](uint32_t a, uint32_t b) {
    if (++comparisons % kLongWork == 0) ThrowIfInterrupted();
    return descending ? values[b] < values[a] : values[a] < values[b];
  });
}

// By the eight bytes after those that all have in common, as a number, and then likewise where those tie.
// The texts are known to agree before `common`.
void SortTexts(const std::string_view* texts, bool descending, Run rows, size_t common = 0, int depth = 0) {
  constexpr int kMostDepth = 4;
  if (depth == kMostDepth) return SortByComparing(texts, descending, rows);
  std::string_view shared = texts[rows[0]].substr(common);
  for (size_t i = 1; i < rows.size() && !shared.empty(); ++i) {
    const std::string_view rest = texts[rows[i]].substr(common);
    if (!rest.starts_with(shared)) shared = {shared.begin(), std::ranges::mismatch(shared, rest).in1};
  }
  common += shared.size();
  std::vector<Ranked> items(rows.size());
  bool has_more = false;
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::string_view next = texts[rows[i]].substr(common, sizeof(uint64_t));
    uint64_t bytes = 0;
    next.copy(reinterpret_cast<char*>(&bytes), sizeof bytes);
    items[i] = {__builtin_bswap64(descending ? ~bytes : bytes), rows[i]};
    has_more = has_more || !next.empty();
  }
  if (!has_more) return;
  SortByRank(items);
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = items[i].row;
  for (size_t begin = 0, end = 1; begin < rows.size(); begin = end++) {
    while (end < rows.size() && items[end].rank == items[begin].rank) ++end;
    const Run tied = rows.subspan(begin, end - begin);
    if (tied.size() > kFewRows) {
      SortTexts(texts, descending, tied, common, depth + 1);
    } else {
      SortFew(texts, descending, tied);
    }
  }
}

// Whether they are in order already, as times mostly are. If so, it notes the runs of ties.
template <typename T>
bool TakeAsSorted(const T* values, bool descending, Run rows, std::vector<Run>& ties) {
  const size_t old_ties = ties.size();
  for (size_t begin = 0, end = 1; begin < rows.size(); begin = end++) {
    const T value = values[rows[begin]];
    while (end < rows.size() && ValueEqual(value, values[rows[end]])) ++end;
    if (end < rows.size() && ValueLess(value, values[rows[end]]) == descending) return ties.resize(old_ties), false;
    if (end - begin > 1) ties.push_back(rows.subspan(begin, end - begin));
  }
  return true;
}

// Sorts rows that are not NULL, and notes the runs of ties.
template <typename T>
void SortValues(const T* values, bool descending, Run rows, std::vector<Run>& ties) {
  if (TakeAsSorted(values, descending, rows, ties)) return;
  if (rows.size() <= (sizeof(T) <= sizeof(uint64_t) ? kFewNumbers : kFewRows)) {
    SortFew(values, descending, rows);
  } else if constexpr (sizeof(T) <= sizeof(uint64_t)) {
    std::vector<Ranked> items(rows.size());
    const uint64_t flip = descending ? ~uint64_t{0} : 0;
    for (size_t i = 0; i < rows.size(); ++i) items[i] = {Rank(values[rows[i]]) ^ flip, rows[i]};
    SortByRank(items);
    for (size_t i = 0; i < rows.size(); ++i) rows[i] = items[i].row;
  } else if constexpr (std::is_same_v<T, std::string_view>) {
    SortTexts(values, descending, rows);
  } else {
    SortByComparing(values, descending, rows);
  }
  TakeAsSorted(values, descending, rows, ties);
}

void SortRun(const Column& column, const SortKey& key, Run rows, std::vector<Run>& ties) {
  if (const bool* nulls = column.Nulls()) {
    const auto middle =
        std::stable_partition(rows.begin(), rows.end(), [&](uint32_t row) { return nulls[row] == key.nulls_first; });
    const Run front(rows.begin(), middle);
    const Run back(middle, rows.end());
    const Run null_rows = key.nulls_first ? front : back;
    if (null_rows.size() > 1) ties.push_back(null_rows);
    rows = key.nulls_first ? back : front;
  }
  WithStorage(column.GetType(),
              [&]<typename T>(std::type_identity<T>) { SortValues(column.Values<T>(), key.descending, rows, ties); });
}

// Gives the runs of rows that tie in all keys.
std::vector<Run> SortByKeys(const Batch& batch, std::span<const SortKey> keys, RowList& rows) {
  const Selection all = AllRows(batch.rows);
  rows.assign(all.begin(), all.end());
  std::vector<Run> runs = {rows};
  for (const SortKey& key : keys) {
    std::vector<Run> ties;
    for (const Run run : runs) {
      if (batch.rows >= kLongWork) ThrowIfInterrupted();
      SortRun(batch.columns[key.column], key, run, ties);
    }
    runs = std::move(ties);
  }
  return runs;
}

}  // namespace

std::vector<SortKey> LeadingColumns(size_t count) {
  std::vector<SortKey> keys(count);
  for (size_t i = 0; i < count; ++i) keys[i].column = i;
  return keys;
}

RowList SortedRows(const Batch& batch, std::span<const SortKey> keys) {
  RowList rows;
  SortByKeys(batch, keys, rows);
  return rows;
}

Grouped SortAndGroup(const Batch& batch, std::span<const SortKey> keys) {
  Grouped grouped{.ties_with_previous = std::vector<uint8_t>(batch.rows)};
  for (const Run run : SortByKeys(batch, keys, grouped.rows)) {
    for (size_t i = 1; i < run.size(); ++i) grouped.ties_with_previous[run.data() - grouped.rows.data() + i] = 1;
  }
  return grouped;
}

}  // namespace tailrace
