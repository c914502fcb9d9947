#include <algorithm>
#include <string>

#include "server/postgres/front.h"
#include "server/postgres/wire.h"
#include "targets.h"
#include "with_service.h"

namespace tailrace {
namespace {

// A client that sends its bytes so many at a time, and then hangs up.
class ScriptedSocket final : public Socket {
 public:
  ScriptedSocket(std::string_view bytes, size_t at_once) : bytes_(bytes), at_once_(at_once) {}

  size_t Read(std::span<char> into, int64_t /*deadline*/) override {
    TR_CHECK(!into.empty());
    if (bytes_.empty()) throw Error(sqlstate::kConnectionLost, "the client has gone");
    const size_t size = bytes_.copy(into.data(), std::min(into.size(), at_once_));
    bytes_.remove_prefix(size);
    return size;
  }
  void Write(std::string_view bytes) override {
    if (bytes != "N") received += bytes;  // The answer to a request for encryption is no message.
  }
  bool OffersTls() const override { return false; }
  void StartTls(int64_t /*deadline*/) override { TR_UNREACHABLE(); }
  bool IsEncrypted() const override { return false; }
  int Descriptor() const override { return -1; }
  std::string Peer() const override { return "fuzzer"; }

  std::string received;

 private:
  std::string_view bytes_;
  size_t at_once_;
};

struct OpenDoor final : Login {
  bool IsOpen() const override { return true; }
  std::unique_ptr<ScramExchange> StartScram(const std::string& /*user*/) const override { TR_UNREACHABLE(); }
  std::optional<Role> CheckPassword(const std::string&, std::string_view) const override { TR_UNREACHABLE(); }
};

std::string Converse(std::string_view input, size_t at_once) {
  ScriptedSocket socket(input, at_once);
  WithService([&](Service& service) {
    const OpenDoor login;
    ServerContext context{.service = service,
                          .login = login,
                          .limits = {.message_bytes = 3000, .upload_bytes = 3000, .held_bytes = 3000},
                          .log = [](LogLevel level, const std::string& text) {
                            TR_CHECK(level != LogLevel::kError && IsValidUtf8(text) && Split(text, '\n').size() == 1);
                          }};
    PostgresFront(context).Serve(socket, /*has_room=*/true);
  });
  return socket.received;
}

// Without the key, which is random. It throws unless they are whole messages.
std::vector<std::string_view> CheckedReplies(std::string_view received) {
  std::vector<std::string_view> replies;
  for (postgres::MessageBody rest(received); !rest.Rest().empty();) {
    const char letter = rest.Number<char>();
    const std::string_view body = rest.Bytes(rest.Number<uint32_t>() - 4);
    TR_CHECK(std::string_view("RKSZvEN123tTnDCIsGHdc").find(letter) != std::string_view::npos);
    if (letter == 'E' || letter == 'N') {
      postgres::MessageBody fields(body);
      while (fields.Number<char>() != '\0') fields.String();
      fields.ExpectEnd();
    }
    if (letter != 'K') replies.emplace_back(body.data() - 5, body.size() + 5);
  }
  return replies;
}

}  // namespace

// The input is all that a client sends. Its start-up message is left out, unless the first byte is that of one.
void FuzzPostgres(std::string_view input) {
  if (input.starts_with('\0')) {
    CheckedReplies(Converse(input, 1 + input.size() % 20));
    return;
  }
  using std::string_literals::operator""s;
  const std::string sent = "\0\0\0\x10\0\3\0\0user\0u\0\0"s.append(input);
  TR_CHECK(CheckedReplies(Converse(sent, SIZE_MAX)) == CheckedReplies(Converse(sent, 1 + input.size() % 7)));
}

}  // namespace tailrace
