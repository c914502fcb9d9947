#include "operators/rules/rule_lane.h"

#include <algorithm>

#include "base/clock.h"
#include "base/text.h"
#include "data/value_text.h"
#include "operators/rules/rule_source.h"

namespace tailrace {
namespace {

constexpr size_t kLaneRows = kWaveRows / 2;
constexpr size_t kLaneTextBytes = size_t{16} << 20;

}  // namespace

RuleLane::RuleLane(const RuleSet& rules, std::span<const Histories> histories, WorkLimits limits)
    : rules_(rules),
      histories_(histories),
      limits_(limits),
      matchers_(rules.definitions.size()),
      readers_(rules.heads.size()),
      output_(rules) {
  for (size_t definition = 0; definition < rules.definitions.size(); ++definition) {
    const std::vector<RuleEvent>& events = rules.definitions[definition].events;
    for (size_t event = 0; event < events.size(); ++event) {
      if (events[event].source.kind != RuleSource::Kind::kRule) continue;
      readers_[events[event].source.number].push_back({definition, event});
      feeds_back_ = true;
    }
  }
  for (const RuleHead& head : rules.heads) {
    std::vector<std::string>& names = names_.emplace_back(NamesOf(head.attributes));
    names.insert(names.begin(), "instant");
  }
}

void RuleLane::Assign(const Firings& firings, RowList share, int64_t first_number) {
  firings_ = firings;
  share_ = std::move(share);
  done_ = 0;
  next_number_ = first_number;
}

void RuleLane::Run() {
  if (output_.Rows() == 0) text_bytes_ = 0;
  while (done_ < share_.size() && !excess_ && output_.Rows() + failures_.size() < kLaneRows &&
         text_bytes_ < kLaneTextBytes) {
    if (!current_) {
      const Firings::One& firing = firings_.all[share_[done_]];
      Start({firing.definition, &firings_.rows[firing.definition], firing.row});
    }
    if (feeds_back_) {
      RunCascade(Terminator(*current_));
    } else if (Step()) {
      continue;
    }
    current_.reset();
    if (!excess_) ++done_;
  }
}

void RuleLane::Start(const Terminator& terminator) {
  std::unique_ptr<RuleMatcher>& matcher = matchers_[terminator.definition];
  if (!matcher)
    matcher =
        std::make_unique<RuleMatcher>(rules_.definitions[terminator.definition], histories_[terminator.definition]);
  matcher->Start(*terminator.rows, terminator.row);
  current_ = terminator;
}

bool RuleLane::Step() {
  RuleMatcher& matcher = *matchers_[current_->definition];
  const RuleMatcher::Step step = matcher.Next();
  for (const Error& error : matcher.failures)
    failures_.push_back(
        {output_.Rows(), {Frontier(), 0, {Rejection::Reason::kExpression, "", error, TextOf(*current_)}}});
  matcher.failures.clear();
  if (step == RuleMatcher::Step::kMatch) {
    const auto instant = current_->rows->columns[0].Get<int64_t>(current_->row);
    text_bytes_ += output_.Append(instant, rules_.definitions[current_->definition].rule, matcher.Attributes());
    output_firings_.push_back(Frontier());
  }
  return step != RuleMatcher::Step::kDone;
}

std::string RuleLane::TextOf(const Terminator& terminator) const {
  const RuleEvent& event = rules_.definitions[terminator.definition].events[0];
  return fmt::format("{}({})", event.name, RowText(*terminator.rows, NamesOf(event.source.columns), terminator.row));
}

// The first terminator has been started.
void RuleLane::RunCascade(const Terminator& first) {
  const size_t rows_before = output_.Rows();
  const size_t failures_before = failures_.size();
  const size_t bytes_before = text_bytes_;
  while (true) {
    const size_t first_row = output_.Rows();
    while (Step()) {
      const size_t events = output_.Rows() - rows_before + failures_.size() - failures_before;
      const bool is_too_large = static_cast<int64_t>((text_bytes_ - bytes_before) >> 20) >= limits_.megabytes;
      if (static_cast<int64_t>(events) <= limits_.rule_events && !is_too_large) continue;
      output_.Truncate(rows_before);
      output_firings_.resize(rows_before);
      failures_.erase(failures_.begin() + static_cast<ptrdiff_t>(failures_before), failures_.end());
      return Exceed(first, is_too_large);
    }
    if (output_.Rows() > first_row) FeedBack(rules_.definitions[current_->definition].rule, first_row);
    if (derived_.empty()) return;
    ThrowIfInterrupted();
    Start(derived_.front());
    derived_.pop_front();
  }
}

void RuleLane::FeedBack(size_t rule, size_t first_row) {
  const Batch events = output_.EventsOf(rule, first_row);
  std::vector<std::pair<uint32_t, Terminator>> terminators;  // With the row that each comes from.
  for (const Reader& reader : readers_[rule]) {
    Admitted admitted = Admit(rules_.definitions[reader.definition].events[reader.event].source, events, names_[rule]);
    for (Rejection& rejection : admitted.rejections)
      failures_.push_back({output_.Rows(), {Frontier(), 0, std::move(rejection)}});
    if (admitted.rows.empty()) continue;
    if (reader.event > 0) {
      histories_[reader.definition][reader.event]->Add(std::move(admitted.batch), next_number_);
      next_number_ += std::ssize(admitted.rows);
      continue;
    }
    const auto rows = std::make_shared<const Batch>(std::move(admitted.batch));
    for (size_t row = 0; row < rows->rows; ++row)
      terminators.push_back({admitted.rows[row], {reader.definition, rows.get(), row, rows}});
  }
  std::ranges::stable_sort(terminators, {}, &std::pair<uint32_t, Terminator>::first);
  for (auto& [row, terminator] : terminators) derived_.push_back(std::move(terminator));
}

void RuleLane::Exceed(const Terminator& first, bool by_size) {
  const std::string_view setting = by_size ? "max_recursion_mb" : "max_rule_events";
  const std::string amount =
      by_size ? fmt::format("{} MiB of", limits_.megabytes) : std::to_string(limits_.rule_events);
  excess_ =
      Error(WorkLimits::kExceeded, "rule \"{}\" feeds itself, and gives over {} events ({}) for {}",
            rules_.heads[rules_.definitions[current_->definition].rule].name, amount, setting,
            Excerpt(TextOf(first), 200))
          .WithHint(fmt::format(
              "Give the definition that reads the rule a condition that ends it. Otherwise SET {} higher.", setting));
  derived_.clear();
}

RuleLane::Yield RuleLane::TakeThrough(uint32_t firing) {
  const auto end_of = [&](uint32_t one) {
    return static_cast<size_t>(std::ranges::upper_bound(output_firings_, one) - output_firings_.begin());
  };
  const size_t count = end_of(firing);
  const auto end = output_firings_.begin() + static_cast<ptrdiff_t>(count);
  Yield yield{output_.TakeFirst(count), {output_firings_.begin(), end}};
  for (auto& [rows_before, failure] : failures_) {
    if (failure.firing > firing) {
      rows_before -= count;
      continue;
    }
    failure.rows_after = end_of(failure.firing) - rows_before;
    yield.failures.push_back(std::move(failure));
  }
  failures_.erase(failures_.begin(), failures_.begin() + std::ssize(yield.failures));
  output_firings_.erase(output_firings_.begin(), end);
  return yield;
}

}  // namespace tailrace
