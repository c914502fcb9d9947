#pragma once

#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "server/context.h"
#include "server/listener.h"
#include "server/tcp_socket.h"

namespace tailrace {

// A listener, and what talks to its clients.
struct Entrance {
  std::unique_ptr<Listener> listener;
  std::function<void(TcpSocket&, bool has_room)> serve;
};

// Accepts connections for as long as it exists, and gives each a thread.
class Acceptor {
 public:
  Acceptor(std::vector<Entrance> entrances, const TlsCertificate* certificate, ServerContext& context);
  // Closes the listeners, ends the waits of all sockets, and waits for their threads.
  ~Acceptor();

  // Returns when no client is being served, or else after `patience`.
  void AwaitQuiet(std::chrono::milliseconds patience);

 private:
  struct Visit;

  void AcceptUntilStopped();
  // False if the process is short of something, so that another try would fail too.
  bool Accept(const Entrance& entrance);
  void StartThread(Visit& visit);
  void Serve(Visit& visit);
  void Retire(Visit& visit);
  // At most once a second.
  void Warn(const std::string& text);

  std::vector<Entrance> entrances_;
  const TlsCertificate* certificate_;
  ServerContext& context_;
  StopSignal stop_;
  int64_t next_warning_ = 0;

  std::mutex mutex_;
  std::condition_variable visit_ended_;
  std::list<Visit> visits_;
  std::optional<pthread_t> last_ended_;  // Each thread joins the one that ended before it.

  std::thread accepting_;
};

// As far as the system allows. Gives the new limit.
size_t RaiseOpenFileLimit();

}  // namespace tailrace
