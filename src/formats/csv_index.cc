#include "formats/csv_index.h"

#include <algorithm>
#include <optional>

namespace tailrace {
namespace {

// The indexer that takes any input.
class RecordScanner {
 public:
  RecordScanner(std::string_view bytes, const CsvDialect& dialect, bool at_end, CsvIndex& index)
      : bytes_(bytes), dialect_(dialect), at_end_(at_end), index_(index) {}

  void Run() {
    while (at_ < bytes_.size()) {
      const size_t begin = at_;
      const size_t fields = index_.field_count;
      const size_t lines = index_.line_count;
      const Outcome outcome = ScanRecord();
      if (outcome == Outcome::kWhole) continue;
      index_.field_count = fields;
      index_.line_count = lines;
      if (outcome == Outcome::kIncomplete) return;
      if (at_ > failed_at_) {
        failed_at_ = at_;
        failure_ = outcome;
      }
      at_ = std::min(bytes_.find('\n', begin), bytes_.size());
      if (at_ == bytes_.size() && !at_end_) return;
      index_.faults.resize(lines);
      index_.faults.push_back(outcome == Outcome::kNeverClosed ? CsvIndex::Fault::kNeverClosed
                                                               : CsvIndex::Fault::kTextAfterQuote);
      EndField();
      EndRecord();
    }
  }

 private:
  enum class Outcome : uint8_t { kWhole, kIncomplete, kNeverClosed, kTextAfterQuote };

  Outcome ScanRecord() {
    while (true) {
      if (dialect_.HasPadding()) at_ = AfterPadding();
      if (dialect_.quote != '\0' && Sees(dialect_.quote)) {
        if (const std::optional<Outcome> failure = SkipQuoted()) return *failure;
      } else {
        while (!AtSeparator()) ++at_;
      }
      SkipPaddingAtLineEnd();
      if (at_ == bytes_.size() && !at_end_) return Outcome::kIncomplete;
      const bool more = at_ < bytes_.size() && !Sees('\n');
      EndField();
      if (!more) break;
    }
    EndRecord();
    return Outcome::kWhole;
  }

  std::optional<Outcome> SkipQuoted() {
    const char quote = dialect_.quote;
    // A doubled quote reads as the end of one quoted stretch and the start of the next.
    while (Sees(quote)) {
      for (++at_; at_ < bytes_.size() && bytes_[at_] != quote; ++at_) {
        if (dialect_.backslash && bytes_[at_] == '\\' && (Sees(quote, 1) || Sees('\\', 1))) ++at_;
        if (bytes_[at_] != '\n') continue;
        // A record that failed was inside quotes here too, so this one would go the same way. Stopping now is what
        // keeps the time linear.
        if (at_ < failed_at_) return failure_;
        index_.lines[index_.line_count++] = CsvIndex::kQuoted;
      }
      if (at_ == bytes_.size()) return at_end_ ? Outcome::kNeverClosed : Outcome::kIncomplete;
      ++at_;
    }
    if (dialect_.trim && dialect_.delimiter.run == 0) at_ = AfterPadding();
    SkipPaddingAtLineEnd();
    if (Sees('\r') && IsLineEnd(at_)) ++at_;
    return AtSeparator() ? std::nullopt : std::optional(Outcome::kTextAfterQuote);
  }

  size_t AfterPadding() const {
    size_t at = at_;
    while (at < bytes_.size() && dialect_.IsPadding(bytes_[at])) ++at;
    return at;
  }

  // A run of blanks separates nothing there.
  void SkipPaddingAtLineEnd() {
    if (dialect_.delimiter.run == 0 || !IsLineEnd(AfterPadding())) return;
    at_ = std::min(bytes_.find('\n', at_), bytes_.size());
  }

  bool IsLineEnd(size_t at) const {
    if (at < bytes_.size() && bytes_[at] == '\r') ++at;
    return at == bytes_.size() || bytes_[at] == '\n';
  }

  bool Sees(char c, size_t ahead = 0) const { return at_ + ahead < bytes_.size() && bytes_[at_ + ahead] == c; }

  bool AtSeparator() const {
    if (at_ == bytes_.size() || bytes_[at_] == '\n') return true;
    const auto [character, run] = dialect_.delimiter;
    if (bytes_[at_] != character) return run > 0 && bytes_[at_] == '\t';
    return run < 2 || Sees(' ', 1) || Sees('\t', 1);
  }

  void EndField() { index_.ends[++index_.field_count] = static_cast<uint32_t>(at_++); }
  void EndRecord() { index_.lines[index_.line_count++] = static_cast<uint32_t>(index_.field_count); }

  std::string_view bytes_;
  CsvDialect dialect_;
  bool at_end_;
  CsvIndex& index_;
  size_t at_ = 0;
  size_t failed_at_ = 0;
  Outcome failure_ = Outcome::kNeverClosed;
};

}  // namespace

void CsvIndex::Build(std::string_view bytes, const CsvDialect& dialect, bool at_end) {
  // Every byte may be a separator, and the SIMD pass writes ahead. Pages that are not reached cost nothing, but what
  // one huge record needed is given back.
  constexpr size_t kUsualCapacity = size_t{1} << 20;
  const size_t needed = std::max(bytes.size() + 128, kUsualCapacity);
  if (capacity < needed || capacity > 4 * needed) {
    capacity = needed;
    ends = std::make_unique_for_overwrite<uint32_t[]>(capacity);
    lines = std::make_unique_for_overwrite<uint32_t[]>(capacity);
  }
  ends[0] = UINT32_MAX;
  faults.clear();
  // Most dialects differ from RFC 4180 only around quotes.
  const bool usual_quotes = dialect.quote == '"' && !dialect.backslash && !dialect.trim;
  if (dialect.delimiter.run > 0 || (dialect.quote != '"' && dialect.quote != '\0') ||
      !BuildWithSimd(bytes, dialect.delimiter.character) || (has_quotes && !usual_quotes) || (at_end && ends_quoted)) {
    return BuildByteByByte(bytes, dialect, at_end);
  }
  if (at_end && !bytes.empty() && bytes.back() != '\n') {
    ends[++field_count] = static_cast<uint32_t>(bytes.size());
    lines[line_count++] = static_cast<uint32_t>(field_count);
  }
}

void CsvIndex::BuildByteByByte(std::string_view bytes, const CsvDialect& dialect, bool at_end) {
  field_count = 0;
  line_count = 0;
  has_quotes = true;
  is_ascii = false;
  RecordScanner(bytes, dialect, at_end, *this).Run();
}

}  // namespace tailrace
