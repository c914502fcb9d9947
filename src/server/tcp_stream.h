#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/descriptor.h"

namespace tailrace {

// Tells a server's threads that it is shutting down.
class StopSignal {
 public:
  StopSignal();
  void Raise();
  bool IsRaised() const { return is_raised_; }
  // Readable once it is raised.
  int Descriptor() const { return *event_; }

 private:
  OwnedDescriptor event_;
  std::atomic<bool> is_raised_ = false;
};

// The bytes of a TCP connection, as they travel. It reads, writes and fails as a Socket does.
class TcpStream {
 public:
  // Owns the descriptor.
  TcpStream(int descriptor, const StopSignal& stop, int64_t write_patience);

  size_t Read(std::span<char> into, int64_t deadline) { return Receive(into, deadline, 0); }
  // The next byte, which stays to be read. Nothing at the deadline.
  std::optional<char> Peek(int64_t deadline);
  void Write(std::string_view bytes);

  // Ends the output, and gives the peer a moment to end its own. Closing with bytes unread would reset the connection,
  // and could take the last message with it.
  void Linger();
  // From any thread, after the signal is raised: ends a Read that is waiting.
  void Wake();

  int Descriptor() const { return *descriptor_; }

 private:
  size_t Receive(std::span<char> into, int64_t deadline, int flags);
  // False at the deadline.
  bool Await(short events, int64_t deadline);
  void ThrowIfStopping() const;

  OwnedDescriptor descriptor_;
  const StopSignal& stop_;
  int64_t write_patience_;
  bool is_drained_ = false;  // By the last read.
  size_t unanswered_bytes_ = 0;
  std::atomic<bool> is_reading_ = false;
};

}  // namespace tailrace
