#pragma once

#include "engine/dataflow.h"
#include "plan/optimize.h"
#include "state/row_buffer.h"
#include "state/row_set.h"

namespace tailrace {

// The output of a dataflow that keeps the result, and the source of those that read it.
class MaterializedView final : public Source, public Output {
 public:
  MaterializedView(std::string view_name, const PlanPtr& bound, Emit emit);

  // What the dataflow is to run.
  const PlanPtr& GetPlan() const { return plan_; }
  void SetFeed(std::shared_ptr<Feed> feed) { feed_ = std::move(feed); }

  void Attach(Dataflow& dataflow) override { readers_.Add(dataflow, *Contents()); }
  void Detach(Dataflow& dataflow) override { readers_.Remove(dataflow); }
  std::optional<Wave> Contents() override {
    return appended_ != nullptr ? appended_->Batches() : Wave{changing_->Rows()};
  }
  std::shared_ptr<Feed> CurrentFeed() override { return feed_; }

  void CreateState(StateStore& state) override;
  void Consume(Wave wave) override;
  void Advance(const Progress& progress) override { readers_.Advance(progress); }

 private:
  PlanPtr plan_;
  std::shared_ptr<Feed> feed_;
  Publisher readers_;
  // One of the two.
  RowBuffer* appended_ = nullptr;
  RowSet* changing_ = nullptr;
};

}  // namespace tailrace
