#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "operators/top/ranked_rows.h"
#include "state/row_index.h"

namespace tailrace {

// Sifts a batch of an append-only input before its rows are packed, by their heads: the key and the start of the order.
// It drops a row that is beaten by enough others in the batch, or by what is stored. That is most rows of a hot key,
// which thus cost neither a copy of their text nor a visit to the one worker that has their key.
class Contenders {
 public:
  // The bytes past which no row of a key can enter, if there is such a limit.
  using Cutoff = std::function<std::optional<std::string_view>(const KeyedRow& key)>;

  // `index` is the one that `cutoff` looks into.
  Contenders(const TopNode& node, const RowIndex& index, Cutoff cutoff);

  // The rows that may enter, with those of a key together. Can run on several batches side by side.
  Batch Sift(const Batch& batch) const;

 private:
  TopBounds bounds_;
  const RowIndex& index_;
  Cutoff cutoff_;
  size_t head_size_ = 0;
};

}  // namespace tailrace
