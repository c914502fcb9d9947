#pragma once

#include "base/file.h"
#include "sql/ast.h"

namespace tailrace {

// A sink empties its file at once, before the engine knows of a stream that a later statement declares on it. This
// goes through a whole script beforehand, and refuses that if the file has anything to lose.
class OverwriteCheck {
 public:
  explicit OverwriteCheck(FileSystem& files) : files_(files) {}
  void See(const ast::Statement& statement);

 private:
  struct Sink {
    std::string name;
    std::string path;
    FileStatus file;
  };

  FileSystem& files_;
  std::vector<Sink> sinks_;
};

}  // namespace tailrace
