#include "formats/csv_detection.h"

#include <tuple>

#include "formats/cells.h"
#include "formats/time_spelling.h"

namespace tailrace {
namespace {

// The rarer a character is in text, the more it means that every line has as many.
constexpr std::string_view kDelimitersByRarity = ",;|\t";

// Enough to tell dialects apart, and enough to confirm the usual one, which is all that most files should pay for.
constexpr size_t kRecordsToCompare = 100;
constexpr size_t kRecordsToConfirm = 6;

class CsvDetector {
 public:
  CsvDetector(const Block& head, bool at_end, const FormatOptions& options, const Schema& schema)
      : head_(head), at_end_(at_end), options_(options), csv_(options.csv), schema_(schema) {}

  CsvReading Detect() const {
    if (std::optional<CsvReading> usual = schema_.empty() ? std::nullopt : ConfirmUsual()) return std::move(*usual);
    if (csv_.delimiter) {
      CsvReading stated = Read(*csv_.delimiter);
      if (*csv_.delimiter != Delimiter{' '}) return stated;
      CsvReading runs = Read({' ', 1});
      return Rank(runs) >= Rank(stated) ? std::move(runs) : std::move(stated);
    }
    const char usual = csv_.delimiter_by_name.value_or(',');
    CsvReading best = Read({usual});
    if (!schema_.empty() && best.names == schema_.size() && best.sample.Fit(best.start.top) == 1) return best;
    const LineContent lines = ContentOfLines();
    for (const char delimiter : kDelimitersByRarity) {
      if (delimiter == usual || (delimiter == ',' && lines == LineContent::kTimes) || !Has({&delimiter, 1})) continue;
      CsvReading other = Read({delimiter});
      if ((IsTable(other) || HasMostNames(other)) && Rank(other) > Rank(best)) best = std::move(other);
    }
    if (lines != LineContent::kOther && !IsTable(best) && Has(","))
      return Read({';'});  // Those commas are in its values.
    // Later ones win a tie, so that the space in a time does not cut it where two are between the columns.
    const bool has_table = IsTable(best);
    const bool has_tabs =
        has_table && best.sample.dialect.delimiter.character == '\t' && best.sample.Fit(best.start.top) >= 0.9;
    for (uint8_t run = 1; run <= 2 && (lines != LineContent::kTimes || schema_.size() > 1) && !has_tabs &&
                          (Has(run == 1 ? " " : "  ") || Has("\t"));
         ++run) {
      CsvReading other = Read({' ', run});
      if (MayBeAligned(other, has_table) && Rank(other) > Rank(best)) best = std::move(other);
    }
    return best;
  }

 private:
  bool Has(std::string_view text) const { return head_.bytes.find(text) != std::string_view::npos; }
  CsvSample Sample(const CsvDialect& dialect) const { return {head_, at_end_, dialect, options_, kRecordsToCompare}; }
  // Inferred columns have been read off a file like this one, and add nothing to what it shows.
  bool IsDeclared() const { return !schema_.empty() && !options_.inferred; }

  enum class LineContent : uint8_t { kNumbers, kTimes, kOther };
  LineContent ContentOfLines() const {
    const CsvSample lines = Sample({Delimiter{'\0'}});
    if (!lines.HasTypedColumn()) return LineContent::kOther;
    const auto is_time = [&](const SampleRecord& line) {
      return line.KindAt(0) == SampleRecord::Kind::kValue &&
             (line.text.find(':') != std::string_view::npos || ReadTime(line.text, options_.zone).Any());
    };
    return std::ranges::any_of(lines.records, is_time) ? LineContent::kTimes : LineContent::kNumbers;
  }

  CsvSample SampleWithBestQuoting(Delimiter delimiter, bool trim) const {
    CsvSample best = Sample({delimiter, csv_.quote.value_or('"'), csv_.backslash.value_or(false), trim});
    const auto try_backslashes = [&](CsvSample sample) {
      if (csv_.backslash || !Has(std::string{'\\', sample.dialect.quote})) return sample;
      CsvSample other = Sample({delimiter, sample.dialect.quote, /*backslash=*/true, trim});
      return other.Fit() > sample.Fit() ? other : sample;
    };
    best = try_backslashes(std::move(best));
    if (csv_.quote) return best;
    if (Has("'") && 2 * best.quoted_fields <= best.text_fields) {
      CsvSample single = try_backslashes(Sample({delimiter, '\'', csv_.backslash.value_or(false), trim}));
      const bool is_usual = 2 * single.quoted_fields > single.text_fields;
      if (single.quoted_fields > best.quoted_fields &&
          (is_usual ? single.Fit() >= best.Fit() : single.Fit() > best.Fit())) {
        return single;
      }
    }
    // Who writes tabs or pipes often quotes nothing. Between commas, a stray quote is more likely damage.
    if ((delimiter.character == '\t' || delimiter.character == '|') && best.Fit() < 1 && !Has("\"\"")) {
      if (CsvSample bare = Sample({delimiter, '\0', /*backslash=*/false, trim}); bare.Fit() > best.Fit()) return bare;
    }
    return best;
  }

