#include "server/postgres/front.h"

#include <exception>

#include "server/postgres/cancel_keys.h"
#include "server/postgres/conversation.h"
#include "server/postgres/replies.h"
#include "server/postgres/startup.h"

namespace tailrace {
namespace postgres {
namespace {

void ServeClient(Socket& socket, Wire& wire, bool has_room, ServerContext& context, CancelKeys& keys) {
  const int64_t deadline = DeadlineIn(context.limits.login_time);
  std::variant<Startup, CancelKey> first = ReadStartup(socket, wire, deadline);
  if (const auto* key = std::get_if<CancelKey>(&first)) return keys.Cancel(*key);
  if (!has_room) {
    throw Error(sqlstate::kTooManyConnections, "sorry, too many clients already")
        .WithHint(fmt::format("The server takes {}, as --max-connections says.", context.limits.connections));
  }
  if (context.requires_tls && !socket.IsEncrypted()) {
    throw Error(sqlstate::kBadAuthorization, "this server takes only encrypted connections")
        .WithHint("Connect with sslmode=require or stronger.");
  }
  Startup& startup = std::get<Startup>(first);
  startup.identity.role = Authenticate(context.login, startup.identity.user, wire, deadline);

  const CancelKey key = keys.NewKey();
  startup.identity.process_id = key.process_id;
  Connection connection(context.service, startup.identity, socket.Descriptor());
  for (const auto& [name, value] : startup.settings) connection.Set(name, value);
  const CancelKeys::Entry entry(keys, key, connection);
  std::string& out = wire.Begin('K');
  AppendNumber<int32_t>(out, key.process_id);
  AppendNumber<uint32_t>(out, key.secret);
  wire.End();
  Conversation(wire, connection, context, startup.settings).Run();
}

void EndWithError(const Error& error, Socket& socket, Wire& wire, ServerContext& context) {
  if (error.state == sqlstate::kConnectionLost) return;
  if (error.state == sqlstate::kBadPassword) ++context.counters.failed_logins;
  try {
    if (error.state != sqlstate::kShuttingDown) {
      context.log(error.state == sqlstate::kInternal ? LogLevel::kError : LogLevel::kWarning,
                  fmt::format("closing the connection from {}: {}", socket.Peer(), Printable(error.message)));
    }
    SendError(wire, error, /*is_fatal=*/true);
    wire.Flush();
  } catch (const std::exception&) {
    // There is nobody left to tell.
  }
}

}  // namespace
}  // namespace postgres

PostgresFront::PostgresFront(ServerContext& context)
    : context_(context), cancel_keys_(std::make_unique<CancelKeys>()) {}

PostgresFront::~PostgresFront() = default;

void PostgresFront::Serve(Socket& socket, bool has_room) {
  postgres::Wire wire(socket, context_.limits);
  try {
    postgres::ServeClient(socket, wire, has_room, context_, *cancel_keys_);
  } catch (const Error& error) {
    postgres::EndWithError(error, socket, wire, context_);
  } catch (const std::exception& error) {
    postgres::EndWithError(Error(sqlstate::kInternal, "{}", error.what()), socket, wire, context_);
  }
}

}  // namespace tailrace
