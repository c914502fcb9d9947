#pragma once

#include <cstdint>
#include <variant>

#include "engine/identity.h"
#include "server/postgres/cancel_keys.h"
#include "server/postgres/executor.h"
#include "server/postgres/wire.h"

// From a connection's first byte to AuthenticationOk.
namespace tailrace::postgres {

struct Startup {
  Identity identity;  // It has the least role until it is authenticated.
  StartupSettings settings;
};

// Settles encryption and the protocol's version on the way.
std::variant<Startup, CancelKey> ReadStartup(Socket& socket, Wire& wire, int64_t deadline);

Role Authenticate(const Login& login, const std::string& user, Wire& wire, int64_t deadline);

}  // namespace tailrace::postgres
