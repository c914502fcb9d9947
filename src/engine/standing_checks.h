#pragma once

#include <optional>
#include <string_view>

#include "engine/session.h"

// What a query that keeps running is refused for, or warned of. CheckStanding does all of it.
namespace tailrace {

// Whether a LIMIT will end it, however long its input goes on.
bool EndsByLimit(const Plan& plan);
// The greatest among the connectors. Nothing if there are none.
std::optional<Extent> ExtentOf(const Origins& origins);

void CheckExpressions(const Plan& plan, bool ends);
void WarnOfGrowth(const Plan& plan, const Origins& origins, std::string_view name, Session& session);

}  // namespace tailrace
