// Regular expressions, and SIMILAR TO, which is translated to one.

#include "base/text.h"
#include "functions/like.h"
#include "functions/pattern.h"
#include "functions/text_result.h"

namespace tailrace {
namespace {

using std::optional;
using std::string_view;

int64_t AtLeast(int64_t least, optional<int64_t> value, string_view parameter) {
  if (value.value_or(least) >= least) return value.value_or(least);
  throw Error(sqlstate::kBadParameter, "invalid value for parameter \"{}\": {}", parameter, *value);
}

// From character number `start` on.
RegexMatches MatchesFrom(Regex& regex, string_view text, optional<int64_t> start) {
  const auto skipped = static_cast<size_t>(AtLeast(1, start, "start") - 1);
  if (skipped == 0) return {regex, text};
  return {regex, text, skipped > CharacterCount(text) ? text.size() + 1 : CharacterOffset(text, skipped)};
}

template <bool kIgnoreCase, bool kWanted>
bool MatchOperator(string_view text, Prepared<Pattern> pattern) {
  return pattern->With({.ignore_case = kIgnoreCase}).Matches(text) == kWanted;
}

bool RegexpLike(string_view text, Prepared<Pattern> pattern, optional<Prepared<RegexFlags>> flags) {
  return pattern->With(flags).Matches(text);
}

optional<string_view> FirstGroupOrMatch(string_view text, Prepared<Pattern> pattern) {
  Regex& regex = pattern->With();
  const size_t group = regex.GroupCount() > 0 ? 1 : 0;
  return regex.Find(text, 0, group) ? regex.Group(group) : std::nullopt;
}

optional<string_view> Extract(string_view text, Prepared<Pattern> pattern, optional<int64_t> number) {
  Regex& regex = pattern->With();
  const auto group = static_cast<size_t>(number.value_or(0));
  if (group > regex.GroupCount()) throw Error(sqlstate::kBadParameter, "the pattern has no group {}", *number);
  return regex.Find(text, 0, group) ? regex.Group(group) : std::nullopt;
}

optional<string_view> NthMatch(string_view text, Prepared<Pattern> pattern, optional<int64_t> start,
                               optional<int64_t> nth, optional<Prepared<RegexFlags>> flags, optional<int64_t> number) {
  Regex& regex = pattern->With(flags);
  RegexMatches matches = MatchesFrom(regex, text, start);
  auto group = static_cast<size_t>(AtLeast(0, number, "subexpr"));
  if (group == 1 && regex.GroupCount() == 0) group = 0;
  for (int64_t left = AtLeast(1, nth, "n"); left > 0; --left) {
    if (group > regex.GroupCount() || !matches.Next(group)) return std::nullopt;
  }
  return regex.Group(group);
}

int32_t CountMatches(string_view text, Prepared<Pattern> pattern, optional<int64_t> start,
                     optional<Prepared<RegexFlags>> flags) {
  int32_t count = 0;
  for (RegexMatches matches = MatchesFrom(pattern->With(flags), text, start); matches.Next(0);) ++count;
  return count;
}

// \1 to \9 stand for a group, \& for the match and \\ for a backslash.
void AppendReplacement(std::string& out, string_view replacement, const Regex& regex) {
  for (size_t at = replacement.find('\\'); at < replacement.size() - 1 && !replacement.empty();
       at = replacement.find('\\')) {
    AppendChecked(out, replacement.substr(0, at));
    const char code = replacement[at + 1];
    if (code == '&' || (code >= '1' && code <= '9')) {
      const size_t group = code == '&' ? 0 : code - '0';
      if (group <= regex.GroupCount()) AppendChecked(out, regex.Group(group).value_or(""));
    } else {
      out += replacement.substr(at, code == '\\' ? 1 : 2);
    }
    replacement.remove_prefix(at + 2);
  }
  AppendChecked(out, replacement);
}

// Replaces the nth match, or all of them if n is 0.
string_view ReplaceFrom(KernelCall& call, string_view text, Prepared<Pattern> pattern, string_view replacement,
                        int64_t start, optional<int64_t> nth, optional<Prepared<RegexFlags>> flag_letters) {
  const RegexFlags flags = flag_letters ? **flag_letters : RegexFlags();
  Regex& regex = pattern->With(flags.options);
  const int64_t wanted = AtLeast(0, nth.value_or(flags.global ? 0 : 1), "n");
  const size_t last_group = replacement.find('\\') == string_view::npos ? 0 : regex.GroupCount();
  RegexMatches matches = MatchesFrom(regex, text, start);
  std::string& out = ScratchText();
  size_t copied = 0;
  for (int64_t seen = 1; (wanted == 0 || seen <= wanted) && matches.Next(last_group); ++seen) {
    if (seen < wanted) continue;
    AppendReplacement(out += text.substr(copied, matches.Begin() - copied), replacement, regex);
    copied = matches.End();
  }
  return out.empty() ? text.substr(copied) : KeepText(call, out += text.substr(copied));
}

string_view ReplaceMatches(KernelCall& call, string_view text, Prepared<Pattern> pattern, string_view replacement,
                           optional<Prepared<RegexFlags>> flags) {
  return ReplaceFrom(call, text, pattern, replacement, 1, std::nullopt, flags);
}

class SimilarPattern {
 public:
  SimilarPattern(string_view pattern, string_view escape) : regex_(Translate(pattern, escape)) {}
  bool Matches(string_view text) { return regex_.Matches(text); }

