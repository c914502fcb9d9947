#include "server/postgres/startup.h"

#include <algorithm>

#include "data/number_text.h"

namespace tailrace::postgres {
namespace {

// In place of a version.
constexpr uint32_t kCancelRequest = 80877102;
constexpr uint32_t kSslRequest = 80877103;
constexpr uint32_t kGssRequest = 80877104;

constexpr uint32_t kVersion3 = 3 << 16;
constexpr std::string_view kScramMechanism = "SCRAM-SHA-256";

enum class AuthenticationStep : uint8_t { kOk = 0, kSasl = 10, kSaslContinue = 11, kSaslFinal = 12 };

void SendAuthentication(Wire& wire, AuthenticationStep step, std::string_view data = {}) {
  std::string& out = wire.Begin('R');
  AppendNumber<int32_t>(out, static_cast<int32_t>(step));
  out += data;
  wire.End();
}

// At spaces, unless a backslash is before them.
std::vector<std::string> SplitArguments(std::string_view text) {
  std::vector<std::string> words;
  for (size_t i = 0; i < text.size(); ++i) {
    if (IsSpace(text[i])) continue;
    std::string& word = words.emplace_back();
    for (; i < text.size() && !IsSpace(text[i]); ++i) {
      if (text[i] == '\\' && i + 1 < text.size()) ++i;
      word += text[i];
    }
  }
  return words;
}

// -c name=value, and --name=value.
StartupSettings ReadCommandLineOptions(std::string_view text) {
  StartupSettings settings;
  const std::vector<std::string> words = SplitArguments(text);
  for (size_t i = 0; i < words.size(); ++i) {
    const bool is_setting = words[i].starts_with("-c") || words[i].starts_with("--");
    std::string_view setting = is_setting ? std::string_view(words[i]).substr(2) : "";
    if (words[i] == "-c" && i + 1 < words.size()) setting = words[++i];
    const size_t sign = setting.find('=');
    if (sign == std::string_view::npos) {
      throw Error(sqlstate::kSyntax, "invalid command-line argument for server process: {}", Excerpt(words[i]))
          .WithHint("An option is written -c name=value.");
    }
    std::string name = ToLower(setting.substr(0, sign));
    std::ranges::replace(name, '-', '_');
    settings.emplace_back(std::move(name), setting.substr(sign + 1));
  }
  return settings;
}

void SendOwnVersion(Wire& wire, const std::vector<std::string_view>& unknown_extensions) {
  std::string& out = wire.Begin('v');
  AppendNumber<uint32_t>(out, kVersion3);
  AppendNumber<int32_t>(out, unknown_extensions.size());
  for (const std::string_view name : unknown_extensions) AppendString(out, name);
  wire.End();
}

Startup ReadStartupFields(MessageBody body, uint32_t version, Wire& wire) {
  if (version >> 16 != 3) {
    throw Error(sqlstate::kNotSupported, "unsupported frontend protocol {}.{}: server supports 3.0 to 3.0",
                version >> 16, version & 0xFFFF);
  }
  Startup startup{{.user = "", .database = "", .role = Role::kRead}};
  std::vector<std::string_view> extensions;
  for (std::string_view name = body.String(); !name.empty(); name = body.String()) {
    const std::string_view value = body.String();
    if (name == "user") {
      startup.identity.user = value;
    } else if (name == "database") {
      startup.identity.database = value;
    } else if (name == "options") {
      // The other fields win over these.
      const StartupSettings options = ReadCommandLineOptions(value);
      startup.settings.insert(startup.settings.begin(), options.begin(), options.end());
    } else if (name == "replication") {
      if (ParseBoolean(value) != false) throw Error(sqlstate::kNotSupported, "replication is not supported");
    } else if (name.starts_with("_pq_.")) {
      extensions.push_back(name);
    } else {
      startup.settings.emplace_back(ToLower(name), value);
    }
  }
  body.ExpectEnd();
  if (version != kVersion3 || !extensions.empty()) SendOwnVersion(wire, extensions);
  if (startup.identity.user.empty()) throw Error(sqlstate::kBadAuthorization, "no user name in the startup packet");
  if (startup.identity.database.empty()) startup.identity.database = startup.identity.user;
  return startup;
}

}  // namespace

std::variant<Startup, CancelKey> ReadStartup(Socket& socket, Wire& wire, int64_t deadline) {
  std::vector<uint32_t> answered;
  while (true) {
    MessageBody body = wire.TakeStartupMessage(deadline);
    const auto code = body.Number<uint32_t>();
    if (code == kCancelRequest) return CancelKey{body.Number<int32_t>(), body.Number<uint32_t>()};
    if (code != kSslRequest && code != kGssRequest) return ReadStartupFields(body, code, wire);
    body.ExpectEnd();
    if (socket.IsEncrypted() || std::ranges::count(answered, code) > 0) ThrowViolation("encryption is asked for twice");
    answered.push_back(code);
    // Anyone on the way could have put these there, and they would pass for a part of what is encrypted.
    if (wire.HasInput()) ThrowViolation("received unencrypted data after a request for encryption");
    const bool encrypts = code == kSslRequest && socket.OffersTls();
    socket.Write(encrypts ? "S" : "N");
    if (encrypts) socket.StartTls(deadline);
  }
}

Role Authenticate(const Login& login, const std::string& user, Wire& wire, int64_t deadline) {
  Role role = Role::kAdmin;
  if (!login.IsOpen()) {
    const std::unique_ptr<ScramExchange> scram = login.StartScram(user);
    SendAuthentication(wire, AuthenticationStep::kSasl, std::string(kScramMechanism).append(2, '\0'));
    wire.Flush();
    MessageBody first = wire.TakeLoginMessage(deadline);
    if (first.String() != kScramMechanism) ThrowViolation("client selected an invalid SASL authentication mechanism");
    const std::string_view client_first = first.Bytes(first.Number<uint32_t>());
    first.ExpectEnd();
    SendAuthentication(wire, AuthenticationStep::kSaslContinue, scram->AnswerFirst(client_first));
    wire.Flush();
    const std::string proof = scram->AnswerFinal(wire.TakeLoginMessage(deadline).Rest());
    SendAuthentication(wire, AuthenticationStep::kSaslFinal, proof);
    role = scram->GetRole();
  }
  SendAuthentication(wire, AuthenticationStep::kOk);
  return role;
}

}  // namespace tailrace::postgres
