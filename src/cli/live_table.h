#pragma once

#include <memory>

#include "cli/screen.h"
#include "engine/client.h"

namespace tailrace {

// A table that redraws itself on the screen, until the final rows take its place by way of `final_rows`. If it is
// destroyed before that, its last state stays.
std::unique_ptr<LiveWriter> MakeLiveTable(const Schema& schema, const TimeZone& zone, Screen& screen,
                                          std::unique_ptr<RowWriter> final_rows);

}  // namespace tailrace
