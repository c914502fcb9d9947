#include <absl/container/btree_set.h>

#include "functions/aggregate_bag.h"
#include "functions/aggregate_families.h"

// mode: the most frequent value, and of several the first in the order of WITHIN GROUP.
namespace tailrace {
namespace {

// A bag with its values indexed by count. The index is made when a large bag is first asked for its mode, so the bags
// that only carry a change never have one.
template <typename T>
class Frequencies final : public PatchedBag<T> {
 public:
  void Add(const T& value, int64_t count) {
    const int64_t before = bag_.Add(value, count);
    this->NoteAdded(value, count);
    if (!by_count_) return;
    if (before > 0) {
      const auto peers = by_count_->find(before);
      peers->second.erase(value);
      if (peers->second.empty()) by_count_->erase(peers);
    }
    Index(value, before + count);
  }

  template <typename Visit>
  void ForEach(const Visit& visit) const {
    bag_.ForEach(visit);
  }

  std::optional<T> Mode(bool greatest) {
    if (!by_count_) {
      if (bag_.Counts().size() <= kMostToScan) return Scan(greatest);
      by_count_ = std::make_unique<ByCount>();
      ForEach([this](const T& value, int64_t count) { Index(value, count); });
    }
    if (by_count_->empty()) return std::nullopt;
    const auto& leaders = by_count_->rbegin()->second;
    return T(greatest ? *leaders.rbegin() : *leaders.begin());
  }

  size_t CountBytes() const override { return bag_.CountBytes() * (by_count_ ? 2 : 1); }
  void Save(ByteWriter& out) const override { bag_.Save(out); }
  void Restore(ByteReader& in) override { bag_.Restore(in); }

 private:
  using ByCount = absl::btree_map<int64_t, absl::btree_set<Kept<T>, typename ValueTraits<T>::Less>>;
  static constexpr size_t kMostToScan = 32;

  void Index(const T& value, int64_t count) {
    if (count > 0) (*by_count_)[count].emplace(value);
  }

  std::optional<T> Scan(bool greatest) const {
    std::optional<T> mode;
    int64_t most = 0;
    ForEach([&](const T& value, int64_t count) {
      if (count > most || (count == most && ValueLess(*mode, value) == greatest)) {
        mode = value;
        most = count;
      }
    });
    return mode;
  }

  HashBag<T> bag_;
  std::unique_ptr<ByCount> by_count_;
};

template <typename T>
class Mode final : public BagAccumulator<T, Frequencies<T>> {
 public:
  Mode(bool descending, PayloadLayout& layout) : BagAccumulator<T, Frequencies<T>>(layout), descending_(descending) {}

  void Finish(const int64_t* group, Column& result, size_t row) const override {
    Frequencies<T>* frequencies = this->Find(group);
    const std::optional<T> mode = frequencies != nullptr ? frequencies->Mode(descending_) : std::nullopt;
    if (!mode) return result.SetNull(row);
    result.Set(row, *mode);
  }

 private:
  bool descending_;
};

}  // namespace

std::unique_ptr<Accumulator> MakeMode(Type argument, bool descending, PayloadLayout& layout) {
  return WithStorage(argument, [&]<typename T>(std::type_identity<T>) -> std::unique_ptr<Accumulator> {
    return std::make_unique<Mode<T>>(descending, layout);
  });
}

}  // namespace tailrace
