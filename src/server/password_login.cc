#include "server/password_login.h"

#include <algorithm>
#include <utility>

#include "server/crypto.h"

namespace tailrace {

PasswordLogin::PasswordLogin(UserList list) : list_(std::move(list)) {
  if (list_.users.empty()) return;
  run_key_ = crypto::RandomBytes(crypto::kDigestBytes);
  if (list_.decoy_key.empty()) list_.decoy_key = crypto::RandomBytes(crypto::kDigestBytes);
}

User PasswordLogin::Find(const std::string& name) const {
  const std::string salt = crypto::Hmac(list_.decoy_key, name).substr(0, ScramVerifier::kSaltBytes);
  const User decoy{name, Role::kRead, {.salt = salt, .stored_key = run_key_, .server_key = run_key_}};
  const auto found = std::ranges::find(list_.users, name, &User::name);
  return found != list_.users.end() ? *found : decoy;
}

std::unique_ptr<ScramExchange> PasswordLogin::StartScram(const std::string& user) const {
  User found = Find(user);
  return StartScramExchange(user, std::move(found.verifier), found.role);
}

std::optional<Role> PasswordLogin::CheckPassword(const std::string& user, std::string_view password) const {
  if (IsOpen()) return Role::kAdmin;
  const User found = Find(user);
  const std::string token = crypto::Hmac(run_key_, password);
  {
    const std::lock_guard lock(mutex_);
    const auto known = accepted_.find(user);
    if (known != accepted_.end() && crypto::SecretsEqual(known->second, token)) return found.role;
  }
  if (!found.verifier.Accepts(password)) return std::nullopt;
  const std::lock_guard lock(mutex_);
  accepted_[user] = token;
  return found.role;
}

}  // namespace tailrace
