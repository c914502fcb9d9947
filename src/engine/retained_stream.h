#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "engine/archiver.h"
#include "engine/dataflow.h"
#include "engine/stream.h"

namespace tailrace {

struct CatalogEntry;
struct Session;

// A stream that keeps its rows in an archive. It has one pass, which a dataflow of its own reads into that from the
// start. Any other loads the archive between two steps and then joins the pass, so it has each row once.
class RetainedStream final : public Stream {
 public:
  RetainedStream(StreamDefinition definition, const Options& options, Runtime& runtime);

  // Starts that dataflow, which belongs to the stream's entry.
  void StartArchiving(CatalogEntry& entry, Session& session);

  RowCursor Read(const ReadRequest& request) override;
  // From a position on, which is that of a row that it has or will have.
  RowCursor ReadFrom(uint64_t position) const;

  void Expire();
  // Of the oldest row that it has, and of the next that it gets.
  uint64_t FirstPosition() const { return archive_ ? archive_->FirstPosition() : 1; }
  uint64_t NextPosition() const { return archive_ ? archive_->NextPosition() : 1; }
  // Whether the stream has had rows that the archive has no longer, or has never had.
  bool LacksRows();
  // Throws if rows may have passed the archive by.
  void CheckIsArchiving() const;

 private:
  Retention retention_;
  std::shared_ptr<Archive> archive_;  // Null if the script is only checked.
  std::weak_ptr<Dataflow> archiving_;
  Archiver* archiver_ = nullptr;  // It lives as long as that.
};

// As AsSnapshot, for retained streams too: to all else they are streams, which are not looked up.
PlanPtr AsSnapshotWithArchives(const PlanPtr& plan);

// Whether a dataflow that starts now would lack rows that an older one with this plan has had.
bool ReadsExpiredRows(const Plan& plan);

}  // namespace tailrace
