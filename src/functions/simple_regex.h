#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tailrace {

// A backtracking matcher for the patterns that are common in SQL: literals, repeated character classes, groups,
// alternatives and anchors. RE2 finds groups in three passes, the last of them slow; this takes one, and starts only
// near a literal that every match contains. Its answers are RE2's, but it may decline to give one: when it has used
// up a budget of steps that is linear in the text, or when a class meets a character outside ASCII.
class SimpleRegex {
 public:
  enum class Outcome : uint8_t { kNoMatch, kMatch, kDeclined };

  // The pattern is valid for RE2, and its dot matches a newline. Nothing if it is not simple.
  static std::optional<SimpleRegex> Compile(std::string_view pattern);

  // Finds the first match at or after `from`. groups[0] is all of it; a group that took no part has null data.
  Outcome Find(std::string_view text, size_t from, std::span<std::string_view> groups);

 private:
  class Compiler;

  static constexpr size_t kUnbounded = size_t{1} << 40;

  // Jumps only go forward, so the stack is no deeper than the program is long.
  enum class Op : uint8_t { kLiteral, kRun, kSave, kFork, kJump, kBegin, kEnd, kAccept };

  struct Step {
    Op op;
    size_t operand = 0;  // kSave: the mark. kJump: how far. kFork: how far, if the next step leads nowhere.
    std::string literal;
    size_t min = 1;
    size_t max = 1;
    bool lazy = false;
    bool beyond_ascii = false;  // The class holds every character outside ASCII, else none.
    std::array<bool, 256> members{};
  };

  // The first step from `step` on that is not a kSave.
  static const Step* SkipSaves(const Step* step);
  static size_t RunLength(const Step& run, const char* at, size_t limit);

  void FindRequiredLiteral();
  Outcome Match(const Step* step, const char* at);
  Outcome MatchRun(const Step* step, const char* at);

  std::vector<Step> steps_;
  // Every match contains this, between so many bytes from its start.
  std::string required_;
  size_t least_before_ = 0;
  size_t most_before_ = 0;

  std::string_view text_;
  std::vector<const char*> marks_;  // Where each group begins and ends.
  int64_t budget_ = 0;
};

}  // namespace tailrace
