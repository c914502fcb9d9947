#pragma once

#include <span>
#include <vector>

#include "plan/rules/rule_set.h"

namespace tailrace {

// Rows of a RuleNode's output, collected one at a time.
class EventBuffer {
 public:
  explicit EventBuffer(const RuleSet& rules);

  size_t Rows() const { return rows_; }
  // Text is copied. Gives the bytes of that.
  size_t Append(int64_t instant, size_t rule, std::span<const Column* const> attributes);
  // The rows from `first` on, with the columns of one rule.
  Batch EventsOf(size_t rule, size_t first) const;
  Batch TakeFirst(size_t count);
  void Truncate(size_t rows) { rows_ = rows; }

 private:
  // Starts anew with these rows.
  void Hold(const Batch& rows);

  Schema schema_;
  std::vector<ColumnList> columns_of_;  // By rule.
  Batch room_;
  size_t rows_ = 0;
};

}  // namespace tailrace
