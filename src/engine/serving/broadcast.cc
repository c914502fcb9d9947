#include "engine/serving/broadcast.h"

#include <algorithm>

#include "engine/stored_relation.h"

namespace tailrace {
namespace {

class AudienceWriter final : public RowWriter {
 public:
  explicit AudienceWriter(std::shared_ptr<Audience> audience) : audience_(std::move(audience)) {}

  void Write(const Wave& wave) override {
    std::erase_if(*audience_, [](const std::shared_ptr<Mailbox>& mailbox) { return mailbox->IsClosed(); });
    if (audience_->empty()) throw Error(sqlstate::kLimitExceeded, "its subscriber had fallen too far behind");
    Wave kept;
    for (const Batch& batch : wave) kept.push_back(batch.Detach());
    const size_t bytes = Mailbox::BytesOf(kept);
    for (const std::shared_ptr<Mailbox>& mailbox : *audience_) mailbox->Post(kept, bytes);
  }

  void End() override {
    for (const std::shared_ptr<Mailbox>& mailbox : *audience_) mailbox->End();
  }

  void Fail(const Error& error) override {
    for (const std::shared_ptr<Mailbox>& mailbox : *audience_) mailbox->Fail(error);
  }

 private:
  std::shared_ptr<Audience> audience_;
};

// Nothing unless the plan only picks columns of a table or a view.
std::optional<std::pair<const Source*, ColumnList>> PickedColumns(const Plan& plan) {
  const auto* map = plan.As<MapNode>();
  const Plan& leaf = map != nullptr ? *plan.Input() : plan;
  const auto* source = dynamic_cast<const StoredRelation*>(SourceOf(leaf));
  if (source == nullptr || leaf.As<ScanNode>()->on_time || (map != nullptr && map->filter)) return std::nullopt;
  const ColumnList& scanned = leaf.As<ScanNode>()->columns;
  if (map == nullptr) return std::pair(source, scanned);
  ColumnList picked;
  for (const ExprPtr& output : map->outputs) {
    if (!output->IsColumn()) return std::nullopt;
    picked.push_back(scanned[output->column]);
  }
  return std::pair(source, picked);
}

}  // namespace

std::unique_ptr<RowWriter> MakeAudienceWriter(std::shared_ptr<Audience> audience) {
  return std::make_unique<AudienceWriter>(std::move(audience));
}

std::shared_ptr<Broadcast> Broadcasts::Join(std::shared_ptr<Dataflow> query, std::shared_ptr<Audience> audience,
                                            bool shows_changes) {
  auto own = std::make_shared<Broadcast>(Broadcast{std::move(query), std::move(audience)});
  const auto picked = PickedColumns(own->query->GetPlan());
  if (!shows_changes || !picked || own->query->Finished()) return own;
  std::erase_if(running_, [](const auto& known) { return known.second.expired(); });
  std::shared_ptr<Broadcast> running = running_[*picked].lock();
  if (!running || running->query->Finished()) {
    running_[*picked] = own;
    return own;
  }
  running->audience->push_back(own->audience->front());
  return running;
}

}  // namespace tailrace
