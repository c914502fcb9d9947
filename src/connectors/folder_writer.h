#pragma once

#include "connectors/file_sink.h"

namespace tailrace {

// For a sink that has FolderOptions. See FileSink::Start.
std::unique_ptr<SinkWriter> StartFolderWriter(const FileSink& sink, const Schema& schema, const SinkWorld& world,
                                              const std::optional<SinkHistory>& history);

}  // namespace tailrace
