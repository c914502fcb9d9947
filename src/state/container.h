#pragma once

#include "base/bytes.h"
#include "base/parallel.h"
#include "state/delta.h"

namespace tailrace {

class Spiller;

// Operators keep state only in containers, so saving, restoring and spilling are written once, for these.
//
// A container has a *head* of a few numbers, which every checkpoint saves whole, and *entries*, of which it saves those
// that have changed. It writes them out a portion at a time over the steps before the checkpoint, until so few are left
// that the rest can go at once. An entry that changes again meanwhile is written again. So no snapshot is kept, and no
// other thread reads a container.
class Container {
 public:
  virtual ~Container() = default;

  virtual void SaveHead(ByteWriter& /*out*/) const {}
  // These two go into a container that is new, in this order. Its number of shards may differ from the one saved.
  virtual void RestoreHead(ByteReader& /*in*/) {}
  virtual void Load(const SavedParts& /*saved*/, Parallel& /*workers*/) {}

  // What it holds counts as saved, and from now on it notes what changes. It may write to `sink` at any time.
  virtual void Track(DeltaSink& /*sink*/) {}
  // About how many entries Flush has to write. Zero only if there is nothing.
  virtual size_t CountUnsaved() const { return 0; }
  // Writes about `most` of those, and at least one. Between steps.
  virtual void Flush(size_t /*most*/, Parallel& /*workers*/) {}

  // It may move entries there. Called before it has any.
  virtual void SpillTo(Spiller& /*spiller*/) {}

  // Rows, groups or keys, whichever it holds. No fewer than the entries that it would save.
  virtual size_t CountEntries() const { return 0; }
  // About how large it is, for those who ask. It may look at every entry.
  virtual size_t CountBytes() const {
    ByteWriter head;
    SaveHead(head);
    return head.Bytes().size();
  }
};

// One number, such as a count or a position in time.
class Cell final : public Container {
 public:
  explicit Cell(int64_t initial) : value(initial) {}
  void SaveHead(ByteWriter& out) const override { out.Put(value); }
  void RestoreHead(ByteReader& in) override { value = in.Get<int64_t>(); }

  int64_t value;
};

}  // namespace tailrace
