#include "formats/json_object.h"

// Those checks take malformed input for a misuse of the library.
#define SIMDJSON_DEVELOPMENT_CHECKS 0
#include <simdjson.h>

#include "data/json_syntax.h"
#include "formats/decoder.h"
#include "formats/fixed_layout.h"

namespace tailrace {
namespace {

namespace ondemand = simdjson::ondemand;

static_assert(Block::kPadding >= simdjson::SIMDJSON_PADDING);

// simdjson checks the encoding, the strings' ends and the punctuation of the object itself. It does not look into
// values that are not converted, so they are checked here.
[[gnu::always_inline]] inline bool ReadValue(std::string_view object, ondemand::value& value, std::string_view& text) {
  text = value.raw_json_token();
  if (text.empty()) return false;
  if (text[0] == '{' || text[0] == '[') {
    thread_local JsonScanner scanner(JsonDialect::kOfFiles);
    const size_t begin = text.data() - object.data();
    if (scanner.Scan(object, begin, /*depth=*/1) != JsonScanner::Outcome::kWhole) return false;
    text = object.substr(begin, scanner.Position() - begin);
    return true;
  }
  while (IsJsonSpace(text.back())) text.remove_suffix(1);
  // A string that is left unread would be skipped as a key if a colon followed it.
  if (text[0] == '"') return value.get_raw_json_string().error() == simdjson::SUCCESS;
  uint64_t ignored = 0;
  return (text[0] != '0' && ReadDigits(text, ignored)) || IsJsonAtom(text, JsonDialect::kOfFiles);
}

// The key that starts at `begin` and belongs to the value at `value`.
std::string_view KeyBefore(const char* begin, const char* value) {
  const char* end = value - 2;
  while (*end != '"') --end;
  return {begin, static_cast<size_t>(end - begin)};
}

}  // namespace

bool SplitJsonObject(std::string_view text, std::vector<JsonMember>& members) {
  thread_local ondemand::parser reused;
  ondemand::parser& parser = reused;
  members.clear();
  // Left to itself, the parser would grow for each record that is longer than all before.
  if (parser.capacity() < text.size() && parser.allocate(text.size() + 4096) != simdjson::SUCCESS) return false;
  ondemand::document document;
  ondemand::object object;
  if (parser.iterate(text.data(), text.size(), text.size() + Block::kPadding).get(document) != simdjson::SUCCESS ||
      document.get_object().get(object) != simdjson::SUCCESS) {
    return false;
  }
  for (auto result : object) {
    if (result.error() != simdjson::SUCCESS) return false;
    ondemand::field& field = result.value_unsafe();
    std::string_view value;
    if (!ReadValue(text, field.value(), value)) return false;
    JsonMember& member = members.emplace_back();
    member.key = KeyBefore(field.key().raw(), value.data());
    member.value = value;
  }
  // Valid JSON has backslashes only in strings, so one pass checks the escapes of all.
  return document.current_location().error() == simdjson::OUT_OF_BOUNDS && HasValidEscapes(text);
}

bool IsValidUtf8Block(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

}  // namespace tailrace
