#include "formats/csv_index.h"

#include <algorithm>
#include <optional>

namespace tailrace {
namespace {

// The indexer that takes any input.
class RecordScanner {
 public:
  RecordScanner(std::string_view bytes, char delimiter, bool at_end, CsvIndex& index)
      : bytes_(bytes), delimiter_(delimiter), at_end_(at_end), index_(index) {}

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
      if (Sees('"')) {
        if (const std::optional<Outcome> failure = SkipQuoted()) return *failure;
      } else {
        while (!AtSeparator()) ++at_;
      }
      if (at_ == bytes_.size() && !at_end_) return Outcome::kIncomplete;
      const bool more = Sees(delimiter_);
      EndField();
      if (!more) break;
    }
    EndRecord();
    return Outcome::kWhole;
  }

  std::optional<Outcome> SkipQuoted() {
    // A doubled quote reads as the end of one quoted stretch and the start of the next.
    while (Sees('"')) {
      for (++at_; at_ < bytes_.size() && bytes_[at_] != '"'; ++at_) {
        if (bytes_[at_] != '\n') continue;
        // A record that failed was inside quotes here too, so this one would go the same way. Stopping now is what
        // keeps the time linear.
        if (at_ < failed_at_) return failure_;
        index_.lines[index_.line_count++] = CsvIndex::kQuoted;
      }
      if (at_ == bytes_.size()) return at_end_ ? Outcome::kNeverClosed : Outcome::kIncomplete;
      ++at_;
    }
    if (Sees('\r') && (at_ + 1 == bytes_.size() || bytes_[at_ + 1] == '\n')) ++at_;
    return AtSeparator() ? std::nullopt : std::optional(Outcome::kTextAfterQuote);
  }

  bool Sees(char c) const { return at_ < bytes_.size() && bytes_[at_] == c; }
  bool AtSeparator() const { return at_ == bytes_.size() || bytes_[at_] == delimiter_ || bytes_[at_] == '\n'; }
  void EndField() { index_.ends[++index_.field_count] = static_cast<uint32_t>(at_++); }
  void EndRecord() { index_.lines[index_.line_count++] = static_cast<uint32_t>(index_.field_count); }

  std::string_view bytes_;
  char delimiter_;
  bool at_end_;
  CsvIndex& index_;
  size_t at_ = 0;
  size_t failed_at_ = 0;
  Outcome failure_ = Outcome::kNeverClosed;
};

}  // namespace

void CsvIndex::Build(std::string_view bytes, char delimiter, bool at_end) {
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
  if (!BuildWithSimd(bytes, delimiter) || (at_end && ends_quoted)) return BuildByteByByte(bytes, delimiter, at_end);
  if (at_end && !bytes.empty() && bytes.back() != '\n') {
    ends[++field_count] = static_cast<uint32_t>(bytes.size());
    lines[line_count++] = static_cast<uint32_t>(field_count);
  }
}

void CsvIndex::BuildByteByByte(std::string_view bytes, char delimiter, bool at_end) {
  field_count = 0;
  line_count = 0;
  has_quotes = true;
  is_ascii = false;
  RecordScanner(bytes, delimiter, at_end, *this).Run();
}

}  // namespace tailrace
