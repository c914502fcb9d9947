#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>

#include "base/calendar.h"
#include "engine/serving/service.h"
#include "server/login.h"

namespace tailrace {

// Times are in microseconds.
struct Limits {
  size_t connections = 2000;                // Of both protocols together.
  size_t message_bytes = size_t{64} << 20;  // A message of PostgreSQL's protocol, or SQL over HTTP.
  size_t upload_bytes = size_t{1} << 30;    // All of a COPY FROM STDIN, or a posted body.
  size_t held_bytes = size_t{1} << 30;      // The rows that one connection's cursors and portals have not given out.
  int64_t login_time = 10 * kSecond;        // From connecting to being let in, or to the end of a request's head.
  int64_t idle_time = 3600 * kSecond;       // Between messages, and for a peer that takes no bytes.
};

enum class LogLevel : uint8_t { kInfo, kWarning, kError };

struct Counters {
  std::atomic<int64_t> connections = 0;  // That are being served now.
  std::atomic<int64_t> refused_connections = 0;
  std::atomic<int64_t> statements = 0;
  std::atomic<int64_t> failed_statements = 0;
  std::atomic<int64_t> failed_logins = 0;
};

// What the connections of one server share.
struct ServerContext {
  Service& service;
  const Login& login;
  Limits limits;
  bool requires_tls = false;
  Role highest_http_role = Role::kAdmin;
  std::function<void(LogLevel, const std::string&)> log;  // From any thread.
  Counters counters;
};

}  // namespace tailrace
