#pragma once

#include <string>
#include <unordered_set>

#include "state/state_store.h"
#include "state/text_log.h"

namespace tailrace {

// The marks of the statements that scripts have carried out, in this run and in all before it.
class DoneStatements {
 public:
  explicit DoneStatements(StateStore& state) : log_(state.Create<TextLog>()) {}

  bool Has(const std::string& mark) {
    for (; indexed_ < log_.Texts().size(); ++indexed_) marks_.insert(log_.Texts()[indexed_]);
    return marks_.contains(mark);
  }
  void Add(const std::string& mark) {
    if (!Has(mark)) log_.Append(mark);
  }

 private:
  TextLog& log_;
  std::unordered_set<std::string> marks_;
  size_t indexed_ = 0;
};

}  // namespace tailrace