  CsvSample BestSample(Delimiter delimiter) const {
    CsvSample plain = SampleWithBestQuoting(delimiter, csv_.trim.value_or(false));
    if (csv_.trim || delimiter.character == ' ' || 2 * plain.padded_fields <= plain.later_fields) return plain;
    CsvSample trimmed = SampleWithBestQuoting(delimiter, /*trim=*/true);
    return 10 * trimmed.padded_fields > 9 * trimmed.later_fields && trimmed.Fit() >= plain.Fit() ? trimmed : plain;
  }

  // A file that starts with the columns' names, or with a row of just their types, and has nothing odd about it.
  std::optional<CsvReading> ConfirmUsual() const {
    const Delimiter delimiter = csv_.delimiter.value_or(Delimiter{csv_.delimiter_by_name.value_or(',')});
    if (csv_.quote || csv_.backslash || csv_.trim || delimiter.character == ' ') return std::nullopt;
    CsvReading reading = Place({head_, at_end_, {delimiter}, options_, kRecordsToConfirm});
    const CsvSample& sample = reading.sample;
    const auto is_plain = [&](const SampleRecord& record) {
      return record.cells.size() == sample.width && record.text.find('\'') == std::string_view::npos;
    };
    if (sample.records.empty() || reading.start.top > 0 || 2 * sample.padded_fields > sample.later_fields ||
        !std::ranges::all_of(sample.records, is_plain)) {
      return std::nullopt;
    }
    const bool is_row = IsDeclared() && !reading.start.header && !reading.other_names &&
                        sample.width == schema_.size() && sample.HasTypedColumn() &&
                        ParsesAsData(reading.Top(), schema_, options_);
    return is_row || reading.names == schema_.size() ? std::optional(std::move(reading)) : std::nullopt;
  }

  CsvReading Read(Delimiter delimiter) const { return Place(BestSample(delimiter)); }

  // Finds where its table starts.
  CsvReading Place(CsvSample read) const {
    CsvReading reading{std::move(read)};
    const CsvSample& sample = reading.sample;
    if (sample.records.empty()) return reading;
    TableStart& start = reading.start = GuessTableStart(sample);
    const bool finds_titles = !options_.skip_rows && csv_.header != false;
    if (!finds_titles && start.top > 0) start = {0, sample.records[0].Count(SampleRecord::Kind::kValue) == 0};
    // What parses as a row of the declared columns is no title, unless a gap or their names set it apart.
    const SampleRecord& first = sample.records[0];
    if (start.top > 0 && IsDeclared() && csv_.header != true && !reading.Top().after_gap && sample.Fits(first) &&
        !sample.IsComment(first) && ParsesAsData(first, schema_, options_)) {
      start = {};
    }
    if (csv_.header != false && !schema_.empty()) {
      const std::optional<size_t> named = FindNamedHeader(sample, schema_, options_);
      if (named && (finds_titles || *named == 0)) start = {*named, true};
      reading.names = CountNames(schema_, reading.Top());
      reading.other_names = reading.names == 0 && start.header && csv_.header != true;
      start.header = reading.names > 0 && (start.header || !ParsesAsData(reading.Top(), schema_, options_));
    }
    start.header = csv_.header.value_or(start.header);
    if (!start.header) reading.names = 0;
    return reading;
  }

  bool HasMostNames(const CsvReading& reading) const { return 2 * reading.names > schema_.size(); }

  static bool IsTable(const CsvReading& reading) {
    const auto rows = std::span(reading.sample.records).subspan(reading.start.top);
    const auto is_cut = [](const SampleRecord& record) { return record.cells.size() > 1; };
    return !rows.empty() && is_cut(rows[0]) && 2 * std::ranges::count_if(rows, is_cut) >= std::ssize(rows);
  }

  // Any text has spaces, so it takes more than a regular number of them.
  bool MayBeAligned(const CsvReading& reading, bool has_other_table) const {
    const CsvSample& sample = reading.sample;
    if (HasMostNames(reading)) return true;
    if (!IsTable(reading) || sample.Fit(reading.start.top) < 0.9) return false;
    const auto has_delimiter_in_text = [](const SampleRecord& record) {
      for (size_t i = 0; i < record.cells.size(); ++i) {
        const bool is_text = record.kinds[i] == SampleRecord::Kind::kText;
        if (is_text && record.cells[i].find_first_of(kDelimitersByRarity) != std::string::npos) return true;
      }
      return false;
    };
    const auto rows = std::span(sample.records).subspan(reading.start.top);
    if (has_other_table && 2 * std::ranges::count_if(rows, has_delimiter_in_text) >= std::ssize(rows)) return false;
    if (IsDeclared()) return schema_.size() > 1;
    const auto has_run = [](const SampleRecord& record) { return record.text.find("  ") != std::string_view::npos; };
    if (2 * std::ranges::count_if(rows, has_run) > std::ssize(rows)) return true;
    if (!csv_.delimiter_by_name) return sample.HasTypedColumn() || 2 * sample.quoted_fields > sample.text_fields;
    // A name that promises another delimiter leaves it likely that this is one column, with values such as "5 kg".
    const auto typed = static_cast<size_t>(std::ranges::count(sample.typed_columns, true));
    return typed > 1 || 2 * sample.quoted_fields > sample.text_fields;
  }

