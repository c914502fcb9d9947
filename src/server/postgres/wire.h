#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "base/error.h"
#include "base/integers.h"
#include "server/context.h"
#include "server/socket.h"

// The framing of messages: a letter, a length that counts itself, and a body. Numbers have their highest byte first.
namespace tailrace::postgres {

// One after which the connection is closed.
class FatalError : public Error {
 public:
  explicit FatalError(Error error) : Error(std::move(error)) {}
};

[[noreturn]] void ThrowViolation(std::string_view problem);
// Throws unless it is UTF-8 without a NUL.
void CheckEncoding(std::string_view text);

// Between this machine's order and the network's, in either direction.
template <typename T>
T SwapBytes(T value) {
  if constexpr (sizeof(T) == 2) return static_cast<T>(__builtin_bswap16(value));
  if constexpr (sizeof(T) == 4) return static_cast<T>(__builtin_bswap32(value));
  if constexpr (sizeof(T) == 8) return static_cast<T>(__builtin_bswap64(value));
  return value;
}

template <typename T>
T LoadNumber(const char* from) {
  return SwapBytes(LoadUnaligned<T>(from));
}

template <typename T>
void AppendNumber(std::string& out, std::type_identity_t<T> value) {
  value = SwapBytes(value);
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// Appends what `write` does, with its length in front.
template <typename Write>
void AppendCounted(std::string& out, Write write) {
  const size_t start = out.size();
  AppendNumber<int32_t>(out, 0);
  write();
  StoreUnaligned(&out[start], SwapBytes(static_cast<int32_t>(out.size() - start - 4)));
}

// Ends it with a NUL, and so cuts it at its first one.
void AppendString(std::string& out, std::string_view text);

// Reads the fields of a message. One that is malformed throws a FatalError.
class MessageBody {
 public:
  explicit MessageBody(std::string_view bytes) : rest_(bytes) {}

  std::string_view Bytes(size_t size);
  template <typename T>
  T Number() {
    return LoadNumber<T>(Bytes(sizeof(T)).data());
  }
  // Throws a plain Error if it is not UTF-8.
  std::string_view String();
  std::string_view Rest() const { return rest_; }
  void ExpectEnd() const;

 private:
  std::string_view rest_;
};

// The buffers of one connection. Nothing is sent before Flush, or before much has piled up.
class Wire {
 public:
  Wire(Socket& socket, const Limits& limits) : socket_(socket), limits_(limits) {}

  bool HasInput() const { return read_ < filled_; }
  // False if there is none by the deadline.
  bool AwaitInput(int64_t deadline);
  // The letter of the next message. It waits for that for as long as a connection may be idle.
  char Peek();
  // Passes over that letter. The body lasts until the next call of any of these.
  MessageBody TakeMessage();

  // Before the client is let in, messages are short and there is one deadline for all. The first has no letter.
  MessageBody TakeStartupMessage(int64_t deadline);
  MessageBody TakeLoginMessage(int64_t deadline);

  // The body is appended to the result. A message that is not ended is never sent.
  std::string& Begin(char letter);
  void End();
  void Send(char letter, std::string_view body = {});
  void Flush();

 private:
  bool Fill(size_t wanted, int64_t deadline);
  // Nothing more than `most` is waited for. False at the deadline.
  bool TakeBody(size_t header_bytes, size_t most, int64_t deadline, std::string_view& body);
  MessageBody TakeEarlyMessage(size_t header_bytes, int64_t deadline);

  Socket& socket_;
  const Limits& limits_;
  std::string input_;
  size_t read_ = 0;
  size_t filled_ = 0;
  std::string output_;
  size_t ended_ = 0;  // How much of the output is whole messages.
};

// The time by SystemClock that is `duration` from now.
int64_t DeadlineIn(int64_t duration);
FatalError IdleTimeout();

}  // namespace tailrace::postgres
