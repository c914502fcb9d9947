#include "formats/logfmt_decoder.h"

#include "base/text.h"
#include "formats/inference.h"
#include "formats/key_map.h"
#include "formats/line_formats.h"
#include "formats/line_rows.h"

namespace tailrace {
namespace {

// For what a log collector writes before the first pair.
constexpr std::string_view kTimeKey = "time";
constexpr std::string_view kPrefixKey = "prefix";

struct LogfmtPair {
  enum class Form : uint8_t { kPlain, kQuoted, kBare, kTime, kPrefix };

  std::string_view key;
  std::string_view value;  // Between its quotes, still escaped.
  Form form = Form::kPlain;
};

// The value of a key that stands alone. A cell needs padding around it.
Cell BareKeyValue() {
  static const Block kTrue = PaddedCopy("true");
  return kTrue.bytes;
}

bool MayBeKey(std::string_view word) {
  const auto in_key = [](char c) { return IsLetter(c) || IsDigit(c) || std::string_view("_.-/@#").find(c) < 6; };
  return !IsDigit(word[0]) && std::ranges::all_of(word, in_key);
}

// The pairs so far are the words before the first key=value. If they are no keys, they become a time and a prefix.
void GatherLeadingWords(std::string_view line, std::vector<LogfmtPair>& pairs) {
  if (std::ranges::all_of(pairs, MayBeKey, &LogfmtPair::key)) return;
  line = Trim(line);
  std::string_view words(line.data(), pairs.back().key.data() + pairs.back().key.size());
  pairs.clear();
  if (const std::string_view time = LeadingTime(line); !time.empty() && time.size() <= words.size()) {
    pairs.push_back({kTimeKey, time[0] == '[' ? time.substr(1, time.size() - 2) : time, LogfmtPair::Form::kTime});
    words = Trim(words.substr(time.size()));
  }
  if (words.ends_with(':')) words.remove_suffix(1);
  if (!words.empty()) pairs.push_back({kPrefixKey, words, LogfmtPair::Form::kPrefix});
}

// Gives what is wrong with the line, or null for a good one.
const char* SplitLogfmt(std::string_view line, std::vector<LogfmtPair>& pairs) {
  pairs.clear();
  bool has_value = false;
  for (size_t at = 0;;) {
    while (at < line.size() && IsSpace(line[at])) ++at;
    if (at == line.size()) return has_value ? nullptr : "there is no key=value";
    const size_t key = at;
    while (at < line.size() && line[at] != '=' && line[at] != '"' && !IsSpace(line[at])) ++at;
    if (!has_value && !pairs.empty() && at < line.size() && line[at] == '=') GatherLeadingWords(line, pairs);
    LogfmtPair& pair = pairs.emplace_back();
    pair.key = line.substr(key, at - key);
    if (at == line.size() || IsSpace(line[at])) {
      pair.value = BareKeyValue();
      pair.form = LogfmtPair::Form::kBare;
      continue;
    }
    if (line[at] == '"') return "a quote is not at the start of a value";
    if (at == key) return "a value has no key";
    has_value = true;
    const size_t value = ++at;
    if (at == line.size() || line[at] != '"') {
      while (at < line.size() && !IsSpace(line[at])) ++at;
      pair.value = line.substr(value, at - value);
      continue;
    }
    at = FindClosingQuote(line, value);
    if (at == std::string_view::npos) return "a quote never closes";
    pair.value = line.substr(value + 1, at - value - 1);
    pair.form = LogfmtPair::Form::kQuoted;
    if (++at < line.size() && !IsSpace(line[at])) return "text follows a closing quote";
  }
}

Error BadLogfmt(const char* problem, std::string_view line) {
  return {sqlstate::kBadRecord, "not a line of logfmt: {} in {}", problem, Excerpt(line)};
}

std::string LogfmtKeyName(std::string_view key) { return EscapeInvalidUtf8(key); }

class LogfmtDecoder final : public Decoder {
 public:
  LogfmtDecoder(Schema schema, FormatOptions options, const KeySample& sample)
      : schema_(std::move(schema)), options_(std::move(options)) {
    for (size_t i = 0; i < schema_.size(); ++i) keys_.Add(schema_[i].name, i);
    keys_.SetApart(sample.first_record);
    time_ = keys_.Find(std::string(kTimeKey));
    prefix_ = keys_.Find(std::string(kPrefixKey));
    if (!options_.inferred) remarks_ = keys_.RemarkOnAbsentColumns(sample.all);
  }

