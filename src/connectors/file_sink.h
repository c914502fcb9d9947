#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/options.h"
#include "connectors/outlet.h"
#include "connectors/sink_writer.h"

namespace tailrace {

// What a new sink does about the files that another has left in its folder.
enum class IfExists : uint8_t { kFail, kReplace, kAppend };

struct FolderOptions {
  std::vector<std::string> partition_by;
  uint64_t roll_size;  // Before packing.
  int64_t roll_interval;
  IfExists if_exists;
};

// The options of a file sink, checked, so that a slip is found before the file is emptied.
struct FileSink {
  static std::vector<std::string> OptionNames();

  FileSink(const Options& options, const TimeZone& zone, bool escapes_by_default);

  // Throws if it cannot write these.
  void CheckColumns(const Schema& schema) const;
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
  std::optional<FolderOptions> folder;  // If it writes many files.
};

}  // namespace tailrace
