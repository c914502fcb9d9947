#pragma once

#include <memory>

#include "data/compact_bytes.h"
#include "data/entry.h"

namespace tailrace {

// A value that can grow large. Once it has been saved whole, it is saved as patches: what has changed since.
class PatchedValue : public OwnedValue {
 public:
  // About how much memory it takes, without looking at all that it holds.
  virtual size_t CountBytes() const = 0;

  // It has just been saved. From now on it notes its changes, and gives up once they take `most_bytes`.
  virtual void NoteChanges(size_t most_bytes) = 0;
  // Whether it has noted all since then.
  virtual bool CanPatch() const = 0;
  virtual void SavePatch(ByteWriter& out) const = 0;
  // To a value that has only been restored and patched.
  virtual void ApplyPatch(ByteReader& in) = 0;
};

// A bag and a patch to one are saved alike, as counts to add:
//
//   count | value | count | value ... | 0
template <typename Values>
void SaveCounts(const Values& bag, ByteWriter& out) {
  bag.ForEach([&](const auto& value, int64_t count) {
    PutCompact(out, count);
    PutCompact(out, value);
  });
  out.PutCount(0);
}

// Calls add(value, count).
template <typename T, typename Add>
void RestoreCounts(ByteReader& in, const Add& add) {
  while (const auto count = GetCompact<int64_t>(in)) add(GetCompact<T>(in), count);
}

// The patches of a bag of T. Its Restore adds to what it holds.
template <typename T>
class PatchedBag : public PatchedValue {
 public:
  void NoteChanges(size_t most_bytes) final { log_ = std::make_unique<Log>(Log{.most_bytes = most_bytes}); }
  bool CanPatch() const final { return log_ != nullptr; }
  void SavePatch(ByteWriter& out) const final {
    out.Bytes() += log_->counts.Bytes();
    out.PutCount(0);
  }
  void ApplyPatch(ByteReader& in) final { Restore(in); }

 protected:
  // With the room that a table or a tree leaves unused. Text is taken to be as long as the last that was added.
  size_t BytesOf(size_t values) const {
    return sizeof *this + values * ((sizeof(T) + sizeof(int64_t)) * 2 + text_bytes_);
  }

  void NoteAdded(const T& value, int64_t count) {
    if constexpr (std::is_same_v<T, std::string_view>) text_bytes_ = value.size();
    if (log_ != nullptr) [[unlikely]] {
      Append(value, count);
    }
  }

 private:
  struct Log {
    ByteWriter counts;
    size_t most_bytes;
  };

  [[gnu::noinline]] void Append(T value, int64_t count) {
    if (count == 0) return;
    PutCompact(log_->counts, count);
    PutCompact(log_->counts, value);
    if (log_->counts.Bytes().size() > log_->most_bytes) log_.reset();
  }

  std::unique_ptr<Log> log_;
  size_t text_bytes_ = 0;
};

}  // namespace tailrace
