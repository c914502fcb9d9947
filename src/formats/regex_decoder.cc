#include "formats/regex_decoder.h"

#include <set>

#include "base/text.h"
#include "formats/inference.h"
#include "formats/key_map.h"
#include "formats/line_rows.h"
#include "functions/regex.h"

namespace tailrace {
namespace {

// A pattern with the names taken out of its groups. RE2 knows only one way to write them, and SimpleRegex none.
struct NamedPattern {
  explicit NamedPattern(std::string_view pattern) {
    size_t groups = 0;
    std::set<std::string_view> seen;
    while (!pattern.empty()) {
      const std::string_view name = NameAt(pattern);
      if (!name.empty() || (pattern.starts_with('(') && !pattern.starts_with("(?"))) ++groups;
      if (name.empty()) {
        const size_t size = std::min(TokenSize(pattern), pattern.size());
        plain += pattern.substr(0, size);
        pattern.remove_prefix(size);
        continue;
      }
      if (!seen.insert(name).second) {
        throw Error(sqlstate::kBadRegex, "the pattern has two groups named {}", Excerpt(name));
      }
      names.emplace_back(name);
      numbers.push_back(groups);
      pattern.remove_prefix(pattern.find('>') + 1);
      // A repetition of nothing must stay an error, and not become a group with flags.
      plain += pattern.starts_with('?') ? "(*" : "(";
    }
    const Regex checked(plain);
    if (names.empty() || checked.GroupCount() != groups) {
      throw Error(sqlstate::kBadRegex, "the pattern has no named group, so it gives no column")
          .WithHint(R"(Name the parts to keep, as in '(?<level>\w+) (?<message>.*)'.)");
    }
  }

  // Empty unless a named group opens here.
  static std::string_view NameAt(std::string_view text) {
    if (!text.starts_with("(?<") && !text.starts_with("(?P<")) return {};
    text.remove_prefix(text.find('<') + 1);
    const auto belongs = [](char c) { return IsLetter(c) || IsDigit(c) || c == '_' || (c & 0x80) != 0; };
    const auto end = std::ranges::find_if_not(text, belongs);
    return end != text.end() && *end == '>' ? std::string_view(text.begin(), end) : std::string_view();
  }

  // Of an escape, a quotation or a class, in all of which a parenthesis is a mere character.
  static size_t TokenSize(std::string_view text) {
    if (text.starts_with("\\Q")) return std::min(text.find("\\E"), text.size()) + 2;
    if (text[0] != '[') return text[0] == '\\' ? 2 : 1;
    size_t at = text.starts_with("[^") ? 2 : 1;
    for (bool first = true; at < text.size() && (first || text[at] != ']'); first = false) {
      const size_t name_end = text.substr(at).starts_with("[:") ? text.substr(at, 12).find(":]", 2) : text.npos;
      at += name_end != text.npos ? name_end + 2 : text[at] == '\\' ? 2 : 1;
    }
    return at + 1;
  }

  std::string plain;
  std::vector<std::string> names;
  std::vector<size_t> numbers;  // Of the group with each name.
};

// Serves one thread.
class LineMatcher {
 public:
  explicit LineMatcher(const NamedPattern& pattern) : regex_(pattern.plain) {}

  bool Match(std::string_view line, size_t last_group) {
    line_ = searched_ = line;
    if (!IsAscii(line) && !IsValidUtf8(line)) MaskStrayBytes();
    return regex_.Find(searched_, 0, last_group);
  }

  Cell Group(size_t number) const {
    const std::optional<std::string_view> group = regex_.Group(number);
    return group ? line_.substr(group->data() - searched_.data(), group->size()) : Cell();
  }

 private:
  // Not even a dot matches a byte that is not UTF-8. What to make of one is for the cell that it falls in to say.
  void MaskStrayBytes() {
    constexpr char kSubstitute = '\x1A';
    masked_ = line_;
    searched_ = masked_;
    for (size_t at = 0; (at += ValidUtf8Prefix(searched_.substr(at))) < masked_.size();) masked_[at++] = kSubstitute;
  }

  Regex regex_;
  std::string_view line_;
  std::string_view searched_;
  std::string masked_;
};

class RegexDecoder final : public Decoder {
 public:
  RegexDecoder(Schema schema, FormatOptions options)
      : schema_(std::move(schema)), options_(std::move(options)), pattern_(options_.pattern) {
    KeyMap by_name;
    for (size_t i = 0; i < pattern_.names.size(); ++i) by_name.Add(pattern_.names[i], pattern_.numbers[i]);
    for (const Field& field : schema_) {
      groups_.push_back(by_name.Find(field.name).column);
      if (groups_.back() != KeyMap::kNone) continue;
      throw Error(sqlstate::kUndefinedColumn, "the pattern has no group for column \"{}\"", field.name)
          .WithHint(fmt::format("Its groups are: {}.", Join(pattern_.names, ", ")));
    }
  }

  Decoded Decode(const Block& block, const std::vector<bool>& wanted, bool at_end) const override {
    LineRows rows(block, at_end, schema_, wanted, options_);
    size_t last_group = 0;
    for (const size_t column : rows.WantedColumns()) last_group = std::max(last_group, groups_[column]);
    LineMatcher matcher(pattern_);
    while (rows.NextRecord()) {
      if (!matcher.Match(rows.Line(), last_group)) {
        rows.Reject(Error(sqlstate::kBadRecord, "the line does not match the pattern: {}", Excerpt(rows.Line())));
        continue;
      }
      rows.AddRow();
      for (const size_t column : rows.WantedColumns()) rows.Set(column, matcher.Group(groups_[column]));
    }
    return rows.Finish();
  }

 private:
  Schema schema_;
  FormatOptions options_;
  NamedPattern pattern_;
  std::vector<size_t> groups_;  // By column.
};

}  // namespace

std::shared_ptr<const Decoder> MakeRegexDecoder(const Schema& schema, const FormatOptions& options) {
  return std::make_shared<RegexDecoder>(schema, options);
}

std::optional<Schema> InferRegexSchema(std::string_view head, bool at_end, const FormatOptions& options) {
  const NamedPattern pattern(options.pattern);
  LineMatcher matcher(pattern);
  std::vector<TypeGuess> guesses(pattern.names.size(), TypeGuess(options));
  bool matched = false;
  for (LineSplitter lines(head, at_end); lines.NextRecord();) {
    if (!matcher.Match(lines.Line(), pattern.numbers.back())) continue;
    matched = true;
    for (size_t i = 0; i < guesses.size(); ++i) {
      if (const Cell cell = matcher.Group(pattern.numbers[i]); cell != options.spelling.null) guesses[i].SeeCell(cell);
    }
  }
  if (!matched && !at_end && head.size() < kKeySampleBytes) return std::nullopt;
  Schema schema;
  for (const std::string& name : pattern.names) schema.push_back({name});
  AssignTypes(schema, guesses, at_end);
  return schema;
}

}  // namespace tailrace
