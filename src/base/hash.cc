#include "base/hash.h"

// Most keys are a few bytes, for which a call into the shared library costs as much as the hash.
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tailrace {

uint64_t HashBytes(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace tailrace
