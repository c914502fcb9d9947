#include "server/scram.h"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "server/crypto.h"
#include "server/sasl_prep.h"

namespace tailrace {
namespace {

constexpr std::string_view kScramName = "SCRAM-SHA-256";
constexpr size_t kNonceBytes = 18;

bool FromBase64(std::string_view text, std::string& bytes) { return absl::Base64Unescape(std::string(text), &bytes); }

ScramVerifier DeriveVerifier(std::string_view password, const std::string& salt, int iterations) {
  const std::string salted = crypto::Pbkdf2(SaslPrep(password), salt, iterations);
  return {iterations, salt, crypto::Digest(crypto::Hmac(salted, "Client Key")), crypto::Hmac(salted, "Server Key")};
}

Error MalformedScram(std::string_view cause) {
  return Error(sqlstate::kProtocolViolation, "malformed SCRAM message: {}", cause);
}

std::string_view ScramAttribute(const std::vector<std::string_view>& parts, size_t index, char name) {
  if (index >= parts.size() || !parts[index].starts_with(std::string{name, '='})) {
    throw MalformedScram(fmt::format("the attribute \"{}\" is missing", name));
  }
  return parts[index].substr(2);
}

class ServerScram final : public ScramExchange {
 public:
  ServerScram(std::string user, ScramVerifier verifier, Role role)
      : user_(std::move(user)), verifier_(std::move(verifier)), role_(role) {}

  // n,,n=user,r=nonce. The user is the one of the start-up message, whatever this says.
  std::string AnswerFirst(std::string_view client_first) override {
    if (!client_first.starts_with("n,,") && !client_first.starts_with("y,,")) {
      throw MalformedScram("it has to start with \"n,,\", without channel binding or a second identity");
    }
    header_ = client_first.substr(0, 3);
    const std::string_view bare = client_first.substr(header_.size());
    const std::vector<std::string_view> parts = Split(bare, ',');
    ScramAttribute(parts, 0, 'n');
    const std::string_view client_nonce = ScramAttribute(parts, 1, 'r');
    if (client_nonce.empty() || !std::ranges::all_of(client_nonce, [](char c) { return c > ' ' && c <= '~'; })) {
      throw MalformedScram("the nonce is not printable text");
    }
    nonce_ = std::string(client_nonce) + absl::Base64Escape(crypto::RandomBytes(kNonceBytes));
    std::string answer =
        fmt::format("r={},s={},i={}", nonce_, absl::Base64Escape(verifier_.salt), verifier_.iterations);
    transcript_ = fmt::format("{},{},", bare, answer);
    return answer;
  }

  // c=header,r=nonce,p=proof
  std::string AnswerFinal(std::string_view client_final) override {
    const std::vector<std::string_view> parts = Split(client_final, ',');
    if (ScramAttribute(parts, 0, 'c') != absl::Base64Escape(header_)) throw MalformedScram("the header has changed");
    if (nonce_.empty() || ScramAttribute(parts, 1, 'r') != nonce_) throw MalformedScram("the nonce has changed");
    std::string key;
    if (!FromBase64(ScramAttribute(parts, parts.size() - 1, 'p'), key) || key.size() != crypto::kDigestBytes) {
      throw MalformedScram("the proof is not 32 bytes in Base64");
    }
    transcript_ += client_final.substr(0, client_final.rfind(','));
    const std::string signature = crypto::Hmac(verifier_.stored_key, transcript_);
    for (size_t i = 0; i < key.size(); ++i) key[i] = static_cast<char>(key[i] ^ signature[i]);
    if (!crypto::SecretsEqual(crypto::Digest(key), verifier_.stored_key)) {
      throw Error(sqlstate::kBadPassword, "password authentication failed for user {}", Excerpt(user_));
    }
    return "v=" + absl::Base64Escape(crypto::Hmac(verifier_.server_key, transcript_));
  }

  Role GetRole() const override { return role_; }

 private:
  std::string user_;
  ScramVerifier verifier_;
  Role role_;
  std::string header_;
  std::string nonce_;
  std::string transcript_;
};

}  // namespace

ScramVerifier ScramVerifier::For(std::string_view password) {
  return DeriveVerifier(password, crypto::RandomBytes(kSaltBytes), kIterations);
}

std::optional<ScramVerifier> ScramVerifier::Parse(std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, '$');
  if (parts.size() != 3 || parts[0] != kScramName) return std::nullopt;
  const std::vector<std::string_view> salting = Split(parts[1], ':');
  const std::vector<std::string_view> keys = Split(parts[2], ':');
  ScramVerifier verifier;
  const bool is_whole =
      salting.size() == 2 && keys.size() == 2 && absl::SimpleAtoi(std::string(salting[0]), &verifier.iterations) &&
      verifier.iterations > 0 && FromBase64(salting[1], verifier.salt) && FromBase64(keys[0], verifier.stored_key) &&
      FromBase64(keys[1], verifier.server_key) && !verifier.salt.empty() &&
      verifier.stored_key.size() == crypto::kDigestBytes && verifier.server_key.size() == crypto::kDigestBytes;
  return is_whole ? std::optional(verifier) : std::nullopt;
}

std::string ScramVerifier::Text() const {
  return fmt::format("{}${}:{}${}:{}", kScramName, iterations, absl::Base64Escape(salt), absl::Base64Escape(stored_key),
                     absl::Base64Escape(server_key));
}

bool ScramVerifier::Accepts(std::string_view password) const {
  return crypto::SecretsEqual(DeriveVerifier(password, salt, iterations).stored_key, stored_key);
}

std::unique_ptr<ScramExchange> StartScramExchange(std::string user, ScramVerifier verifier, Role role) {
  return std::make_unique<ServerScram>(std::move(user), std::move(verifier), role);
}

}  // namespace tailrace
