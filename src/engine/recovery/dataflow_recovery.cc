// What a checkpoint has of a dataflow besides its containers, and how that is put back.

#include <algorithm>

#include "base/hash.h"
#include "engine/dataflow.h"
#include "engine/recovery/keeper.h"
#include "engine/routing/publisher.h"
#include "engine/sharing/fragment.h"

namespace tailrace {

void ThrowMisfit(const std::string& name) {
  throw Error(sqlstate::kWrongState, "the saved state of \"{}\" does not fit the plan that it has now", name);
}

uint64_t Dataflow::Layout() const {
  ByteWriter out;
  Serialize(out, inlets_.size(), piece_.links.size(), state_->Containers().size());
  for (const Graph::Meter& meter : Meters()) {
    Serialize(out, meter.end_container - meter.first_container);
    for (const PlanColumn& column : meter.node.columns) Serialize(out, column.type.Name());
  }
  return HashBytes(out.Bytes());
}

DataflowRecord Dataflow::Save() const {
  DataflowRecord record{.layout = Layout(),
                        .output = output_->Save(),
                        .started_at = started_at_,
                        .newest = newest_,
                        .timer = timer_,
                        .has_run = has_run_,
                        .is_finished = finished_,
                        .is_abandoned = abandoned_};
  for (const Inlet& inlet : inlets_) record.inlets.push_back(inlet.Save());
  for (const std::unique_ptr<Link>& link : piece_.links) record.links.push_back(link->Save());
  if (failure_) record.failure = SavedError::Of(*failure_);
  return record;
}

void Dataflow::Reattach() {
  const auto& records = runtime_.keeper->Opened().dataflows;
  const auto record = records.find(number_);
  if (record == records.end() || record->second.layout != Layout()) ThrowMisfit(name_);
  for (size_t i = 0; i < inlets_.size(); ++i) inlets_[i].Reattach(record->second.inlets[i]);
  started_ = true;
  is_claimed_ = false;
}

void Dataflow::RestoreWiring(const DataflowRecord& record) {
  for (size_t i = 0; i < inlets_.size(); ++i) inlets_[i].Restore(record.inlets[i]);
  for (size_t i = 0; i < piece_.links.size(); ++i) piece_.links[i]->Restore(record.links[i]);
}

void Dataflow::Restore(const DataflowRecord& record) {
  kept_->Restore(*state_, runtime_.keeper->Opened(), Workers());
  output_->Restore(record.output);
  started_at_ = record.started_at;
  newest_ = record.newest;
  has_run_ = record.has_run;
  finished_ = record.is_finished;
  abandoned_ = record.is_abandoned;
  if (record.failure) failure_ = record.failure->ToError();
  awake_ = false;
  runtime_.agenda.MoveTimer(number_, *this, std::exchange(timer_, record.timer), record.timer);
}

InputRecord Inlet::Save() const {
  return {{progress_}, ended_, attached_, publisher_ != nullptr ? publisher_->RankOf(*this) : 0, was_ended_};
}

void Inlet::Reattach(const InputRecord& record) {
  if (!record.is_attached) return;
  Attach();
  publisher_->SetRank(*this, record.number);
}

void Inlet::Restore(const InputRecord& record) {
  progress_ = record.progress.of;
  ended_ = record.has_ended;
  was_ended_ = record.was_ended;
  if (was_ended_) source_->has_ended_for_some = true;
}

InputRecord Link::Save() const { return {{progress_}, ended_, reader_ != nullptr, source_->GetDataflow().Number()}; }

void Link::Restore(const InputRecord& record) {
  progress_ = record.progress.of;
  ended_ = record.has_ended;
  if (!record.is_attached) Detach();
}

}  // namespace tailrace
