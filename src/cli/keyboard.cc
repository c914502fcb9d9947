#include "cli/keyboard.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <string_view>
#include <utility>

#include "base/text.h"

namespace tailrace {
namespace {

constexpr char32_t kStrayBytes = 0xDC00;
constexpr std::string_view kPasteStart = "200~";
constexpr std::string_view kPasteEnd = "\x1b[201~";

// By what follows ESC [ or ESC O.
constexpr std::pair<std::string_view, SpecialKey> kKeySequences[] = {
    {"A", kKeyUp},           {"B", kKeyDown},         {"C", kKeyRight},       {"D", kKeyLeft},
    {"H", kKeyHome},         {"1~", kKeyHome},        {"7~", kKeyHome},       {"F", kKeyEnd},
    {"4~", kKeyEnd},         {"8~", kKeyEnd},         {"3~", kKeyDelete},     {"1;5D", kKeyWordLeft},
    {"1;5C", kKeyWordRight}, {"1;3C", kKeyWordRight}, {"1;3D", kKeyWordLeft},
};

// Terminals send a pasted line end as CR.
std::string WithLineFeeds(std::string_view text) {
  std::string fed;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\0' && !text.substr(i).starts_with("\r\n")) fed += text[i] == '\r' ? '\n' : text[i];
  }
  return fed;
}

// Ctrl-C empties the terminal's queue, perhaps between poll and read, and that read must not wait for another key. The
// flag that says so would also reach whoever shares standard input, so the terminal is opened again where that is
// allowed.
int UnblockingInput() {
  static const int kOwn = open("/proc/self/fd/0", O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  return kOwn >= 0 ? kOwn : STDIN_FILENO;
}

}  // namespace

char32_t TakeTypedCharacter(std::string_view& text) {
  const std::string_view before = text;
  const char32_t character = TakeCodePoint(text);
  const bool stray = character == U'\uFFFD' && !before.starts_with("\uFFFD");
  return stray ? kStrayBytes + static_cast<uint8_t>(before[0]) : character;
}

void AppendTypedCharacter(std::string& text, char32_t character) {
  if ((character & ~char32_t{0xFF}) != kStrayBytes) return AppendCodePoint(text, character);
  text += static_cast<char>(character - kStrayBytes);
}

void Keyboard::ReadAhead() {
  while (Fill()) {
  }
}

bool Keyboard::Fill() {
  pollfd ready{STDIN_FILENO, POLLIN, 0};
  if (ended_ || poll(&ready, 1, 0) <= 0) return false;
  std::array<char, 4096> piece{};
  const ssize_t size = read(UnblockingInput(), piece.data(), piece.size());
  ended_ = size == 0 || (size < 0 && errno != EINTR && errno != EAGAIN);
  if (size > 0) bytes_.append(piece.data(), size);
  return size > 0;
}

bool Keyboard::HasMore() { return !bytes_.empty() || Fill(); }

std::optional<char32_t> Keyboard::Next() {
  while (true) {
    const std::optional<char32_t> key = bytes_.empty() ? std::nullopt : Decode();
    if (key && *key != 0) return key;
    if (!key && !Fill()) return std::nullopt;
  }
}

std::optional<char32_t> Keyboard::Decode() {
  if (in_paste_) return DecodePaste();
  if (bytes_ == "\x1b") return std::nullopt;  // Only the next byte tells what it is, however late that comes.
  if (bytes_.starts_with("\x1b[") || bytes_.starts_with("\x1bO")) return DecodeSequence();
  if (bytes_.starts_with("\x1b\r")) {
    bytes_.erase(0, 2);
    return kKeyNewLine;
  }
  const auto length = static_cast<size_t>(std::countl_one(static_cast<uint8_t>(bytes_[0])));
  if (length <= 4 && bytes_.size() < length && std::all_of(bytes_.begin() + 1, bytes_.end(), IsContinuationByte)) {
    return std::nullopt;
  }
  std::string_view rest = bytes_;
  const char32_t key = TakeTypedCharacter(rest);
  bytes_.erase(0, bytes_.size() - rest.size());
  if (std::exchange(after_return_, key == '\r') && key == '\n') return 0;
  if (key >= kKeyUp && key <= kLastControlCode) return 0;
  return key == '\r' ? '\n' : key;
}

std::optional<char32_t> Keyboard::DecodeSequence() {
  const auto last = std::find_if(bytes_.begin() + 2, bytes_.end(), [](char c) { return c < ' ' || c > '?'; });
  if (last == bytes_.end()) return std::nullopt;
  const std::string name(bytes_.begin() + 2, last + 1);
  bytes_.erase(bytes_.begin(), last + 1);
  in_paste_ = name == kPasteStart;
  for (const auto& [sequence, key] : kKeySequences) {
    if (sequence == name) return key;
  }
  return 0;
}

std::optional<char32_t> Keyboard::DecodePaste() {
  const size_t end = bytes_.find(kPasteEnd);
  if (end == std::string::npos) return std::nullopt;
  pasted_ = WithLineFeeds(std::string_view(bytes_).substr(0, end));
  bytes_.erase(0, end + kPasteEnd.size());
  in_paste_ = false;
  return kKeyPaste;
}

}  // namespace tailrace
