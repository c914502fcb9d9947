#pragma once

#include <string>
#include <vector>

#include "server/http/request.h"

namespace tailrace::http {

// Throws unless Unpack can undo the request's Content-Encoding.
void CheckContentEncoding(const Head& head);

// Undoes gzip or zstd, which it knows by the first bytes. The limit is on what comes out.
ByteBuffer Unpack(ByteBuffer body, size_t most_bytes);

}  // namespace tailrace::http
