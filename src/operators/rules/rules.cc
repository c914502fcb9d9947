#include <algorithm>
#include <map>

#include "base/clock.h"
#include "operators/junction.h"
#include "operators/rules/rule_runner.h"
#include "operators/rules/rule_source.h"
#include "operators/rules/rule_ticker.h"
#include "state/due_time.h"
#include "state/sequencer.h"

namespace tailrace {
namespace {

// Between two such runs of ticks, a timer looks for a gap to jump.
constexpr size_t kTicksAtOnce = 256;

std::vector<Histories> CreateHistories(const RuleSet& rules, StateStore& state) {
  std::vector<Histories> all;
  for (const RuleDefinition& definition : rules.definitions) {
    Histories& histories = all.emplace_back(1);
    for (const RuleEvent& event : std::span(definition.events).subspan(1))
      histories.push_back(std::make_unique<EventHistory>(event, state));
  }
  return all;
}

// TESLA rules. A rule looks only backwards from its terminator, and never at the terminator's own time. So the other
// events go into their histories as they come, in any order, and a terminator fires once no watermark is before it.
// Terminators fire in order of time, then of definition, then of arrival.
// State: the terminators until they fire, and each history until the watermark is its reach past an event.
//   S and last T within 5 from S, consuming T
//   in:   T@1  T@2  T@4  S@5       S@6
//   out:                 (S5, T4)  (S6, T2)
class Rules final : public Junction {
 public:
  explicit Rules(const Wiring& wiring)
      : Junction(wiring),
        plan_(wiring.plan),
        rules_(*plan_.As<RuleNode>()->rules),
        histories_(CreateHistories(rules_, context_.State())),
        runner_(rules_, histories_, context_),
        fed_histories_(plan_.inputs.size()),
        waiting_(plan_.inputs.size()),
        first_event_(context_.State().Create<Cell>(kNever).value),
        last_event_(context_.State().Create<Cell>(kDawn).value) {
    for (size_t i = 0; i < rules_.definitions.size(); ++i) {
      const RuleDefinition& definition = rules_.definitions[i];
      for (size_t event = 0; event < definition.events.size(); ++event) {
        const RuleSource& source = definition.events[event].source;
        if (source.kind == RuleSource::Kind::kTimer)
          tickers_.try_emplace(i, definition, histories_[i], context_.State());
        if (source.kind != RuleSource::Kind::kInput) continue;
        fed_histories_[source.number] = histories_[i][event].get();
        if (event == 0) waiting_[source.number] = &context_.State().Create<Sequencer>(LeadingColumns(1));
      }
    }
  }

 private:
  using Firing = Firings::One;

  void Consume(size_t input, Wave wave) override {
    if (fed_histories_[input] != nullptr) return fed_histories_[input]->Add(std::move(wave), context_.Workers());
    for (const Batch& batch : wave) {
      if (waiting_[input] != nullptr) {
        waiting_[input]->Add(batch);
        continue;
      }
      const auto [least, greatest] = std::ranges::minmax(std::span(batch.columns[0].Values<int64_t>(), batch.rows));
      first_event_ = std::min(first_event_, least);
      last_event_ = std::max(last_event_, greatest);
    }
  }

  void Advance() override {
    for (const size_t clock : rules_.clocks) last_event_ = std::max(last_event_, ProgressOf(clock).newest);
    size_t hindmost = 0;
    for (size_t input = 1; input < plan_.inputs.size(); ++input) {
      if (WatermarkOf(input) < WatermarkOf(hindmost)) hindmost = input;
    }
    const int64_t watermark = WatermarkOf(hindmost);
    FireBefore(EndsOfFiring(watermark));
    Expire(watermark);
    NoteWhatWaits(hindmost);
    Progress out{std::vector<int64_t>(plan_.columns.size(), kDawn), AllEnded()};
    out.watermarks[0] = watermark;
    next_.Advance(out);
  }

  int64_t WatermarkOf(size_t input) const {
    if (ProgressOf(input).ended) return kNever;
    // That of a window's end names a window that is still open, which is no sign to a timer that time has got there.
    const TimeInfo& time = plan_.inputs[input]->columns[0].time;
    const bool runs_ahead = !tickers_.empty() && time.bound != TimeInfo::Bound::kNone && !time.wall_clock;
    return BeforeTheEnd(std::min(ProgressOf(input).Of(0), runs_ahead ? last_event_ : kNever));
  }

  // By definition: the time before which it can fire. At the watermark itself, it has to wait for the earlier ones.
  std::vector<int64_t> EndsOfFiring(int64_t watermark) const {
    std::vector<int64_t> ends;
    bool waits = false;
    for (const RuleDefinition& definition : rules_.definitions) {
      const RuleSource& source = definition.events[0].source;
      const bool is_timer = source.kind == RuleSource::Kind::kTimer;
      if (watermark == kNever) {
        ends.push_back(is_timer ? BeforeTheEnd(last_event_) + 1 : kNever);
        continue;
      }
      ends.push_back(waits ? watermark : BeforeTheEnd(watermark + 1));
      if (is_timer && first_event_ > watermark) waits = true;
      if (source.kind == RuleSource::Kind::kInput && WatermarkOf(source.number) == watermark) waits = true;
    }
    return ends;
  }

