#pragma once

#include <sys/socket.h>

#include <memory>
#include <string>
#include <vector>

#include "base/descriptor.h"

namespace tailrace {

struct SocketAddress {
  bool IsLoopback() const;
  // 127.0.0.1:5432 or [::1]:5432.
  std::string Text() const;
  sockaddr* Raw() { return reinterpret_cast<sockaddr*>(&storage); }
  const sockaddr* Raw() const { return reinterpret_cast<const sockaddr*>(&storage); }

  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
};

// What HOST:PORT stands for. A port alone is on 127.0.0.1.
struct Endpoint {
  static Endpoint Resolve(const std::string& text);
  bool IsLoopback() const;

  std::string host;
  std::vector<SocketAddress> addresses;
};

class Listener {
 public:
  // One for each of its addresses that this machine has.
  static std::vector<std::unique_ptr<Listener>> OpenAll(const Endpoint& endpoint);

  explicit Listener(const SocketAddress& address);

  // With the port that it has got.
  const SocketAddress& Address() const { return address_; }
  // It does not block.
  int Descriptor() const { return *descriptor_; }

 private:
  SocketAddress address_;
  OwnedDescriptor descriptor_;
};

}  // namespace tailrace
