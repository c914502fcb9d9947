#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "server/login.h"

// SCRAM-SHA-256: RFC 5802 and RFC 7677.
namespace tailrace {

// What a server keeps of a password.
struct ScramVerifier {
  static constexpr int kIterations = 4096;
  static constexpr size_t kSaltBytes = 16;

  // With a new salt.
  static ScramVerifier For(std::string_view password);
  // The text is PostgreSQL's: SCRAM-SHA-256$iterations:salt$stored key:server key, in Base64.
  static std::optional<ScramVerifier> Parse(std::string_view text);
  std::string Text() const;

  // Takes milliseconds, by design.
  bool Accepts(std::string_view password) const;

  int iterations = kIterations;
  std::string salt;
  std::string stored_key;
  std::string server_key;
};

std::unique_ptr<ScramExchange> StartScramExchange(std::string user, ScramVerifier verifier, Role role);

}  // namespace tailrace
