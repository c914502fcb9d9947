#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/serving/connection.h"
#include "server/context.h"
#include "server/postgres/portal.h"
#include "server/postgres/wire.h"

namespace tailrace::postgres {

using StartupSettings = std::vector<std::pair<std::string, std::string>>;

// A Connection with what the protocol adds to it: prepared statements, portals, and COPY from and to the client. SQL
// and the protocol's messages share the names of the first two. The statements on them are in commands.cc.
class Executor {
 public:
  Executor(Wire& wire, Connection& connection, const Limits& limits, const StartupSettings& settings)
      : wire_(wire), connection_(connection), limits_(limits), settings_(settings), held_{limits.held_bytes} {}

  // As Connection::Execute, but for every statement.
  Reply Execute(const ast::Statement& statement, const Request& request, Receiver& out);
  // Gives its rows as they come, until it ends or fails, and then their number.
  int64_t Follow(Subscriber& subscriber, Receiver& out);
  // Whether it is a FETCH from a BINARY cursor.
  bool FetchesBinary(const ast::Statement& statement) const;

  // The empty name is replaced. Any other must be new, and one that is looked for must exist.
  void Prepare(std::string_view name, Prepared prepared);
  const std::shared_ptr<const Prepared>& GetPrepared(std::string_view name) const;
  void DropPrepared(std::string_view name);

  std::shared_ptr<Portal> NewPortal(std::shared_ptr<const Prepared> prepared);
  void AddPortal(std::string_view name, std::shared_ptr<Portal> portal);
  std::shared_ptr<Portal> GetPortal(std::string_view name) const;
  void DropPortal(std::string_view name);

  // Runs it, unless it has run. Its rows go to `out`, which may be its own.
  void Start(Portal& portal, Receiver& out);
  // Up to `most` rows. Of a subscription, those that are ready, once there is one or the deadline has come.
  int64_t Give(Portal& portal, Receiver& out, int64_t most, int64_t deadline);

  // Closes the portals that do not outlive it.
  void EndTransaction(bool has_committed);
  // Throws if the transaction has failed, unless the statement could end that. It may be null.
  void CheckNotFailed(const ast::Statement* statement) const;

 private:
  template <typename T>
  using ByName = std::map<std::string, std::shared_ptr<T>, std::less<>>;

  Description Describe(const Prepared& prepared);
  int64_t GiveReady(Subscriber& subscriber, Receiver& out, int64_t most, int64_t deadline);

  // In copy.cc.
  Reply CopyIn(const ast::Statement& statement, const Request& request, Receiver& out);
  Reply CopyOut(const ast::Statement& statement, const Request& request);

  // In commands.cc.
  Description DescribeCommand(const ast::ConnectionCommand& command, std::vector<Type> declared);
  Reply RunCommand(const ast::ConnectionCommand& command, const Request& request, Receiver& out);
  void Declare(const ast::ConnectionCommand& command, const Request& request);
  int64_t Fetch(const ast::ConnectionCommand& command, Receiver& out);
  Reply ExecutePrepared(const ast::ConnectionCommand& command, const Request& request, Receiver& out);
  std::vector<Column> Evaluate(const std::vector<ast::Expr>& arguments, const std::vector<Type>& types);
  void DiscardAll();

  Wire& wire_;
  Connection& connection_;
  const Limits& limits_;
  const StartupSettings& settings_;
  HeldBytes held_;
  ByName<const Prepared> statements_;
  ByName<Portal> portals_;
};

// The name under which a cursor or a prepared statement is kept.
inline std::string KeyOf(const ast::Name& name) { return name.quoted ? name.text : ToLower(name.text); }

}  // namespace tailrace::postgres
