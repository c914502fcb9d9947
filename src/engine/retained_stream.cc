#include "engine/retained_stream.h"

#include <algorithm>
#include <utility>

#include "engine/outputs.h"
#include "engine/session.h"
#include "plan/late_rows.h"
#include "plan/optimize.h"

namespace tailrace {

RetainedStream::RetainedStream(StreamDefinition definition, const Options& options, Runtime& runtime)
    : Stream(std::move(definition), runtime), retention_(Retention::Of(options, Definition())) {}

void RetainedStream::StartArchiving(CatalogEntry& entry, Session& session) {
  entry.running_plan = MarksLateRows() ? WithLateMark(entry.plan) : entry.plan;
  if (session.OnlyChecks()) return;
  std::shared_ptr<Archive> archive = OpenArchive(retention_, CurrentFeed()->RowsTaken() + 1, session.runtime);
  auto archiver = std::make_unique<Archiver>(archive, retention_, CurrentFeed(), session.runtime);
  archiver_ = archiver.get();
  entry.dataflow = session.scheduler.StartShared(
      name, entry.running_plan,
      MakeRowOutput(*entry.running_plan, Envelope::kAppend, std::move(archiver), session.runtime));
  // Rows of an earlier run grow old even if no other comes.
  session.runtime.unreleased.try_emplace(entry.dataflow->Number(), entry.dataflow.get());
  archiving_ = entry.dataflow;
  archive_ = std::move(archive);
}

RowCursor RetainedStream::Read(const ReadRequest& request) {
  if (!request.snapshot) CheckIsArchiving();
  Expire();
  return ReadFrom(FirstPosition());
}

RowCursor RetainedStream::ReadFrom(uint64_t position) const {
  return archive_ ? archive_->Read(position, kBatchRows) : ReadBatches({});
}

void RetainedStream::Expire() {
  if (!archiving_.expired()) archiver_->Expire();
}

bool RetainedStream::LacksRows() {
  Expire();
  return FirstPosition() > 1;
}

void RetainedStream::CheckIsArchiving() const {
  if (!archiving_.expired()) archiving_.lock()->CheckNotSetAside();
}

PlanPtr AsSnapshotWithArchives(const PlanPtr& plan) {
  const auto is_retained = [](const Stream* stream) { return stream->Definition().is_retained; };
  if (std::ranges::none_of(StreamsOf(*plan), is_retained)) return AsSnapshot(plan);
  return Transform(AsSnapshot(plan), [](const PlanPtr& node) {
    if (dynamic_cast<const RetainedStream*>(SourceOf(*node)) == nullptr) return node;
    ScanNode snapshot = *node->As<ScanNode>();
    snapshot.snapshot = true;
    return MakePlan(std::move(snapshot));
  });
}

bool ReadsExpiredRows(const Plan& plan) {
  return std::ranges::any_of(StreamsOf(plan), [](Stream* stream) {
    auto* retained = dynamic_cast<RetainedStream*>(stream);
    return retained != nullptr && retained->LacksRows();
  });
}

}  // namespace tailrace
