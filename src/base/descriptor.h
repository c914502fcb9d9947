#pragma once

#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/error.h"

namespace tailrace {

inline Error SystemError(std::string_view action, std::string_view path, int code = errno) {
  const bool is_full = code == ENOSPC || code == EDQUOT;
  const SqlState state = code == ENOENT ? sqlstate::kUndefinedFile : is_full ? sqlstate::kDiskFull : sqlstate::kIo;
  return Error(state, "could not {} \"{}\": {}", action, path, std::generic_category().message(code));
}

class OwnedDescriptor {
 public:
  // Throws if the call that gave it failed.
  OwnedDescriptor(int descriptor, std::string_view action, std::string_view path) : descriptor_(descriptor) {
    if (descriptor < 0) throw SystemError(action, path);
  }
  OwnedDescriptor(const OwnedDescriptor&) = delete;
  OwnedDescriptor& operator=(const OwnedDescriptor&) = delete;
  ~OwnedDescriptor() { close(descriptor_); }
  int operator*() const { return descriptor_; }

 private:
  int descriptor_;
};

}  // namespace tailrace
