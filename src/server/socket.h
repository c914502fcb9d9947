#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace tailrace {

// An accepted connection, for the one thread that serves it. A failure is an Error with the state kConnectionLost, and
// a wait that the server's shutdown ends is one with kShuttingDown, after which a short write still goes out.
class Socket {
 public:
  virtual ~Socket() = default;

  // At least one byte, or none at the deadline, which is by SystemClock. Throws at the end of the input.
  virtual size_t Read(std::span<char> into, int64_t deadline) = 0;
  // Unbuffered. Throws if the peer takes nothing for the time that Limits allows.
  virtual void Write(std::string_view bytes) = 0;

  virtual bool OffersTls() const = 0;
  virtual void StartTls(int64_t deadline) = 0;
  virtual bool IsEncrypted() const = 0;

  // For Connection. -1 in a test.
  virtual int Descriptor() const = 0;
  // Its address and port, for the log.
  virtual std::string Peer() const = 0;
};

}  // namespace tailrace
