#pragma once

#include <functional>

#include "data/batch.h"

namespace tailrace {

// An operator that may have its whole result in its state, and can then give that to a reader that came late.
class Recounter {
 public:
  virtual ~Recounter() = default;

  virtual bool CanRecount() const = 0;
  // The net of all that it has emitted. Between steps.
  virtual void Recount(const std::function<void(Wave)>& take) const = 0;
};

}  // namespace tailrace
