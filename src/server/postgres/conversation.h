#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "engine/serving/connection.h"
#include "server/context.h"
#include "server/postgres/executor.h"
#include "server/postgres/wire.h"

namespace tailrace::postgres {

// Answers the messages of a client that has been let in.
class Conversation {
 public:
  Conversation(Wire& wire, Connection& connection, ServerContext& context, const StartupSettings& settings)
      : wire_(wire),
        connection_(connection),
        context_(context),
        executor_(wire, connection, context.limits, settings) {}

  // Until the client says goodbye. What it throws ends the connection.
  void Run();

 private:
  void AwaitMessage();
  void Answer(char letter, MessageBody body);
  void Report(const Error& error);
  void SendReady();

  void Query(MessageBody body);
  void Parse(MessageBody body);
  void Bind(MessageBody body);
  void Describe(MessageBody body);
  void Execute(MessageBody body);
  void Close(MessageBody body);

  Wire& wire_;
  Connection& connection_;
  ServerContext& context_;
  Executor executor_;
  bool has_failed_ = false;  // Since the last ReadyForQuery. Messages are passed over until the next Sync.

  // The text that an error's offset would be in. It points into the message or into one of the other two.
  std::string_view script_;
  std::string query_;
  std::shared_ptr<const Prepared> running_;
};

}  // namespace tailrace::postgres
