#pragma once

#include <vector>

#include "data/entry.h"

namespace tailrace {

// The words of one entry that is in no table, and the values that they own.
class Payload {
 public:
  explicit Payload(const PayloadLayout& layout) : layout_(layout), words_(layout.End()) {}
  Payload(const Payload&) = delete;
  Payload& operator=(const Payload&) = delete;
  ~Payload();

  Entry Words() { return words_.data(); }
  const int64_t* Words() const { return words_.data(); }

  void Save(ByteWriter& out) const;
  // Into a payload that is new.
  void Restore(ByteReader& in);

 private:
  const PayloadLayout& layout_;
  std::vector<int64_t> words_;
};

// The words of an entry from `first` on.
void SavePayload(const PayloadLayout& layout, size_t first, const int64_t* entry, ByteWriter& out);
void RestorePayload(const PayloadLayout& layout, size_t first, Entry entry, ByteReader& in);

}  // namespace tailrace
