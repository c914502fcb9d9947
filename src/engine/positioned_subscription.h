#pragma once

#include <memory>
#include <optional>

#include "engine/dataflow.h"
#include "sql/ast.h"

namespace tailrace {

struct Session;

// SUBSCRIBE to a retained stream itself, which shows each row's position and can start after one.
struct PositionedSubscription {
  // Nothing for any other statement, unless that has AFTER, which is an error.
  static std::optional<PositionedSubscription> Of(const ast::Run& run, const Plan& bound, Session& session);

  // Opens the result.
  Schema Columns() const;
  std::shared_ptr<Output> MakeOutput(Session& session) const;

  PlanPtr plan;
  uint64_t first;   // The position of the first row that the plan gives,
  uint64_t wanted;  // and of the first to show.
};

}  // namespace tailrace
