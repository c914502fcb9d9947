#include "server/acceptor.h"

#include <poll.h>
#include <sys/resource.h>

#include <utility>

#include "base/clock.h"

namespace tailrace {
namespace {

constexpr size_t kConnectionStackBytes = size_t{8} << 20;  // The parser and the planner recurse.
// Threads beyond the limit on connections, for those that are being refused or closed.
constexpr size_t kSpareThreads = 256;
constexpr int kShortageMilliseconds = 100;

}  // namespace

struct Acceptor::Visit {
  Visit(Acceptor& its_acceptor, const Entrance& its_entrance, int descriptor, const SocketAddress& its_peer)
      : acceptor(its_acceptor),
        entrance(its_entrance),
        stream(descriptor, acceptor.stop_, acceptor.context_.limits.idle_time),
        peer(its_peer) {}

  Acceptor& acceptor;
  const Entrance& entrance;
  TcpStream stream;
  SocketAddress peer;
  bool has_room = false;
  std::list<Visit>::iterator place;
};

Acceptor::Acceptor(std::vector<Entrance> entrances, const TlsCertificate* certificate, ServerContext& context)
    : entrances_(std::move(entrances)),
      certificate_(certificate),
      context_(context),
      accepting_([this] { AcceptUntilStopped(); }) {}

Acceptor::~Acceptor() {
  stop_.Raise();
  accepting_.join();
  for (Entrance& entrance : entrances_) entrance.listener.reset();
  std::unique_lock lock(mutex_);
  for (Visit& visit : visits_) visit.stream.Wake();
  visit_ended_.wait(lock, [&] { return visits_.empty(); });
  if (last_ended_) pthread_join(*last_ended_, nullptr);
}

void Acceptor::AwaitQuiet(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  visit_ended_.wait_for(lock, patience, [&] { return context_.counters.connections == 0; });
}

void Acceptor::AcceptUntilStopped() {
  std::vector<pollfd> watched;
  for (const Entrance& entrance : entrances_) watched.push_back({entrance.listener->Descriptor(), POLLIN, 0});
  watched.push_back({stop_.Descriptor(), POLLIN, 0});
  while (!stop_.IsRaised()) {
    if (poll(watched.data(), watched.size(), -1) <= 0) continue;
    for (size_t i = 0; i < entrances_.size(); ++i) {
      if (watched[i].revents != 0 && !Accept(entrances_[i])) poll(&watched.back(), 1, kShortageMilliseconds);
    }
  }
}

bool Acceptor::Accept(const Entrance& entrance) {
  SocketAddress peer;
  const int descriptor = accept4(entrance.listener->Descriptor(), peer.Raw(), &peer.size, SOCK_CLOEXEC);
  if (descriptor < 0) {
    const int code = errno;
    if (code == EAGAIN || code == EINTR || code == ECONNABORTED) return true;
    Warn("could not accept a connection: " + std::generic_category().message(code));
    return false;
  }
  std::list<Visit> fresh;
  try {
    Visit& visit = fresh.emplace_back(*this, entrance, descriptor, peer);
    visit.place = fresh.begin();
    const size_t limit = context_.limits.connections;
    visit.has_room = std::cmp_less(context_.counters.connections.load(), limit);
    if (!visit.has_room) {
      ++context_.counters.refused_connections;
      Warn(fmt::format("all {} connections are in use; see --max-connections", limit));
    }
    const std::lock_guard lock(mutex_);  // Which keeps the thread from ending before its visit is listed.
    if (visits_.size() >= limit + kSpareThreads) return true;
    StartThread(visit);
    visits_.splice(visits_.end(), fresh);
    return true;
  } catch (const std::exception& error) {
    if (fresh.empty()) close(descriptor);
    Warn(fmt::format("could not serve a connection: {}", error.what()));
    return false;
  }
}

void Acceptor::StartThread(Visit& visit) {
  const auto run = [](void* argument) -> void* {
    Visit& own = *static_cast<Visit*>(argument);
    own.acceptor.Serve(own);
    own.acceptor.Retire(own);
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kConnectionStackBytes);
  if (visit.has_room) ++context_.counters.connections;
  pthread_t thread;
  const int code = pthread_create(&thread, &attributes, run, &visit);
  pthread_attr_destroy(&attributes);
  if (code == 0) return;
  if (visit.has_room) --context_.counters.connections;
  throw std::system_error(code, std::generic_category(), "no thread could be started");
}

void Acceptor::Serve(Visit& visit) {
  try {
    TcpSocket socket(visit.stream, visit.peer.Text(), certificate_);
    visit.entrance.serve(socket, visit.has_room);
    socket.Finish();
  } catch (const std::exception& failure) {
    const auto* error = dynamic_cast<const Error*>(&failure);
    if (error == nullptr || (error->state != sqlstate::kConnectionLost && error->state != sqlstate::kShuttingDown)) {
      context_.log(LogLevel::kError, fmt::format("{}: {}", visit.peer.Text(), failure.what()));
    }
  }
  if (visit.has_room) --context_.counters.connections;
  visit.stream.Linger();
}

void Acceptor::Retire(Visit& visit) {
  std::optional<pthread_t> before;
  {
    const std::lock_guard lock(mutex_);
    visits_.erase(visit.place);
    before = std::exchange(last_ended_, pthread_self());
    visit_ended_.notify_all();
  }
  if (before) pthread_join(*before, nullptr);
}

void Acceptor::Warn(const std::string& text) {
  const int64_t now = SystemClock().Now();
  if (now < next_warning_) return;
  next_warning_ = now + kSecond;
  context_.log(LogLevel::kWarning, text);
}

size_t RaiseOpenFileLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

}  // namespace tailrace
