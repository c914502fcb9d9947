#include "server/service_manager.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/text.h"

namespace tailrace {
namespace {

constexpr size_t kMostLogBytes = 2000;

bool LogsToJournal() {
  const char* stream = std::getenv("JOURNAL_STREAM");
  struct stat status {};
  return stream != nullptr && fstat(STDERR_FILENO, &status) == 0 &&
         stream == fmt::format("{}:{}", status.st_dev, status.st_ino);
}

// The journal has its own times, and takes the level as a number.
std::string LogPrefix(LogLevel level) {
  constexpr std::string_view kPriorities[] = {"<6>", "<4>", "<3>"};
  constexpr std::string_view kNames[] = {"INFO", "WARNING", "ERROR"};
  static const bool to_journal = LogsToJournal();
  if (to_journal) return std::string(kPriorities[static_cast<size_t>(level)]);
  const int64_t now = SystemClock().Now();
  const time_t seconds = now / kSecond;
  tm utc{};
  gmtime_r(&seconds, &utc);
  return fmt::format("{}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z {} ", utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday,
                     utc.tm_hour, utc.tm_min, utc.tm_sec, now % kSecond / kMillisecond,
                     kNames[static_cast<size_t>(level)]);
}

}  // namespace

void WriteLogLine(LogLevel level, const std::string& text) {
  const std::string line = fmt::format("{}{}{}\n", LogPrefix(level), Printable(text.substr(0, kMostLogBytes)),
                                       text.size() > kMostLogBytes ? "..." : "");
  std::fwrite(line.data(), 1, line.size(), stderr);
}

void NotifyServiceManager(std::string_view state) {
  const char* variable = std::getenv("NOTIFY_SOCKET");
  const std::string_view path = variable != nullptr ? variable : "";
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) return;
  path.copy(address.sun_path, path.size());
  if (path[0] == '@') address.sun_path[0] = '\0';  // An abstract name.
  const int descriptor = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (sendto(descriptor, state.data(), state.size(), MSG_NOSIGNAL, reinterpret_cast<const sockaddr*>(&address),
             offsetof(sockaddr_un, sun_path) + path.size()) < 0) {
    WriteLogLine(LogLevel::kWarning, SystemError("notify the service manager at", path).message);
  }
  if (descriptor >= 0) close(descriptor);
}

}  // namespace tailrace
