#pragma once

#include <cstdint>
#include <string>

namespace tailrace {

// Each may do all that the ones before it may.
enum class Role : uint8_t {
  kRead,   // Queries and subscriptions.
  kWrite,  // Writes, and definitions that name no file, connector or ${NAME}.
  kAdmin,
};

// Whose statements a session runs.
struct Identity {
  std::string user = "tailrace";
  std::string database = "tailrace";
  Role role = Role::kAdmin;
  int32_t process_id = 0;  // What PostgreSQL's clients call it.
};

}  // namespace tailrace
