#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/identity.h"
#include "server/scram.h"

// The file of --users. A line is `NAME ROLE VERIFIER`, `decoy-key KEY`, a comment after #, or empty.
namespace tailrace {

struct User {
  std::string name;
  Role role = Role::kRead;
  ScramVerifier verifier;
};

struct UserList {
  std::vector<User> users;
  // The salts that are shown for unknown users are made from it, so that they last across restarts as real ones do.
  std::string decoy_key;
};

std::optional<Role> RoleNamed(std::string_view name);
void CheckUserName(std::string_view name);

UserList ReadUsersFile(const std::string& path);
// In place of any user of that name. It makes the file if there is none.
void AddUser(const std::string& path, const User& user);
void RemoveUser(const std::string& path, const std::string& name);

}  // namespace tailrace
