#pragma once

#include "data/ordered_bytes.h"
#include "state/record_list.h"

namespace tailrace {

// The stored events of one key, the oldest first.
struct KeyEvents {
  int64_t TimeOf(const Record& event) const { return format.Integer(event, 0); }

  // The first that is not before `time`.
  RecordList::Iterator From(int64_t time) const {
    char room[sizeof time + 1];
    const std::string_view bound(room, ordered::Put(room, time));
    return rows.PartitionPoint([&](const Record& event) { return event.Bytes().substr(key.key_size) < bound; });
  }

  const RowFormat& format;
  KeyedRow key;
  RecordList rows;
};

// The times from `from` on and before `to`.
struct TimeSpan {
  int64_t from = 0;
  int64_t to = 0;
};

}  // namespace tailrace
