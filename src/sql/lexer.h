#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tailrace {

struct Token {
  enum class Kind : uint8_t {
    kWord,        // text: in lower case. A keyword or a name: only the parser can tell.
    kQuotedName,  // text: the name
    kString,      // text: the value
    kNumber,
    kParameter,    // $1
    kOperator,     // text: with != as <>
    kPunctuation,  // ( ) [ ] { } , ; . : :: => $name
    kEnd,
    // Only from ScanToken.
    kMalformed,
    kUnfinished,  // A quote or a comment that is still open at the end of the text.
  };

  Kind kind = Kind::kEnd;
  std::string text;
  size_t offset = 0;
  std::string_view spelling;  // Points into the script.
};

// By PostgreSQL's rules, except that a name may also stand in backticks, as in Flink. The last token is kEnd.
std::vector<Token> Tokenize(std::string_view script);

// The first token at or after `offset`, for text that is still being typed: it never throws. A run of operators is one.
Token ScanToken(std::string_view text, size_t offset);

}  // namespace tailrace
