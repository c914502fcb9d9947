#pragma once

#include <functional>

#include "engine/serving/service.h"

namespace tailrace {

// With a new one. The unit tests have the real engine, and the fuzzer has stand_in/engine.cc.
void WithService(const std::function<void(Service&)>& use);

struct NobodyListens final : Client {
  std::unique_ptr<RowWriter> OpenResult(const Schema&, const TimeZone&, Parallel&) override { TR_UNREACHABLE(); }
  void Notice(const std::string& /*text*/) override {}
};

}  // namespace tailrace
