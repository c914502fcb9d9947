#pragma once

#include "engine/source.h"

namespace tailrace {

// The input of temporal filters. It has no rows. It keeps their dataflows running after the other inputs have ended,
// and itself ends last of all, so that it never keeps a run from ending.
class ClockSource final : public Source {
 public:
  ClockSource() { name = "the clock"; }

  bool StoresRows() const override { return false; }
  void Attach(Inlet& inlet) override { readers_.Add(inlet); }
  void Detach(Inlet& inlet) override { readers_.Remove(inlet); }
  Origins GetOrigins() override { return {}; }

 private:
  Publisher readers_{0};
};

}  // namespace tailrace
