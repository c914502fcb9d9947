#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "state/container.h"

namespace tailrace {

// Texts in the order of their arrival, of which the oldest can go. Each is an entry, keyed by its number.
class TextLog final : public Container {
 public:
  void Append(std::string text) { texts_.push_back(std::move(text)); }
  void DropOldest();
  const std::deque<std::string>& Texts() const { return texts_; }

  void SaveHead(ByteWriter& out) const override { out.PutCount(first_); }
  void RestoreHead(ByteReader& in) override { first_ = in.GetCount(); }
  void Load(const SavedParts& saved, Parallel& workers) override;
  void Track(DeltaSink& sink) override;
  size_t CountUnsaved() const override;
  void Flush(size_t most, Parallel& workers) override;
  size_t CountEntries() const override { return texts_.size(); }

 private:
  uint64_t End() const { return first_ + texts_.size(); }

  std::deque<std::string> texts_;
  uint64_t first_ = 0;  // The number of the oldest.
  DeltaSink* sink_ = nullptr;
  uint64_t first_saved_ = 0;
  uint64_t end_saved_ = 0;
};

}  // namespace tailrace
