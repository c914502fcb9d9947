#include "base/file_watch.h"

#include <fnmatch.h>
#include <glob.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <map>
#include <set>
#include <span>

#include "base/calendar.h"
#include "base/descriptor.h"

namespace tailrace {
namespace {

constexpr uint32_t kNameChanges = IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO | IN_MOVE_SELF | IN_DELETE_SELF;
constexpr uint32_t kWrites = IN_MODIFY | IN_ATTRIB;
// Only once the kernel has no more watches to give.
constexpr int64_t kPollInterval = kSecond;
constexpr int kMostLinks = 40;

bool HasWildcard(std::string_view name) { return name.find_first_of("*?[{") != std::string_view::npos; }

// `prefix` is empty or ends with a slash, and so does each result.
std::vector<std::string> FoldersMatching(const std::string& prefix) {
  if (!HasWildcard(prefix) || access(prefix.c_str(), F_OK) == 0) return {prefix};
  glob_t found{};
  std::vector<std::string> folders;
  if (glob(prefix.c_str(), GLOB_NOSORT | GLOB_BRACE, nullptr, &found) == 0) {
    folders.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
  return folders;
}

class LocalWatch final : public FileWatch {
 public:
  LocalWatch() {
    for (const int descriptor : {*inotify_, *timer_}) {
      epoll_event readable{.events = EPOLLIN};
      if (epoll_ctl(*either_, EPOLL_CTL_ADD, descriptor, &readable) != 0) throw SystemError("start", "epoll");
    }
  }

  void AddFolders(const std::string& pattern) override {
    for (size_t begin = 0, end = 0; end != std::string::npos; begin = end + 1) {
      end = pattern.find('/', begin);
      if (end == begin) continue;
      const bool last = end == std::string::npos;
      const std::string name = pattern.substr(begin, end - begin);
      for (const std::string& folder : FoldersMatching(pattern.substr(0, begin))) {
        Watched* watched = Add(folder, last ? kNameChanges | kWrites : kNameChanges);
        if (watched == nullptr) continue;
        if (last) watched->holds_files = true;
        if (!last) watched->steps.insert(HasWildcard(name) ? "*" : name);
      }
    }
  }

  void AddFile(const std::string& path) override {
    if (Watched* watched = Add(path, kWrites | IN_MOVE_SELF)) watched->is_file = true;
    std::array<char, PATH_MAX> bytes;
    std::string link = path;
    for (int links = 0; links < kMostLinks; ++links) {
      const ssize_t size = readlink(link.c_str(), bytes.data(), bytes.size());
      if (size <= 0) break;
      link.resize(bytes[0] == '/' ? 0 : link.rfind('/') + 1);
      link.append(bytes.data(), size);
      const size_t name = link.rfind('/') + 1;
      if (Watched* folder = Add(link.substr(0, name), kNameChanges)) folder->steps.insert(link.substr(name));
    }
  }

  void WakeWithin(int64_t microseconds) override {
    itimerspec timer{};
    timerfd_gettime(*timer_, &timer);
    const int64_t left = timer.it_value.tv_sec * kSecond + timer.it_value.tv_nsec / 1000;
    if (left > 0 && left <= microseconds) return;
    microseconds = std::max<int64_t>(microseconds, 1);
    timer.it_value = {microseconds / kSecond, microseconds % kSecond * 1000};
    timerfd_settime(*timer_, 0, &timer, nullptr);
  }

  std::vector<FileEvent> TakeEvents() override {
    std::vector<FileEvent> events;
    uint64_t expiries = 0;
    if (read(*timer_, &expiries, sizeof expiries) > 0 && polling_) events.push_back({FileEvent::Kind::kMissed});
    if (polling_) WakeWithin(kPollInterval);
    std::map<uint32_t, size_t> departures;  // By cookie, the events that may turn out to be half a rename.
    std::array<char, 16 << 10> bytes;
    for (ssize_t size = 0; (size = read(*inotify_, bytes.data(), bytes.size())) > 0;) {
      inotify_event raw{};
      for (size_t at = 0; at < static_cast<size_t>(size); at += sizeof raw + raw.len) {
        std::memcpy(&raw, &bytes[at], sizeof raw);
        Translate(raw, raw.len > 0 ? &bytes[at + sizeof raw] : "", departures, events);
      }
    }
    return events;
  }

  int Descriptor() const override { return *either_; }

 private:
  struct Watched {
    std::string path;
    bool is_file = false;
    bool holds_files = false;
    std::set<std::string> steps;  // The names in this folder that are on the way to the files, or "*".
  };

  Watched* Add(const std::string& path, uint32_t changes) {
    const int id = inotify_add_watch(*inotify_, path.empty() ? "." : path.c_str(), changes | IN_MASK_ADD);
    if (id < 0) {
      polling_ |= errno == ENOSPC || errno == ENOMEM;
      return nullptr;
    }
    watched_[id].path = path;
    return &watched_[id];
  }

  void Translate(const inotify_event& raw, const std::string& name, std::map<uint32_t, size_t>& departures,
                 std::vector<FileEvent>& events) {
    using Kind = FileEvent::Kind;
    const auto is = [&](uint32_t mask) { return (raw.mask & mask) != 0; };
    if (is(IN_Q_OVERFLOW)) return events.push_back({Kind::kMissed});
    const auto found = watched_.find(raw.wd);
    if (found == watched_.end()) return;
    if (is(IN_IGNORED)) return void(watched_.erase(found));
    const Watched& watched = found->second;
    const std::string path = watched.path + name;
    const bool of_file = name.empty() ? watched.is_file : watched.holds_files && !is(IN_ISDIR);
    if (is(kWrites)) {
      if (of_file) events.push_back(is(IN_MODIFY) ? FileEvent{Kind::kWritten, path} : FileEvent{Kind::kRearranged});
      return;
    }
    if (name.empty() || watched.steps.contains(name) || (watched.steps.contains("*") && is(IN_ISDIR | IN_CREATE))) {
      events.push_back({Kind::kRearranged});
    }
    if (name.empty() || !of_file) return;
    if (const auto departure = departures.find(raw.cookie); is(IN_MOVED_TO) && departure != departures.end()) {
      FileEvent& event = events[departure->second];
      event = {Kind::kRenamed, path, event.path};
      return;
    }
    if (is(IN_MOVED_FROM)) departures[raw.cookie] = events.size();
    events.push_back({is(IN_CREATE | IN_MOVED_TO) ? Kind::kCreated : Kind::kRemoved, path});
  }

  OwnedDescriptor inotify_{inotify_init1(IN_NONBLOCK | IN_CLOEXEC), "start", "inotify"};
  OwnedDescriptor timer_{timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC), "start", "timerfd"};
  OwnedDescriptor either_{epoll_create1(EPOLL_CLOEXEC), "start", "epoll"};
  std::map<int, Watched> watched_;
  bool polling_ = false;
};

}  // namespace

std::unique_ptr<FileWatch> WatchLocalFiles() { return std::make_unique<LocalWatch>(); }

bool MatchesGlob(const std::string& pattern, const std::string& path) {
  std::string extended;  // fnmatch spells {a,b} as @(a|b).
  int depth = 0;
  for (const char c : pattern) {
    if (c == '{') {
      extended += "@(";
      ++depth;
    } else if (depth > 0 && (c == ',' || c == '}')) {
      extended += c == ',' ? '|' : ')';
      depth -= c == '}' ? 1 : 0;
    } else {
      extended += c;
    }
  }
  return path == pattern || fnmatch(extended.c_str(), path.c_str(), FNM_PATHNAME | FNM_PERIOD | FNM_EXTMATCH) == 0;
}

}  // namespace tailrace
