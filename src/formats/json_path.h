#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/json_object.h"

namespace tailrace {

// What stands between the quotes of a valid JSON string, without its escapes.
std::string UnescapedJson(std::string_view inner);

// The way from a record to one value inside it.
class JsonPath {
 public:
  // From the text of a PATH clause: $ and then any of .key, ."key", ["key"] and [0]. Throws if it is malformed.
  static JsonPath Parse(std::string_view text);
  // From a column's name such as "a.b", whose parts match keys as loosely as names do. Nothing for other names.
  static std::optional<JsonPath> OfDottedName(std::string_view name);

  bool NeedsObject() const { return !steps_.empty() && !steps_[0].index; }
  std::string FirstKey() const { return steps_.empty() ? "" : steps_[0].key; }

  // The value as it is written, or null data if the record has none there. The record is valid JSON. If it is an
  // object, it has these members.
  std::string_view Find(std::string_view record, std::span<const JsonMember> members) const;

 private:
  struct Step {
    std::optional<size_t> index;
    std::string key;
    std::string loose_key;  // Empty if only the key itself will do.
  };

  static std::optional<Step> TakeStep(std::string_view& text);
  static std::string_view Pick(std::span<const JsonMember> members, const Step& step);

  std::vector<Step> steps_;
};

}  // namespace tailrace
