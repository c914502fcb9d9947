#pragma once

#include <map>
#include <mutex>
#include <string>

#include "server/login.h"
#include "server/users_file.h"

namespace tailrace {

// Lets in the users of a list, or anybody if it is empty. An unknown name gets the same answers as a known one, after
// the same work.
class PasswordLogin final : public Login {
 public:
  explicit PasswordLogin(UserList list);

  bool IsOpen() const override { return list_.users.empty(); }
  std::unique_ptr<ScramExchange> StartScram(const std::string& user) const override;
  std::optional<Role> CheckPassword(const std::string& user, std::string_view password) const override;

 private:
  // For an unknown name, one whose password nobody has.
  User Find(const std::string& name) const;

  UserList list_;
  std::string run_key_;  // Random for each run.
  mutable std::mutex mutex_;
  // By user, the HMAC of the password that was last accepted. HTTP sends it with every request, and PBKDF2 is slow.
  mutable std::map<std::string, std::string> accepted_;
};

}  // namespace tailrace
