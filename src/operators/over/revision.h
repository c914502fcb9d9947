#pragma once

#include <map>
#include <optional>
#include <string>

#include <set>
#include "operators/over/merged_rows.h"
#include "operators/over/scan.h"

namespace tailrace {

// What is kept beside the rows of a partition, so that a change needs no pass over them.
struct OverLandmarks final : PatchedValue {
  // The rows between two bookmarks, unless a scan is too large to be saved that often.
  static constexpr size_t kSpacing = 64;

  explicit OverLandmarks(const OverLayout& layout) : totals(layout) {}

  void Save(ByteWriter& out) const override;
  void Restore(ByteReader& in) override;
  size_t CountBytes() const override;
  void NoteChanges(size_t most_bytes) override;
  bool CanPatch() const override { return changed.has_value(); }
  void SavePatch(ByteWriter& out) const override;
  void ApplyPatch(ByteReader& in) override { Restore(in); }
  // For each bookmark that is set or erased, and with no row for `settled`.
  void NoteChanged(std::string_view row);

  OverTotals totals;
  std::string settled;           // The scan after the rows that a watermark has freed, if there were any.
  int64_t settled_time = kDawn;  // That of the last of them.
  // From the bytes of a row, which may have been deleted since, to the scan as it was saved after that row.
  std::map<std::string, std::string, std::less<>> bookmarks;
  std::optional<std::set<std::string>> changed;  // Since it was saved.
};

// Works out what changes do to results. It scans a partition as it was and as it will be, side by side, from the last
// bookmark before a change up to the first at which the two scans are in the same state: from there on they agree. So
// it needs to know nothing of how far a function looks, and a running max stops as soon as a larger value comes.
class OverRevision {
 public:
  explicit OverRevision(const OverLayout& layout)
      : layout_(layout), arguments_(layout), before_(layout), after_(layout) {}

  // Gives a partition's new landmarks their totals.
  void Survey(const RecordList& rows, OverLandmarks& landmarks);
  // Brings the landmarks up to date. The changes are to be applied to `rows` afterwards. They ascend by their bytes,
  // also from one call to the next, and no row has two.
  void Revise(const RecordList& rows, std::span<const RowChange> changes, OverLandmarks& landmarks);

  // Puts the rows before `end`, before which nothing can change any more, into the landmarks. They are to be erased.
  void Settle(const RecordList& rows, const RecordList::Iterator& end, OverLandmarks& landmarks);
  // How many results it has computed, old and new.
  size_t Work() const { return before_.Size() + after_.Size(); }
  // The rows to delete and those to insert, without weights. No row is in both.
  std::pair<Failures, Failures> NetChanges() const;

 private:
  class Pass;

  const OverLayout& layout_;
  OverArguments arguments_;
  OverResults before_;
  OverResults after_;
};

}  // namespace tailrace
