#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "connectors/sink_writer.h"
#include "engine/runtime.h"

namespace tailrace {

using SinkOpener = std::function<std::unique_ptr<SinkWriter>(std::optional<SinkHistory>)>;

// The writer of the sink that is being defined, in an engine with a data folder. It takes part in every checkpoint,
// and is not given the rows of a replayed step that it has already.
//
// If a sink of an earlier run cannot be opened, as when its file has been changed, that is an error only once it has
// rows to write. So it can still be dropped.
std::unique_ptr<RowWriter> KeepSink(const SinkOpener& open, const std::function<void(const std::string&)>& notice,
                                    Runtime& runtime);

// Stands in for a file in a test. `rows` outlives the engine.
std::unique_ptr<SinkWriter> MakeMemorySink(std::shared_ptr<Wave> rows, const std::optional<SinkHistory>& history);

}  // namespace tailrace
