#include "operators/over/trails.h"

#include <algorithm>
#include <utility>

namespace tailrace {
namespace {

constexpr int64_t kDeepestLag = 16;  // The bits of a mark.

// For all but text.
template <typename Work>
void WithFixedStorage(Type type, const Work& work) {
  WithStorage(type, [&]<typename T>(std::type_identity<T> tag) {
    if constexpr (!std::is_same_v<T, std::string_view>) work(tag);
  });
}

}  // namespace

bool Trails::Computes(const OverCall& call) {
  return call.function == OverCall::Function::kLag && !call.ignore_nulls && call.count >= 1 &&
         call.count <= kDeepestLag && call.result.type.GetStorage() != Storage::kText;
}

Trails::Trails(std::span<const OverCall> calls, PayloadLayout& layout) : calls_(calls) {
  for (size_t i = 0; i < calls.size(); ++i) {
    if (!Computes(calls[i])) continue;
    auto trail = std::ranges::find(trails_, *calls[i].value, &Trail::column);
    if (trail == trails_.end()) trail = trails_.insert(trail, {*calls[i].value, calls[i].result.type});
    trail->readers.push_back(i);
    trail->depth = std::max<size_t>(trail->depth, calls[i].count);
  }
  for (Trail& trail : trails_) {
    trail.first_word = layout.End();
    WithFixedStorage(trail.type, [&]<typename T>(std::type_identity<T>) {
      const size_t bytes = trail.depth * sizeof(T) + sizeof(Trail::Marks);
      while ((layout.End() - trail.first_word) * sizeof(int64_t) < bytes) layout.Add<int64_t>();
    });
  }
}

void Trails::Follow(const Batch& rows, Selection some, Entries entries, Batch& results, size_t first) const {
  for (const Trail& trail : trails_) {
    WithFixedStorage(trail.type,
                     [&]<typename T>(std::type_identity<T>) { Follow<T>(trail, rows, some, entries, results, first); });
  }
}

template <typename T>
void Trails::Follow(const Trail& trail, const Batch& rows, Selection some, Entries entries, Batch& results,
                    size_t first) const {
  const Column& values = rows.columns[trail.column];
  const size_t marks_at = trail.depth * sizeof(T);
  for (size_t i = 0; i < some.size(); ++i) {
    char* last = reinterpret_cast<char*>(entries[i] + trail.first_word);
    const auto [exist, are_null] = LoadUnaligned<Trail::Marks>(last + marks_at);
    for (const size_t reader : trail.readers) {
      const OverCall& call = calls_[reader];
      Column& result = results.columns[reader];
      const size_t age = call.count - 1;
      const Column* fallback = (exist >> age & 1) == 0 && call.fallback ? &rows.columns[*call.fallback] : nullptr;
      result.Set(first + i, fallback ? fallback->Get<T>(some[i]) : LoadUnaligned<T>(last + age * sizeof(T)));
      if (fallback ? fallback->IsNull(some[i]) : ((exist & ~are_null) >> age & 1) == 0) result.SetNull(first + i);
    }
    const bool is_null = values.IsNull(some[i]);
    T moving = is_null ? T() : values.Get<T>(some[i]);
    for (char* at = last; at < last + marks_at; at += sizeof(T)) {
      StoreUnaligned(at, std::exchange(moving, LoadUnaligned<T>(at)));
    }
    StoreUnaligned(last + marks_at, Trail::Marks{static_cast<uint16_t>(exist << 1 | 1),
                                                 static_cast<uint16_t>(are_null << 1 | (is_null ? 1 : 0))});
  }
}

}  // namespace tailrace
