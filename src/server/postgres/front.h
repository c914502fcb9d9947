#pragma once

#include <memory>

#include "server/context.h"
#include "server/socket.h"

namespace tailrace {

class CancelKeys;

// The PostgreSQL protocol of one server.
class PostgresFront {
 public:
  explicit PostgresFront(ServerContext& context);
  ~PostgresFront();

  // Talks to one client until it has gone, on the caller's thread. It throws nothing. Without `has_room` the client is
  // refused, unless it only wants to cancel.
  void Serve(Socket& socket, bool has_room);

 private:
  ServerContext& context_;
  std::unique_ptr<CancelKeys> cancel_keys_;
};

}  // namespace tailrace
