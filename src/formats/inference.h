#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/decoder.h"
#include "formats/number_spelling.h"

// Names and types for columns that nobody declared.
namespace tailrace {

// The narrowest type that holds, undamaged, all the values that it was shown.
class TypeGuess {
 public:
  explicit TypeGuess(const FormatOptions& options) : options_(&options) {}

  // Text that may spell a value of any type.
  void SeeCell(std::string_view text);
  // A JSON string, which is a time or else text.
  void SeeString(std::string_view text);
  // A JSON object or array. Only JSONB holds that, whatever else there is.
  void SeeNested() { seen_ |= kNested; }

  Type Result() const;
  // Whether it has seen more than NULLs.
  bool HasValues() const { return (seen_ & ~kNulls) != 0; }
  bool IsEmpty() const { return seen_ == 0; }
  bool HasOnlyNullMarkers() const { return seen_ == kNullMarker; }
  // Whether all its numbers are times near the present, in the unit that the options name.
  bool MayBeEpoch() const { return (seen_ & ~kNulls) == kNumber && all_epochs_; }

 private:
  enum Kind : unsigned {
    kBoolean = 1 << 0,
    kNumber = 1 << 1,
    kNotFinite = 1 << 2,
    kDate = 1 << 3,
    kTimestamp = 1 << 4,
    kTimestampTz = 1 << 5,
    kText = 1 << 6,
    kNested = 1 << 7,
    kNullMarker = 1 << 8,
    kNullOrWord = 1 << 9,  // None, or a marker in a JSON string: NULL among numbers, but no sign of them.
    kNulls = kNullMarker | kNullOrWord,
  };

  // The numbers of the column, if it has a certain decimal mark.
  struct Numbers {
    void See(const std::optional<SpelledNumber>& number, bool expects_points_in_thousands);
    Type Result(bool not_finite) const;

    bool possible = true;
    bool certain = false;  // Not all could be something else, as +49 or 555 123 456 could.
    bool fractional = false;
    bool beyond_64_bits = false;
    bool beyond_double = false;
    bool too_precise = false;
    int whole_digits = 0;
    int places = 0;
  };

  Kind KindOfString(std::string_view text) const;
  bool SeeFormattedTime(std::string_view text);

  const FormatOptions* options_;
  unsigned seen_ = 0;
  Numbers by_point_;
  Numbers by_comma_;
  bool all_epochs_ = true;
};

// Gives each field the type of its guess. Without `whole`, the guesses have seen only the start of the input.
void AssignTypes(Schema& schema, std::span<const TypeGuess> guesses, bool whole);

// Whether the text is a number, a time or a boolean, and so hardly the name of a column.
bool LooksLikeValue(std::string_view text, const FormatOptions& options);

// The type to declare for a column whose inferred type does not hold the text.
Type WiderType(Type inferred, std::string_view text, const FormatOptions& options);

// What makes a number unfit for the type that its neighbours have.
inline bool IsTelephoneNumber(const SpelledNumber& number) {
  return number.has_plus && !number.has_mark && number.whole_digits >= 8;
}
bool IsTooLongForDouble(const SpelledNumber& number);

// An empty name becomes column1, column2, ... by its place. One that repeats, in any case, gets _2, _3, ...
std::vector<std::string> UniqueNames(std::vector<std::string> names);

// Throws if there are more columns than any table has, as when a file has no line ends.
void CheckInferredWidth(size_t columns);
[[noreturn]] void ThrowNoColumns();

}  // namespace tailrace
