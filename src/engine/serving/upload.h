#pragma once

#include <memory>

#include "base/file.h"
#include "engine/serving/connection.h"
#include "engine/upload_keys.h"

namespace tailrace {

// Has the upload as its one file.
std::unique_ptr<FileSystem> FilesOf(std::shared_ptr<const Upload> upload);

// What is remembered of an upload that has an idempotency key, but for its rows. Each user has keys of their own.
UploadKeys::Entry IdentifyUpload(const Upload& upload, const ast::Copy& copy, const Identity& identity);

}  // namespace tailrace
