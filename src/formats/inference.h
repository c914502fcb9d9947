#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/type.h"

// Names and types for columns that nobody declared.
namespace tailrace {

// The narrowest type that holds, undamaged, all the values that it was shown.
class TypeGuess {
 public:
  // Text that may spell a value of any type. Empty text says nothing.
  void SeeCell(std::string_view text);
  // A JSON string, which is a time or else text.
  void SeeString(std::string_view text);
  // A JSON object or array. Only JSONB holds that, whatever else there is.
  void SeeNested() { seen_ |= kNested; }

  Type Result() const;

 private:
  enum Kind : unsigned {
    kBoolean = 1 << 0,
    kShortInteger = 1 << 1,  // A double holds it.
    kLongInteger = 1 << 2,
    kHugeInteger = 1 << 3,  // Beyond 64 bits.
    kFloat = 1 << 4,
    kNotFinite = 1 << 5,
    kDate = 1 << 6,
    kTimestamp = 1 << 7,
    kTimestampTz = 1 << 8,
    kText = 1 << 9,
    kNested = 1 << 10,
  };

  static Kind KindOfNumber(std::string_view text);
  static Kind KindOfString(std::string_view text);

  unsigned seen_ = 0;
};

// An empty name becomes column1, column2, ... by its place. One that repeats, in any case, gets _2, _3, ...
std::vector<std::string> UniqueNames(std::vector<std::string> names);

[[noreturn]] void ThrowNoColumns();

}  // namespace tailrace
