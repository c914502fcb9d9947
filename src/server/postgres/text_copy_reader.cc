#include <array>
#include <charconv>
#include <variant>
#include <vector>

#include "base/text.h"
#include "data/value_text.h"
#include "formats/fixed_layout.h"
#include "server/postgres/copy_reader.h"
#include "server/postgres/wire.h"

// COPY's text format: a line for each row, a tab between fields, and escapes that start with a backslash.
namespace tailrace::postgres {
namespace {

bool IsEscapedAt(std::string_view text, size_t at) {
  const size_t run_start = text.substr(0, at).find_last_not_of('\\') + 1;  // npos + 1 is 0.
  return (at - run_start) % 2 == 1;
}

// Up to the last line end.
std::string_view WholeLines(std::string_view text) {
  size_t end = text.rfind('\n');
  while (end != std::string_view::npos && IsEscapedAt(text, end)) end = text.rfind('\n', end - 1);
  return text.substr(0, end + 1);
}

void UnescapeCopyText(std::string_view field, std::string& out) {
  out.clear();
  for (size_t i = 0; i < field.size();) {
    if (field[i] != '\\') {
      out += field[i++];
      continue;
    }
    const char c = field[++i];
    if (c == '.') throw Error(sqlstate::kBadRecord, "end-of-copy marker is not alone on its line");
    const bool is_hex = c == 'x';
    const std::string_view digits = is_hex ? field.substr(i + 1, 2) : field.substr(i, 3);
    unsigned value = 0;
    const auto number = std::from_chars(digits.data(), digits.data() + digits.size(), value, is_hex ? 16 : 8);
    if (number.ec == std::errc()) {
      out += static_cast<char>(value);
      i = number.ptr - field.data();
    } else {
      const size_t control = std::string_view("bfnrtv").find(c);
      out += control == std::string_view::npos ? c : "\b\f\n\r\t\v"[control];
      ++i;
    }
  }
}

// The parsers that files have for the usual spellings.
using QuickParser = std::variant<std::monostate, QuickInteger, QuickDecimal, QuickTime>;

QuickParser QuickParserFor(Type type, const TimeZone& zone) {
  if (type.IsInteger()) return QuickInteger(type);
  if (type.id == TypeId::kDecimal) return QuickDecimal(type, '.');
  if (type.IsPointInTime()) return QuickTime(type, zone);
  return {};
}

// The 8 bytes before the text have to be readable.
bool StoreQuickly(QuickParser& parser, std::string_view text, Column& column, size_t row) {
  if (const auto* integer = std::get_if<QuickInteger>(&parser))
    return (*integer)(text, column.MutableValues<int64_t>()[row]);
  if (const auto* decimal = std::get_if<QuickDecimal>(&parser))
    return (*decimal)(text, column.MutableValues<Int128>()[row]);
  auto* time = std::get_if<QuickTime>(&parser);
  if (time == nullptr) return false;
  // It would apply an offset that PostgreSQL drops.
  constexpr size_t kUpToSeconds = 19;
  if (column.GetType().id == TypeId::kTimestamp && text.find_first_of("+-", kUpToSeconds) != std::string_view::npos)
    return false;
  return (*time)(text, column.MutableValues<int64_t>()[row]);
}

class TextCopyReader final : public RowCopyReader {
 public:
  explicit TextCopyReader(const CopyTarget& target) : RowCopyReader(target), rules_{.zone = target.zone} {
    for (const char c : {'\n', '\r', '\\', target.options.delimiter}) stops_[static_cast<uint8_t>(c)] = true;
    for (const Field& field : target.columns) parsers_.push_back(QuickParserFor(field.type, target.zone));
  }

 private:
  size_t Decode(std::string& bytes, bool is_last) override {
    if (is_last && IsEscapedAt(bytes, bytes.size())) bytes.pop_back();
    if (is_last && WholeLines(bytes).size() < bytes.size()) bytes += '\n';
    const std::string_view lines = WholeLines(bytes);
    is_well_encoded_ = IsValidUtf8(lines) && lines.find('\0') == std::string_view::npos;
    start_ = lines.data();
    const char* const end = lines.data() + lines.size();
    for (next_ = start_; next_ < end && !has_ended_; ++line_) {
      const std::string_view rest(next_, end);
      has_ended_ = rest[0] == '\\' && (rest.starts_with("\\.\n") || rest.starts_with("\\.\r\n"));
      if (!has_ended_) line_ == 1 && target_.options.header ? SkipLine() : ReadRow();
    }
    return has_ended_ ? bytes.size() : lines.size();
  }

  // As it is written. There is a line end before the end of the text, so this needs no other bound.
  std::string_view TakeField() {
    const char* const start = next_;
    const char* end = start;
    for (has_escapes_ = false;; end += 2, has_escapes_ = true) {
      while (!stops_[static_cast<uint8_t>(*end)]) ++end;
      if (*end != '\\') break;
    }
    if (*end == '\r' && end[1] != '\n') {
      throw Error(sqlstate::kBadRecord, "literal carriage return found in data").WithHint("Write it as \\r.");
    }
    ends_line_ = *end != target_.options.delimiter;
    next_ = end + (*end == '\r' ? 2 : 1);
    return {start, end};
  }

  void SkipLine() {
    do {
      TakeField();
    } while (!ends_line_);
  }

  void ReadRow() {
    const size_t row = AddRow();
    ends_line_ = false;
    field_ = target_.columns.data();
    for (Column& column : Columns()) {
      if (ends_line_) throw Error(sqlstate::kBadRecord, "missing data");
      Store(TakeField(), column, row);
      ++field_;
    }
    field_ = nullptr;
    if (!ends_line_) throw Error(sqlstate::kBadRecord, "extra data after last expected column");
  }

  void Store(std::string_view text, Column& column, size_t row) {
    if (text == target_.options.null) return column.SetNull(row);
    if (has_escapes_) {
      UnescapeCopyText(text, unescaped_);
      text = unescaped_;
    } else if (text.data() - start_ >= 8 &&
               StoreQuickly(parsers_[field_ - target_.columns.data()], text, column, row)) {
      return;
    }
    if (has_escapes_ || !is_well_encoded_) CheckEncoding(text);
    ParseValue(text, rules_, column, row);
  }

  ParseRules rules_;
  std::vector<QuickParser> parsers_;  // For each column.
  std::array<bool, 256> stops_{};
  bool has_ended_ = false;
  bool is_well_encoded_ = false;
  const char* start_ = nullptr;
  const char* next_ = nullptr;
  // Of the last field.
  bool has_escapes_ = false;
  bool ends_line_ = false;
  std::string unescaped_;
};

}  // namespace

std::unique_ptr<CopyReader> MakeTextCopyReader(const CopyTarget& target) {
  return std::make_unique<TextCopyReader>(target);
}

}  // namespace tailrace::postgres
