#include "formats/json_records.h"

#include <algorithm>

#include "base/text.h"

namespace tailrace {

using Outcome = JsonScanner::Outcome;

namespace {

constexpr char kRecordSeparator = '\x1E';  // Of RFC 7464.

}  // namespace

bool JsonRecords::Next() {
  while (SkipSeparators()) {
    begin_ = at_;
    first_line_ = decoded_.lines;
    const Found found = TakeWholeLine() ? Found::kRecord : TakeValue();
    if (found == Found::kTooLittle) break;
    if (found == Found::kRecord) {
      decoded_.consumed = at_;
      ++records_;
      return true;
    }
  }
  decoded_.consumed = at_;
  return false;
}

bool JsonRecords::SkipSeparators() {
  for (; at_ < bytes_.size(); ++at_) {
    const char c = bytes_[at_];
    if (c == '{') return true;
    if (c == '\n') {
      ++decoded_.lines;
    } else if (c == ']' && shape_.in_array) {
      if (!CloseArray()) return false;
    } else if (c != ',' && c != kRecordSeparator && !IsJsonSpace(c)) {
      return true;
    }
  }
  return false;
}

// A [ opens another array of records only right after a ], and is a record anywhere else. So the ] is not consumed
// until what follows it is there.
bool JsonRecords::CloseArray() {
  const size_t next = bytes_.find_first_not_of(" \t\r\n", at_ + 1);
  if (next == std::string_view::npos && !at_end_) return false;
  if (next != std::string_view::npos && bytes_[next] == '[') {
    decoded_.lines += std::ranges::count(bytes_.substr(at_, next - at_), '\n');
    at_ = next;
  } else {
    --decoded_.bracket_depth;
  }
  return true;
}

size_t JsonRecords::LineEnd() {
  if (line_end_ <= at_) line_end_ = std::min(bytes_.find('\n', at_), bytes_.size());
  return line_end_;
}

bool JsonRecords::TakeWholeLine() {
  const bool first_on_line = line_end_ <= at_;
  if (!first_on_line || bytes_[at_] != '{') return false;
  if (const size_t flat_end = flat_.Split(at_, members_); flat_end != 0) {
    at_ = flat_end;
    return true;
  }
  size_t end = LineEnd();
  while (IsJsonSpace(bytes_[end - 1]) || bytes_[end - 1] == ',') --end;
  if (bytes_[end - 1] != '}' || !SplitJsonObject(bytes_.substr(at_, end - at_), members_)) return false;
  at_ = end;
  return true;
}

JsonRecords::Found JsonRecords::TakeValue() {
  if (doom_ && std::ranges::binary_search(doomed_, at_)) return TakeBadLine(*doom_);
  const Outcome outcome = scanner_.Scan(bytes_, at_);
  const size_t end = scanner_.Position();
  if (outcome == Outcome::kCutShort && !at_end_) return Found::kTooLittle;
  if (outcome != Outcome::kWhole) {
    // The message quotes the rest of the line, and must not depend on where the block ends.
    if (!at_end_ && bytes_.find('\n', end) == std::string_view::npos) return Found::kTooLittle;
    const Error error = Diagnose(outcome, end);
    if (doomed_.empty() || doomed_.back() < at_) {
      doomed_ = scanner_.Open();
      doom_ = error;
    }
    return TakeBadLine(error);
  }
  if (bytes_[at_] == '{' || (bytes_[at_] == '[' && !shape_.only_objects)) return TakeWholeValue(end);
  // A value, or just the start of a line that is no JSON?
  const size_t next = std::min(bytes_.find_first_not_of(" \t\r", end), bytes_.size());
  if (next == bytes_.size()) return at_end_ ? TakeWholeValue(end) : Found::kTooLittle;
  const char c = bytes_[next];
  if (c == '\n' || c == kRecordSeparator || (shape_.in_array && (c == ',' || c == ']'))) return TakeWholeValue(end);
  if (!at_end_ && bytes_.find('\n', next) == std::string_view::npos) return Found::kTooLittle;
  return TakeBadLine(Diagnose(Outcome::kMalformed, next));
}

// Its grammar has been checked.
JsonRecords::Found JsonRecords::TakeWholeValue(size_t end) {
  const std::string_view text = bytes_.substr(at_, end - at_);
  decoded_.lines += end > LineEnd() ? std::ranges::count(text, '\n') : 0;
  if (text[0] != '{' && shape_.only_objects) {
    return Reject(end, Error(sqlstate::kBadRecord, "expected a JSON object but found {}", Excerpt(text))
                           .WithHint("To read values of any kind, declare only: (json JSONB PATH '$')."));
  }
  members_.clear();
  if (text[0] == '{' ? !SplitJsonObject(text, members_) : !IsValidUtf8(text)) {
    const std::string_view invalid = text.substr(ValidUtf8Prefix(text));
    return Reject(end, Error(sqlstate::kBadEncoding, "invalid UTF-8 at {}", Excerpt(invalid, 20))
                           .WithHint("If the file has another encoding, name it, as in encoding = 'windows-1252'."));
  }
  at_ = end;
  return Found::kRecord;
}

JsonRecords::Found JsonRecords::TakeBadLine(const Error& error) {
  if (LineEnd() == bytes_.size() && !at_end_) return Found::kTooLittle;
  const size_t end = std::min(LineEnd(), bytes_.substr(0, LineEnd()).find(kRecordSeparator, at_));
  return Reject(bytes_[end - 1] == '\r' ? end - 1 : end, error);
}

JsonRecords::Found JsonRecords::Reject(size_t end, const Error& error) {
  decoded_.bad_records.push_back({records_, first_line_, std::string(bytes_.substr(at_, end - at_)), error});
  at_ = end;
  return Found::kBadRecord;
}

Error JsonRecords::Diagnose(Outcome outcome, size_t position) const {
  if (outcome == Outcome::kTooDeep) {
    return {sqlstate::kTooComplex, "JSON is nested more than {} deep", kMaxJsonDepth};
  }
  if (outcome == Outcome::kCutShort) return {sqlstate::kBadRecord, "invalid JSON: the input ends inside this record"};
  constexpr size_t kQuoted = 30;
  const std::string_view rest = bytes_.substr(position, kQuoted + 1);
  const std::string found = Excerpt(rest.substr(0, rest.find_first_of("\r\n")), kQuoted);
  const auto lines = std::ranges::count(bytes_.substr(at_, position - at_), '\n');
  if (lines == 0) return {sqlstate::kBadRecord, "invalid JSON at {}", found};
  return {sqlstate::kBadRecord, "invalid JSON: the record is still open at {} on a later line", found};
}

}  // namespace tailrace
