#include "operators/junction.h"

#include "base/calendar.h"

namespace tailrace {

Junction::Junction(const Wiring& wiring)
    : Emitter(wiring), open_(context_.State().Create<Cell>(std::ssize(wiring.plan.inputs)).value) {
  for (const PlanPtr& input : wiring.plan.inputs) {
    auto& saved = context_.State().Create<SavedProgress>();
    saved.progress.watermarks.assign(input->columns.size(), kDawn);
    ports_.emplace_back(*this, ports_.size(), saved);
  }
}

void Junction::Port::Advance(const Progress& progress) {
  if (saved.progress.ended) return;
  saved.progress = progress;
  if (progress.ended) {
    --junction.open_;
  } else {
    ++junction.arrived_;
  }
  junction.Arrive(input);
  if (junction.arrived_ < junction.open_) return;
  junction.arrived_ = 0;
  junction.Advance();
}

void Junction::SavedProgress::Save(ByteWriter& out) const {
  out.Put(progress.ended);
  out.Put(progress.newest);
  out.Put(progress.instant);
  out.Put<uint64_t>(progress.watermarks.size());
  for (const int64_t watermark : progress.watermarks) out.Put(watermark);
}

void Junction::SavedProgress::Restore(ByteReader& in) {
  progress.ended = in.Get<bool>();
  progress.newest = in.Get<int64_t>();
  progress.instant = in.Get<int64_t>();
  progress.watermarks.resize(in.Get<uint64_t>());
  for (int64_t& watermark : progress.watermarks) watermark = in.Get<int64_t>();
}

bool IsJunction(const Plan& node) {
  return node.inputs.size() > 1 || node.As<RecursiveNode>() != nullptr || node.As<EventClockNode>() != nullptr ||
         node.As<DeriveNode>() != nullptr;
}

std::unique_ptr<Junction> MakeJunction(const Wiring& wiring) {
  if (wiring.plan.As<AsOfNode>() != nullptr) return MakeAsOf(wiring);
  if (wiring.plan.As<UnionNode>() != nullptr) return MakeUnion(wiring);
  if (wiring.plan.As<RecursiveNode>() != nullptr) return MakeRecursion(wiring);
  if (wiring.plan.As<TemporalNode>() != nullptr) return MakeTemporalFilter(wiring);
  TR_CHECK(wiring.plan.As<JoinNode>() != nullptr);
  return MakeJoin(wiring);
}

}  // namespace tailrace
