#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "engine/serving/connection.h"
#include "server/postgres/copy_options.h"

// From the data of a COPY FROM STDIN to what the engine is given.
namespace tailrace::postgres {

class CopyReader {
 public:
  virtual ~CopyReader() = default;
  // The pieces may be cut anywhere.
  virtual void Add(std::string_view bytes) = 0;
  // Also sets the options under which the engine is to take it.
  virtual Upload Finish(std::vector<ast::Option>& options) = 0;
};

struct CopyTarget {
  std::string name;
  Schema columns;
  CopyOptions options;
  TimeZone zone;
};

// The target has to outlive the reader.
std::unique_ptr<CopyReader> MakeTextCopyReader(const CopyTarget& target);
std::unique_ptr<CopyReader> MakeBinaryCopyReader(const CopyTarget& target);
// For CSV and the engine's other formats, which it reads on all cores.
std::unique_ptr<CopyReader> MakeFileCopyReader(const CopyTarget& target);

// A reader that makes rows as the data arrives.
class RowCopyReader : public CopyReader {
 public:
  void Add(std::string_view bytes) final;
  Upload Finish(std::vector<ast::Option>& options) final;

 protected:
  explicit RowCopyReader(const CopyTarget& target) : target_(target) {}

  // Takes whole records from the front of `bytes`, and gives the size of those. It may append to the last bytes.
  virtual size_t Decode(std::string& bytes, bool is_last) = 0;

  // Starts a row, and gives its number in Columns.
  size_t AddRow();
  std::vector<Column>& Columns() { return batch_.columns; }

  const CopyTarget& target_;
  // Where it is, for an error.
  int64_t line_ = 1;
  const Field* field_ = nullptr;

 private:
  void DecodePending(bool is_last);
  void CloseBatch();

  std::string pending_;
  size_t undecoded_ = 0;  // What the last Decode left.
  Batch batch_;
  size_t capacity_ = 0;
  Wave rows_;
  std::shared_ptr<const std::string> unit_ = std::make_shared<std::string>("STDIN line");
};

}  // namespace tailrace::postgres
