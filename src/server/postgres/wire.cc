#include "server/postgres/wire.h"

#include <algorithm>
#include <cstring>

#include "base/clock.h"
#include "base/text.h"

namespace tailrace::postgres {
namespace {

constexpr size_t kLeastInputBytes = size_t{8} << 10;
constexpr size_t kUsualBufferBytes = size_t{256} << 10;  // A buffer that one message made larger is given back.
constexpr size_t kFlushBytes = size_t{64} << 10;
constexpr size_t kMostLoginMessageBytes = 10'000;

}  // namespace

void ThrowViolation(std::string_view problem) { throw FatalError(Error(sqlstate::kProtocolViolation, "{}", problem)); }

void CheckEncoding(std::string_view text) {
  const size_t bad = std::min(ValidUtf8Prefix(text), text.find('\0'));
  if (bad == text.size()) return;
  throw Error(sqlstate::kBadEncoding, "invalid byte sequence for encoding \"UTF8\": 0x{:02x}",
              static_cast<uint8_t>(text[bad]));
}

void AppendString(std::string& out, std::string_view text) { out.append(text.substr(0, text.find('\0'))) += '\0'; }

int64_t DeadlineIn(int64_t duration) {
  const int64_t now = SystemClock().Now();
  return duration > kNever - now ? kNever : now + duration;
}

FatalError IdleTimeout() {
  return FatalError(Error(sqlstate::kIdleSession, "terminating connection due to idle-session timeout"));
}

std::string_view MessageBody::Bytes(size_t size) {
  if (size > rest_.size()) ThrowViolation("insufficient data left in message");
  const std::string_view bytes = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return bytes;
}

std::string_view MessageBody::String() {
  const size_t size = rest_.find('\0');
  if (size == std::string_view::npos) ThrowViolation("invalid string in message");
  const std::string_view text = Bytes(size + 1).substr(0, size);
  CheckEncoding(text);
  return text;
}

void MessageBody::ExpectEnd() const {
  if (!rest_.empty()) ThrowViolation("invalid message format: there are bytes after its last field");
}

// The buffer grows with the bytes that arrive, not with the length that a message claims.
bool Wire::Fill(size_t wanted, int64_t deadline) {
  if (filled_ - read_ >= wanted) return true;
  bool was_full = filled_ == input_.size();
  std::memmove(input_.data(), input_.data() + read_, filled_ - read_);
  filled_ -= std::exchange(read_, 0);
  if (input_.size() > kUsualBufferBytes && wanted < kLeastInputBytes) input_ = input_.substr(0, kUsualBufferBytes);
  for (; filled_ < wanted; was_full = filled_ == input_.size()) {
    if (was_full) input_.resize(std::clamp(2 * input_.size(), kLeastInputBytes, std::max(wanted, kUsualBufferBytes)));
    const size_t got = socket_.Read(std::span(input_).subspan(filled_), deadline);
    if (got == 0) return false;
    filled_ += got;
  }
  return true;
}

bool Wire::AwaitInput(int64_t deadline) { return Fill(1, deadline); }

char Wire::Peek() {
  if (!HasInput() && !AwaitInput(DeadlineIn(limits_.idle_time))) throw IdleTimeout();
  return input_[read_];
}

bool Wire::TakeBody(size_t header_bytes, size_t most, int64_t deadline, std::string_view& body) {
  if (!Fill(header_bytes, deadline)) return false;
  const auto length = LoadNumber<int32_t>(&input_[read_ + header_bytes - 4]);
  if (length < 4) ThrowViolation("invalid message length");
  const size_t size = length - 4;
  if (size > most) {
    throw FatalError(Error(sqlstate::kProtocolViolation, "a message of {} bytes is over the limit of {}", size, most));
  }
  if (!Fill(header_bytes + size, deadline)) return false;
  body = std::string_view(input_).substr(read_ + header_bytes, size);
  read_ += header_bytes + size;
  return true;
}

MessageBody Wire::TakeMessage() {
  // Most messages are here already, and need no look at the clock.
  const size_t buffered = filled_ - read_;
  const bool is_whole = buffered >= 5 && LoadNumber<uint32_t>(&input_[read_ + 1]) < buffered;
  std::string_view body;
  if (!TakeBody(5, limits_.message_bytes, is_whole ? kNever : DeadlineIn(limits_.idle_time), body)) throw IdleTimeout();
  return MessageBody(body);
}

MessageBody Wire::TakeEarlyMessage(size_t header_bytes, int64_t deadline) {
  std::string_view body;
  if (!TakeBody(header_bytes, kMostLoginMessageBytes, deadline, body))
    throw FatalError(Error(sqlstate::kInterrupted, "canceling authentication due to timeout"));
  return MessageBody(body);
}

MessageBody Wire::TakeStartupMessage(int64_t deadline) { return TakeEarlyMessage(4, deadline); }

MessageBody Wire::TakeLoginMessage(int64_t deadline) {
  if (AwaitInput(deadline) && Peek() != 'p') ThrowViolation("expected a SASL response");
  return TakeEarlyMessage(5, deadline);
}

std::string& Wire::Begin(char letter) {
  output_.resize(ended_);
  const char header[5] = {letter};
  return output_.append(header, sizeof header);
}

void Wire::End() {
  const size_t length = output_.size() - ended_ - 1;
  if (length > INT32_MAX) throw Error(sqlstate::kLimitExceeded, "a row of 2 GiB or more cannot be sent");
  StoreUnaligned(&output_[ended_ + 1], SwapBytes(static_cast<int32_t>(length)));
  ended_ = output_.size();
  if (ended_ >= kFlushBytes) Flush();
}

void Wire::Send(char letter, std::string_view body) {
  Begin(letter) += body;
  End();
}

void Wire::Flush() {
  if (ended_ == 0) return;
  // If this fails, the client has a part of a message, and nothing after that would make sense to it.
  try {
    socket_.Write(std::string_view(output_).substr(0, std::exchange(ended_, 0)));
  } catch (const Error& error) {
    throw Error(sqlstate::kConnectionLost, "{}", error.message);
  }
  output_.clear();
  if (output_.capacity() > kUsualBufferBytes) output_.shrink_to_fit();
}

}  // namespace tailrace::postgres
