#include "server/http/response.h"

#include <absl/time/clock.h>
#include <absl/time/time.h>

#include <utility>

#include "base/error.h"

namespace tailrace::http {
namespace {

std::string_view ReasonPhrase(int status) {
  constexpr std::pair<int, std::string_view> kPhrases[] = {
      {200, "OK"},
      {204, "No Content"},
      {400, "Bad Request"},
      {401, "Unauthorized"},
      {403, "Forbidden"},
      {404, "Not Found"},
      {405, "Method Not Allowed"},
      {406, "Not Acceptable"},
      {408, "Request Timeout"},
      {409, "Conflict"},
      {413, "Content Too Large"},
      {415, "Unsupported Media Type"},
      {417, "Expectation Failed"},
      {422, "Unprocessable Content"},
      {431, "Request Header Fields Too Large"},
      {500, "Internal Server Error"},
      {503, "Service Unavailable"},
  };
  for (const auto& [known, phrase] : kPhrases) {
    if (known == status) return phrase;
  }
  return "";
}

}  // namespace

void Response::AddField(std::string_view name, std::string_view value) {
  fields_.append(name).append(": ").append(value).append("\r\n");
}

std::string Response::TakeHead(int status, std::string_view type) {
  has_started_ = true;
  closes_ = closes_ || !head_.keeps_alive || !reader_.HasReadAll();
  AddField("Date", absl::FormatTime("%a, %d %b %Y %H:%M:%S GMT", absl::Now(), absl::UTCTimeZone()));
  if (!type.empty()) AddField("Content-Type", type);
  if (closes_ || head_.is_http_1_0) AddField("Connection", closes_ ? "close" : "keep-alive");
  return fmt::format("HTTP/1.1 {} {}\r\n{}Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n\r\n", status,
                     ReasonPhrase(status), fields_);
}

void Response::Send(int status, std::string_view type, std::string_view body) {
  if (status != 204) AddField("Content-Length", std::to_string(body.size()));
  socket_.Write(TakeHead(status, type).append(head_.method == "HEAD" ? "" : body));
  has_ended_ = true;
}

void Response::Start(std::string_view type) {
  if (HasChunks()) {
    AddField("Transfer-Encoding", "chunked");
  } else {
    closes_ = true;
  }
  AddField("X-Accel-Buffering", "no");  // Or else nginx holds events back.
  socket_.Write(TakeHead(200, type));
}

void Response::Write(std::string_view bytes) {
  if (bytes.empty()) return;
  if (!HasChunks()) return socket_.Write(bytes);
  std::string chunk = fmt::format("{:x}\r\n", bytes.size());
  chunk.reserve(chunk.size() + bytes.size() + 2);
  socket_.Write(chunk.append(bytes).append("\r\n"));
}

void Response::End() {
  if (HasChunks()) socket_.Write("0\r\n\r\n");
  has_ended_ = true;
}

}  // namespace tailrace::http
