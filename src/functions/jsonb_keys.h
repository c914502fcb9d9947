#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "functions/nested_values.h"
#include "functions/prepared.h"

// The two meanings of a TEXT[] beside a JSONB value, as Prepared parameters.
namespace tailrace {

// Keys of objects and subscripts of arrays, from the outside in.
struct JsonbPath {
  explicit JsonbPath(std::string_view array) : steps(ArrayElements(array, TypeId::kText)) {}

  Column steps;
};

// Keys in any order, without the NULLs.
class KeySet {
 public:
  explicit KeySet(std::string_view array) : texts_(ArrayElements(array, TypeId::kText)) {
    for (size_t i = 0; i < texts_.Size(); ++i) {
      if (!texts_.IsNull(i)) keys_.push_back(texts_.Get<std::string_view>(i));
    }
    std::ranges::sort(keys_);
    keys_.erase(std::unique(keys_.begin(), keys_.end()), keys_.end());
  }

  size_t Size() const { return keys_.size(); }
  // The number of the key that this value is, if it is a string.
  std::optional<size_t> Find(Jsonb value) const {
    if (value.GetKind() != Jsonb::Kind::kString) return std::nullopt;
    const auto found = std::ranges::lower_bound(keys_, value.String());
    if (found == keys_.end() || *found != value.String()) return std::nullopt;
    return found - keys_.begin();
  }

 private:
  Column texts_;
  std::vector<std::string_view> keys_;
};

template <>
struct SqlValue<Prepared<JsonbPath>> : SqlValue<TextArray> {};
template <>
struct SqlValue<Prepared<KeySet>> : SqlValue<TextArray> {};

}  // namespace tailrace
