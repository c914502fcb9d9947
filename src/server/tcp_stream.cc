#include "server/tcp_stream.h"

#include <absl/cleanup/cleanup.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>

#include "base/calendar.h"
#include "base/clock.h"

namespace tailrace {
namespace {

// A read whose deadline is further off than this blocks in recv, which saves a call of poll for each message.
constexpr int64_t kBlockingReadTime = 30 * kSecond;
constexpr int64_t kLingerTime = 2 * kSecond;
// A sender pays for each time that it wakes us, so one that has sent this much with no answer is left to get ahead.
constexpr size_t kBulkBytes = 1 << 20;
constexpr std::chrono::microseconds kBulkNap{100};

void SetSocketOption(int descriptor, int level, int name, int value) {
  setsockopt(descriptor, level, name, &value, sizeof value);
}

Error LostConnection(int code) {
  return Error(sqlstate::kConnectionLost, "the connection was lost: {}", std::generic_category().message(code));
}

}  // namespace

StopSignal::StopSignal() : event_(eventfd(0, EFD_CLOEXEC), "start", "eventfd") {}

void StopSignal::Raise() {
  is_raised_ = true;
  eventfd_write(*event_, 1);
}

TcpStream::TcpStream(int descriptor, const StopSignal& stop, int64_t write_patience)
    : descriptor_(descriptor, "accept", "a connection"), stop_(stop), write_patience_(write_patience) {
  SetSocketOption(descriptor, IPPROTO_TCP, TCP_NODELAY, 1);
  // A peer that has vanished is noticed after two minutes.
  SetSocketOption(descriptor, SOL_SOCKET, SO_KEEPALIVE, 1);
  SetSocketOption(descriptor, IPPROTO_TCP, TCP_KEEPIDLE, 60);
  SetSocketOption(descriptor, IPPROTO_TCP, TCP_KEEPINTVL, 10);
  SetSocketOption(descriptor, IPPROTO_TCP, TCP_KEEPCNT, 6);
  const timeval timeout{kBlockingReadTime / kSecond, 0};
  setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
}

void TcpStream::ThrowIfStopping() const {
  if (stop_.IsRaised()) throw Error(sqlstate::kShuttingDown, "the server is shutting down");
}

bool TcpStream::Await(short events, int64_t deadline) {
  std::array<pollfd, 2> watched = {{{*descriptor_, events, 0}, {stop_.Descriptor(), POLLIN, 0}}};
  for (;;) {
    const int64_t now = SystemClock().Now();
    const int64_t left = std::max(deadline, now) - now;
    const timespec timeout{left / kSecond, left % kSecond * 1000};
    const int ready = ppoll(watched.data(), watched.size(), deadline == kNever ? nullptr : &timeout, nullptr);
    if (ready < 0 && errno != EINTR) throw LostConnection(errno);
    ThrowIfStopping();
    if (ready >= 0) return ready > 0;
  }
}

size_t TcpStream::Receive(std::span<char> into, int64_t deadline, int flags) {
  is_reading_ = true;
  const absl::Cleanup leave = [this] { is_reading_ = false; };
  if (is_drained_ && unanswered_bytes_ > kBulkBytes) std::this_thread::sleep_for(kBulkNap);
  for (;;) {
    ThrowIfStopping();
    const bool blocks = deadline > SystemClock().Now() + kBlockingReadTime;
    const ssize_t size = recv(*descriptor_, into.data(), into.size(), flags | (blocks ? 0 : MSG_DONTWAIT));
    if (size > 0) {
      is_drained_ = size < std::ssize(into);
      unanswered_bytes_ += size;
      return size;
    }
    const int code = errno;
    ThrowIfStopping();
    if (size == 0) throw Error(sqlstate::kConnectionLost, "the client has closed the connection");
    if (code != EAGAIN && code != EINTR) throw LostConnection(code);
    if (!blocks && !Await(POLLIN, deadline)) return 0;
  }
}

std::optional<char> TcpStream::Peek(int64_t deadline) {
  char byte = 0;
  return Receive({&byte, 1}, deadline, MSG_PEEK) == 1 ? std::optional(byte) : std::nullopt;
}

void TcpStream::Write(std::string_view bytes) {
  unanswered_bytes_ = 0;
  while (!bytes.empty()) {
    const ssize_t size = send(*descriptor_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size >= 0) {
      bytes.remove_prefix(size);
      continue;
    }
    try {
      if (errno != EAGAIN && errno != EINTR) throw LostConnection(errno);
      if (!Await(POLLOUT, SystemClock().Now() + write_patience_)) {
        throw Error(sqlstate::kConnectionLost, "the client has stopped reading");
      }
    } catch (const Error&) {
      shutdown(*descriptor_, SHUT_WR);  // Nothing can follow half a message.
      throw;
    }
  }
}

void TcpStream::Linger() {
  shutdown(*descriptor_, SHUT_WR);
  const int64_t deadline = SystemClock().Now() + kLingerTime;
  std::array<char, 16 << 10> dropped;
  try {
    while (Read(dropped, deadline) > 0 && SystemClock().Now() < deadline) {
    }
  } catch (const Error&) {
    // The peer has closed, as was hoped.
  }
}

// Only then, since a statement in progress would take it for the client hanging up.
void TcpStream::Wake() {
  if (is_reading_) shutdown(*descriptor_, SHUT_RD);
}

}  // namespace tailrace
