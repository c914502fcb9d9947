#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/options.h"
#include "connectors/outlet.h"
#include "connectors/sink_writer.h"

namespace tailrace {

// The options of a file sink, checked, so that a slip is found before the file is emptied.
struct FileSink {
  static std::vector<std::string> OptionNames();

  FileSink(const Options& options, const TimeZone& zone, bool escapes_by_default);

  // Without a history, it empties the file. With one, it throws if the file is not as that left it.
  std::unique_ptr<SinkWriter> Start(const Schema& schema, const SinkWorld& world,
                                    const std::optional<SinkHistory>& history) const;
  // For rows that are written once and for all.
  std::unique_ptr<RowWriter> Open(const Schema& schema, std::unique_ptr<OutputFile> file, Parallel& workers) const;
  std::unique_ptr<Encoder> MakeEncoder(const Schema& schema) const;

  std::string path;
  bool json;
  Compression compression;
  EncoderOptions encoding;
  Guarantee guarantee;
};

}  // namespace tailrace
