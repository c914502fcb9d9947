#include "engine/dataflow.h"

#include <algorithm>

#include "data/value_text.h"
#include "engine/feed.h"
#include "engine/rejected.h"
#include "operators/error_output.h"
#include "state/row_set.h"

namespace tailrace {

// Notes when the output has ended.
class Dataflow::End final : public Consumer {
 public:
  explicit End(Dataflow& dataflow) : dataflow_(dataflow) {}
  void Consume(Wave wave) override { dataflow_.output_->Consume(std::move(wave)); }
  void Advance(const Progress& progress) override {
    dataflow_.finished_ = progress.ended;
    dataflow_.output_->Advance(progress);
  }

 private:
  Dataflow& dataflow_;
};

Dataflow::Dataflow(std::string name, PlanPtr plan, std::shared_ptr<Output> output, Runtime& runtime)
    : name_(std::move(name)),
      plan_(std::move(plan)),
      output_(std::move(output)),
      runtime_(runtime),
      started_at_(runtime.now) {
  Build();
}

Dataflow::~Dataflow() { Detach(); }

void Dataflow::Build() {
  operators_.clear();
  provisional_.clear();
  state_ = std::make_unique<StateStore>();
  output_->CreateState(*state_);
  operators_.push_back(std::make_unique<End>(*this));
  for (const Plan* plan = plan_.get(); !plan->inputs.empty(); plan = plan->Input().get()) {
    operators_.push_back(MakeOperator({*plan, *this, *operators_.back()}));
  }
}

void Dataflow::Restart() {
  const std::string saved = state_->Save();
  Build();
  state_->Restore(saved);
}

void Dataflow::Attach() {
  Source* source = SourceOf(*plan_);
  if (source == nullptr) return RunOnce();
  feed_ = source->CurrentFeed();
  attached_ = true;
  if (feed_ && Scan().on_time) feed_->CountReliance(1);
  source->Attach(*this);
}

void Dataflow::Detach() {
  if (!std::exchange(attached_, false)) return;
  if (feed_ && Scan().on_time) feed_->CountReliance(-1);
  SourceOf(*plan_)->Detach(*this);
}

void Dataflow::RunOnce() {
  const auto* values = plan_->Leaf().As<ValuesNode>();
  Load(values != nullptr ? Wave{values->rows} : SourceOf(*plan_)->Contents().value());
  Advance({.ended = true});
}

void Dataflow::Load(const Wave& contents) {
  Wave wave;
  size_t rows = 0;
  for (const Batch& batch : contents) {
    if (plan_->Leaf().As<ScanNode>() != nullptr && Scan().on_time) RejectStoredLateRows(batch);
    for (size_t begin = 0; begin < batch.rows; begin += kBatchRows) {
      rows += wave.emplace_back(batch.Slice(begin, std::min(kBatchRows, batch.rows - begin))).rows;
      if (rows < kWaveRows) continue;
      Consume(std::exchange(wave, {}));
      rows = 0;
    }
  }
  Consume(std::move(wave));
}

// When a view stored these, no query may have relied on event time yet, and then nothing has reported them.
void Dataflow::RejectStoredLateRows(const Batch& rows) {
  const Relation& view = *Scan().relation;
  const std::vector<std::string> names = NamesOf(SchemaOf(view.columns));
  Batch visible = rows;
  visible.columns.pop_back();
  for (size_t row = 0; row < rows.rows; ++row) {
    if (!rows.columns.back().Get<bool>(row)) continue;
    const Rejection rejection{Rejection::Reason::kLate, "",
                              Error(sqlstate::kDataException, "a row of \"{}\" was late when it arrived", view.name),
                              RowText(visible, names, row)};
    if (SourceOf(*plan_)->CurrentFeed()->Stream().fail_on_late) ThrowRejection(name_, rejection);
    runtime_.rejected.Add(name_, rejection);
  }
}

Batch Dataflow::Select(const Batch& rows) const {
  const auto* scan = plan_->Leaf().As<ScanNode>();
  if (scan == nullptr) return rows;
  Batch selected = rows.Project(scan->columns);
  if (!scan->on_time) return selected;
  const bool* late = rows.columns[scan->relation->columns.size()].Values<bool>();
  if (std::memchr(late, 1, rows.rows) == nullptr) return selected;
  RowList on_time;
  for (uint32_t row = 0; row < rows.rows; ++row) {
    if (!late[row]) on_time.push_back(row);
  }
  return selected.Take(on_time);
}

void Dataflow::Consume(Wave wave) {
  if (finished_) return;
  for (Batch& batch : wave) batch = Select(batch);
  std::erase_if(wave, [](const Batch& batch) { return batch.rows == 0; });
  if (!wave.empty()) operators_.back()->Consume(std::move(wave));
}

void Dataflow::Advance(const Progress& progress) {
  if (finished_) return;
  wake_time_ = kNever;
  const Plan& leaf = plan_->Leaf();
  Progress selected{std::vector<int64_t>(leaf.columns.size(), kNever), progress.ended};
  for (size_t i = 0; i < leaf.columns.size() && !progress.ended; ++i) {
    selected.watermarks[i] = leaf.columns[i].time.IsBounded() ? progress.Of(Scan().columns[i]) : kDawn;
  }
  operators_.back()->Advance(selected);
}

void Dataflow::Reject(const Rejection& rejection) {
  if (finished_) return;
  if (!attached_ || fails_as_a_whole_)
    throw rejection.position.empty() ? rejection.error : rejection.error.In(rejection.position);
  if (feed_ && feed_->ErrorPolicy() == OnError::kFail) ThrowRejection(name_, rejection);
  // The error of a query on tailrace.rejected must not come back to it.
  runtime_.rejected.Add(name_, rejection, /*publish=*/feed_ != nullptr);
}

std::vector<Rejection> Dataflow::ProvisionalErrors() const {
  std::vector<Rejection> rejections;
  for (RowSet* errors : provisional_) {
    const Batch rows = ExpandWeights(errors->Rows());
    for (size_t row = 0; row < rows.rows; ++row) rejections.push_back(ErrorOutput::ToRejection(rows, row));
  }
  return rejections;
}

}  // namespace tailrace
