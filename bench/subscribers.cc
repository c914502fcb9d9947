// Usage: subscribers SUBSCRIBERS WRITES WRITES_A_SECOND
//
// Inserts 1, 2, 3 and so on into `events` on a fixed schedule, each in a transaction of its own, while subscribers read
// the view `doubled`, which starts with the row 0. Prints the median, the 99th percentile and the greatest of the
// delays in milliseconds, and how many changes have not arrived. A delay counts from when the write was due, so a
// server that holds the writers up does not hide it. libpq's variables say where the server is.

#include <libpq-fe.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>
#include <vector>

namespace {

constexpr int kWriters = 4;
constexpr int64_t kSecond = 1'000'000'000;
constexpr int kPatienceMilliseconds = 10'000;

int64_t Now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}

void Require(bool holds, const char* failure) {
  if (holds) return;
  std::fprintf(stderr, "subscribers: %s\n", failure);
  std::exit(1);
}

void Expect(PGresult* result, ExecStatusType status) {
  Require(PQresultStatus(result) == status, PQresultErrorMessage(result));
  PQclear(result);
}

struct Peer {
  PGconn* connection = PQconnectdb("");
  std::vector<bool> has_seen;  // By id. Empty for a writer.
};

class Load {
 public:
  Load(size_t subscribers, int64_t writes, int64_t rate)
      : peers_(kWriters + subscribers), writes_(writes), rate_(rate), expected_(subscribers * writes) {
    Watch(timer_, nullptr);
    for (Peer& peer : peers_) {
      Require(PQstatus(peer.connection) == CONNECTION_OK, PQerrorMessage(peer.connection));
      idle_.size() < kWriters ? Prepare(peer) : Subscribe(peer);
      Watch(PQsocket(peer.connection), &peer);
    }
    delays_.reserve(expected_);
  }

  void Run() {
    start_ = Now();
    std::array<epoll_event, 256> events{};
    while (delays_.size() < expected_) {
      WriteWhatIsDue();
      const int count = epoll_wait(watcher_, events.data(), events.size(), kPatienceMilliseconds);
      if (count == 0) break;
      for (int i = 0; i < count; ++i) {
        if (auto* peer = static_cast<Peer*>(events[i].data.ptr)) Read(*peer);
      }
    }
    Require(!delays_.empty(), "no change has arrived");
    std::ranges::sort(delays_);
    for (const size_t percent : {50, 99, 100}) std::printf("%f ", 1e-6 * delays_[(delays_.size() - 1) * percent / 100]);
    std::printf("%zu\n", expected_ - delays_.size());
  }

 private:
  void Watch(int descriptor, Peer* peer) {
    epoll_event event{.events = peer == nullptr ? EPOLLIN | EPOLLET : EPOLLIN, .data = {.ptr = peer}};
    Require(epoll_ctl(watcher_, EPOLL_CTL_ADD, descriptor, &event) == 0, "cannot watch a descriptor");
  }

  void Prepare(Peer& peer) {
    Expect(PQprepare(peer.connection, "write", "INSERT INTO events VALUES ($1)", 0, nullptr), PGRES_COMMAND_OK);
    idle_.push_back(peer.connection);
  }

  void Subscribe(Peer& peer) {
    Expect(PQexec(peer.connection, "COPY (SUBSCRIBE doubled) TO STDOUT"), PGRES_COPY_OUT);
    char* first_row = nullptr;
    Require(PQgetCopyData(peer.connection, &first_row, /*async=*/0) > 0, "a subscription has no first row");
    PQfreemem(first_row);
    peer.has_seen.resize(writes_ + 1);
  }

  int64_t Due(int64_t id) const { return start_ + id * kSecond / rate_; }

  void WriteWhatIsDue() {
    for (; next_ <= writes_ && !idle_.empty() && Due(next_) <= Now(); ++next_) {
      const std::string id = std::to_string(next_);
      const char* value = id.c_str();
      Require(PQsendQueryPrepared(idle_.back(), "write", 1, &value, nullptr, nullptr, 0) == 1, "cannot write");
      idle_.pop_back();
    }
    if (next_ > writes_ || idle_.empty() || alarm_for_ == next_) return;
    alarm_for_ = next_;
    const itimerspec alarm{.it_interval = {}, .it_value = {Due(next_) / kSecond, Due(next_) % kSecond}};
    timerfd_settime(timer_, TFD_TIMER_ABSTIME, &alarm, nullptr);
  }

  void Read(Peer& peer) {
    const bool is_connected = PQconsumeInput(peer.connection) == 1;
    Require(is_connected, PQerrorMessage(peer.connection));
    peer.has_seen.empty() ? ReadReply(peer.connection) : ReadChanges(peer);
  }

  void ReadReply(PGconn* writer) {
    while (PQisBusy(writer) == 0) {
      PGresult* result = PQgetResult(writer);
      if (result == nullptr) return idle_.push_back(writer);
      Expect(result, PGRES_COMMAND_OK);
    }
  }

  void ReadChanges(Peer& peer) {
    char* row = nullptr;
    for (int size = 0; (size = PQgetCopyData(peer.connection, &row, /*async=*/1)) != 0; PQfreemem(row)) {
      if (size < 0) Expect(PQgetResult(peer.connection), PGRES_COPY_OUT);
      int64_t id = 0;
      int64_t twice = 0;
      const bool is_insertion = std::sscanf(row, "%*d\t1\t%" SCNd64 "\t%" SCNd64, &id, &twice) == 2;
      Require(is_insertion && id > 0 && id < next_ && twice == 2 * id, "a change is wrong");
      Require(!peer.has_seen[id], "a change has come twice");
      peer.has_seen[id] = true;
      delays_.push_back(Now() - Due(id));
    }
  }

  const int watcher_ = epoll_create1(0);
  const int timer_ = timerfd_create(CLOCK_MONOTONIC, 0);
  std::vector<Peer> peers_;
  std::vector<PGconn*> idle_;
  const int64_t writes_;
  const int64_t rate_;
  const size_t expected_;
  int64_t start_ = 0;
  int64_t next_ = 1;
  int64_t alarm_for_ = 0;
  std::vector<int64_t> delays_;
};

}  // namespace

int main(int argc, char** argv) {
  Require(argc == 4, "give the numbers of subscribers, of writes, and of writes a second");
  Load(std::stoul(argv[1]), std::stol(argv[2]), std::stol(argv[3])).Run();
}
