#include "formats/json_flat.h"

#include <memory>

#include "data/json_syntax.h"
#include "formats/fixed_layout.h"

namespace tailrace {
namespace {

// Only a huge record makes for a larger block, and that is better left to simdjson.
constexpr size_t kMaxBlockBytes = size_t{1} << 20;

[[gnu::always_inline]] inline bool IsAtom(std::string_view text) {
  uint64_t ignored = 0;
  return (text[0] != '0' && ReadDigits(text, ignored)) || IsJsonAtom(text, JsonDialect::kOfFiles);
}

bool EndsLine(char c) { return c == '\n' || c == '\r'; }

}  // namespace

FlatJsonLines::FlatJsonLines(std::string_view bytes) : bytes_(bytes) {
  thread_local const auto kMarks = std::make_unique_for_overwrite<uint32_t[]>(kMaxBlockBytes + 64);
  next_ = end_ = kMarks.get();
  if (bytes.size() > kMaxBlockBytes) return;
  bool is_ascii = false;
  const size_t count = FindJsonMarks(bytes, kMarks.get(), is_ascii);
  if (is_ascii || IsValidUtf8Block(bytes)) end_ += count;
}

// Flattened, since in a large unit GCC stops inlining before it gets to emplace_back.
[[gnu::flatten]] size_t FlatJsonLines::Split(size_t at, std::vector<JsonMember>& members) {
  while (next_ != end_ && *next_ < at) ++next_;
  const char* const text = bytes_.data();
  const uint32_t* mark = next_;
  const uint32_t* const end = end_;
  members.clear();
  // `at` is at the brace or the comma before a member. One space may follow it, and one may follow the colon.
  while (end - mark >= 3) {
    const size_t key = at + (text[at + 1] == ' ' ? 2 : 1);
    const size_t colon = mark[1] + 1;
    if (mark[0] != key || text[key] != '"' || text[colon - 1] != '"' || text[colon] != ':') break;
    const size_t value = colon + (text[colon + 1] == ' ' ? 2 : 1);
    if (text[value] == '"') {
      if (end - mark < 5 || text[mark[3]] != '"') break;
      at = mark[3] + 1;
      mark += 4;
    } else {
      mark += 2;
      at = *mark - (text[*mark - 1] == ' ' ? 2 : 1);
      if (at <= value || !IsAtom({text + value, at - value})) break;
    }
    JsonMember& member = members.emplace_back();
    member.key = {text + key + 1, colon - key - 2};
    member.value = {text + value, at - value};
    if (text[at] == ',') continue;
    if (text[at] != '}' || *mark != at + 1 || !EndsLine(text[at + 1])) break;
    next_ = mark;
    return at + 1;
  }
  return 0;
}

}  // namespace tailrace
