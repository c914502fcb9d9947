#include "cli/shell_signals.h"

#include <sys/eventfd.h>
#include <termios.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <string_view>

#include "base/calendar.h"
#include "base/cancel.h"
#include "base/clock.h"

namespace tailrace {
namespace {

// Ctrl-C that comes sooner after the last is impatience, and not a decision.
constexpr int64_t kPauseBeforeInsisting = kSecond;
constexpr int kHandledSignals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGABRT, SIGTSTP, SIGWINCH};

termios found_modes;
int prompt_terminal = -1;
int screen_event = -1;
std::atomic<bool> marks_pastes{false};
std::atomic<bool> end_requested{false};
std::atomic<bool> was_stopped{false};
std::atomic<bool> warned_of_insisting{false};
std::atomic<int64_t> last_ctrl_c{0};

void Say(std::string_view text) {
  [[maybe_unused]] const ssize_t written = write(prompt_terminal, text.data(), text.size());
}

void SayPasteMode(bool mark) { Say(mark ? "\x1b[?2004h" : "\x1b[?2004l"); }

void RestoreTerminal() {
  if (marks_pastes) SayPasteMode(false);
  tcsetattr(STDIN_FILENO, TCSANOW, &found_modes);
}

void OnShellSignal(int signal);

void Handle(int signal) {
  struct sigaction action {};
  action.sa_handler = OnShellSignal;
  action.sa_flags = SA_NODEFER;
  // The others have to end a call that blocks, such as the opening of a named pipe.
  if (signal == SIGTSTP || signal == SIGWINCH) action.sa_flags |= SA_RESTART;
  sigaction(signal, &action, nullptr);
}

void ActByDefault(int signal) {
  RestoreTerminal();
  std::signal(signal, SIG_DFL);
  raise(signal);
}

void OnCtrlC() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const int64_t now = time.tv_sec * kSecond + time.tv_nsec / 1000;
  if (!InterruptPending()) {
    warned_of_insisting = false;
    RequestInterrupt();
  } else if (now - last_ctrl_c < kPauseBeforeInsisting) {
    return;
  } else if (warned_of_insisting.exchange(true)) {
    InsistOnInterrupt(true);
  } else {
    Say("\r\nStill cancelling. If a view or a sink is in a long step, another Ctrl-C sets it aside.\r\n");
  }
  last_ctrl_c = now;
}

void OnCtrlZ() {
  termios modes{};
  tcgetattr(STDIN_FILENO, &modes);
  if (marks_pastes) Say("\r\n");
  ActByDefault(SIGTSTP);
  Handle(SIGTSTP);
  tcsetattr(STDIN_FILENO, TCSANOW, &modes);  // In the background, this stops it again.
  if (marks_pastes) SayPasteMode(true);
  was_stopped = true;
}

void OnShellSignal(int signal) {
  const int saved_errno = errno;
  if (signal == SIGINT) {
    OnCtrlC();
  } else if (signal == SIGTSTP || signal == SIGWINCH) {
    if (signal == SIGTSTP) OnCtrlZ();
    eventfd_write(screen_event, 1);
  } else if ((signal == SIGTERM || signal == SIGHUP) && (!end_requested.exchange(true) || signal == SIGHUP)) {
    RequestInterrupt();  // A hang-up comes more than once.
  } else {
    ActByDefault(signal);
  }
  errno = saved_errno;
}

}  // namespace

ShellSignals::ShellSignals(int terminal) {
  prompt_terminal = terminal;
  screen_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  tcgetattr(STDIN_FILENO, &found_modes);
  for (const int signal : kHandledSignals) Handle(signal);
}

// The handlers stay, since the process is about to end.
ShellSignals::~ShellSignals() { RestoreTerminal(); }

bool ShellSignals::EndRequested() { return end_requested; }

int ShellSignals::Descriptor() { return screen_event; }

bool ShellSignals::TakeNews() {
  eventfd_t count = 0;
  eventfd_read(screen_event, &count);
  return was_stopped.exchange(false);
}

void ShellSignals::MarkPastes(bool mark) {
  marks_pastes = mark;
  SayPasteMode(mark);
}

}  // namespace tailrace
