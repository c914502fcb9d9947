#pragma once

#include "data/value_text.h"
#include "formats/decoder.h"

namespace tailrace {

// Reads a value in any spelling that a file may have, one at a time. CellParser's loops leave to it what is unusual.
class CellReader {
 public:
  CellReader(const FormatOptions& options, Conventions conventions, Column& column);

  // Stores the value, or NULL and says why. The result's row and column are left to the caller.
  std::optional<BadCell> Read(std::string_view text, size_t row);

  // What a reader of the result should be told of the last value, if its topic is not empty.
  Remark TakeRemark() { return std::exchange(remark_, {}); }

 private:
  // It may be a value of the column's type, but there is no telling which.
  struct Unclear : Error {
    explicit Unclear(Error error) : Error(std::move(error)) {}
  };

  std::string Recode(std::string_view bytes);
  void StoreNumber(std::string_view text, size_t row);
  void StoreTime(std::string_view text, size_t row);
  std::optional<WrittenTime> ReadAnyTime(std::string_view text);
  std::optional<WrittenTime> ReadEpoch(std::string_view text);

  const FormatOptions& options_;
  const Spelling& spelling_;
  Conventions conventions_;
  ParseRules rules_;
  Column& column_;
  Type type_;
  Remark remark_;
};

// Whether the text is a value of the type, or would be if it were known how to read it.
bool CanSpell(std::string_view text, Type type, const FormatOptions& options);

}  // namespace tailrace
