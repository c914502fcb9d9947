#pragma once

#include <histedit.h>

#include <cstdio>
#include <exception>
#include <functional>
#include <optional>
#include <string>

#include "cli/completion.h"
#include "cli/entry_view.h"
#include "cli/history_file.h"
#include "cli/keyboard.h"

namespace tailrace {

// Reads an entry of any number of lines from the terminal. libedit keeps the text and has the key bindings and the
// search of the history. It does not draw, since it can neither put a prompt on later lines nor make way for a notice.
class LineEditor {
 public:
  struct Host {
    // Returns when one of the descriptors is readable, or sooner. It calls the function before it prints.
    std::function<void(std::span<const int>, const std::function<void()>&)> wait;
    std::function<Completion(std::string_view entry, size_t cursor)> complete;
  };

  LineEditor(int terminal, Host host);
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;
  ~LineEditor();

  // Starts from `text`. Gives an empty entry if an interrupt is pending, and nothing at the end of the input.
  std::optional<std::string> Read(std::string prompt, std::string_view text);

 private:
  template <unsigned char (LineEditor::*Action)()>
  void Define(const wchar_t* name);
  void BindKeys();
  void Remember(std::string_view entry);

  // Nothing at an interrupt or the end of the input.
  std::optional<char32_t> NextKey();
  std::wstring_view BeforeCursor() const;
  std::wstring_view AfterCursor() const;
  std::string Entry() const;
  void Insert(std::string_view text);
  void Move(ptrdiff_t characters);

  // What keys do. Each gives one of libedit's CC_ codes.
  unsigned char Enter();
  unsigned char NewLine();
  unsigned char Paste();
  unsigned char Tab();
  unsigned char Up();
  unsigned char Down();
  unsigned char LineStart();
  unsigned char LineEnd();
  unsigned char ClearScreen();

  Host host_;
  Keyboard keyboard_;
  EntryView view_;
  HistoryFile file_;
  FILE* nowhere_;
  EditLine* editor_;
  HistoryW* history_;

  std::string prompt_;
  std::string initial_text_;
  std::string last_entry_;
  bool abandoned_ = false;      // The entry has been left on the screen, with ^C after it.
  std::exception_ptr failure_;  // It must not be thrown through libedit.
};

}  // namespace tailrace
