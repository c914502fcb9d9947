#include "functions/text_split.h"

#include "data/value_text.h"
#include "functions/find_text.h"
#include "functions/nested_values.h"
#include "functions/pattern.h"

namespace tailrace {
namespace {

using std::optional;
using std::string_view;

void AppendText(std::string& array, optional<string_view> text) {
  if (!text) return AppendChecked(array, kNullElement);
  const size_t start = array.size();
  array.resize(start + ordered::Room(*text));
  array.resize(ordered::Put(&array[start], *text) - array.data());
  CheckValueSize(array.size());
}

optional<string_view> SplitAtDelimiter(RowArguments args) {
  optional<string_view> text = args.Get<string_view>(0);
  if (!text || text->empty()) return text;
  const optional<string_view> delimiter = args.Get<string_view>(1);
  const optional<string_view> null_text = args.Get<string_view>(2);
  std::string& array = ScratchText();
  const auto add = [&](string_view part) { AppendText(array, part == null_text ? std::nullopt : optional(part)); };
  for (size_t begin = 0, end = 0; end < text->size(); begin = end + delimiter.value_or("").size()) {
    if (delimiter) {
      end = delimiter->empty() ? kNotFound : FindText(*text, *delimiter, begin);
    } else {
      for (end = begin + 1; end < text->size() && IsContinuationByte((*text)[end]);) ++end;
    }
    add(text->substr(begin, end - begin));
  }
  return KeepText(args.call, array);
}

TextArray SplitAtPattern(KernelCall& call, string_view text, Prepared<Pattern> pattern,
                         optional<Prepared<RegexFlags>> flags) {
  std::string& array = ScratchText();
  size_t begin = 0;
  for (RegexMatches matches(pattern->With(flags), text); matches.Next(0);) {
    // An empty match at either end, or right after another match, separates nothing.
    if (matches.Begin() == text.size() || matches.End() == begin) continue;
    AppendText(array, text.substr(begin, matches.Begin() - begin));
    begin = matches.End();
  }
  AppendText(array, text.substr(begin));
  return {KeepText(call, array)};
}

// Those in parentheses, or else the whole match.
void AppendGroups(std::string& array, const Regex& regex) {
  if (regex.GroupCount() == 0) AppendText(array, regex.Group(0));
  for (size_t group = 1; group <= regex.GroupCount(); ++group) AppendText(array, regex.Group(group));
}

optional<TextArray> FirstMatch(KernelCall& call, string_view text, Prepared<Pattern> pattern,
                               optional<Prepared<RegexFlags>> flags) {
  Regex& regex = pattern->With(flags);
  if (!RegexMatches(regex, text).Next(regex.GroupCount())) return std::nullopt;
  std::string& groups = ScratchText();
  AppendGroups(groups, regex);
  return TextArray{KeepText(call, groups)};
}

// Each element holds the bytes of an array.
TextArray AllMatches(KernelCall& call, string_view text, Prepared<Pattern> pattern,
                     optional<Prepared<RegexFlags>> flag_letters) {
  const RegexFlags flags = flag_letters ? **flag_letters : RegexFlags();
  Regex& regex = pattern->With(flags.options);
  std::string& rows = ScratchText();
  std::string groups;
  for (RegexMatches matches(regex, text); (flags.global || rows.empty()) && matches.Next(regex.GroupCount());) {
    groups.clear();
    AppendGroups(groups, regex);
    AppendText(rows, groups);
  }
  return {KeepText(call, rows)};
}

optional<string_view> JoinElements(RowArguments args) {
  const optional<AnyArray> array = args.Get<AnyArray>(0);
  const optional<string_view> separator = args.Get<string_view>(1);
  if (!array || !separator) return std::nullopt;
  const optional<string_view> null_text = args.Get<string_view>(2);
  const Column elements = ArrayElements(array->bytes, array->element);
  std::string& out = ScratchText();
  bool first = true;
  for (size_t i = 0; i < elements.Size(); ++i) {
    if (elements.IsNull(i) && !null_text) continue;
    AppendChecked(out, std::exchange(first, false) ? "" : *separator);
    if (elements.IsNull(i)) {
      out += *null_text;
    } else {
      AppendValue(out, elements, i, args.call.zone);
    }
  }
  return KeepText(args.call, out);
}

// Takes the name that `text` starts with. Nothing if there is none.
optional<std::string> TakeIdentifier(string_view& text) {
  if (!text.starts_with('"')) {
    const auto starts = [](char c) { return IsLetter(c) || c == '_' || (c & 0x80) != 0; };
    if (text.empty() || !starts(text[0])) return std::nullopt;
    const size_t size =
        std::ranges::find_if_not(text, [&](char c) { return starts(c) || IsDigit(c) || c == '$'; }) - text.begin();
    return ToLower(std::exchange(text, text.substr(size)).substr(0, size));
  }
  std::string name;
  while (text.starts_with('"')) {
    const size_t end = text.find('"', 1);
    if (end == string_view::npos) return std::nullopt;
    name += text.substr(1, end);
    text.remove_prefix(end + 1);
  }
  name.pop_back();  // The other quotes were doubled ones.
  return name.empty() ? std::nullopt : optional(name);
}

TextArray ParseIdentifier(KernelCall& call, string_view written, optional<bool> is_strict) {
  std::string& array = ScratchText();
  for (string_view text = Trim(written);; text = Trim(text.substr(1))) {
    const optional<std::string> name = TakeIdentifier(text);
    if (!name) break;
    AppendText(array, *name);
    text = Trim(text);
    if (text.starts_with('.')) continue;
    if (!text.empty() && is_strict.value_or(true)) break;
    return {KeepText(call, array)};
  }
  throw Error(sqlstate::kBadParameter, "string is not a valid identifier: {}", Excerpt(written));
}

// A third argument may give the text that stands for NULL.
void AddWithNullText(FunctionRegistry& registry, string_view name, Type first, Type result, Kernel kernel,
                     FunctionDoc doc) {
  Overload overload{
      .name = name, .params = {first, TypeId::kText}, .result = result, .kernel = kernel, .strict = false};
  registry.Add(overload);
  overload.params.emplace_back(TypeId::kText);
  overload.doc = doc;
  registry.Add(std::move(overload));
}

}  // namespace

void AddTextArrayFunctions(FunctionRegistry& registry) {
  AddWithNullText(registry, "array_to_string", TypeId::kArray, TypeId::kText, ForEachRow<JoinElements>,
                  {"The elements joined by a separator. NULLs are left out, unless a text for them follows.",
                   "array_to_string(ARRAY[1, NULL, 3], '-', '?')", "1-?-3"});
  AddWithNullText(registry, "string_to_array", TypeId::kText, kTextArray, ForEachRow<SplitAtDelimiter>,
                  {"The fields between delimiters, or the characters if the delimiter is NULL. A text that stands for "
                   "NULL may follow.",
                   "string_to_array('a/b/c', '/')", "{a,b,c}"});
  registry.Add<ParseIdentifier>(
      "parse_ident", {"The parts of a qualified name. If false follows, what comes after the name is ignored.",
                      "parse_ident('Public.\"Trips\"')", "{public,Trips}"});
  registry.Add<SplitAtPattern>("regexp_split_to_array", {"The fields between matches. Flags may follow.",
                                                         "regexp_split_to_array('a  b c', '\\s+')", "{a,b,c}"});
  registry.Add<FirstMatch>("regexp_match", {"The groups of the first match, or the match if the pattern has none. "
                                            "Flags may follow.",
                                            "regexp_match('a=1', '(\\w)=(\\d)')", "{a,1}"});
}

void AddTextTableFunctions(FunctionRegistry& registry) {
  AddWithNullText(registry, "string_to_table", TypeId::kText, TypeId::kText, ForEachRow<SplitAtDelimiter>,
                  {"The elements of `string_to_array`.", "string_to_table('a/b', '/')", "a; b"});
  const Kernel split = RowAdapter<SplitAtPattern>::Run;
  const Type text = TypeId::kText;
  registry.Add({.name = "regexp_split_to_table", .params = {text, text}, .result = text, .kernel = split});
  registry.Add({.name = "regexp_split_to_table",
                .params = {text, text, text},
                .result = text,
                .kernel = split,
                .doc = {"The elements of `regexp_split_to_array`.", "regexp_split_to_table('a  b', '\\s+')", "a; b"}});
  registry.Add<AllMatches>("regexp_matches", {"What `regexp_match` gives, for each match if the flags include `g`.",
                                              "regexp_matches('a=1 b=2', '(\\w)=(\\d)', 'g')", "{a,1}; {b,2}"});
}

}  // namespace tailrace
