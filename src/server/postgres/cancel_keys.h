#pragma once

#include <cstdint>
#include <map>
#include <mutex>

#include "engine/serving/connection.h"

namespace tailrace {

// What a client has to name, on a new connection, to cancel the statement of its own.
struct CancelKey {
  int32_t process_id;
  uint32_t secret;

  auto operator<=>(const CancelKey&) const = default;
};

// The connections of one server. Any thread may call these.
class CancelKeys {
 public:
  CancelKey NewKey();
  // A key that opens nothing is ignored.
  void Cancel(CancelKey key);

  // The connection can be cancelled for as long as this lives.
  class Entry {
   public:
    Entry(CancelKeys& keys, CancelKey key, Connection& connection);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

   private:
    CancelKeys& keys_;
    CancelKey key_;
  };

 private:
  std::mutex mutex_;
  int32_t last_process_id_ = 0;
  std::map<CancelKey, Connection*> connections_;
};

}  // namespace tailrace
