#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/context.h"
#include "server/http/guard.h"

namespace tailrace {

struct ServerOptions {
  // HOST:PORT for each protocol.
  std::vector<std::string> postgres_addresses;
  std::vector<std::string> http_addresses;
  std::string users_file;
  std::optional<std::string> admin_password;  // Of one more user, who has Identity's default name.
  std::string tls_certificate;
  std::string tls_key;
  bool requires_tls = false;  // Also on loopback.
  Role highest_http_role = Role::kAdmin;
  Limits limits;
  http::Sites sites;
};

// The doors of a Service to the network.
class Server {
 public:
  // Reads the users and the certificate, and takes the ports. Clients wait there until Run.
  explicit Server(ServerOptions options);
  ~Server();

  // As Service::Run, with clients. When it returns or throws, the ports are closed and all connections are gone.
  void Run(Service& service, bool until_inputs_end);

 private:
  struct Parts;

  std::unique_ptr<Parts> parts_;
};

}  // namespace tailrace
