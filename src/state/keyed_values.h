#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/calendar.h"
#include "state/row_index.h"
#include "state/spill/cold_space.h"

namespace tailrace {

// One value of any shape for each key of a RowFormat, with a timer, and with a time at which it holds the watermark.
// Different key groups can be changed side by side.
// An item that it hands out counts as changed, and can be used until the end of the wave.
//
// It is saved in a part for each key group, by PatchChains:   key -> timer | hold | value
class KeyedValues final : public Container, private Spillable {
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

    static constexpr uint32_t kSaved = UINT32_MAX;

    std::string key_;
    uint16_t key_group_ = 0;
    bool was_saved_ = false;
    uint32_t unsaved_place_ = kSaved;
    std::unique_ptr<OwnedValue> value_;  // Null while it is on disk.
    int64_t timer_ = kNever;
    int64_t hold_ = kNever;
  };

  explicit KeyedValues(std::function<std::unique_ptr<OwnedValue>()> create);
  ~KeyedValues() override;

  // Null if there is none.
  Item* Find(const KeyedRow& key);
  // Makes Find faster for those of the keys that are in the range, by reading all that are on disk together.
  void Fetch(std::span<const KeyedRow> keys, const KeyRange& range);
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
  std::vector<Item*> Holders(const KeyRange& range);
  // Each is kNever if there is none.
  int64_t FirstTimer() const;
  int64_t FirstHold() const;

  size_t CountEntries() const override { return Size(); }
  size_t CountBytes() const override;
  void Load(const SavedParts& saved, Parallel& workers) override;
  void Track(DeltaSink& sink) override;
  size_t CountUnsaved() const override;
  void Flush(size_t most, Parallel& workers) override;
  void SpillTo(Spiller& spiller) override;

 private:
  struct Part;

  Part& PartOf(size_t key_group);
  size_t Sum(size_t (*count)(const Part&)) const;
  // These two only keep the tables.
  Item& Add(std::string_view key, size_t key_group, std::unique_ptr<OwnedValue> value);
  void Remove(Item& item);
  void NoteChange(Item& item);
  std::vector<Item*> HandOut(std::vector<Item*> items);

  // keyed_values_saving.cc
  void LoadChange(size_t key_group, std::string_view saved_key, std::optional<std::string_view> value);
  void FlushPart(size_t key_group, size_t items);
  static size_t CountEvictable(const Part& part);
  size_t ResidentBytes() const override;
  void Evict(double share, Parallel& workers) override;
  void EvictPart(size_t key_group);
  bool MayBeOnDisk(const KeyedRow& key) const;
  void Fetch(std::vector<std::string_view> keys);

  std::function<std::unique_ptr<OwnedValue>()> create_;
  std::array<std::unique_ptr<Part>, kKeyGroups> parts_;
  DeltaSink* sink_ = nullptr;
  std::unique_ptr<ColdSpace> cold_;
  bool has_evicted_ = false;
  size_t next_to_flush_ = 0;
  size_t next_to_evict_ = 0;
};

}  // namespace tailrace
