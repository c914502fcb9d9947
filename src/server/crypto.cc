#include "server/crypto.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include "base/error.h"
#include "server/openssl.h"

namespace tailrace::crypto {
namespace {

const unsigned char* In(std::string_view bytes) { return reinterpret_cast<const unsigned char*>(bytes.data()); }
unsigned char* Out(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }
int Length(std::string_view bytes) { return static_cast<int>(bytes.size()); }

void Require(bool succeeded, std::string_view what) {
  if (!succeeded) throw Error(sqlstate::kInternal, "OpenSSL could not make {}", what);
}

}  // namespace

std::string Digest(std::string_view bytes) {
  std::string out(kDigestBytes, '\0');
  Require(TR_OPENSSL(EVP_Digest)(bytes.data(), bytes.size(), Out(out), nullptr, TR_OPENSSL(EVP_sha256)(), nullptr) == 1,
          "a digest");
  return out;
}

std::string Hmac(std::string_view key, std::string_view bytes) {
  std::string out(kDigestBytes, '\0');
  Require(TR_OPENSSL(HMAC)(TR_OPENSSL(EVP_sha256)(), key.data(), Length(key), In(bytes), bytes.size(), Out(out),
                           nullptr) != nullptr,
          "an HMAC");
  return out;
}

std::string Pbkdf2(std::string_view password, std::string_view salt, int iterations) {
  std::string out(kDigestBytes, '\0');
  Require(TR_OPENSSL(PKCS5_PBKDF2_HMAC)(password.data(), Length(password), In(salt), Length(salt), iterations,
                                        TR_OPENSSL(EVP_sha256)(), Length(out), Out(out)) == 1,
          "a key from a password");
  return out;
}

std::string RandomBytes(size_t count) {
  std::string out(count, '\0');
  Require(TR_OPENSSL(RAND_bytes)(Out(out), Length(out)) == 1, "random bytes");
  return out;
}

bool SecretsEqual(std::string_view a, std::string_view b) {
  return a.size() == b.size() && TR_OPENSSL(CRYPTO_memcmp)(a.data(), b.data(), a.size()) == 0;
}

}  // namespace tailrace::crypto
