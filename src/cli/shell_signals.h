#pragma once

namespace tailrace {

// The signals of an interactive shell, and the terminal's modes, which the handlers have to know. One at a time exists.
//
// SIGINT requests an interrupt; repeated while that is pending, it warns and then insists. SIGTERM and SIGHUP request
// one and the end of the shell. Whatever stops or kills the process first puts the modes back as they were found.
class ShellSignals {
 public:
  // `terminal` is where the prompt is written.
  explicit ShellSignals(int terminal);
  ShellSignals(const ShellSignals&) = delete;
  ShellSignals& operator=(const ShellSignals&) = delete;
  ~ShellSignals();

  static bool EndRequested();
  // Becomes readable when the window has another size, or the process has been continued.
  static int Descriptor();
  // Makes it unreadable again. True if the process has been stopped meanwhile, so that others have used the screen.
  static bool TakeNews();
  // Asks the terminal to mark the start and the end of pasted text.
  static void MarkPastes(bool mark);
};

}  // namespace tailrace
