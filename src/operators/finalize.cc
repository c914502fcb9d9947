#include "operators/operator.h"
#include "state/row_set.h"

namespace tailrace {
namespace {

// Nets changes, and gives what is left of them once a watermark or the end of the input rules out more.
// State: the rows that are not final yet.
//   in:  (w1, 1):+1   (w1, 1):-1, (w1, 2):+1   watermark passes w1
//   out: none         none                     (w1, 2)
class Finalize final : public Operator {
 public:
  explicit Finalize(const Wiring& wiring)
      : Operator(wiring),
        closing_(ClosingColumn(wiring.InputColumns(), wiring.InputColumns().size())),
        rows_(context_.State().Create<RowSet>(TypesOf(SchemaOf(wiring.InputColumns())), closing_)),
        order_(LeadingColumns(wiring.InputColumns().size())) {
    if (closing_) order_.insert(order_.begin(), {*closing_});
  }

  void Consume(Wave wave) override {
    for (const Batch& batch : wave) rows_.Apply(batch);
  }

  void Advance(const Progress& progress) override {
    for (Batch final; (final = rows_.TakeBefore(progress.Of(closing_))).rows > 0;) {
      Emit(ExpandWeights(Sorted(final, order_)));
    }
    if (closing_) NoteWait(rows_.FirstPane());
    next_.Advance(progress);
  }

 private:
  std::optional<size_t> closing_;
  RowSet& rows_;
  std::vector<SortKey> order_;
};

}  // namespace

std::unique_ptr<Consumer> MakeFinalize(const Wiring& wiring) { return std::make_unique<Finalize>(wiring); }

}  // namespace tailrace
