#include "server/postgres/cancel_keys.h"

#include <sys/random.h>

#include "base/error.h"

namespace tailrace {

CancelKey CancelKeys::NewKey() {
  uint32_t secret = 0;
  if (getrandom(&secret, sizeof secret, 0) != sizeof secret)
    throw Error(sqlstate::kInternal, "could not generate a random cancel key");
  const std::lock_guard lock(mutex_);
  last_process_id_ = last_process_id_ % INT32_MAX + 1;
  return {last_process_id_, secret};
}

void CancelKeys::Cancel(CancelKey key) {
  const std::lock_guard lock(mutex_);
  if (const auto found = connections_.find(key); found != connections_.end()) found->second->Cancel();
}

CancelKeys::Entry::Entry(CancelKeys& keys, CancelKey key, Connection& connection) : keys_(keys), key_(key) {
  const std::lock_guard lock(keys_.mutex_);
  keys_.connections_[key_] = &connection;
}

CancelKeys::Entry::~Entry() {
  const std::lock_guard lock(keys_.mutex_);
  keys_.connections_.erase(key_);
}

}  // namespace tailrace
