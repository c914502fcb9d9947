#pragma once

#include <memory>
#include <string>

#include "base/time_zone.h"
#include "data/batch.h"

// Columns to bytes. Weights are not looked at: the caller has turned them into rows or into a column.
namespace tailrace {

struct EncoderOptions {
  bool header = true;
  char delimiter = ',';
  std::string null;  // CSV: how NULL is written. Text that reads the same is quoted.
  TimeZone zone;
  bool escape_formulas = false;  // CSV: an apostrophe goes before text that a spreadsheet would run.
};

class Encoder {
 public:
  virtual ~Encoder() = default;
  // What comes before the rows, even if there are none.
  virtual void Begin(std::string& /*out*/) {}
  virtual void Encode(const Batch& batch, std::string& out) = 0;
  // Whether Encode may be called for several batches at once.
  virtual bool IsStateless() const { return true; }
  // The engine is about to wait for input: rows that were held back must come out now.
  virtual void Release(std::string& /*out*/) {}
  virtual void End(std::string& /*out*/) {}
};

std::unique_ptr<Encoder> MakeCsvEncoder(Schema schema, EncoderOptions options);
std::unique_ptr<Encoder> MakeJsonEncoder(Schema schema, EncoderOptions options);

}  // namespace tailrace
