#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "connectors/options.h"
#include "connectors/sink_writer.h"
#include "engine/feed.h"
#include "storage/archive.h"

namespace tailrace {

// The option `retain`. One of the two is set.
struct Retention {
  static Retention Of(const Options& options, const StreamDefinition& stream);

  std::optional<int64_t> age;
  std::optional<uint64_t> bytes;
};

// Opens the archive of the stream that is being defined. A new one starts at position `first`.
std::shared_ptr<Archive> OpenArchive(const Retention& retention, uint64_t first, Runtime& runtime);

// Writes the rows of a feed, with their late marks, to that archive, and lets old ones go. With a data folder it takes
// part in checkpoints as a sink does. What came after the last one is cut off on opening, and the replay gives it
// again.
class Archiver final : public SinkWriter {
 public:
  Archiver(std::shared_ptr<Archive> archive, const Retention& retention, std::shared_ptr<const Feed> feed,
           Runtime& runtime);
  ~Archiver() override;

  void Expire();

  void Write(const Wave& wave) override;
  void EndStep() override { Expire(); }
  void End() override { Expire(); }
  void Release() override { Expire(); }
  int64_t ReleaseTime() const override;

  std::optional<Handover> Seal() override;
  SinkCut Cut(bool last) override;
  int64_t StepsWritten() const override { return 0; }

 private:
  void WriteByEventTime(const Batch& batch);
  int64_t EndOfPeriod(int64_t time) const;
  int64_t Cutoff() const;
  void DateFilesOnce();
  void Attempt(const std::function<void()>& work);
  Errand FailingErrand() const;

  std::shared_ptr<Archive> archive_;
  std::optional<int64_t> age_;
  std::shared_ptr<const Feed> feed_;
  Runtime& runtime_;
  int64_t number_ = 0;  // In a data folder.
  bool has_dated_files_ = false;
  std::optional<Error> failure_;
};

}  // namespace tailrace
