#include "operators/rules/rule_matcher.h"

#include <algorithm>

#include "base/clock.h"
#include "base/hash.h"

namespace tailrace {
namespace {

bool GoesForward(const RuleEvent& event) {
  return event.role == RuleEvent::Role::kEach || event.role == RuleEvent::Role::kFirst;
}

}  // namespace

RuleMatcher::RuleMatcher(const RuleDefinition& definition, const Histories& histories)
    : values_(definition.values), attributes_(definition.outputs.size()) {
  searches_.reserve(definition.events.size());  // They must not move.
  for (const RuleEvent& event : definition.events) {
    Search& search = searches_.emplace_back(
        Search{event, histories[searches_.size()].get(), {}, Compile(event.tests), Compile(event.sequel)});
    for (const ExprPtr& part : event.key) search.key.emplace_back(part, values_);
    if (event.IsChosen()) levels_.push_back(&search);
  }
  for (const ExprPtr& output : definition.outputs) outputs_.emplace_back(output, values_);
}

std::vector<RuleMatcher::Test> RuleMatcher::Compile(std::span<const RuleTest> tests) const {
  std::vector<Test> compiled(tests.size());
  for (size_t i = 0; i < tests.size(); ++i) {
    compiled[i].event = tests[i].event;
    if (tests[i].condition) compiled[i].condition.emplace(tests[i].condition, values_);
  }
  return compiled;
}

void RuleMatcher::Start(const Batch& terminators, size_t row) {
  Search& terminator = searches_[0];
  terminator.time = terminators.columns[0].Get<int64_t>(row);
  terminator.exhausted = false;
  for (size_t i = 1; i < terminators.columns.size(); ++i) values_.Load(i - 1, terminators.columns[i], row);
  depth_ = 1;
}

RuleMatcher::Step RuleMatcher::Next() {
  while (depth_ > 0) {
    if (!failures.empty()) return Step::kFailures;
    Search& search = *levels_[depth_ - 1];
    if (!Choose(search)) {
      --depth_;
    } else if (!Passes(search.sequel)) {
      continue;
    } else if (depth_ < levels_.size()) {
      if (Open(*levels_[depth_])) ++depth_;
    } else if (Complete()) {
      return Step::kMatch;
    }
  }
  for (const auto& [history, event] : consumed_) history->Remove(*event);
  consumed_.clear();
  return Step::kDone;
}

bool RuleMatcher::Open(Search& search) {
  std::string& bytes = search.key_bytes;
  bytes.resize(sizeof(Record));
  try {
    for (Formula& part : search.key) ordered::Append(bytes, part.Evaluate(), 0);
  } catch (const Error& error) {
    failures.push_back(error);
    return false;
  }
  const std::string_view key = std::string_view(bytes).substr(sizeof(Record));
  search.events.emplace(
      search.history->Find({reinterpret_cast<const Record*>(bytes.data()), HashBytes(key), key.size()}));

  const RuleSpan& span = search.event.span;
  const int64_t from = searches_[span.from].time;
  const int64_t other = searches_[span.other.value_or(0)].time;
  search.span = span.other ? TimeSpan{std::min(from, other) + 1, std::max(from, other)}
                           : TimeSpan{EarliestWithin(span.within, from), from};
  search.exhausted = false;
  if (search.event.role == RuleEvent::Role::kAggregate) return true;
  search.next = search.events->From(GoesForward(search.event) ? search.span.from : search.span.to);
  return true;
}

bool RuleMatcher::Seek(Search& search) {
  const KeyEvents& events = *search.events;
  const bool forward = GoesForward(search.event);
  for (const RecordList::Iterator last = forward ? events.rows.end() : events.rows.begin(); search.next != last;) {
    search.candidate = forward ? *search.next : *--search.next;
    if (forward) ++search.next;
    search.time = events.TimeOf(*search.candidate);
    if (search.time < search.span.from || search.time >= search.span.to) break;
    if (Admits(search, *search.candidate)) return true;
  }
  return false;
}

bool RuleMatcher::Choose(Search& search) {
  if (search.event.role == RuleEvent::Role::kEach) return Seek(search);
  if (std::exchange(search.exhausted, true)) return false;
  if (search.event.role == RuleEvent::Role::kTerminator) return Passes(search.tests);
  for (int64_t passed = 0; passed < search.event.rank; ++passed) {
    if (!Seek(search)) return false;
  }
  return true;
}

bool RuleMatcher::Admits(Search& search, const Record& event) {
  if (++admitted_ == 0) ThrowIfInterrupted();
  search.events->format.BorrowRest(event,
                                   values_.Columns().subspan(search.event.first_value, search.event.CountValues()));
  return Passes(search.tests);
}

bool RuleMatcher::Passes(std::span<Test> tests) {
  try {
    return std::ranges::all_of(tests, [this](Test& test) {
      if (test.condition) return test.condition->Holds();
      Search& search = searches_[test.event];
      return Open(search) && (search.event.role == RuleEvent::Role::kNot ? !Seek(search) : Aggregate(search));
    });
  } catch (const Error& error) {
    if (error.state == sqlstate::kInterrupted) throw;
    failures.push_back(error);
    return false;
  }
}

bool RuleMatcher::Aggregate(Search& search) {
  const std::span<Column> values = values_.Columns();
  search.history->Totals()->Compute(
      *search.events, search.span, [&](const Record& event) { return Admits(search, event); },
      values[search.event.first_value], values[search.event.result]);
  return true;
}

bool RuleMatcher::Complete() {
  try {
    for (size_t i = 0; i < outputs_.size(); ++i) attributes_[i] = &outputs_[i].Evaluate();
  } catch (const Error& error) {
    failures.push_back(error);
    return false;
  }
  for (const Search* search : levels_) {
    if (search->event.consumed && std::exchange(search->candidate->Note(), 1) == 0)
      consumed_.emplace_back(search->history, search->candidate);
  }
  return true;
}

}  // namespace tailrace
