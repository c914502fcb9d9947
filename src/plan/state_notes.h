#pragma once

#include <string>
#include <vector>

#include "plan/plan.h"

namespace tailrace {

// Something that an operator keeps, and what frees it.
struct StateNote {
  std::string text;
  bool unbounded = false;
};

std::vector<StateNote> NotesOnState(const Plan& plan);

// Whether some state can grow for as long as a stream lasts.
bool StateIsUnbounded(const Plan& plan);

}  // namespace tailrace
