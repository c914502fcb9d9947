#include "cli/line_editor.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <utility>

#include "base/cancel.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/shell_signals.h"
#include "cli/statement_splitter.h"

namespace tailrace {
namespace {

constexpr wchar_t Control(char letter) { return static_cast<wchar_t>(letter - '@'); }

constexpr std::pair<wchar_t, const wchar_t*> kKeyBindings[] = {
    {'\n', L"enter"},
    {kKeyNewLine, L"new-line"},
    {kKeyPaste, L"paste"},
    {'\t', L"complete"},
    {kKeyUp, L"up"},
    {kKeyDown, L"down"},
    {kKeyLeft, L"ed-prev-char"},
    {kKeyRight, L"ed-next-char"},
    {kKeyWordLeft, L"ed-prev-word"},
    {kKeyWordRight, L"em-next-word"},
    {kKeyHome, L"line-start"},
    {kKeyEnd, L"line-end"},
    {kKeyDelete, L"ed-delete-next-char"},
    {Control('A'), L"line-start"},
    {Control('E'), L"line-end"},
    {Control('L'), L"clear-screen"},
    {Control('N'), L"ed-next-history"},
    {Control('P'), L"ed-prev-history"},
    {Control('R'), L"em-inc-search-prev"},
    {Control('W'), L"ed-delete-prev-word"},
};

std::wstring Widened(std::string_view text) {
  std::wstring wide;
  while (!text.empty()) wide += static_cast<wchar_t>(TakeTypedCharacter(text));
  return wide;
}

std::string Narrowed(std::wstring_view wide) {
  std::string text;
  for (const wchar_t character : wide) AppendTypedCharacter(text, character);
  return text;
}

// The characters after the last line end, and those before the first.
ptrdiff_t LastLineLength(std::wstring_view text) { return std::ssize(text.substr(text.rfind('\n') + 1)); }
ptrdiff_t FirstLineLength(std::wstring_view text) { return std::ssize(text.substr(0, text.find('\n'))); }

LineEditor& OwnerOf(EditLine* editor) {
  void* owner = nullptr;
  el_wget(editor, EL_CLIENTDATA, &owner);
  return *static_cast<LineEditor*>(owner);
}

}  // namespace

LineEditor::LineEditor(int terminal, Host host)
    : host_(std::move(host)), view_(terminal), nowhere_(std::fopen("/dev/null", "we")) {
  // SQL is UTF-8 whatever the locale says, and libedit asks the locale what a letter is.
  if (std::setlocale(LC_CTYPE, "C.UTF-8") == nullptr) std::setlocale(LC_CTYPE, "");
  if (nowhere_ == nullptr) throw Error(sqlstate::kIo, "could not open \"/dev/null\"");
  editor_ = el_init_fd("tailrace", stdin, nowhere_, nowhere_, STDIN_FILENO, terminal, terminal);
  history_ = history_winit();
  if (editor_ == nullptr || history_ == nullptr) throw std::bad_alloc();
  el_wset(editor_, EL_CLIENTDATA, this);
  el_wset(
      editor_, EL_GETCFN, +[](EditLine* editor, wchar_t* character) {
        LineEditor& owner = OwnerOf(editor);
        try {
          const std::optional<char32_t> key = owner.NextKey();
          *character = static_cast<wchar_t>(key.value_or(0));
          return key ? 1 : 0;
        } catch (...) {
          owner.failure_ = std::current_exception();
          return 0;
        }
      });
  BindKeys();
  keyboard_.ReadAhead();
  // Keys that are typed while a statement runs wait unseen for the next prompt.
  el_wset(editor_, EL_SETTY, L"-x", L"-echo", L"-icanon", L"-icrnl", nullptr);
  el_wset(editor_, EL_SETTY, L"-d", L"-icrnl", L"-inlcr", nullptr);

  HistEventW event{};
  history_w(history_, &event, H_SETSIZE, static_cast<int>(HistoryFile::kMaxEntries));
  el_wset(editor_, EL_HIST, history_w, history_);
  for (const std::string& entry : file_.Load()) Remember(entry);
}

LineEditor::~LineEditor() {
  el_end(editor_);
  history_wend(history_);
  std::fclose(nowhere_);
}

template <unsigned char (LineEditor::*Action)()>
void LineEditor::Define(const wchar_t* name) {
  el_wset(
      editor_, EL_ADDFN, name, name, +[](EditLine* editor, wint_t /*key*/) -> unsigned char {
        LineEditor& owner = OwnerOf(editor);
        try {
          return (owner.*Action)();
        } catch (...) {
          owner.failure_ = std::current_exception();
          return CC_EOF;
        }
      });
}

void LineEditor::BindKeys() {
  Define<&LineEditor::Enter>(L"enter");
  Define<&LineEditor::NewLine>(L"new-line");
  Define<&LineEditor::Paste>(L"paste");
  Define<&LineEditor::Tab>(L"complete");
  Define<&LineEditor::Up>(L"up");
  Define<&LineEditor::Down>(L"down");
  Define<&LineEditor::LineStart>(L"line-start");
  Define<&LineEditor::LineEnd>(L"line-end");
  Define<&LineEditor::ClearScreen>(L"clear-screen");
  // Neither ~/.editrc nor Alt-X may choose vi's bindings, which can leave the cursor outside the buffer.
  el_wset(editor_, EL_EDITOR, L"emacs");
  el_wset(editor_, EL_BIND, L"\x1bx", L"ed-unassigned", nullptr);
  el_wset(editor_, EL_BIND, L"\x1bX", L"ed-unassigned", nullptr);
  for (const auto& [key, action] : kKeyBindings) {
    const std::array<wchar_t, 2> keys = {key, 0};
    el_wset(editor_, EL_BIND, keys.data(), action, nullptr);
  }
}

void LineEditor::Remember(std::string_view entry) {
  HistEventW event{};
  history_w(history_, &event, H_ENTER, Widened(entry).c_str());
  last_entry_ = entry;
}

std::optional<std::string> LineEditor::Read(std::string prompt, std::string_view text) {
  prompt_ = std::move(prompt);
  initial_text_ = text;
  abandoned_ = false;
  ShellSignals::MarkPastes(true);
  int count = 0;
  const bool entered = el_wgets(editor_, &count) != nullptr;
  ShellSignals::MarkPastes(false);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  if (!entered) {
    if (abandoned_) {
      keyboard_.Discard();
      return "";
    }
    view_.Leave(prompt_, "");
    return std::nullopt;
  }
  const std::string entry(Trim(Entry()));
  if (!entry.empty() && entry != last_entry_) {
    Remember(entry);
    file_.Append(entry);
  }
  return entry;
}

std::optional<char32_t> LineEditor::NextKey() {
  Insert(std::exchange(initial_text_, {}));  // libedit has emptied its buffer by now.
  const auto hide = [this] { view_.Hide(); };
  while (!failure_) {
    if (ShellSignals::TakeNews()) view_.Forget();
    if (InterruptPending()) {
      if (!std::exchange(abandoned_, true)) view_.Leave(prompt_, Entry() + (ShellSignals::EndRequested() ? "" : "^C"));
      break;
    }
    if (const std::optional<char32_t> key = keyboard_.Next()) return key;
    if (keyboard_.Ended()) break;
    view_.Draw(prompt_, Entry(), Narrowed(BeforeCursor()).size());
    host_.wait(std::array{STDIN_FILENO, ShellSignals::Descriptor()}, hide);
  }
  return std::nullopt;
}

std::wstring_view LineEditor::BeforeCursor() const {
  const LineInfoW* line = el_wline(editor_);
  return {line->buffer, std::min(line->cursor, line->lastchar)};
}

std::wstring_view LineEditor::AfterCursor() const {
  const LineInfoW* line = el_wline(editor_);
  return {std::min(line->cursor, line->lastchar), line->lastchar};
}

std::string LineEditor::Entry() const { return Narrowed(BeforeCursor()) + Narrowed(AfterCursor()); }

void LineEditor::Insert(std::string_view text) {
  if (!text.empty()) el_winsertstr(editor_, Widened(text).c_str());
}

void LineEditor::Move(ptrdiff_t characters) { el_cursor(editor_, static_cast<int>(characters)); }

unsigned char LineEditor::Enter() {
  const std::string entry = Entry();
  if (!IsCompleteEntry(entry)) {
    if (AfterCursor().find('\n') == std::wstring_view::npos) LineEnd();
    return NewLine();
  }
  view_.Leave(prompt_, entry.substr(0, entry.find_last_not_of('\n') + 1));
  Move(std::ssize(AfterCursor()));
  Insert("\n");  // An empty line would be taken for the end of the input.
  return CC_NEWLINE;
}

unsigned char LineEditor::NewLine() {
  Insert("\n");
  return CC_NORM;
}

unsigned char LineEditor::Paste() {
  Insert(keyboard_.Pasted());
  return CC_NORM;
}

unsigned char LineEditor::Tab() {
  const std::string before = Narrowed(BeforeCursor());
  if (keyboard_.HasMore() || Trim(std::string_view(before).substr(before.rfind('\n') + 1)).empty()) {
    Insert("\t");
    return CC_NORM;
  }
  const Completion completion = host_.complete(Entry(), before.size());
  const std::string_view typed = std::string_view(before).substr(completion.start);
  if (completion.text != typed) {
    el_deletestr(editor_, static_cast<int>(CharacterCount(typed)));
    Insert(completion.text);
  } else if (completion.choices.size() > 1) {
    view_.Leave(prompt_, Entry());
    view_.List(completion.choices);
  }
  return CC_NORM;
}

// Up and Down move within the entry, and from its first or last line through the history.
unsigned char LineEditor::Up() {
  const std::wstring_view before = BeforeCursor();
  const ptrdiff_t column = LastLineLength(before);
  if (column == std::ssize(before)) {
    el_wpush(editor_, std::array<wchar_t, 2>{Control('P'), 0}.data());
  } else {
    const ptrdiff_t above = LastLineLength(before.substr(0, before.size() - column - 1));
    Move(-1 - std::max(column, above));
  }
  return CC_NORM;
}

unsigned char LineEditor::Down() {
  const std::wstring_view after = AfterCursor();
  const ptrdiff_t rest = FirstLineLength(after);
  if (rest == std::ssize(after)) {
    el_wpush(editor_, std::array<wchar_t, 2>{Control('N'), 0}.data());
  } else {
    Move(rest + 1 + std::min(LastLineLength(BeforeCursor()), FirstLineLength(after.substr(rest + 1))));
  }
  return CC_NORM;
}

unsigned char LineEditor::LineStart() {
  Move(-LastLineLength(BeforeCursor()));
  return CC_NORM;
}

unsigned char LineEditor::LineEnd() {
  Move(FirstLineLength(AfterCursor()));
  return CC_NORM;
}

unsigned char LineEditor::ClearScreen() {
  view_.ClearScreen();
  return CC_NORM;
}

}  // namespace tailrace
