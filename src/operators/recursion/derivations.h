#pragma once

#include <vector>

#include "state/keyed_state.h"

namespace tailrace {

// The rows of a recursive query, each with the number of ways in which the base term and the recursive term give it,
// and the number of its copies that the recursive table holds. Between steps the copies are what the counts support.
class Derivations {
 public:
  enum class Term : uint8_t { kBase, kRecursive };

  // With `all`, each derivation supports a copy. Otherwise there is at most one.
  Derivations(std::vector<Type> types, bool all, StateStore& state);

  // Gives the rows that it did not know. A deletion counts even if an insertion in the same batch makes up for it.
  RowList Count(const Batch& changes, Term term);
  // Takes out of the table each row that has lost a derivation, since those that it has left may be circular.
  Batch TakeSuspects();
  // Puts into the table the copies that have support and are missing.
  Batch TakeSupported();
  // Forgets the rows that are gone. The table is at its fixed point.
  void EndStep();

 private:
  struct Tally {
    int64_t base;
    int64_t derived;
    int64_t copies : 62;
    bool is_suspect : 1;
    bool is_changed : 1;
  };

  Tally Get(Entry entry) const { return tally_.Get(entry); }
  Batch ToBatch(std::span<const Entry> entries, std::span<const int64_t> weights) const;

  bool all_;
  Slot<Tally> tally_;
  KeyedState* state_;
  std::vector<Entry> suspects_;
  std::vector<Entry> changed_;
  std::vector<Entry> unsupported_;

  std::vector<int64_t> key_words_;
  std::vector<Entry> entries_;
};

}  // namespace tailrace
