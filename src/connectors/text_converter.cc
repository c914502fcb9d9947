#include "connectors/text_converter.h"

namespace tailrace {

TextOptions TextOptions::From(const Options& options) {
  TextOptions text;
  if (const std::optional<std::string> name = options.Text("encoding")) {
    text.encoding = FindEncoding(*name);
    if (!text.encoding) {
      throw options.Refuse("encoding", "the name of an encoding")
          .WithHint("Some are utf-8, utf-16le, windows-1252, latin1 and shift_jis. \"iconv -l\" lists them all.");
    }
  }
  if (const auto name = options.OneOf("line_end", {"lf", "crlf", "cr"})) {
    text.line_end = *name == "cr" ? LineEnd::kCr : LineEnd::kLf;
  }
  return text;
}

size_t LineEndConverter::ScanFirstLine(std::string_view text) {
  // JSON may be all on one line, and should not have to be read to its end before it is cut by offsets.
  constexpr size_t kLongestFirstLine = size_t{1} << 20;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (scanned_++ == 0) is_json_ = c == '{' || c == '[';
    if (scanned_ > kLongestFirstLine || (!quoted_ && (c == '\n' || c == '\r'))) return i;
    // As in CSV, a quote opens only at the start of a field, or as the second of a pair. JSON has no line end in one.
    const bool closes = quoted_ && c == '"';
    if (c == '"') quoted_ = !quoted_ && quote_may_open_ && !is_json_;
    quote_may_open_ = closes || std::string_view(",;\t| ").find(c) != std::string_view::npos;
  }
  return text.size();
}

void LineEndConverter::Convert(std::string& text, size_t from) {
  if (from == text.size()) return;
  if (!kind_ && after_cr_) {
    kind_ = text[from] == '\n' ? LineEnd::kLf : LineEnd::kCr;
    if (kind_ == LineEnd::kLf) text.erase(from, 1);
  } else if (!kind_) {
    from += ScanFirstLine(std::string_view(text).substr(from));
    if (from == text.size()) return;
    // A CR that is the last byte so far ends its line either way. The next byte says which way it was.
    if (text[from] != '\r' || from + 1 < text.size()) {
      kind_ = text[from] == '\r' && text[from + 1] != '\n' ? LineEnd::kCr : LineEnd::kLf;
    }
  }
  if (kind_ == LineEnd::kLf) return;
  changed_ = true;
  size_t size = from;
  for (const char c : std::string_view(text).substr(from)) {
    if (c != '\n' || !after_cr_) text[size++] = c == '\r' ? '\n' : c;
    after_cr_ = c == '\r';
  }
  text.resize(size);
}

void TextConverter::Judge() {
  if (const std::optional<Error> error = RecogniseBinary(head_)) throw Error(*error);
  if (const std::optional<ByteOrderMark> mark = FindMark(head_)) {
    encoding_ = mark->encoding;
    mark_bytes_ = mark->bytes.size();
  } else if (!encoding_ || encoding_ == "utf-16") {
    if (const std::optional<std::string_view> found = RecogniseUtf16(head_)) encoding_ = *found;
  }
  if (encoding_ && encoding_ != kUtf8) transcoder_ = std::make_unique<Transcoder>(*encoding_);
  judged_ = true;
}

void TextConverter::Convert(std::string_view bytes, bool at_end, std::string& out) {
  std::string head;
  if (!judged_) {
    head_ += bytes;
    // In some encodings, such as EBCDIC, the bytes do not show where a record ends.
    const bool stated = encoding_ && head_.size() >= 4;
    if (!at_end && !stated && IsTooShortToJudge(head_)) return;
    Judge();
    head.swap(head_);
    bytes = std::string_view(head).substr(mark_bytes_);
  }
  const size_t from = out.size();
  if (transcoder_) {
    transcoder_->Convert(bytes, at_end, out);
  } else {
    out += bytes;
  }
  line_ends_.Convert(out, from);
}

std::optional<size_t> TextConverter::UnchangedFrom() const {
  return IsIdle() && !line_ends_.ChangedAny() ? std::optional(mark_bytes_) : std::nullopt;
}

std::vector<std::pair<std::string, std::string>> TextConverter::AsOptions() const {
  std::vector<std::pair<std::string, std::string>> options;
  if (encoding_) options.emplace_back("encoding", *encoding_);
  if (line_ends_.Kind() == LineEnd::kCr) options.emplace_back("line_end", "cr");
  return options;
}

std::string ScriptText(std::string_view bytes) {
  std::string text;
  TextConverter({.line_end = LineEnd::kLf}).Convert(bytes, /*at_end=*/true, text);
  return text;
}

}  // namespace tailrace
