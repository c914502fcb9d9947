#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "storage/data_folder.h"
#include "storage/lane.h"

namespace tailrace {

// The records since the last checkpoint, in numbered files. A commit writes all records that wait as one frame and
// syncs it, so only the very last frame can be torn, and a bad one with a good one after it is damage.
class Journal {
 public:
  Journal(const DataFolder& folder, Lane& lane) : folder_(folder), lane_(lane) {}

  // Visits the records from the start of file `first`, and cuts off a torn tail. Later records follow these.
  void Recover(uint64_t first, const std::function<void(std::string_view)>& visit);
  // In place of that, for a folder without a checkpoint. Records follow once there is one.
  void StartAfresh();

  void Append(std::string_view record);
  // The size of the records that no commit has been asked for.
  size_t UncommittedBytes() const { return uncommitted_bytes_; }
  // What is added to the lane after this finds the records durable.
  void Commit();

  // Commits, and goes on in a new file, whose number it gives.
  uint64_t StartFile();
  // From any thread, once a checkpoint has made them needless.
  void RemoveBefore(uint64_t number) const;
  // Gives a backup the empty file that its checkpoint names.
  static void StartIn(const DataFolder& folder, uint64_t number);

 private:
  struct File;

  const DataFolder& folder_;
  Lane& lane_;
  uint64_t number_ = 0;
  std::shared_ptr<File> file_;
  size_t uncommitted_bytes_ = 0;
};

}  // namespace tailrace
