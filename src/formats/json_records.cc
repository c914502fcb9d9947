#include "formats/json_records.h"

#include <algorithm>

#include "base/text.h"

namespace tailrace {

using Outcome = JsonScanner::Outcome;

bool JsonRecords::Next() {
  while (SkipSeparators()) {
    begin_ = at_;
    first_line_ = decoded_.lines;
    const Found found = TakeWholeLine() ? Found::kObject : TakeValue();
    if (found == Found::kTooLittle) return false;
    Commit();
    if (found == Found::kObject) {
      ++objects_;
      return true;
    }
  }
  if (at_end_) Commit();
  return false;
}

void JsonRecords::Commit() {
  decoded_.consumed = at_;
  decoded_.bracket_depth += std::exchange(opened_, 0);
}

bool JsonRecords::SkipSeparators() {
  for (; at_ < bytes_.size();) {
    const char c = bytes_[at_];
    if (c == '[' && decoded_.bracket_depth + opened_ < static_cast<int>(kMaxJsonDepth)) {
      ++opened_;
    } else if (c == ']') {
      --opened_;
    } else if (c == '\n') {
      ++decoded_.lines;
    } else if (c != ',' && !IsJsonSpace(c)) {
      return true;
    }
    ++at_;
    if (opened_ <= 0 || c == '\n') Commit();
  }
  return false;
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
  if (bytes_[at_] == '[') return TakeBadLine(Diagnose(Outcome::kTooDeep, at_));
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
  const std::string_view text = bytes_.substr(at_, end - at_);
  if (text[0] == '{') {
    decoded_.lines += end > LineEnd() ? std::ranges::count(text, '\n') : 0;
    at_ = end;
    if (SplitJsonObject(text, members_)) return Found::kObject;
    const std::string_view invalid = text.substr(ValidUtf8Prefix(text));
    return Reject(begin_, end, Error(sqlstate::kBadEncoding, "invalid UTF-8 at {}", Excerpt(invalid, 20)));
  }
  // An element of an array, or just the start of a line that is no JSON?
  const size_t next = std::min(bytes_.find_first_not_of(" \t\r", end), bytes_.size());
  if (next == bytes_.size() && !at_end_) return Found::kTooLittle;
  if (next < bytes_.size() && bytes_[next] != ',' && bytes_[next] != ']' && bytes_[next] != '\n') {
    return TakeBadLine(Diagnose(Outcome::kMalformed, next));
  }
  return Reject(at_, end, Error(sqlstate::kBadRecord, "expected a JSON object but found {}", Excerpt(text)));
}

JsonRecords::Found JsonRecords::TakeBadLine(const Error& error) {
  const size_t end = LineEnd();
  if (end == bytes_.size() && !at_end_) return Found::kTooLittle;
  opened_ = 0;
  return Reject(decoded_.consumed, bytes_[end - 1] == '\r' ? end - 1 : end, error);
}

JsonRecords::Found JsonRecords::Reject(size_t begin, size_t end, const Error& error) {
  decoded_.bad_records.push_back({objects_, first_line_, std::string(bytes_.substr(begin, end - begin)), error});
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
