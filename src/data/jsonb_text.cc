#include "data/jsonb_text.h"

#include <algorithm>

#include "base/text.h"
#include "data/json_syntax.h"
#include "data/jsonb_number.h"

namespace tailrace {
namespace {

// Reads JSON that a JsonScanner has passed, so it checks no grammar and its recursion is bounded.
class Transcoder {
 public:
  explicit Transcoder(std::string_view text) : rest_(text) {}

  void Value(std::string& out) {
    const char first = Peek();
    if (first == '"') return AppendJsonbString(out, String());
    if (first == '[') {
      JsonbArrayBuilder array(out);
      while (HasNext()) Value(array.Next());
      return array.Finish();
    }
    if (first == '{') {
      JsonbObjectBuilder object(out);
      while (HasNext()) {
        object.Next(String());
        Take();  // The colon.
        Value(out);
      }
      return object.Finish();
    }
    const auto ends = [](char c) { return c == ',' || c == ']' || c == '}' || IsJsonSpace(c); };
    const std::string_view atom(rest_.begin(), std::ranges::find_if(rest_, ends));
    rest_.remove_prefix(atom.size());
    if (IsNotFinite(atom)) return AppendJsonbString(out, atom);
    if (!IsLetter(first)) return AppendJsonbNumber(out, atom);
    out.push_back(first == 'n' ? Jsonb::kNull : first == 't' ? Jsonb::kTrue : Jsonb::kFalse);
  }

 private:
  char Peek() {
    while (IsJsonSpace(rest_[0])) rest_.remove_prefix(1);
    return rest_[0];
  }

  char Take() {
    const char c = Peek();
    rest_.remove_prefix(1);
    return c;
  }

  // Passes an opening bracket, a comma or the closing bracket.
  bool HasNext() {
    const auto closes = [](char c) { return c == ']' || c == '}'; };
    if (closes(Take())) return false;
    if (!closes(Peek())) return true;
    Take();
    return false;
  }

  // The text lasts until the next call.
  std::string_view String() {
    Take();
    bool escaped = false;
    size_t size = 0;
    for (; rest_[size] != '"'; ++size) {
      if (rest_[size] != '\\') continue;
      escaped = true;
      ++size;
    }
    const std::string_view inner = rest_.substr(0, size);
    rest_.remove_prefix(size + 1);
    if (!escaped) return inner;
    unescaped_.resize(size);
    const std::string_view text = UnescapeJson(inner, unescaped_.data());
    if (IsValidUtf8(text)) return text;
    throw Error(sqlstate::kBadText, "invalid input syntax for type jsonb: half a surrogate pair in {}", Excerpt(inner));
  }

  std::string_view rest_;
  std::string unescaped_;
};

class Printer {
 public:
  Printer(std::string& out, JsonStyle style) : out_(out), start_(out.size()), style_(style) {}

  void Value(Jsonb value, size_t depth) {
    switch (value.GetKind()) {
      case Jsonb::Kind::kNull:
        out_ += "null";
        return;
      case Jsonb::Kind::kBoolean:
        out_ += value.Boolean() ? "true" : "false";
        return;
      case Jsonb::Kind::kNumber:
        return AppendJsonbNumberText(out_, value);
      case Jsonb::Kind::kString:
        return String(value.String());
      case Jsonb::Kind::kArray:
      case Jsonb::Kind::kObject:
        return Container(value, depth);
    }
  }

 private:
  void Container(Jsonb value, size_t depth) {
    out_ += value.IsObject() ? '{' : '[';
    for (JsonbCursor cursor(value); !cursor.AtEnd();) {
      BreakLine(depth + 1);
      if (value.IsObject()) {
        String(cursor.Next().String());
        out_ += style_ == JsonStyle::kCompact ? ":" : ": ";
      }
      Value(cursor.Next(), depth + 1);
      if (!cursor.AtEnd()) out_ += style_ == JsonStyle::kSpaced ? ", " : ",";
      CheckValueSize(out_.size() - start_);
    }
    BreakLine(depth);
    out_ += value.IsObject() ? '}' : ']';
  }

  void BreakLine(size_t depth) {
    if (style_ == JsonStyle::kIndented) out_.append("\n").append(4 * depth, ' ');
  }

  void String(std::string_view text) {
    out_ += '"';
    for (const char c : text) {
      if (NeedsJsonEscape(c)) {
        out_ += JsonEscape(c);
      } else {
        out_ += c;
      }
    }
    out_ += '"';
  }

  std::string& out_;
  size_t start_;
  JsonStyle style_;
};

}  // namespace

void ParseJsonb(std::string_view text, std::string& out, JsonDialect dialect) {
  thread_local JsonScanner strict(JsonDialect::kStrict);
  thread_local JsonScanner of_files(JsonDialect::kOfFiles);
  JsonScanner& scanner = dialect == JsonDialect::kStrict ? strict : of_files;
  const JsonScanner::Outcome outcome = scanner.Scan(text, 0);
  if (outcome == JsonScanner::Outcome::kTooDeep) ThrowJsonTooDeep();
  const std::string_view rest = text.substr(scanner.Position());
  if (outcome != JsonScanner::Outcome::kWhole || !std::ranges::all_of(rest, IsJsonSpace)) {
    throw Error(sqlstate::kBadText, "invalid input syntax for type jsonb: {}", Excerpt(text))
        .WithHint(rest.empty() ? "It ends too early." : fmt::format("It goes wrong at {}.", Excerpt(rest, 20)));
  }
  Transcoder(text).Value(out);
}

void AppendJsonbText(std::string& out, Jsonb value, JsonStyle style) { Printer(out, style).Value(value, 0); }

}  // namespace tailrace
