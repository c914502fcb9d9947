#include <algorithm>
#include <bit>

#include "functions/evaluator.h"
#include "operators/junction.h"
#include "state/row_index.h"

namespace tailrace {
namespace {

// For each value, the first instant at which the bound's time has reached it, by bisection on all rows at once.
void Bisect(const Expr& time, std::span<int64_t> values) {
  constexpr int64_t kLatest = Midnight({10000, 1, 1});
  const ExprPtr at_guess = Rewrite(std::make_shared<Expr>(time), [](const ExprPtr& node) {
    return node->kind == Expr::Kind::kNow ? MakeColumnRef(0, node->type) : nullptr;
  });
  std::vector<int64_t> before(values.size(), -1);  // The clock is never before 1970.
  std::vector<int64_t> guesses(values.size());
  for (auto step = static_cast<int64_t>(std::bit_floor<uint64_t>(kLatest)); step > 0; step /= 2) {
    for (size_t i = 0; i < values.size(); ++i) guesses[i] = std::min(before[i] + step, kLatest);
    const Batch batch{values.size(), {IntegerColumn(guesses).As(TypeId::kTimestampTz)}};
    Evaluator evaluator(batch, /*now=*/0);
    const Column times = evaluator.Evaluate(*at_guess, AllRows(batch.rows));
    for (size_t i = 0; i < values.size(); ++i) {
      if (!times.IsNull(i) && times.Get<int64_t>(i) < values[i]) before[i] = guesses[i];
    }
  }
  for (size_t i = 0; i < values.size(); ++i) values[i] = before[i] == kLatest ? kNever : before[i] + 1;
}

// WHERE on the clock: a row is in the output from one instant until another, which its values give.
// State: the rows that will enter or leave, by when. A row that has left is not kept, and its deletion is ignored.
//   ts > now() - 10   in:  at 3, (ts 2):+1   at 11   at 12
//                     out: (ts 2):+1         none    (ts 2):-1
class TemporalFilter final : public Junction {
 public:
  explicit TemporalFilter(const Wiring& wiring)
      : Junction(wiring),
        node_(*wiring.plan.As<TemporalNode>()),
        width_(wiring.plan.columns.size()),
        entering_(CreateIndex(wiring.plan, width_)),
        leaving_(CreateIndex(wiring.plan, width_ + 1)),
        next_due_(context_.State().Create<Cell>(kNever).value) {}

 private:
  // Stored rows have two more columns: when they enter and when they leave.
  RowIndex& CreateIndex(const Plan& plan, size_t time) {
    std::vector<Type> types = TypesOf(plan.columns);
    types.resize(width_ + 2, TypeId::kBigInt);
    return context_.State().Create<RowIndex>(RowFormat(std::move(types), {&time, 1}), RowIndex::Options{.timer = time});
  }

  void Consume(size_t /*input*/, Wave wave) override {
    CatchUp();
    for (Batch& batch : wave) batch = Place(WithSpans(std::move(batch)));
    entering_.Reclaim();
    leaving_.Reclaim();
    Emit(std::move(wave));
  }

  void Advance() override {
    CatchUp();
    context_.WakeAt(next_due_);
    next_.Advance({std::vector<int64_t>(width_, kDawn), AllEnded()});
  }

  Batch WithSpans(Batch batch) const {
    std::vector<int64_t> from(batch.rows, kDawn);
    std::vector<int64_t> until(batch.rows, kNever);
    std::vector<int64_t> instants(batch.rows);
    for (const ClockBound& bound : node_.bounds) {
      const Column& values = batch.columns[bound.column];
      for (size_t row = 0; row < batch.rows; ++row) {
        const int64_t value = values.IsNull(row) ? 0 : values.Get<int64_t>(row);
        instants[row] = value + (bound.inclusive ? 0 : 1) - bound.shift.value_or(0);
      }
      if (!bound.shift) Bisect(*bound.time, instants);
      for (size_t row = 0; row < batch.rows; ++row) {
        if (bound.enters) from[row] = std::max(from[row], instants[row]);
        if (!bound.enters) until[row] = std::min(until[row], instants[row]);
        if (values.IsNull(row)) until[row] = kDawn;
      }
    }
    batch.columns.insert(batch.columns.end(), {IntegerColumn(from), IntegerColumn(until)});
    return batch;
  }

  // Stores the rows that have something ahead of them, and gives those that are in the output now.
  Batch Place(const Batch& batch) {
    const auto* from = batch.columns[width_].Values<int64_t>();
    const auto* until = batch.columns[width_ + 1].Values<int64_t>();
    const int64_t now = context_.StepTime();
    RowList early;
    RowList shown;
    RowList passing;
    for (uint32_t row = 0; row < batch.rows; ++row) {
      if (until[row] <= std::max(now, from[row])) continue;
      const bool is_early = from[row] > now;
      (is_early ? early : shown).push_back(row);
      if (!is_early && until[row] != kNever) passing.push_back(row);
      next_due_ = std::min(next_due_, is_early ? from[row] : until[row]);
    }
    Store(entering_, batch.Take(early));
    Store(leaving_, batch.Take(passing));
    return batch.Project(ColumnRange(0, width_)).Take(shown);
  }

  static void Store(RowIndex& index, const Batch& rows) {
    if (rows.rows > 0) index.Add(index.Format().Pack(rows), rows);
  }

  void CatchUp() {
    if (next_due_ > context_.StepTime()) return;
    Emit(TakeDue(leaving_, -1).Project(ColumnRange(0, width_)));
    Emit(Place(TakeDue(entering_, 1)));
    next_due_ = std::min(entering_.FirstTimer(), leaving_.FirstTimer());
  }

  Batch TakeDue(RowIndex& index, int64_t sign) {
    const std::vector<RecordList> due = index.Extract({0, 0, kKeyGroups}, context_.StepTime() + 1);
    std::vector<Record*> records;
    for (const RecordList& rows : due) {
      for (Record* record : rows) records.push_back(record);
    }
    SortByBytes(records);
    Batch batch = UnpackBatch(index.Format(), records, sign);
    for (const RecordList& rows : due) index.Free(rows);
    return batch;
  }

  const TemporalNode& node_;
  size_t width_;
  RowIndex& entering_;
  RowIndex& leaving_;
  int64_t& next_due_;  // Nothing is due before it.
};

}  // namespace

std::unique_ptr<Junction> MakeTemporalFilter(const Wiring& wiring) { return std::make_unique<TemporalFilter>(wiring); }

}  // namespace tailrace
