#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sql/lexer.h"

namespace tailrace {

// Cuts text that arrives a few lines at a time into what the shell runs. A statement ends at a semicolon outside
// quotes, comments and parentheses. A command goes from a backslash to the end of its line, and may stand in the middle
// of a statement; quit, exit and help alone on a line are commands too.
class StatementSplitter {
 public:
  struct Piece {
    std::string text;
    size_t line;  // Of its start, from 1.
    bool is_command;
  };

  // Whole lines, but for the last of all.
  void Add(std::string_view lines);
  // Nothing until more has been added.
  std::optional<Piece> Next();
  // For after Next gave nothing: takes the statement that has begun, if one has.
  std::optional<Piece> TakeRest();

 private:
  Piece Cut(size_t begin, size_t end, bool is_command);

  std::string text_;
  size_t scanned_ = 0;           // Where the next token is looked for.
  std::optional<size_t> start_;  // Of the statement in progress.
  size_t start_line_ = 1;
  size_t depth_ = 0;
  bool in_comment_ = false;  // One that is open ahead of any statement.
  size_t counted_ = 0;       // `line_` is the line of this offset.
  size_t line_ = 1;
};

// Whether Enter should run what has been typed, or ask for more.
bool IsCompleteEntry(std::string_view entry);

// For each line but the first, what is open at its start: a quote, * for a comment, a parenthesis, or else a space.
std::string OpenAtLineStarts(std::string_view entry);

inline size_t EndOf(const Token& token) { return token.offset + token.spelling.size(); }

}  // namespace tailrace
