#pragma once

#include <cstdint>

#include "server/context.h"
#include "server/http/guard.h"
#include "server/socket.h"

namespace tailrace::http {

// The HTTP interface of one server.
class Front {
 public:
  Front(ServerContext& context, const Sites& sites) : context_(context), sites_(sites) {}

  // Answers one client until it has gone, on the caller's thread. The head of its first request is due by `deadline`.
  // Without `has_room` that request is refused. Throws as the socket does.
  void Serve(Socket& socket, bool has_room, int64_t deadline) const;

 private:
  ServerContext& context_;
  const Sites& sites_;
};

}  // namespace tailrace::http
