#pragma once

#include <string>
#include <string_view>

namespace tailrace {

// The form of a password that SCRAM hashes (RFC 4013). As in PostgreSQL, one that the RFC forbids stays as it is.
std::string SaslPrep(std::string_view password);

}  // namespace tailrace
