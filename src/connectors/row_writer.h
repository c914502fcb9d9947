#pragma once

#include "base/calendar.h"
#include "base/file.h"
#include "base/parallel.h"
#include "connectors/compression.h"
#include "connectors/options.h"
#include "formats/encoder.h"

namespace tailrace {

// Where the rows of a result or a sink go. They have no weights.
class RowWriter {
 public:
  virtual ~RowWriter() = default;
  virtual void Write(const Wave& wave) = 0;
  virtual void EndStep() {}
  // The engine is about to wait, or to stop: nothing may be held back.
  virtual void Release() {}
  // When it wants Release to be called even if nothing happens.
  virtual int64_t ReleaseTime() const { return kNever; }
  virtual void End() {}
  // In place of that, if its query has been set aside.
  virtual void Fail(const Error& /*error*/) {}
};

// Keeps the rows in `into`.
std::unique_ptr<RowWriter> MakeCollectingWriter(std::shared_ptr<Wave> into);

std::unique_ptr<RowWriter> MakeEncodingWriter(std::unique_ptr<Encoder> encoder, std::unique_ptr<OutputFile> file,
                                              Compression compression, Parallel& workers);

}  // namespace tailrace
