#pragma once

#include "engine/serving/connection.h"

namespace tailrace {

// With the command's name and the count that PostgreSQL would give.
Reply ReplyTo(const ast::Statement& statement, int64_t rows_shown, int64_t rows_written);

}  // namespace tailrace
