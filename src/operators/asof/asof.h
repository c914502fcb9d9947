#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "operators/junction.h"
#include "state/row_index.h"

// The two ways to run an AsOfNode, and what they share.
namespace tailrace {

std::unique_ptr<Junction> MakeFinalAsOf(const Wiring& wiring);
std::unique_ptr<Junction> MakeChangingAsOf(const Wiring& wiring);

class AsOfJunction : public Junction {
 protected:
  explicit AsOfJunction(const Wiring& wiring);

  // By key and time, in which the two sides agree. Of right rows with one time, the one that wins comes last.
  RowFormat FormatOf(size_t side, bool descending = false) const;
  // The rows that can match nothing, since they have a NULL for the time or in the key.
  RowList Unmatchable(size_t side, const Batch& batch) const;
  // Null in place of a row that stands for a deletion.
  const Record* Live(const Record* row, const RowFormat& right) const {
    return row != nullptr && node_.deleted && right.Integer(*row, *node_.deleted) != 0 ? nullptr : row;
  }
  // Packs a wave, and adds it to an index.
  void Store(RowIndex& index, const Wave& wave);
  // Each left row beside its match, which may be null.
  Batch Joined(Batch left, std::span<const Record* const> matches, const RowFormat& right) const;
  // With these watermarks for the left columns.
  void PassOn(Progress left);

  const Plan& plan_;
  const AsOfNode& node_;
};

// The last of `rows` that comes before the key and time in `probe`, or has them. Null if there is none.
const Record* LastUpTo(const RecordList& rows, std::string_view probe, bool strict);

}  // namespace tailrace