  void FireBefore(std::span<const int64_t> ends) {
    Wave rows(ends.size());
    std::vector<Firing> firings;
    for (size_t i = 0; i < ends.size(); ++i) {
      const RuleSource& source = rules_.definitions[i].events[0].source;
      if (source.kind != RuleSource::Kind::kInput) continue;
      rows[i] = waiting_[source.number]->TakeBefore(ends[i]);
      MergeFirings(i, rows[i], firings);
    }
    std::span<const Firing> rest = firings;
    while (!context_.Finished() && FireWithTicks(ends, rows, rest)) ThrowIfInterrupted();
    Fire({rest, rows});
  }

  static void MergeFirings(size_t definition, const Batch& rows, std::vector<Firing>& firings) {
    const auto merged = std::ssize(firings);
    for (uint32_t row = 0; row < rows.rows; ++row)
      firings.push_back({rows.columns[0].Get<int64_t>(row), static_cast<uint32_t>(definition), row});
    std::ranges::inplace_merge(firings, firings.begin() + merged, {},
                               [](const Firing& one) { return std::pair(one.time, one.definition); });
  }

  void Fire(const Firings& firings) {
    runner_.Run(firings, [this](const Batch& batch) { Emit(batch); });
  }

  // Fires the next ticks, and those of `rest` that lie among them. False if no tick is due.
  bool FireWithTicks(std::span<const int64_t> ends, Wave& rows, std::span<const Firing>& rest) {
    const auto is_due = [&](const auto& one) { return one.second.Next(first_event_) < ends[one.first]; };
    if (std::ranges::none_of(tickers_, is_due)) return false;
    JumpGaps(ends, rest.empty() ? kNever : rest.front().time);

    std::map<size_t, std::vector<int64_t>> ticks;
    int64_t last = kNever;  // All timers get this far.
    for (const auto& [definition, ticker] : tickers_) {
      const std::vector<int64_t>& own = ticks[definition] =
          ticker.Upcoming(first_event_, ends[definition], kTicksAtOnce);
      if (own.size() == kTicksAtOnce) last = std::min(last, own.back());
    }
    const auto later = std::ranges::upper_bound(rest, last, {}, &Firing::time);
    std::vector<Firing> firings(rest.begin(), later);
    rest = {later, rest.end()};
    for (auto& [definition, own] : ticks) {
      own.erase(std::ranges::upper_bound(own, last), own.end());
      if (own.empty()) continue;
      tickers_.at(definition).PassThrough(own.back());
      const Batch instants{own.size(), {IntegerColumn(own).As(rules_.instant_type)}};
      Admitted admitted = Admit(rules_.definitions[definition].events[0].source, instants, {{"instant"}});
      for (const Rejection& rejection : admitted.rejections) context_.Reject(rejection);
      MergeFirings(definition, rows[definition] = std::move(admitted.batch), firings);
    }
    Fire({firings, rows});
    return true;
  }

  // Passes over the ticks that could give nothing, for lack of events to look back to.
  void JumpGaps(std::span<const int64_t> ends, int64_t next_terminator) {
    Expire(std::min(next_terminator, NextTick()));
    for (auto& [definition, ticker] : tickers_) {
      if (ticker.Next(first_event_) >= ends[definition]) continue;
      const int64_t silent = ticker.SilentThrough(std::min(next_terminator, NextTick(&ticker)));
      ticker.PassThrough(std::min(silent, ends[definition] - 1));
    }
  }

  int64_t NextTick(const RuleTicker* except = nullptr) const {
    int64_t next = kNever;
    for (const auto& [definition, ticker] : tickers_) {
      if (&ticker != except) next = std::min(next, ticker.Next(first_event_));
    }
    return next;
  }

  // No terminator before `time` is left.
  void Expire(int64_t time) {
    for (const Histories& histories : histories_) {
      for (const auto& history : std::span(histories).subspan(1))
        history->Expire(context_.FreesState() ? time : kDawn, context_.Workers());
    }
  }

  void NoteWhatWaits(size_t hindmost) {
    int64_t next = AllEnded() ? kNever : NextTick();
    for (const Sequencer* terminators : waiting_)
      next = std::min(next, terminators != nullptr ? terminators->FirstTime() : kNever);
    NoteWait(next, hindmost);
    if (!plan_.columns[0].time.wall_clock) return;
    for (size_t i = 0; i < histories_.size() && context_.FreesState(); ++i) {
      for (size_t event = 1; event < histories_[i].size(); ++event) {
        const int64_t expiry =
            ShiftWatermark(histories_[i][event]->FirstTime(), rules_.definitions[i].events[event].reach);
        next = std::min(next, expiry);
      }
    }
    if (next != kNever) context_.WakeAt(next + 1);
  }

  const Plan& plan_;
  const RuleSet& rules_;
  std::vector<Histories> histories_;  // By definition.
  RuleRunner runner_;
  std::map<size_t, RuleTicker> tickers_;  // Likewise.
  // By input, which has one of these or else is a clock.
  std::vector<EventHistory*> fed_histories_;
  std::vector<Sequencer*> waiting_;
  int64_t& first_event_;  // These two are kept only for a timer.
  int64_t& last_event_;
};

}  // namespace

std::unique_ptr<Junction> MakeRules(const Wiring& wiring) { return std::make_unique<Rules>(wiring); }

}  // namespace tailrace
