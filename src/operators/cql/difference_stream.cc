#include <algorithm>

#include "operators/cql/derive.h"
#include "operators/instants/by_instant.h"
#include "state/row_set.h"

namespace tailrace {
namespace {

// ISTREAM and DSTREAM: the changes of each instant are netted, and those of one sign become rows, in order of value.
// State: the net changes of the instant that is not complete.
//   ISTREAM   in:  1: a:+1   2: a:-1, b:+1, a:+1   3: b:-1
//             out: (1, a)    (2, b)                none
class DifferenceStream final : public Junction {
 public:
  explicit DifferenceStream(const Wiring& wiring)
      : Junction(wiring),
        plan_(wiring.plan),
        sign_(plan_.As<DeriveNode>()->kind == StreamOperator::kIstream ? 1 : -1),
        order_(LeadingColumns(plan_.columns.size())),
        open_changes_(context_.State().Create<RowSet>(TypesOf(wiring.InputColumns()))),
        open_instant_(context_.State().Create<Cell>(kDawn).value),
        last_spoken_(context_.State().Create<Cell>(kDawn).value) {}

 private:
  // Whole instants, in several slices.
  using Job = Wave;

  void Consume(size_t /*input*/, Wave wave) override {
    if (ProgressOf(0).instant == kNever) return;
    const size_t rows = CountRows(wave);
    const int64_t last = InstantsOf(wave.back()).back();
    std::vector<Job> jobs;
    Job open;
    if (last > open_instant_) open = TakeOpenChanges();
    for (Batch& batch : wave) {
      const std::span<const int64_t> instants = InstantsOf(batch);
      const size_t closed = std::ranges::lower_bound(instants, instants.back()) - instants.begin();
      if (closed > 0) open.push_back(batch.Slice(0, closed));
      if (instants.back() > std::exchange(open_instant_, instants.back())) jobs.push_back(std::exchange(open, {}));
      open.push_back(batch.Slice(closed, batch.rows - closed));
    }
    // What the query gives on empty windows is no change.
    for (size_t i = 0; i < open.size() && last != kDawn; ++i) open_changes_.Apply(open[i]);
    Speak(jobs, rows);
  }

  void Advance() override {
    const int64_t instant = ProgressOf(0).instant;
    if (open_instant_ < instant) Speak({{TakeOpenChanges()}}, 0);
    next_.Advance(DerivedProgress(plan_, instant, last_spoken_));
  }

  Job TakeOpenChanges() {
    if (open_changes_.Empty()) return {};
    Batch changes = open_changes_.TakeBefore(kNever);
    changes.instants = IntegerColumn(open_instant_, changes.rows);
    return {std::move(changes)};
  }

  void Speak(std::span<const Job> jobs, size_t rows) {
    Wave out(jobs.size());
    context_.Workers().For(jobs.size(), rows, [&](size_t i) {
      if (!jobs[i].empty()) out[i] = Net(Batch::Concat(jobs[i]));
    });
    for (const Batch& batch : out) {
      if (batch.rows > 0) last_spoken_ = batch.columns[0].Get<int64_t>(batch.rows - 1);
    }
    EmitPieces(out);
  }

  Batch Net(Batch changes) const {
    const std::span<const int64_t> instants = InstantsOf(changes);
    const size_t initial = std::ranges::upper_bound(instants, kDawn) - instants.begin();
    changes = changes.Slice(initial, changes.rows - initial);
    changes.columns.insert(changes.columns.begin(), std::exchange(changes.instants, {}).As(plan_.columns[0].type));
    const Grouped sorted = SortAndGroup(changes, order_);
    RowList rows;
    std::vector<int64_t> weights;
    int64_t sum = 0;
    for (size_t i = 0; i < changes.rows; ++i) {
      sum += changes.Weight(sorted.rows[i]) * sign_;
      if (i + 1 < changes.rows && sorted.ties_with_previous[i + 1] != 0) continue;
      if (sum > 0) {
        rows.push_back(sorted.rows[i]);
        weights.push_back(sum);
      }
      sum = 0;
    }
    changes.weights = {};
    changes.provenance = {};
    Batch net = changes.Take(rows);
    if (std::ranges::any_of(weights, [](int64_t weight) { return weight > 1; })) net.weights = IntegerColumn(weights);
    return net;
  }

  const Plan& plan_;
  int64_t sign_;
  std::vector<SortKey> order_;
  RowSet& open_changes_;
  int64_t& open_instant_;
  int64_t& last_spoken_;
};

}  // namespace

std::unique_ptr<Junction> MakeDerive(const Wiring& wiring) {
  if (wiring.plan.As<DeriveNode>()->kind == StreamOperator::kRstream) return MakeRstream(wiring);
  return std::make_unique<DifferenceStream>(wiring);
}

}  // namespace tailrace
