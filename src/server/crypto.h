#pragma once

#include <string>
#include <string_view>

// What passwords need, all with SHA-256. The strings hold bytes.
namespace tailrace::crypto {

inline constexpr size_t kDigestBytes = 32;

std::string Digest(std::string_view bytes);
std::string Hmac(std::string_view key, std::string_view bytes);
std::string Pbkdf2(std::string_view password, std::string_view salt, int iterations);
std::string RandomBytes(size_t count);
// The time that it takes does not tell where they differ.
bool SecretsEqual(std::string_view a, std::string_view b);

}  // namespace tailrace::crypto
