#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/byte_buffer.h"
#include "server/socket.h"

namespace tailrace::http {

inline constexpr size_t kMostHeadBytes = 32 << 10;

// A request, up to its body.
struct Head {
  // By its name in lower case. Several fields of one name are joined with commas.
  std::optional<std::string> Field(std::string_view name) const;

  std::string method;
  std::string target;
  std::vector<std::pair<std::string, std::string>> fields;
  bool is_http_1_0 = false;
  bool keeps_alive = false;
  bool expects_continue = false;
  std::optional<uint64_t> body_bytes;  // Unknown if it comes in chunks.
};

// The requests of one connection. What is malformed, late or too large is a Refusal, and no more can be read then.
class RequestReader {
 public:
  explicit RequestReader(Socket& socket);
  ~RequestReader();

  // False if no byte of another request has come by the deadline.
  bool AwaitRequest(int64_t deadline);
  Head ReadHead(int64_t deadline);
  // It waits up to `patience` for each further byte. `flag` names the limit in a message.
  ByteBuffer ReadBody(size_t most_bytes, std::string_view flag, int64_t patience);
  // Of the last request, so that the next can be read.
  bool HasReadAll() const;

 private:
  class Parser;

  std::string_view Unread() const { return {buffer_.data() + begin_, end_ - begin_}; }
  bool Fill(int64_t deadline);
  // Gives the parser what it can take, after reading more if it has to.
  void Parse(int64_t deadline);
  void ReadSizedBody(size_t size, int64_t patience);

  Socket& socket_;
  std::unique_ptr<Parser> parser_;
  std::string buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  bool has_read_all_ = false;
};

}  // namespace tailrace::http
