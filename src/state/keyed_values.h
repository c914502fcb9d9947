#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/calendar.h"
#include "state/row_index.h"

namespace tailrace {

// One value of any shape for each key of a RowFormat, with a timer, and with a time at which it holds the watermark.
// Different key groups can be changed side by side.
class KeyedValues final : public Container {
 public:
  class Item {
   public:
    template <typename T>
    T& As() const {
      return static_cast<T&>(*value_);
    }

    size_t mark = 0;  // For the operator's use within a step.

   private:
    friend class KeyedValues;

    std::string key_;
    size_t key_group_ = 0;
    std::unique_ptr<OwnedValue> value_;
    int64_t timer_ = kNever;
    int64_t hold_ = kNever;
  };

  explicit KeyedValues(std::function<std::unique_ptr<OwnedValue>()> create);
  ~KeyedValues() override;

  // Null if there is none. An item never moves.
  Item* Find(const KeyedRow& key) const;
  // Of a key that has no item. Without a value, one is created.
  Item& Insert(const KeyedRow& key, std::unique_ptr<OwnedValue> value = nullptr);
  void Erase(Item& item);
  size_t Size() const;

  // A timer is only ever moved forward. It may thus go off early, but a busy key seldom touches it.
  void WakeBy(Item& item, int64_t time);
  // The items whose timer is before `limit`. It is unset.
  std::vector<Item*> TakeDue(const KeyRange& range, int64_t limit);
  // kNever holds nothing.
  void Hold(Item& item, int64_t time);
  // The items that hold a time.
  std::vector<Item*> Holders(const KeyRange& range) const;
  // Each is kNever if there is none.
  int64_t FirstTimer() const;
  int64_t FirstHold() const;

  size_t CountEntries() const override { return Size(); }
  void SaveHead(ByteWriter& out) const override;
  void RestoreHead(ByteReader& in) override;

 private:
  struct Part;

  Item& Insert(std::string_view key, size_t key_group, std::unique_ptr<OwnedValue> value);

  std::function<std::unique_ptr<OwnedValue>()> create_;
  std::array<std::unique_ptr<Part>, kKeyGroups> parts_;
};

}  // namespace tailrace
