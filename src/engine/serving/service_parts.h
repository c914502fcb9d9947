#pragma once

#include <optional>

#include "base/clock.h"
#include "engine/engine.h"
#include "engine/serving/attendant.h"
#include "engine/serving/service.h"

namespace tailrace {

// Whoever waits for the world gives up the turn.
class YieldingClock final : public Clock {
 public:
  int64_t Now() override { return SystemClock().Now(); }
  void Wait(std::span<const int> descriptors, int64_t deadline) override {
    auto* const attendant = static_cast<Attendant*>(Supervision::Current());
    attendant != nullptr ? attendant->Wait(descriptors, deadline) : SystemClock().Wait(descriptors, deadline);
  }
};

struct Service::Parts {
  Parts(const EngineOptions& options, ServiceLimits limits, Disk& disk, Disk& files, Client& operator_client)
      : board{limits},
        engine(options, disk, files, clock, operator_client),
        stepper(board, engine.GetSession(), nullptr, nullptr, -1) {}

  Database& GetDatabase() { return engine.GetSession().database; }

  Switchboard board;
  YieldingClock clock;
  Engine engine;
  Attendant stepper;
  bool has_script_turn = false;  // No connection gets one before the script has ended.
};

}  // namespace tailrace