  Decoded Decode(const Block& block, const std::vector<bool>& wanted, bool at_end) const override {
    LineRows rows(block, at_end, schema_, wanted, options_);
    KeyPredictor predictor(keys_, LogfmtKeyName);
    std::vector<LogfmtPair> pairs;
    std::vector<KeyClaim> claims(schema_.size());
    for (uint32_t row = 1; rows.NextRecord(); ++row) {
      if (const char* problem = SplitLogfmt(rows.Line(), pairs)) {
        rows.Reject(BadLogfmt(problem, rows.Line()));
        continue;
      }
      rows.AddRow();
      size_t place = 0;
      for (const LogfmtPair& pair : pairs) {
        const KeyMap::Match match = pair.form == LogfmtPair::Form::kTime     ? time_
                                    : pair.form == LogfmtPair::Form::kPrefix ? prefix_
                                                                             : predictor.Find(pair.key, place++);
        if (match.column == KeyMap::kNone || !wanted[match.column] || !claims[match.column].Take(row, match.fit))
          continue;
        rows.Set(match.column, pair.form == LogfmtPair::Form::kQuoted ? rows.Unescape(pair.value) : pair.value);
      }
    }
    Decoded decoded = rows.Finish();
    decoded.remarks = options_.inferred ? predictor.RemarkOnNewKeys(block.bytes, schema_) : remarks_;
    return decoded;
  }

 private:
  Schema schema_;
  FormatOptions options_;
  KeyMap keys_;
  KeyMap::Match time_;  // The predictor knows only keys that lie in the block.
  KeyMap::Match prefix_;
  std::vector<Remark> remarks_;
};

}  // namespace

std::optional<FileLayout> ReadLogfmtLayout(std::string_view head, bool at_end, const FormatOptions& options,
                                           const Schema& schema) {
  const bool cut = head.size() > kKeySampleBytes;
  KeySample sample;
  std::vector<LogfmtPair> pairs;
  LineSplitter lines(head.substr(0, kKeySampleBytes), at_end && !cut);
  bool has_line = false;
  for (; lines.NextRecord(); has_line = true) {
    if (SplitLogfmt(lines.Line(), pairs) != nullptr) continue;
    for (const LogfmtPair& pair : pairs) sample.Add(LogfmtKeyName(pair.key), /*of_first_record=*/!has_line);
  }
  if (!has_line && !at_end && !cut) return std::nullopt;
  return FileLayout{std::make_shared<LogfmtDecoder>(schema, options, sample)};
}

std::optional<Schema> InferLogfmtSchema(std::string_view head, bool at_end, const FormatOptions& options) {
  KeyGuesses guesses(options);
  std::optional<Error> first_error;
  std::vector<LogfmtPair> pairs;
  for (LineSplitter lines(head, at_end); lines.NextRecord();) {
    if (const char* problem = SplitLogfmt(lines.Line(), pairs)) {
      if (!first_error) first_error = BadLogfmt(problem, lines.Line()).In(fmt::format("line {}", lines.Number() + 1));
      continue;
    }
    for (const LogfmtPair& pair : pairs) {
      TypeGuess& guess = guesses.For(LogfmtKeyName(pair.key));
      if (pair.value != options.spelling.null) guess.SeeCell(pair.value);
    }
  }
  if (Schema schema = guesses.Columns(at_end); !schema.empty()) return schema;
  if (!at_end && (!first_error || head.size() < kKeySampleBytes)) return std::nullopt;
  if (!first_error) ThrowNoColumns();
  throw Error(*first_error);
}

bool IsSurelyLogfmt(std::string_view line, bool is_log) {
  std::vector<LogfmtPair> pairs;
  if (line.find('\t') != std::string_view::npos || SplitLogfmt(line, pairs) != nullptr) return false;
  const auto is_plausible = [&](const LogfmtPair& pair) {
    const size_t delimiter =
        pair.form == LogfmtPair::Form::kPlain ? pair.value.find_first_of(",;|") : std::string_view::npos;
    return MayBeKey(pair.key) && (delimiter == std::string_view::npos ||
                                  (is_log && pair.value.find('=', delimiter) == std::string_view::npos));
  };
  const auto bare = static_cast<size_t>(std::ranges::count(pairs, LogfmtPair::Form::kBare, &LogfmtPair::form));
  const bool starts_with_pair = pairs[0].form == LogfmtPair::Form::kPlain || pairs[0].form == LogfmtPair::Form::kQuoted;
  return starts_with_pair && pairs.size() >= bare + 2 && pairs.size() > 2 * bare &&
         std::ranges::all_of(pairs, is_plausible);
}

}  // namespace tailrace
