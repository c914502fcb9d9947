#include "server/listener.h"

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text.h"

namespace tailrace {
namespace {

const sockaddr_in& AsIpv4(const SocketAddress& address) { return *reinterpret_cast<const sockaddr_in*>(address.Raw()); }
const sockaddr_in6& AsIpv6(const SocketAddress& address) {
  return *reinterpret_cast<const sockaddr_in6*>(address.Raw());
}

bool IsPortNumber(const std::string& text) {
  return !text.empty() && text.size() <= 5 && std::ranges::all_of(text, IsDigit) && std::stoi(text) <= UINT16_MAX;
}

}  // namespace

bool SocketAddress::IsLoopback() const {
  if (storage.ss_family == AF_INET) return ntohl(AsIpv4(*this).sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
  return IN6_IS_ADDR_LOOPBACK(&AsIpv6(*this).sin6_addr);
}

std::string SocketAddress::Text() const {
  std::array<char, INET6_ADDRSTRLEN> host{};
  if (storage.ss_family == AF_INET) {
    inet_ntop(AF_INET, &AsIpv4(*this).sin_addr, host.data(), host.size());
    return fmt::format("{}:{}", host.data(), ntohs(AsIpv4(*this).sin_port));
  }
  inet_ntop(AF_INET6, &AsIpv6(*this).sin6_addr, host.data(), host.size());
  return fmt::format("[{}]:{}", host.data(), ntohs(AsIpv6(*this).sin6_port));
}

Endpoint Endpoint::Resolve(const std::string& text) {
  const size_t colon = text.rfind(':');
  const std::string port = text.substr(colon + 1);
  std::string host = colon == std::string::npos ? "127.0.0.1" : text.substr(0, colon);
  const bool has_brackets = host.starts_with('[') && host.ends_with(']');
  if (has_brackets) host = host.substr(1, host.size() - 2);
  if (host.empty() || !IsPortNumber(port) || (!has_brackets && host.find(':') != std::string::npos)) {
    throw Error(sqlstate::kBadParameter, "{} is not an address to listen on", Excerpt(text))
        .WithHint("Write HOST:PORT, such as 127.0.0.1:5432 or [::1]:5432.");
  }
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code = getaddrinfo(host.c_str(), port.c_str(), &hints, &found); code != 0) {
    throw Error(sqlstate::kBadParameter, "could not find the address of {}: {}", Excerpt(host), gai_strerror(code));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(found, freeaddrinfo);
  Endpoint endpoint{host};
  for (; found != nullptr; found = found->ai_next) {
    SocketAddress address{.size = found->ai_addrlen};
    std::memcpy(&address.storage, found->ai_addr, found->ai_addrlen);
    if (std::ranges::count(endpoint.addresses, address.Text(), &SocketAddress::Text) == 0) {
      endpoint.addresses.push_back(address);
    }
  }
  return endpoint;
}

bool Endpoint::IsLoopback() const { return std::ranges::all_of(addresses, &SocketAddress::IsLoopback); }

std::vector<std::unique_ptr<Listener>> Listener::OpenAll(const Endpoint& endpoint) {
  std::vector<std::unique_ptr<Listener>> listeners;
  for (const SocketAddress& address : endpoint.addresses) {
    try {
      listeners.push_back(std::make_unique<Listener>(address));
    } catch (const Error& error) {
      // localhost also names ::1 on machines without IPv6.
      if (error.state == sqlstate::kInUse || (listeners.empty() && &address == &endpoint.addresses.back())) throw;
    }
  }
  return listeners;
}

Listener::Listener(const SocketAddress& address)
    : address_(address),
      descriptor_(socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "listen on",
                  address.Text()) {
  const int on = 1;
  setsockopt(*descriptor_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (address.storage.ss_family == AF_INET6) setsockopt(*descriptor_, IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof on);
  if (bind(*descriptor_, address.Raw(), address.size) == 0 && listen(*descriptor_, SOMAXCONN) == 0 &&
      getsockname(*descriptor_, address_.Raw(), &address_.size) == 0) {
    return;
  }
  if (const int code = errno; code != EADDRINUSE) throw SystemError("listen on", address.Text(), code);
  throw Error(sqlstate::kInUse, "could not listen on {}: the port is in use", address.Text())
      .WithHint("Choose another with --listen or --http.");
}

}  // namespace tailrace
