#pragma once

#include <vector>

#include "operators/operator.h"
#include "plan/rules/rule_set.h"

namespace tailrace {

// What a source that is no input makes of some events or ticks.
struct Admitted {
  Batch batch;
  RowList rows;  // Those that it has let through.
  std::vector<Rejection> rejections;
};

// `names` are those of the batch's columns.
Admitted Admit(const RuleSource& source, const Batch& batch, std::span<const std::string> names);

}  // namespace tailrace
