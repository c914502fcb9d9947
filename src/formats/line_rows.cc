#include "formats/line_rows.h"

#include "base/text.h"
#include "formats/json_object.h"

namespace tailrace {
namespace {

constexpr size_t kUsualLineBytes = 96;

// Removes a backslash, the letter and so many hexadecimal digits from the front, if they are there.
std::optional<char32_t> TakeHexEscape(std::string_view& text, char letter, size_t digits) {
  if (text.size() < 2 + digits || text[0] != '\\' || text[1] != letter) return std::nullopt;
  char32_t value = 0;
  for (const char c : text.substr(2, digits)) {
    if (HexValue(c) < 0) return std::nullopt;
    value = value * 16 + HexValue(c);
  }
  text.remove_prefix(2 + digits);
  return value;
}

// Reads one escape as Apache, nginx or Go write them. A backslash that starts none stands for itself.
void TakeLogEscape(std::string_view& text, std::string& out) {
  constexpr std::string_view kLetters = "\"\\abfnrtv";
  constexpr std::string_view kBytes = "\"\\\a\b\f\n\r\t\v";
  if (const std::optional<char32_t> byte = TakeHexEscape(text, 'x', 2)) return out.push_back(static_cast<char>(*byte));
  std::optional<char32_t> code_point = TakeHexEscape(text, 'u', 4);
  if (code_point && (*code_point & 0xFC00) == 0xD800) {
    std::string_view rest = text;
    if (const char32_t low = TakeHexEscape(rest, 'u', 4).value_or(0); (low & 0xFC00) == 0xDC00) {
      code_point = 0x10000 + ((*code_point & 0x3FF) << 10) + (low & 0x3FF);
      text = rest;
    }
  }
  if (!code_point && text.starts_with("\\U000")) code_point = TakeHexEscape(text, 'U', 8);
  if (code_point) return AppendCodePoint(out, *code_point);
  const size_t known = text.size() > 1 ? kLetters.find(text[1]) : std::string_view::npos;
  out += known == std::string_view::npos ? '\\' : kBytes[known];
  text.remove_prefix(known == std::string_view::npos ? 1 : 2);
}

}  // namespace

LineRows::LineRows(const Block& block, bool at_end, const Schema& schema, const std::vector<bool>& wanted,
                   const FormatOptions& options)
    : LineSplitter(block.bytes, at_end),
      block_(block),
      schema_(schema),
      options_(options),
      cells_(schema.size()),
      parser_(block, options),
      rows_(block.bytes.size() / kUsualLineBytes) {
  for (size_t column = 0; column < schema.size(); ++column) {
    if (!wanted[column]) continue;
    wanted_.push_back(column);
    cells_[column].reserve(block.bytes.size() / kUsualLineBytes);
  }
}

void LineRows::AddRow() {
  const size_t begin = Line().data() - block_.bytes.data();
  rows_.Add(begin, begin + Line().size(), Number());
  for (const size_t column : wanted_) cells_[column].emplace_back();
}

void LineRows::Reject(Error error) {
  decoded_.bad_records.push_back({rows_.Rows(), Number(), std::string(Line()), std::move(error)});
}

Cell LineRows::Unescape(std::string_view inner) {
  if (inner.find('\\') == std::string_view::npos) return inner;
  std::string text;
  for (std::string_view rest = inner; !rest.empty();) {
    const size_t plain = std::min(rest.find('\\'), rest.size());
    text += rest.substr(0, plain);
    rest.remove_prefix(plain);
    if (!rest.empty()) TakeLogEscape(rest, text);
  }
  const bool spoilt = text.find('\0') != std::string::npos || (!IsValidUtf8(text) && IsValidUtf8(inner));
  if (spoilt) return inner;
  char* const room = parser_.Rewrite(inner);
  return {room, text.copy(room, text.size())};
}

Decoded LineRows::Finish() {
  decoded_.consumed = Consumed();
  decoded_.lines = LineEnds();
  rows_.Finish(schema_.size(), decoded_);
  if (!wanted_.empty()) parser_.AssumeValidUtf8(IsValidUtf8Block(block_.bytes.substr(0, Consumed())));
  for (const size_t column : wanted_) {
    const bool is_text = schema_[column].type.id == TypeId::kText;
    if (!is_text || options_.spelling.null) {
      const auto is_null = [&](Cell cell) { return (cell.empty() && !is_text) || cell == options_.spelling.null; };
      std::ranges::replace_if(cells_[column], is_null, Cell());
    }
    parser_.Parse(cells_[column], schema_[column].type, column, decoded_);
  }
  return std::move(decoded_);
}

size_t FindClosingQuote(std::string_view line, size_t open) {
  for (size_t at = line.find('"', open + 1); at != std::string_view::npos; at = line.find('"', at + 1)) {
    size_t backslashes = 0;
    while (line[at - 1 - backslashes] == '\\') ++backslashes;
    if (backslashes % 2 == 0) return at;
  }
  return std::string_view::npos;
}

}  // namespace tailrace
