#include "operators/adaptive_filter.h"

#include <algorithm>
#include <chrono>

#include "base/hash.h"
#include "plan/fallibility.h"
#include "plan/predicates.h"

namespace tailrace {
namespace {

// A filter that sees fewer rows could not earn back its samples.
constexpr uint64_t kRowsBeforeLearning = 1024;
constexpr uint64_t kRowsBetweenLooks = 256;
constexpr size_t kMaxSamplesOfWave = 4;
// Samples are paid for by the work between them, so an order that turns costly is soon looked at again.
constexpr double kWorkPerSampleWork = 64;
// In nanoseconds: the least that it takes to bring a row to a filter, and to choose an order, by pair of conditions.
constexpr double kWorkOfRow = 10;
constexpr double kWorkOfChoosing = 250;
// A function such as lower() fails only on a huge text, so a batch with a longer one than this is filtered as written.
constexpr size_t kOrdinaryTextBytes = size_t{1} << 20;

std::string PassRateText(uint64_t passed, uint64_t seen) {
  if (seen == 0) return "has seen no rows";
  return fmt::format("passes {:.1f}% ({} of {})", 100.0 * static_cast<double>(passed) / static_cast<double>(seen),
                     passed, seen);
}

}  // namespace

AdaptiveFilter::AdaptiveFilter(const ExprPtr& filter, int64_t now, bool adapts)
    : filter_(filter), now_(now), next_look_at_(kRowsBeforeLearning) {
  Exprs written = WrittenConditions(filter);
  if (written.size() > ConditionOrder::kMaxConditions) {
    const auto last = written.begin() + ConditionOrder::kMaxConditions - 1;
    *last = Conjunction({last, written.end()});
    written.erase(last + 1, written.end());
  }
  adapts_ = adapts && written.size() > 1 && !filter->is_volatile;
  conditions_ = std::vector<Condition>(written.size());
  for (size_t i = 0; i < written.size(); ++i) in_use_.emplace_back(&conditions_[i])->expr = std::move(written[i]);
}

void AdaptiveFilter::StartLearning() {
  std::vector<bool> may_fail;
  for (const Condition& condition : conditions_) {
    may_fail.push_back(!CannotFail(*condition.expr, kOrdinaryTextBytes));
    if (may_fail.back() || CannotFail(*condition.expr)) continue;
    AnyNode(*condition.expr, [&](const Expr& node) {
      const bool is_text = node.IsColumn() && node.type.GetStorage() == Storage::kText;
      if (is_text && std::ranges::count(growing_texts_, node.column) == 0) growing_texts_.push_back(node.column);
      return false;
    });
  }
  order_ = std::make_unique<ConditionOrder>(std::move(may_fail));
}

bool AdaptiveFilter::HasOrdinaryTexts(const Batch& batch) const {
  for (const size_t column : growing_texts_) {
    const Column& texts = batch.columns[column];
    for (size_t row = 0; row < batch.rows; ++row) {
      if (!texts.IsNull(row) && texts.Values<std::string_view>()[row].size() > kOrdinaryTextBytes) return false;
    }
  }
  return true;
}

double AdaptiveFilter::WorkSoFar() const {
  double work = static_cast<double>(rows_) * kWorkOfRow;
  for (size_t i = 0; i < conditions_.size(); ++i) work += static_cast<double>(conditions_[i].seen) * order_->CostOf(i);
  return work;
}

void AdaptiveFilter::Prepare(const Wave& wave) {
  if (!adapts_) return;
  rows_ += CountRows(wave);
  if (rows_ < next_look_at_) return;
  next_look_at_ = rows_ + kRowsBetweenLooks;
  if (!order_) StartLearning();

  size_t samples = std::min(kMaxSamplesOfWave, wave.size());
  if (order_->KnowsCosts()) {
    const auto rows = static_cast<double>(std::min(ConditionOrder::kSampleRows, wave[0].rows));
    double price = kWorkOfChoosing * static_cast<double>(conditions_.size() * conditions_.size());
    for (size_t i = 0; i < conditions_.size(); ++i) price += rows * order_->CostOf(i);
    samples = static_cast<size_t>(std::clamp<double>((WorkSoFar() - paid_) / (kWorkPerSampleWork * price), 0, samples));
  }
  for (size_t i = 0; i < samples; ++i) TakeSample(wave[(2 * i + 1) * wave.size() / (2 * samples)]);
}

void AdaptiveFilter::TakeSample(const Batch& batch) {
  RowList picked(std::min(ConditionOrder::kSampleRows, batch.rows));
  // Unevenly, so that rows which follow a pattern are not all picked at the same place in it.
  for (size_t i = 0; i < picked.size(); ++i) {
    picked[i] = i * batch.rows / picked.size() + HashCombine(kHashSeed, rows_ + i) % (batch.rows / picked.size());
  }
  const Batch sample = batch.Take(picked);
  if (!HasOrdinaryTexts(sample)) return;

  std::vector<ConditionOrder::Trial> trials;
  for (const Condition& condition : conditions_) {
    Evaluator evaluator(sample, now_);
    const auto start = std::chrono::steady_clock::now();
    const RowList passed = evaluator.Filter(*condition.expr, AllRows(sample.rows));
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    ConditionOrder::Trial& trial =
        trials.emplace_back(ConditionOrder::Trial{0, time.count(), evaluator.Failures() > 0});
    for (const uint32_t row : passed) trial.passed |= uint64_t{1} << row;
  }
  if (order_->Learn(sample.rows, std::move(trials))) FollowOrder();
  paid_ = WorkSoFar();
}

void AdaptiveFilter::FollowOrder() {
  const std::vector<size_t>& order = order_->Order();
  for (size_t place = 0; place < order.size(); ++place) {
    Condition& condition = *(in_use_[place] = &conditions_[order[place]]);
    condition.is_early = std::ranges::min(std::span(order).subspan(place)) < order[place];
    condition.seen = condition.passed = 0;
  }
  is_reordered_ = !std::ranges::is_sorted(order);
  ++changes_;
}

RowList AdaptiveFilter::Apply(const Batch& batch, Evaluator& evaluator) {
  Selection rows = AllRows(batch.rows);
  if (is_reordered_ && !HasOrdinaryTexts(batch)) return evaluator.Filter(*filter_, rows);
  RowList kept;
  for (Condition* condition : in_use_) {
    const size_t failures = evaluator.Failures();
    const size_t seen = rows.size();
    rows = kept = evaluator.Filter(*condition->expr, rows);
    if (condition->is_early && evaluator.Failures() > failures) {
      evaluator.Forget();
      return evaluator.Filter(*filter_, AllRows(batch.rows));
    }
    condition->seen.fetch_add(seen, std::memory_order_relaxed);
    if (rows.empty()) break;
    condition->passed.fetch_add(rows.size(), std::memory_order_relaxed);
  }
  return kept;
}

std::vector<std::string> AdaptiveFilter::Describe(std::span<const std::string> column_names) const {
  std::vector<std::string> lines;
  if (changes_ > 0) lines.push_back(fmt::format("order: changed {} {}", changes_, changes_ == 1 ? "time" : "times"));
  for (size_t place = 0; place < in_use_.size(); ++place) {
    const Condition& condition = *in_use_[place];
    lines.push_back(fmt::format("condition {}: {} {}", place + 1, ExprText(*condition.expr, column_names),
                                PassRateText(condition.passed, condition.seen)));
  }
  return lines;
}

}  // namespace tailrace
