#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sql/ast.h"

namespace tailrace::postgres {

inline constexpr std::string_view kBinaryCopySignature{"PGCOPY\n\xFF\r\n\0", 11};

// Of a COPY FROM STDIN or TO STDOUT, with PostgreSQL's defaults.
struct CopyOptions {
  enum class Format : uint8_t {
    kText,
    kCsv,
    kBinary,
    kOfFiles,  // Another one that the engine reads, such as jsonl.
  };

  // Throws for an option that makes no sense for the format and the direction.
  explicit CopyOptions(const ast::Copy& copy);

  Format format = Format::kText;
  bool header = false;
  char delimiter = '\t';
  std::string null = "\\N";
  char quote = '"';
  char escape = '"';
  std::vector<ast::Option> force_quote;
  std::vector<ast::Option> for_reader;  // Those that only the engine's reader of files knows.

 private:
  void Take(const ast::Option& option, bool is_out);
  void CheckConsistent() const;
};

}  // namespace tailrace::postgres
