#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/epoch.h"
#include "formats/time_pattern.h"

// How the values of a file are written. The rule for all that follows: a text that can be read in one way is read so.
// One that can be read in two, such as 1,234 or 01/02/2024, is read as the options or the other values say, or is
// refused.
namespace tailrace {

enum class DecimalMark : uint8_t {
  kPoint,
  kComma,
  kEither,
  kPointOrUnknownComma,  // 1.234 has a decimal point, but 1,234 may be either.
};

// Of one column.
struct Conventions {
  bool operator==(const Conventions&) const = default;

  DecimalMark mark = DecimalMark::kPointOrUnknownComma;
  DateOrder order = DateOrder::kEither;
  const Epoch* epoch = nullptr;  // If its times are numbers.
};

struct Spelling {
  Conventions Of(size_t column) const { return column < columns.size() ? columns[column] : presumed; }
  void SetMark(DecimalMark mark) {
    presumed.mark = mark;
    states_mark = true;
  }
  // Throws if it is no value of the option timestamp_format.
  void SetTimeFormat(std::string_view format);
  // NA, NULL, \N and the like, or what `null` says. In a column of text only the latter counts.
  bool MeansNull(std::string_view text) const;

  // From the options.
  std::optional<std::string> null;
  bool states_mark = false;
  std::optional<char> thousands;  // '\0' for none.
  std::optional<TimePattern> time_pattern;

  Conventions presumed;              // From the options, or else from the format.
  std::vector<Conventions> columns;  // From the data.
  bool may_be_windows_1252 = false;
};

}  // namespace tailrace
