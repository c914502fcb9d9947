#pragma once

#include <string>
#include <string_view>

#include "data/jsonb.h"

// A number in a JSONB value keeps all its digits, and how many places it was written with. For 0.DIGITS * 10^exponent:
//
//   the tag; the exponent in 3 bytes; the digits, without zeros at either end; 0; the places in 2 bytes
//
// Zero has only the tag and the places. In a negative number all between those two is inverted.
namespace tailrace {

// The text is a number of JSON's grammar. Throws if it is beyond the range of PostgreSQL's NUMERIC.
void AppendJsonbNumber(std::string& out, std::string_view text);
const char* SkipJsonbNumber(const char* in);
// Without an exponent.
void AppendJsonbNumberText(std::string& out, Jsonb number);
// Bytes that are the same for 1 and 1.0.
inline std::string_view WithoutPlaces(Jsonb number) { return number.bytes.substr(0, number.bytes.size() - 2); }

}  // namespace tailrace
