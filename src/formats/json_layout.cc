#include "formats/json_layout.h"

#include <algorithm>

#include "base/text.h"
#include "data/jsonb_text.h"
#include "formats/json_decoder.h"

namespace tailrace {
namespace {

using ScanOutcome = JsonScanner::Outcome;

size_t AfterJsonSpace(std::string_view text, size_t at) {
  return std::min(text.find_first_not_of(" \t\r\n", at), text.size());
}

// Whether the bracket at `open` starts an array, as that of "[INFO] starting" does not. Nothing if it has to see more.
std::optional<bool> OpensArray(std::string_view head, size_t open, bool at_end) {
  size_t at = AfterJsonSpace(head, open + 1);
  if (at < head.size() && std::string_view("{[\"]").find(head[at]) != std::string_view::npos) return true;
  JsonScanner scanner(JsonDialect::kOfFiles);
  const ScanOutcome first = scanner.Scan(head, at);
  if (first == ScanOutcome::kMalformed) return false;
  at = first == ScanOutcome::kWhole ? AfterJsonSpace(head, scanner.Position()) : head.size();
  if (at == head.size()) return at_end ? std::optional(true) : std::nullopt;
  return head[at] == ',' || head[at] == ']';
}

// Whether the array at `open` ends on its line and has more after it, like a record of JSON lines.
std::optional<bool> IsFirstOfMany(std::string_view head, size_t open, bool at_end) {
  const std::string_view line = head.substr(0, head.find('\n', open));
  JsonScanner scanner(JsonDialect::kOfFiles);
  const ScanOutcome array = scanner.Scan(line, open);
  if (array == ScanOutcome::kWhole && AfterJsonSpace(head, scanner.Position()) < head.size()) return true;
  const bool may_be = array == ScanOutcome::kWhole || (array == ScanOutcome::kCutShort && line.size() == head.size());
  return may_be && !at_end ? std::nullopt : std::optional(false);
}

// How many bytes come before the records: none, unless they are the elements of an array. Nothing if it has to see
// more.
std::optional<size_t> FindRecords(std::string_view head, bool at_end, bool arrays_are_records) {
  const size_t open = AfterJsonSpace(head, 0);
  if (open == head.size() && !at_end) return std::nullopt;
  if (open == head.size() || head[open] != '[') return 0;
  at_end = at_end || head.size() > open + kKeySampleBytes;
  head = head.substr(0, open + kKeySampleBytes);
  const std::optional<bool> is_array = OpensArray(head, open, at_end);
  if (!is_array) return std::nullopt;
  const std::optional<bool> is_record = *is_array && arrays_are_records ? IsFirstOfMany(head, open, at_end) : false;
  if (!is_record) return std::nullopt;
  return *is_array && !*is_record ? open + 1 : 0;
}

void SeeJsonValue(std::string_view value, TypeGuess& guess) {
  if (value[0] == '"') {
    guess.SeeString(UnescapedJson(value.substr(1, value.size() - 2)));
  } else if (value[0] == '{' || value[0] == '[') {
    guess.SeeNested();
  } else if (value != "null") {
    guess.SeeCell(value);
  }
}

// JSON may escape a NUL or half a surrogate pair, and JSONB holds neither.
bool FitsJsonb(std::string_view value) {
  if (value.find("\\u") == std::string_view::npos) return true;
  try {
    std::string ignored;
    ParseJsonb(value, ignored, JsonDialect::kOfFiles);
    return true;
  } catch (const Error&) {
    return false;
  }
}

// SQL cannot spell a name that is empty or holds a NUL. Such a column gets another, and a path to its key.
void RenameUnspeakable(Schema& schema, std::vector<std::string>& paths) {
  std::set<std::string> taken;
  for (const Field& field : schema) taken.insert(ToLower(field.name));
  for (size_t column = 0; column < schema.size(); ++column) {
    std::string& name = schema[column].name;
    if (!name.empty() && name.find('\0') == std::string::npos) continue;
    paths.resize(schema.size());
    paths[column] = "$.\"";
    for (const char c : name) paths[column] += NeedsJsonEscape(c) ? JsonEscape(c) : std::string(1, c);
    paths[column] += '"';
    name = name.empty() ? fmt::format("column{}", column + 1) : Printable(name);
    while (!taken.insert(ToLower(name)).second) name += '_';
  }
}

}  // namespace

std::optional<FileLayout> ReadJsonLayout(const Block& head, bool at_end, const FormatOptions& options,
                                         const Schema& schema) {
  constexpr size_t kSampleRecords = 1000;
  JsonColumns columns(schema, options);
  const std::optional<size_t> start = FindRecords(head.bytes, at_end, /*arrays_are_records=*/!columns.need_objects);
  if (!start) return std::nullopt;
  const JsonShape shape{.in_array = *start > 0, .only_objects = columns.need_objects};

  const std::string_view bytes = head.bytes.substr(*start);
  const bool cut = bytes.size() > kKeySampleBytes;
  Decoded decoded;
  KeySample sample;
  std::set<size_t> found_nested;
  size_t count = 0;
  JsonRecords records(bytes.substr(0, kKeySampleBytes), at_end && !cut, shape, decoded);
  for (; count < kSampleRecords && records.Next(); ++count) {
    const bool is_first = count == 0 && decoded.bad_records.empty();
    for (const JsonMember& member : records.Members()) sample.Add(JsonKeyName(member.key), is_first);
    for (const JsonColumns::Nested& nested : columns.nested) {
      if (!nested.path.Find(records.Text(), records.Members()).empty()) found_nested.insert(nested.column);
    }
  }
  if (count == 0 && decoded.bad_records.empty() && !at_end && !cut) return std::nullopt;

  columns.keys.SetApart(sample.first_record);
  for (const size_t column : found_nested) sample.all.insert(schema[column].name);
  std::vector<Remark> remarks = columns.keys.RemarkOnAbsentColumns(sample.all);
  return FileLayout{.decoder = MakeJsonDecoder(schema, options, std::move(columns), shape, std::move(remarks)),
                    .preamble_bytes = *start,
                    .preamble_lines = std::ranges::count(head.bytes.substr(0, *start), '\n'),
                    .bracket_depth = shape.in_array ? 1 : 0};
}

std::optional<Schema> InferJsonSchema(const Block& head, bool at_end, FormatOptions& options) {
  const std::optional<size_t> start = FindRecords(head.bytes, at_end, /*arrays_are_records=*/false);
  if (!start) return std::nullopt;
  KeyGuesses guesses(options);
  Decoded decoded;
  size_t objects = 0;
  size_t others = 0;
  bool object_first = false;
  bool all_fit_jsonb = true;
  std::set<std::string> unfit_for_jsonb;
  const JsonShape shape{.in_array = *start > 0, .only_objects = false};
  for (JsonRecords records(head.bytes.substr(*start), at_end, shape, decoded); records.Next();) {
    ++(records.Text()[0] == '{' ? objects : others);
    object_first = object_first || others == 0;
    const bool fits = FitsJsonb(records.Text());
    all_fit_jsonb = all_fit_jsonb && fits;
    for (const JsonMember& member : records.Members()) {
      SeeJsonValue(member.value, guesses.For(JsonKeyName(member.key)));
      if (!fits && !FitsJsonb(member.value)) unfit_for_jsonb.insert(JsonKeyName(member.key));
    }
  }

  options.paths.clear();
  Schema schema = guesses.Columns(at_end);
  if (!schema.empty() && objects + (object_first ? 1 : 0) > others) {
    for (Field& field : schema) {
      if (unfit_for_jsonb.contains(field.name)) field.type = TypeId::kText;
    }
    RenameUnspeakable(schema, options.paths);
    return schema;
  }
  if (others == 0 && !at_end && (objects == 0 || head.bytes.size() < kKeySampleBytes)) return std::nullopt;
  if (objects + others == 0 && !decoded.bad_records.empty()) {
    const int64_t line = std::ranges::count(head.bytes.substr(0, *start), '\n') + decoded.bad_records[0].line;
    throw decoded.bad_records[0].error.In(fmt::format("line {}", line + 1));
  }
  if (objects + others == 0 && !shape.in_array) ThrowNoColumns();
  options.paths = {"$"};
  return Schema{{"json", all_fit_jsonb ? TypeId::kJsonb : TypeId::kText}};
}

}  // namespace tailrace
