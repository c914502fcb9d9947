#pragma once

#include <optional>
#include <string>
#include <vector>

#include "operators/rules/event_history.h"
#include "operators/rules/rule_values.h"

namespace tailrace {

// Finds the matches of one definition for one terminator at a time: a search in depth, with a level for each chosen
// event. It gives one match and can then be left, so their number does not matter to memory. It is for one thread.
class RuleMatcher {
 public:
  enum class Step : uint8_t { kMatch, kFailures, kDone };

  RuleMatcher(const RuleDefinition& definition, const Histories& histories);
  RuleMatcher(const RuleMatcher&) = delete;
  RuleMatcher& operator=(const RuleMatcher&) = delete;

  // On a row of the terminator's source, which has to stay until the search is done.
  void Start(const Batch& terminators, size_t row);
  // When it is done, it has consumed the events of its matches.
  Step Next();
  // Of the match that Next has found: a column of one row for each.
  std::span<const Column* const> Attributes() const { return attributes_; }

  // A candidate for which an expression fails does not pass, and a match is dropped. The caller takes these out.
  std::vector<Error> failures;

 private:
  using Formula = RuleValues::Formula;
  struct Test {
    std::optional<Formula> condition;
    size_t event;
  };
  struct Search {
    const RuleEvent& event;
    EventHistory* history;
    std::vector<Formula> key;
    std::vector<Test> tests;
    std::vector<Test> sequel;

    std::string key_bytes;  // After room for the header of a record.
    std::optional<KeyEvents> events;
    TimeSpan span;
    RecordList::Iterator next;
    bool exhausted = false;
    Record* candidate = nullptr;
    int64_t time = 0;  // The candidate's.
  };

  std::vector<Test> Compile(std::span<const RuleTest> tests) const;
  // False if the key cannot be computed.
  bool Open(Search& search);
  // Makes the next event that passes the candidate.
  bool Seek(Search& search);
  bool Choose(Search& search);
  bool Admits(Search& search, const Record& event);
  bool Passes(std::span<Test> tests);
  bool Aggregate(Search& search);
  bool Complete();

  RuleValues values_;
  std::vector<Search> searches_;  // By event.
  std::vector<Search*> levels_;
  size_t depth_ = 0;  // How many levels are open.
  std::vector<Formula> outputs_;
  std::vector<const Column*> attributes_;
  std::vector<std::pair<EventHistory*, Record*>> consumed_;
  uint16_t admitted_ = 0;  // Each time that this goes round, it looks for an interrupt.
};

}  // namespace tailrace
