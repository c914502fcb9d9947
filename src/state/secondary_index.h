#pragma once

#include <memory>
#include <vector>

#include "state/record_list.h"

namespace tailrace {

// Finds the records of a RowIndex by other columns than its key. It holds only pointers to them.
class SecondaryIndex {
 public:
  SecondaryIndex(const RowFormat& format, std::vector<size_t> columns);
  SecondaryIndex(const SecondaryIndex&) = delete;
  SecondaryIndex& operator=(const SecondaryIndex&) = delete;
  ~SecondaryIndex();

  const std::vector<size_t>& Columns() const { return columns_; }
  // The records that equal `probe` in those columns, in no particular order.
  RecordList Find(const Record& probe) const;

  void Insert(Record* record);
  // It can still be read.
  void Erase(Record* record);

 private:
  struct Lists;

  std::vector<size_t> columns_;
  std::unique_ptr<Lists> lists_;
};

}  // namespace tailrace