 private:
  static std::string Translate(string_view pattern, string_view escape) {
    std::string out = "^(?:";
    for (int brackets = 0; !pattern.empty(); pattern.remove_prefix(1)) {
      if (!escape.empty() && pattern.starts_with(escape)) {
        pattern.remove_prefix(escape.size());
        if (pattern.empty()) break;
        if (IsAscii(pattern.substr(0, 1))) out += '\\';
        out += pattern[0];
        continue;
      }
      const char c = pattern[0];
      if (c == '[' && (brackets == 0 || pattern.starts_with("[:"))) ++brackets;
      if (c == ']' && brackets > 0) --brackets;
      if (brackets == 0 && (c == '%' || c == '_')) {
        out += c == '%' ? ".*" : ".";
      } else {
        if (c == '\\' || (brackets == 0 && (c == '.' || c == '^' || c == '$'))) out += '\\';
        out += c;
      }
    }
    return out + ")$";
  }

  Regex regex_;
};

}  // namespace

void RegisterPatterns(FunctionRegistry& registry) {
  registry.Add<MatchOperator<false, true>>("~");
  registry.Add<MatchOperator<true, true>>("~*");
  registry.Add<MatchOperator<false, false>>("!~");
  registry.Add<MatchOperator<true, false>>("!~*");
  registry.Add<MatchesEscaped<SimilarPattern>>("similar_to");
  registry.Add<FirstGroupOrMatch>("substring");
  registry.Add<RegexpLike>("regexp_like",
                           {"Whether a regular expression matches. The flags are `i` to ignore case, `n` to "
                            "match by line and `q` for a literal.",
                            "regexp_like('Hello', '^h', 'i')", "true"});
  registry.Add<Extract>("regexp_extract", {"The first match, or a group of it. NULL if there is none.",
                                           "regexp_extract('a=1&b=2', 'b=([^&]*)', 1)", "2"});
  registry.Add<NthMatch>("regexp_substr", {"A match. After the pattern may come where to start, which match, flags and "
                                           "which group.",
                                           "regexp_substr('a1b22', '\\d+', 1, 2)", "22"});
  registry.Add<CountMatches>("regexp_count", {"How many matches there are. After the pattern may come where to start, "
                                              "and flags.",
                                              "regexp_count('a1b22', '\\d')", "3"});
  registry.Add<ReplaceMatches>("regexp_replace",
                               {"Replaces the first match, or with the flag `g` all. `\\1` is a group and `\\&` the "
                                "match. Before the flags may come where to start and which match.",
                                "regexp_replace('a1b22', '(\\d+)', '<\\1>', 'g')", "a<1>b<22>"});
  registry.Add<ReplaceFrom>("regexp_replace");
}

}  // namespace tailrace
