#include "server/http/request.h"

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <span>

#include "base/clock.h"
#include "base/text.h"
#include "server/http/refusal.h"

namespace tailrace::http {
namespace {

namespace beast = boost::beast;

constexpr size_t kFirstBufferBytes = 4 << 10;
constexpr size_t kMostBufferBytes = 256 << 10;
// So a length that is only claimed costs no memory.
constexpr size_t kMostBytesPerRead = 1 << 20;

Refusal Malformed(std::string_view cause) {
  return {400, Error(sqlstate::kProtocolViolation, "the request is malformed: {}", cause)};
}

Refusal TooSlow() { return {408, Error(sqlstate::kIdleSession, "the rest of the request did not come in time")}; }

}  // namespace

class RequestReader::Parser final : public beast::http::basic_parser<true> {
 public:
  Parser() {
    header_limit(kMostHeadBytes);
    body_limit(UINT64_MAX);
  }

  Head head;
  ByteBuffer body;
  uint64_t announced = 0;  // With all of the chunk in progress.

 private:
  using Text = beast::string_view;
  using Code = beast::error_code;

  void on_request_impl(beast::http::verb, Text method, Text target, int version, Code&) override {
    head.method.assign(method.data(), method.size());
    head.target.assign(target.data(), target.size());
    head.is_http_1_0 = version == 10;
  }
  void on_field_impl(beast::http::field, Text name, Text value, Code&) override {
    if (has_head_) return;  // A trailer.
    head.fields.emplace_back(ToLower({name.data(), name.size()}), std::string(value.data(), value.size()));
  }
  void on_header_impl(Code&) override { has_head_ = true; }
  void on_chunk_header_impl(uint64_t size, Text, Code&) override {
    announced = size > UINT64_MAX - body.Size() ? UINT64_MAX : body.Size() + size;
  }
  size_t on_chunk_body_impl(uint64_t, Text bytes, Code&) override {
    body.Append({bytes.data(), bytes.size()});
    return bytes.size();
  }

  // A body of known size goes past the parser.
  size_t on_body_impl(Text, Code&) override { TR_UNREACHABLE(); }
  void on_response_impl(int, Text, int, Code&) override { TR_UNREACHABLE(); }
  void on_body_init_impl(const boost::optional<uint64_t>&, Code&) override {}
  void on_finish_impl(Code&) override {}

  bool has_head_ = false;
};

std::optional<std::string> Head::Field(std::string_view name) const {
  std::optional<std::string> joined;
  for (const auto& field : fields) {
    if (field.first != name) continue;
    if (joined) {
      joined->append(", ").append(field.second);
    } else {
      joined = field.second;
    }
  }
  return joined;
}

RequestReader::RequestReader(Socket& socket) : socket_(socket), buffer_(kFirstBufferBytes, '\0') {}

RequestReader::~RequestReader() = default;

bool RequestReader::HasReadAll() const { return has_read_all_; }

bool RequestReader::Fill(int64_t deadline) {
  const bool was_full = end_ == buffer_.size();
  if (begin_ > 0) std::copy(buffer_.data() + begin_, buffer_.data() + end_, buffer_.data());
  end_ -= std::exchange(begin_, 0);
  if (was_full) buffer_.resize(std::min(2 * buffer_.size(), kMostBufferBytes));
  const size_t size = socket_.Read(std::span(buffer_).subspan(end_), deadline);
  end_ += size;
  return size > 0;
}

bool RequestReader::AwaitRequest(int64_t deadline) {
  for (;;) {
    // Some clients send a line end after a body.
    begin_ += std::min(Unread().find_first_not_of("\r\n"), Unread().size());
    if (begin_ < end_) return true;
    if (!Fill(deadline) || (IsSpace(Unread()[0]) && SystemClock().Now() > deadline)) return false;
  }
}

void RequestReader::Parse(int64_t deadline) {
  if (begin_ == end_ && !Fill(deadline)) throw TooSlow();
  const bool in_head = !parser_->is_header_done();
  beast::error_code code;
  begin_ += parser_->put(boost::asio::const_buffer(Unread().data(), Unread().size()), code);
  const bool needs_more = code == beast::http::error::need_more;
  if (code == beast::http::error::header_limit || (needs_more && Unread().size() > kMostHeadBytes)) {
    throw Refusal(in_head ? 431 : 400, Error(sqlstate::kLimitExceeded, "the head of the {} is over {} bytes",
                                             in_head ? "request" : "chunk", kMostHeadBytes));
  }
  if (code && !needs_more) throw Malformed(code.message());
  if (!needs_more) return;
  // Beast asserts that it is given this much of a last chunk that it has begun.
  const size_t least = in_head ? 0 : std::string_view("0\r\n\r\n").size();
  do {
    if (!Fill(deadline)) throw TooSlow();
  } while (Unread().size() < least);
}

Head RequestReader::ReadHead(int64_t deadline) {
  has_read_all_ = false;
  parser_ = std::make_unique<Parser>();
  if (Unread().starts_with('\x16')) throw Malformed("it starts a TLS handshake, and this server has no certificate");
  while (!parser_->is_header_done()) Parse(deadline);
  Head& head = parser_->head;
  // A proxy in front has to agree on where the request ends, so nothing that could be read in two ways is taken.
  if (const std::optional<std::string> coding = head.Field("transfer-encoding")) {
    if (head.is_http_1_0 || head.Field("content-length") || !EqualsIgnoringCase(*coding, "chunked")) {
      throw Malformed("Transfer-Encoding can only be chunked, in HTTP/1.1 and without Content-Length");
    }
  } else {
    head.body_bytes = parser_->content_length().value_or(0);
  }
  if (const std::optional<std::string> expectation = head.Field("expect"); expectation && !head.is_http_1_0) {
    if (!EqualsIgnoringCase(*expectation, "100-continue")) {
      throw Refusal(417, Error(sqlstate::kNotSupported, "Expect can only be 100-continue"));
    }
    head.expects_continue = true;
  }
  head.keeps_alive = parser_->keep_alive();
  has_read_all_ = head.body_bytes == 0;
  return head;
}

void RequestReader::ReadSizedBody(size_t size, int64_t patience) {
  ByteBuffer& body = parser_->body;
  body.Append(Unread().substr(0, size));
  begin_ += body.Size();
  while (body.Size() < size) {
    const std::span<char> room = body.Room(std::min(size - body.Size(), kMostBytesPerRead));
    const size_t more = socket_.Read(room, SystemClock().Now() + patience);
    if (more == 0) throw TooSlow();
    body.Resize(body.Size() + more);
  }
}

ByteBuffer RequestReader::ReadBody(size_t most_bytes, std::string_view flag, int64_t patience) {
  if (has_read_all_) return {};
  const Head& head = parser_->head;
  const auto check_size = [&](uint64_t size) {
    if (size <= most_bytes) return;
    throw Refusal(413, Error(sqlstate::kLimitExceeded, "the body is over the limit of {} bytes", most_bytes)
                           .WithHint(fmt::format("Send it in parts, or raise {}.", flag)));
  };
  check_size(head.body_bytes.value_or(0));
  if (head.expects_continue) socket_.Write("HTTP/1.1 100 Continue\r\n\r\n");
  if (head.body_bytes) ReadSizedBody(*head.body_bytes, patience);
  while (!head.body_bytes && !parser_->is_done()) {
    Parse(SystemClock().Now() + patience);
    check_size(parser_->announced);
  }
  has_read_all_ = true;
  return std::move(parser_->body);
}

}  // namespace tailrace::http
