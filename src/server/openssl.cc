#include "server/openssl.h"

#include <dlfcn.h>
#include <openssl/opensslv.h>

#include "base/error.h"

namespace tailrace {

void* FindInOpenSsl(const char* name) {
  static void* const library = [] {
    const std::string file = fmt::format("libssl.so.{}", OPENSSL_SHLIB_VERSION);
    if (void* loaded = dlopen(file.c_str(), RTLD_LAZY)) return loaded;
    throw Error(sqlstate::kUndefinedFile, "passwords and TLS need {}, which cannot be loaded", file)
        .WithHint("Install OpenSSL.");
  }();
  void* function = dlsym(library, name);
  if (function == nullptr) throw Error(sqlstate::kNotSupported, "this build of OpenSSL has no {}", name);
  return function;
}

}  // namespace tailrace
