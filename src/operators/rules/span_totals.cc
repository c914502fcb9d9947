#include "operators/rules/span_totals.h"

#include <algorithm>

#include "state/payload.h"

namespace tailrace {
namespace {

// For so few events, a total costs more than it saves.
constexpr size_t kFewEvents = 8;

}  // namespace

// It lives in a container, which can outlive the operator, so it has a layout of its own.
struct SpanTotals::Total final : OwnedValue {
  explicit Total(std::shared_ptr<const PayloadLayout> words) : layout(std::move(words)), payload(*layout) {}

  void Save(ByteWriter& out) const override {
    out.Put(span);
    payload.Save(out);
  }
  void Restore(ByteReader& in) override {
    span = in.Get<TimeSpan>();
    payload.Restore(in);
  }

  std::shared_ptr<const PayloadLayout> layout;
  Payload payload;
  TimeSpan span;
};

SpanTotals::SpanTotals(const RuleEvent& event, StateStore& state)
    : event_(event), argument_type_(event.call.argument ? event.source.columns[1 + event.key.size()].type : Type()) {
  once_.accumulator = MakeAccumulator(event.call, argument_type_, GroupChanges::kInserts, once_.layout);
  if (!CanSlide(event)) return;
  // Terminators come in order, so a span that starts from them only moves forward.
  const GroupChanges changes =
      event.span.from == 0 && !event.span.other ? GroupChanges::kQueue : GroupChanges::kRetractions;
  sliding_.accumulator = MakeAccumulator(event.call, argument_type_, changes, sliding_.layout);
  totals_ = &state.Create<KeyedValues>(
      [layout = std::make_shared<const PayloadLayout>(sliding_.layout)] { return std::make_unique<Total>(layout); });
}

void SpanTotals::Add(const Method& method, Entry words, const Column& argument, int64_t weight) const {
  if (!event_.call.argument || !argument.IsNull(0)) method.accumulator->AddOne(words, argument, weight);
}

void SpanTotals::Compute(const KeyEvents& events, TimeSpan span, absl::FunctionRef<bool(const Record&)> admit,
                         Column& argument, Column& result) {
  *result.MutableNulls() = false;
  if (result.GetType().GetStorage() == Storage::kText) result.Arena() = {};
  const RecordList::Iterator first = events.From(std::min(span.from, span.to));
  const RecordList::Iterator end = events.From(span.to);
  size_t count = 0;
  for (RecordList::Iterator at = first; totals_ != nullptr && at != end && count <= kFewEvents; ++at) ++count;
  if (count > kFewEvents) {
    const Total& total = Slide(events, {span.from, first}, {span.to, end}, argument);
    return sliding_.accumulator->Finish(total.payload.Words(), result, 0);
  }
  Payload payload(once_.layout);
  for (RecordList::Iterator at = first; at != end; ++at) {
    if (admit(**at)) Add(once_, payload.Words(), argument, 1);
  }
  once_.accumulator->Finish(payload.Words(), result, 0);
}

// Without tests, the argument is an event's only value.
void SpanTotals::Move(Total& total, const KeyEvents& events, End which, Position to, Column& argument) const {
  int64_t& end = total.span.*which;
  const int64_t weight = which == &TimeSpan::to ? 1 : -1;
  const auto add = [&](const Record& event, int64_t sign) {
    events.format.BorrowRest(event, {&argument, event_.CountValues()});
    Add(sliding_, total.payload.Words(), argument, sign * weight);
  };
  RecordList::Iterator at = to.first_event;
  for (auto before = at; before != events.rows.begin() && events.TimeOf(**--before) >= end;) at = before;
  for (; at != to.first_event; ++at) add(**at, 1);
  for (; at != events.rows.end() && events.TimeOf(**at) < end; ++at) add(**at, -1);
  end = to.time;
}

const SpanTotals::Total& SpanTotals::Slide(const KeyEvents& events, Position from, Position to, Column& argument) {
  KeyedValues::Item* item = totals_->Find(events.key);
  if (item != nullptr && (item->As<Total>().span.to <= from.time || to.time <= item->As<Total>().span.from))
    totals_->Erase(*std::exchange(item, nullptr));
  if (item == nullptr) {
    item = &totals_->Insert(events.key);
    item->As<Total>().span = {from.time, from.time};
  }
  auto& total = item->As<Total>();
  Move(total, events, &TimeSpan::to, to, argument);
  Move(total, events, &TimeSpan::from, from, argument);
  return total;
}

void SpanTotals::Forget(const KeyEvents& events, int64_t horizon) {
  KeyedValues::Item* item = totals_ != nullptr ? totals_->Find(events.key) : nullptr;
  if (item == nullptr) return;
  auto& total = item->As<Total>();
  if (total.span.to <= horizon || events.TimeOf(*events.rows.Back()) < horizon) return totals_->Erase(*item);
  if (total.span.from >= horizon) return;
  Column argument(argument_type_, 1);
  Move(total, events, &TimeSpan::from, {horizon, events.From(horizon)}, argument);
}

}  // namespace tailrace
