#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "engine/identity.h"

namespace tailrace {

// The server's side of one SCRAM-SHA-256 exchange, without channel binding. A malformed message throws
// kProtocolViolation. An unknown user fails as a wrong password does: at the end, with kBadPassword.
class ScramExchange {
 public:
  virtual ~ScramExchange() = default;
  virtual std::string AnswerFirst(std::string_view client_first) = 0;
  virtual std::string AnswerFinal(std::string_view client_final) = 0;
  // After that.
  virtual Role GetRole() const = 0;
};

// Who may come in. Any thread may ask.
class Login {
 public:
  virtual ~Login() = default;
  // No user is defined, so anybody is an admin.
  virtual bool IsOpen() const = 0;
  virtual std::unique_ptr<ScramExchange> StartScram(const std::string& user) const = 0;
  // Nothing if the user or the password is wrong.
  virtual std::optional<Role> CheckPassword(const std::string& user, std::string_view password) const = 0;
};

}  // namespace tailrace
