#pragma once

#include <memory>
#include <optional>
#include <string>

#include "connectors/compression.h"
#include "connectors/sink_writer.h"

namespace tailrace {

enum class Guarantee : uint8_t { kExactlyOnce, kAtLeastOnce };

// Where the bytes of a sink with a single file go. It does the sink's part in recovery: see SinkWriter.
class Outlet : public OutputFile {
 public:
  // Whether Seal would give something.
  virtual bool Holds() const { return false; }
  // What has been written so far must end with a step.
  virtual Handover Seal() { return {}; }
  virtual SinkCut Cut() { return {}; }

  int64_t steps_written = 0;
  bool has_start = false;  // An earlier run has written the header, and its reader is the same.
};

// The most bytes that an outlet keeps in memory for one handover.
inline constexpr size_t kMostHeldBytes = size_t{32} << 20;

// What tells where the records of a file end.
struct Framing {
  Compression compression = Compression::kNone;
  bool has_quotes = false;  // Between which a line end is text.
};

// Throws if the file is not as the history left it.
std::unique_ptr<Outlet> OpenFileOutlet(const std::string& path, Guarantee guarantee, Framing framing,
                                       const SinkWorld& world, const std::optional<SinkHistory>& history);
// For what cannot be read back, and for any file when nothing is recovered.
std::unique_ptr<Outlet> OpenPipeOutlet(const std::string& path, Guarantee guarantee, const SinkWorld& world,
                                       const std::optional<SinkHistory>& history);

}  // namespace tailrace
