#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "cli/backend.h"

struct pg_conn;
struct pg_result;

namespace tailrace {

// A client's connection, through libpq. The library is loaded here, since linking it would slow the start of every run.
class PqConnection {
 public:
  struct Heading {
    std::string name;
    uint32_t type;
    int32_t modifier;
  };

  // Gets an answer as it arrives. If it throws, the statement is cancelled.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void Begin(std::span<const Heading> /*headings*/) {}
    virtual void Row(std::span<const std::optional<std::string_view>> /*values*/) {}
    virtual void End() {}
    // A piece of COPY TO STDOUT.
    virtual void Copied(std::string_view /*bytes*/) {}
    // All that has been read so far has been given. Returns when it wants to be called again, even if nothing comes.
    virtual int64_t Pause() { return kNever; }
  };

  // `address` is a URI, or one without its scheme. If a password is needed and libpq finds none, a terminal is asked.
  PqConnection(const std::string& address, std::function<void(const std::string&)> notice);
  PqConnection(const PqConnection&) = delete;
  PqConnection& operator=(const PqConnection&) = delete;

  // Throws a ServerError. An interrupt is passed on to the server, whose answer says whether it came in time.
  void Run(const std::string& sql, Listener& listener);

  Backend::Transaction GetTransaction() const;
  bool IsLost() const;
  // As the server has last reported it.
  std::string Setting(const char* name) const;

 private:
  void Connect(const std::string& uri, const char* password);
  void Receive(const std::string& sql, Listener& listener);
  void ReceiveCopy(Listener& listener);
  void AwaitBytes(Listener& listener);
  void Cancel();
  void Abandon();
  Error ErrorOf(const pg_result* result, std::string_view sql) const;
  Error Lost() const;

  std::function<void(const std::string&)> notice_;
  std::shared_ptr<pg_conn> connection_;
  std::optional<Error> farewell_;  // Why the server has ended the connection.
  bool abandons_ = false;
  int64_t next_cancel_ = 0;
};

}  // namespace tailrace
