#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tailrace {

// Keys that send a sequence. Each gets one of the C1 control codes, which no text holds and which libedit can bind.
enum SpecialKey : char32_t {
  kKeyUp = 0x80,
  kKeyDown,
  kKeyLeft,
  kKeyRight,
  kKeyWordLeft,
  kKeyWordRight,
  kKeyHome,
  kKeyEnd,
  kKeyDelete,
  kKeyNewLine,  // Alt-Enter
  kKeyPaste,
  kLastControlCode = 0x9F,
};

// A byte that is not UTF-8 is edited as a lone surrogate, so that it reaches the lexer as it was typed.
char32_t TakeTypedCharacter(std::string_view& text);
void AppendTypedCharacter(std::string& text, char32_t character);

// Turns the bytes of standard input into keys. It never waits.
class Keyboard {
 public:
  // Nothing until a whole key has arrived. Enter is '\n', however it is sent.
  std::optional<char32_t> Next();
  // The text of the kKeyPaste that came last.
  const std::string& Pasted() const { return pasted_; }
  // Whether more follows the last key at once, as it does in a paste that the terminal has not marked as one.
  bool HasMore();
  bool Ended() const { return ended_; }
  // For before the terminal stops editing lines, which would make it forget a Ctrl-D.
  void ReadAhead();
  // Forgets what has been typed ahead.
  void Discard() { *this = {}; }

 private:
  bool Fill();
  // From the front of the bytes: nothing if they stop short, and 0 for what is to be ignored.
  std::optional<char32_t> Decode();
  std::optional<char32_t> DecodeSequence();
  std::optional<char32_t> DecodePaste();

  std::string bytes_;
  std::string pasted_;
  bool in_paste_ = false;
  bool after_return_ = false;
  bool ended_ = false;
};

}  // namespace tailrace
