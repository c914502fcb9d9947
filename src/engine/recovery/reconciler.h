#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "sql/ast.h"

namespace tailrace {

struct CatalogEntry;
struct Session;

// Lets a script run again on a data folder that it, or an earlier version of it, has run on, whether that run finished
// or not. A definition that is in force is left alone, and one that was edited replaces its object. A statement that
// writes data runs once. Objects that the script does not name stay.
class Reconciler {
 public:
  Reconciler(std::span<const ast::Statement* const> script, Session& session);

  // For each of its statements in turn.
  void Run(const ast::Statement& statement);
  // No more will come. Says what has been changed or left out, and in a dry run also what has been kept.
  void Finish();

 private:
  struct Step {
    std::string words;  // See WordsOf.
    int occurrence;     // Of those.
    std::set<std::string> names;
  };

  std::string MarkOf(const Step& step, int64_t target = 0) const;
  void Define(const ast::Statement& statement, const Step& step);
  bool IsOutdated(const Step& step, const std::string& key, bool is_rule, bool exists);
  // Whether the script still has the definitions of the rule that are in force, and can add its others.
  bool IsIntact(const CatalogEntry& rule) const;
  void Drop(const ast::Statement& statement, const Step& step);
  void Write(const ast::Statement& statement, const Step& step, const ast::Name& target);
  bool IsInForce(const CatalogEntry& entry, const Step& step) const;
  void Execute(const ast::Statement& statement);
  void ReportChanges();
  bool ConcernsDroppedObject(const Step& step) const;

  Session& session_;
  std::span<const ast::Statement* const> script_;
  std::vector<Step> steps_;
  size_t next_ = 0;
  // By names in lower case: the last statement of the script that an earlier run has dropped or defined it with.
  std::map<std::string, size_t> last_dropped_;
  std::map<std::string, size_t> last_defined_;
  std::set<std::string> declared_;  // So far, by this run.
  std::set<std::string> gone_;      // Not made again, since the script drops them further on.
  size_t skipped_writes_ = 0;
};

}  // namespace tailrace
