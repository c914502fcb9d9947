#include "engine/outputs.h"

#include <algorithm>

#include "state/row_set.h"

namespace tailrace {
namespace {

class RowOutput final : public Output {
 public:
  RowOutput(const Plan& plan, Envelope envelope, std::unique_ptr<RowWriter> writer, const Runtime& runtime)
      : types_(TypesOf(SchemaOf(plan.columns))),
        append_only_(plan.append_only),
        envelope_(envelope),
        writer_(std::move(writer)),
        runtime_(runtime) {}

  void Consume(Wave wave) override {
    if (envelope_ == Envelope::kAppend) return writer_->Write(wave);
    if (!changes_) changes_.emplace(types_);
    for (const Batch& batch : wave) changes_->Apply(batch);
  }

  void Advance(const Progress& progress) override {
    if (changes_) WriteChanges();
    if (progress.ended) return writer_->End();
    writer_->EndStep();
  }

  void Release() override { writer_->Release(); }

 private:
  void WriteChanges() {
    Batch net = changes_->Rows();
    changes_.reset();
    if (net.rows == 0) return;
    if (!append_only_) {  // By value, since the order in which they came depends on the number of threads.
      RowList order = SortedRows(net, LeadingColumns(types_.size()));
      std::stable_partition(order.begin(), order.end(), [&](uint32_t row) { return net.Weight(row) < 0; });
      net = net.Take(order);
    }
    net.columns.insert(net.columns.begin(), std::exchange(net.weights, {}));
    if (envelope_ == Envelope::kStepsChanges)
      net.columns.insert(net.columns.begin(), IntegerColumn(runtime_.step, net.rows));
    writer_->Write({net});
  }

  std::vector<Type> types_;
  bool append_only_;
  Envelope envelope_;
  std::unique_ptr<RowWriter> writer_;
  const Runtime& runtime_;
  std::optional<RowSet> changes_;  // Of the step in progress.
};

}  // namespace

Schema EnvelopeSchema(const Plan& plan, Envelope envelope) {
  Schema schema = SchemaOf(plan.columns);
  if (envelope != Envelope::kAppend) schema.insert(schema.begin(), {"diff", TypeId::kBigInt});
  if (envelope == Envelope::kStepsChanges) schema.insert(schema.begin(), {"step", TypeId::kBigInt});
  return schema;
}

std::shared_ptr<Output> MakeRowOutput(const Plan& plan, Envelope envelope, std::unique_ptr<RowWriter> writer,
                                      const Runtime& runtime) {
  return std::make_shared<RowOutput>(plan, envelope, std::move(writer), runtime);
}

}  // namespace tailrace
