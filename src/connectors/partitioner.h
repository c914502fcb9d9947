#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/time_zone.h"
#include "data/batch.h"

namespace tailrace {

// Sorts rows into folders as Hive does: "day=2024-01-31/city=New%20York/". Whatever a value has in it, it makes one
// name, and no other value makes the same.
class Partitioner {
 public:
  struct Share {
    std::string folder;      // Ends with a slash, unless it is empty.
    Batch rows;              // Without the columns that the folder stands for.
    bool shortened = false;  // A value was too long for a name.
  };

  // Throws unless the names are those of different columns, and leave at least one.
  Partitioner(const Schema& schema, const std::vector<std::string>& names, const TimeZone& zone);

  const Schema& FileSchema() const { return file_schema_; }
  std::vector<Share> Split(const Batch& batch) const;

 private:
  std::vector<size_t> keys_;
  std::vector<std::string> prefixes_;  // "day="
  std::vector<size_t> others_;
  Schema file_schema_;
  TimeZone zone_;
};

}  // namespace tailrace
