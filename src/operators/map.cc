#include <algorithm>

#include "operators/adaptive_filter.h"
#include "operators/error_output.h"

namespace tailrace {
namespace {

// WHERE and the select list: out = project(filter(in)). Weights and instants pass through.
// State: none, but for errors that may yet be retracted.
class Map final : public Operator {
 public:
  explicit Map(const Wiring& wiring)
      : Operator(wiring),
        node_(*wiring.plan.As<MapNode>()),
        input_(*wiring.plan.Input()),
        errors_(input_, wiring.context) {
    std::vector<ExprPtr> all = node_.outputs;
    all.push_back(node_.filter);
    repeated_ = FindRepeated(all);
    computes_ = node_.filter || !std::ranges::all_of(node_.outputs, [](const ExprPtr& e) { return e->IsColumn(); });
    if (node_.filter) filter_.emplace(node_.filter, context_.Now(), context_.AdaptsFilters());
  }

  void Consume(Wave wave) override {
    if (filter_) filter_->Prepare(wave);
    std::vector<Result> results(wave.size());
    context_.Workers().For(wave.size(), computes_ ? CountRows(wave) : 0,
                           [&](size_t i) { results[i] = Apply(std::move(wave[i])); });
    Wave out;
    for (Result& result : results) {
      if (result.failures.errors.empty()) {
        if (result.batch.rows > 0) out.push_back(std::move(result.batch));
        continue;
      }
      // The rows before a failure go first, so that where a run stops does not depend on the size of a batch.
      out.push_back(result.batch.Slice(0, result.rows_before_failure));
      Emit(std::exchange(out, {}));
      errors_.Report(result.failures);
      out.push_back(result.batch.Slice(result.rows_before_failure, result.batch.rows - result.rows_before_failure));
    }
    Emit(std::move(out));
  }

  void Advance(const Progress& progress) override {
    errors_.Advance(progress);
    Progress mapped{.ended = progress.ended};
    for (const ExprPtr& output : node_.outputs) {
      mapped.watermarks.push_back(output->IsColumn() ? progress.Of(output->column) : kDawn);
    }
    next_.Advance(mapped);
  }

  std::vector<std::string> Observations() const override {
    return filter_ ? filter_->Describe(NamesOf(input_.columns)) : std::vector<std::string>();
  }

 private:
  struct Result {
    Batch batch;
    Failures failures;
    size_t rows_before_failure = 0;
  };

  Result Apply(Batch input) {
    Evaluator evaluator(input, context_.Now(), &repeated_);
    RowList kept;
    Selection rows = AllRows(input.rows);
    if (filter_) rows = kept = filter_->Apply(input, evaluator);
    if (rows.empty() && evaluator.Failures() == 0) return {};

    Result result{.batch = input.Project({})};
    for (const ExprPtr& output : node_.outputs) {
      const Column column = evaluator.Evaluate(*output, rows);
      result.batch.columns.push_back(column.Size() == 1 ? column.Repeat(input.rows) : column);
    }
    if (std::vector<RowError> errors = evaluator.TakeErrors(); !errors.empty()) {
      rows = kept = Difference(rows, FailedRows(errors));
      result.rows_before_failure = std::ranges::lower_bound(rows, errors[0].row) - rows.begin();
      result.failures = {std::move(input), std::move(errors)};
    }
    if (rows.size() < result.batch.rows) result.batch = result.batch.Take(rows);
    return result;
  }

  const MapNode& node_;
  const Plan& input_;
  std::optional<AdaptiveFilter> filter_;
  ErrorOutput errors_;
  RepeatedExprs repeated_;
  bool computes_;
};

}  // namespace

std::unique_ptr<Consumer> MakeMap(const Wiring& wiring) { return std::make_unique<Map>(wiring); }

}  // namespace tailrace
