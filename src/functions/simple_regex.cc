#include "functions/simple_regex.h"

#include <algorithm>

#include "functions/find_text.h"

namespace tailrace {

const SimpleRegex::Step* SimpleRegex::SkipSaves(const Step* step) {
  while (step->op == Op::kSave) ++step;
  return step;
}

size_t SimpleRegex::RunLength(const Step& run, const char* at, size_t limit) {
  size_t length = 0;
  while (length < limit && run.members[static_cast<unsigned char>(at[length])]) ++length;
  return length;
}

void SimpleRegex::FindRequiredLiteral() {
  // The bytes that can have been consumed on arrival at each step.
  std::vector<size_t> least(steps_.size() + 1, kUnbounded);
  std::vector<size_t> most(steps_.size() + 1, 0);
  least[0] = 0;
  size_t skippable_until = 0;
  for (size_t i = 0; i < steps_.size(); ++i) {
    const Step& step = steps_[i];
    const auto reach = [&](size_t next, size_t min_bytes, size_t max_bytes) {
      least[next] = std::min(least[next], least[i] + min_bytes);
      most[next] = std::max(most[next], most[i] + max_bytes);
    };
    if (step.op == Op::kFork || step.op == Op::kJump) {
      reach(i + step.operand, 0, 0);
      skippable_until = std::max(skippable_until, i + step.operand);
    }
    if (step.op == Op::kRun) {
      reach(i + 1, step.min, step.max * (step.beyond_ascii ? 4 : 1));
    } else if (step.op != Op::kJump) {
      reach(i + 1, step.literal.size(), step.literal.size());
    }
    if (i >= skippable_until && step.literal.size() > required_.size()) {
      required_ = step.literal;
      least_before_ = least[i];
      most_before_ = most[i];
    }
  }
}

SimpleRegex::Outcome SimpleRegex::Find(std::string_view text, size_t from, std::span<std::string_view> groups) {
  constexpr int64_t kStepsPerByte = 8;
  text_ = text;
  budget_ = kStepsPerByte * static_cast<int64_t>(text.size() - from + steps_.size());
  const Step& first = *SkipSaves(steps_.data());
  const size_t last_start = first.op == Op::kBegin ? 0 : text.size();
  size_t literal_at = 0;
  for (size_t start = from; start <= last_start; ++start) {
    if (!required_.empty() && (start == from || literal_at < start + least_before_)) {
      literal_at = FindText(text, required_, start + least_before_);
      if (literal_at == kNotFound) break;
      start = std::max(start, literal_at - std::min(literal_at, most_before_));
    }
    marks_[0] = text.data() + start;
    const Outcome outcome = Match(steps_.data(), marks_[0]);
    if (outcome == Outcome::kNoMatch) {
      // From later in a leading run, the rest of the pattern would only be tried at the same places again.
      if (first.op == Op::kRun && first.max == kUnbounded) start += RunLength(first, marks_[0], text.size() - start);
      continue;
    }
    for (size_t i = 0; i < groups.size() && outcome == Outcome::kMatch; ++i) {
      groups[i] = {marks_[2 * i], marks_[2 * i + 1]};
    }
    std::ranges::fill(marks_, nullptr);
    return outcome;
  }
  return Outcome::kNoMatch;
}

// Unless it matches or declines, it leaves the marks as it found them.
SimpleRegex::Outcome SimpleRegex::Match(const Step* step, const char* at) {
  const char* const end = text_.data() + text_.size();
  if (--budget_ < 0) return Outcome::kDeclined;
  for (;; ++step) {
    switch (step->op) {
      case Op::kLiteral:
        if (at == end || *at != step->literal[0]) return Outcome::kNoMatch;
        if (step->literal.size() > 1 && !std::string_view(at, end).starts_with(step->literal)) return Outcome::kNoMatch;
        at += step->literal.size();
        break;
      case Op::kRun:
        return MatchRun(step, at);
      case Op::kSave: {
        marks_[step->operand] = at;
        const Outcome outcome = Match(step + 1, at);
        if (outcome == Outcome::kNoMatch) marks_[step->operand] = nullptr;
        return outcome;
      }
      case Op::kFork:
        if (const Outcome outcome = Match(step + 1, at); outcome != Outcome::kNoMatch) return outcome;
        [[fallthrough]];
      case Op::kJump:
        step += step->operand - 1;
        break;
      case Op::kBegin:
        if (at != text_.data()) return Outcome::kNoMatch;
        break;
      case Op::kEnd:
        if (at != end) return Outcome::kNoMatch;
        break;
      case Op::kAccept:
        marks_[1] = at;
        return Outcome::kMatch;
    }
  }
}

SimpleRegex::Outcome SimpleRegex::MatchRun(const Step* step, const char* at) {
  const char* const end = text_.data() + text_.size();
  const size_t limit = std::min<size_t>(step->max, end - at);
  const size_t longest = RunLength(*step, at, limit);
  if (step->beyond_ascii && longest < limit && static_cast<unsigned char>(at[longest]) >= 0x80) {
    return Outcome::kDeclined;
  }
  budget_ -= static_cast<int64_t>(longest);
  const Step& next = *SkipSaves(step + 1);
  for (size_t tried = 0; step->min + tried <= longest; ++tried) {
    const char* const after = at + (step->lazy ? step->min + tried : longest - tried);
    if (next.op == Op::kLiteral && (after == end || *after != next.literal[0])) continue;
    const Outcome outcome = Match(step + 1, after);
    if (outcome != Outcome::kNoMatch) return outcome;
  }
  return Outcome::kNoMatch;
}

}  // namespace tailrace
