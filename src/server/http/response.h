#pragma once

#include <string>
#include <string_view>

#include "server/http/request.h"

namespace tailrace::http {

inline constexpr std::string_view kJsonType = "application/json";

// The answer to one request: either Send, or Start, any Writes, and End.
class Response {
 public:
  // `head` may still be filled in.
  Response(Socket& socket, const RequestReader& reader, const Head& head)
      : socket_(socket), reader_(reader), head_(head) {}

  // The value has no line ends.
  void AddField(std::string_view name, std::string_view value);
  void Send(int status, std::string_view type, std::string_view body);

  // For a body of unknown length, with the status 200. Without End, the client can tell that it was cut off.
  void Start(std::string_view type);
  void Write(std::string_view bytes);
  void End();

  bool HasStarted() const { return has_started_; }
  // Whether the client can tell the end of a body of unknown length from the loss of the connection.
  bool HasChunks() const { return !head_.is_http_1_0; }
  void CloseAfter() { closes_ = true; }
  // Whether another request can follow.
  bool LeavesConnectionOpen() const { return has_ended_ && !closes_; }

 private:
  std::string TakeHead(int status, std::string_view type);

  Socket& socket_;
  const RequestReader& reader_;
  const Head& head_;
  std::string fields_;
  bool has_started_ = false;
  bool has_ended_ = false;
  bool closes_ = false;
};

}  // namespace tailrace::http
