#pragma once

#include <memory>

namespace tailrace {

// OpenSSL is loaded when it is first needed, which spares every run without users or TLS the time that takes.
void* FindInOpenSsl(const char* name);

#define TR_OPENSSL(name)                                                                    \
  ([] {                                                                                     \
    static const auto function = reinterpret_cast<decltype(&(name))>(FindInOpenSsl(#name)); \
    return function;                                                                        \
  }())

template <typename T>
using OpenSslHandle = std::unique_ptr<T, void (*)(T*)>;

}  // namespace tailrace
