#pragma once

#include "formats/json_path.h"
#include "formats/json_records.h"
#include "formats/key_map.h"

namespace tailrace {

// The name of the column for a key as it is written.
std::string JsonKeyName(std::string_view key);

// Where in a record each column is.
struct JsonColumns {
  // Throws for a malformed path.
  JsonColumns(const Schema& schema, const FormatOptions& options);

  struct Nested {
    size_t column;
    JsonPath path;
  };

  KeyMap keys;                 // Those without a PATH.
  std::vector<Nested> nested;  // Those with one, and those with a dot in their name, which may be found either way.
  bool need_objects = false;
};

std::shared_ptr<const Decoder> MakeJsonDecoder(Schema schema, const FormatOptions& options, JsonColumns columns,
                                               JsonShape shape, std::vector<Remark> remarks);

}  // namespace tailrace