  std::tuple<size_t, bool, bool, bool, double, bool, double, size_t> Rank(const CsvReading& reading) const {
    const CsvSample& sample = reading.sample;
    const size_t row = reading.FirstRow() + (reading.other_names ? 1 : 0);
    const auto parses_at = [&](size_t i) {
      return IsDeclared() && i < sample.records.size() && ParsesAsData(sample.records[i], schema_, options_);
    };
    const bool parses = parses_at(row) || parses_at(reading.FirstRow());
    const Delimiter delimiter = sample.dialect.delimiter;
    const size_t rarity =
        delimiter.character == ' ' ? delimiter.run : 3 + kDelimitersByRarity.find(delimiter.character);
    return {HasMostNames(reading) ? reading.names : 0,
            parses && sample.width == schema_.size(),
            IsTable(reading),
            parses,
            sample.Fit(),
            delimiter.run == 0 && sample.quoted_fields > 0,
            sample.Typed(),
            rarity};
  }

  const Block& head_;
  bool at_end_;
  const FormatOptions& options_;
  const CsvOptions& csv_;
  const Schema& schema_;
};

// Excel reads the delimiter off a first line such as sep=;
std::optional<char> NamedDelimiter(std::string_view head) {
  std::string_view line = head.substr(0, std::min<size_t>(head.find('\n'), 10));
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (line.size() == 7 && line.starts_with('"')) line = line.substr(1, 5);
  const bool names_one = line.size() == 5 && line.starts_with("sep=") && line[4] != '"' && line[4] != '\r';
  return names_one ? std::optional(line[4]) : std::nullopt;
}

// Blank lines and comments may go on for longer than any sample. Gives where they end, but keeps the last comment,
// which may be the header.
size_t SkipPreface(std::string_view head, bool with_comments) {
  std::optional<size_t> last_comment;
  size_t at = 0;
  for (size_t end = 0; (end = head.find('\n', at)) != std::string_view::npos; at = end + 1) {
    const std::string_view line = head.substr(at, end - at);
    if (line.empty() || line == "\r") continue;
    if (!with_comments || !IsPlainComment(line)) break;
    last_comment = at;
  }
  return last_comment.value_or(at);
}

// Whether more input could not change the reading, or it is not worth holding a row back for that.
bool IsSettled(const CsvReading& reading, const FormatOptions& options, const Schema& schema) {
  constexpr size_t kPlenty = 32;
  const CsvSample& sample = reading.sample;
  const auto is_row = [&](const SampleRecord& record) {
    if (reading.names == schema.size() && reading.names > 1) return true;  // Even a bad row cannot change the header.
    if (!sample.Fits(record) || sample.IsComment(record)) return false;
    if (reading.start.header) return record.cells.size() > 1 || reading.Top().cells.size() == 1;
    return record.Count(SampleRecord::Kind::kValue) > 0 || ParsesAsData(record, schema, options);
  };
  return sample.records.size() >= kPlenty ||
         (!sample.records.empty() &&
          std::ranges::any_of(std::span(sample.records).subspan(reading.FirstRow()), is_row));
}

}  // namespace

std::optional<CsvReading> DetectCsv(const Block& head, bool at_end, FormatOptions options, const Schema& schema) {
  const std::optional<char> named = options.skip_rows ? std::nullopt : NamedDelimiter(head.bytes);
  if (named && !options.csv.delimiter) options.csv.delimiter = Delimiter{*named};
  const size_t begin = named ? std::min(head.bytes.find('\n'), head.bytes.size() - 1) + 1
                             : SkipPreface(head.bytes, !options.skip_rows && options.csv.header != false);
  const std::string_view preface = head.bytes.substr(0, begin);
  const std::string_view rest = head.bytes.substr(begin);
  const int64_t first_line = std::ranges::count(preface, '\n');
  for (size_t size = kHeadBytes;; size *= 2) {
    const bool is_all = size >= rest.size();
    const Block window{rest.substr(0, size), head.owner};
    CsvReading reading = CsvDetector(window, at_end && is_all, options, schema).Detect();
    reading.has_preface = preface.find_first_not_of("\r\n") != std::string_view::npos;
    for (SampleRecord& record : reading.sample.records) record.line += first_line;
    const bool is_long = size <= rest.size() && reading.start.header && reading.Top().cells.size() > 1;
    if ((at_end && is_all) || is_long || IsSettled(reading, options, schema)) return reading;
    if (is_all) return std::nullopt;
  }
}

bool IsPlainlyCsv(std::string_view head, bool at_end, const FormatOptions& options) {
  const Block block = PaddedCopy(head.substr(0, kHeadBytes));
  const CsvReading reading = CsvDetector(block, at_end && head.size() <= kHeadBytes, options, {}).Detect();
  const CsvSample& sample = reading.sample;
  if (sample.width == 1 || sample.Fit() < 0.9) return false;
  return sample.Typed() > 0.5 || (reading.start.header && reading.start.top == 0 && sample.HasTypedColumn());
}

}  // namespace tailrace
