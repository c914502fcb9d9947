// The part of Search that outputs the attempts that are decided, and skips after a match.

#include <algorithm>

#include "operators/match/search.h"

namespace tailrace {

void Search::Settle(MatchWorker& worker) {
  std::sort(worker.decided.begin(), worker.decided.end());
  for (const int64_t start : worker.decided) {
    Output(start, worker);
    AttemptAt(start).fate = Fate::kOver;
    partition_.rows.Raise(start, Layout().EmittedFlag());
  }
  worker.decided.clear();

  while (!attempts_.Empty() && attempts_[0].fate != Fate::kOpen) {
    const Attempt& attempt = attempts_[0];
    const bool has_rows = attempt.fate != Fate::kOver && attempt.end > front_;
    if (has_rows && attempt.end + Layout().rows_after > partition_.rows.End() && !partition_.ended) return;
    const bool outdates_rest = attempt.fate == Fate::kMatched && Layout().tests_match_number;
    SkipTo(Output(front_, worker));
    if (!outdates_rest) continue;
    // The later attempts have tested the number that this match has now taken.
    for (Cohort& cohort : cohorts_) cohort.first = kNoRow;
    attempts_.Truncate(0);
    last_waiting_ = kNoRow;
  }
}

int64_t Search::Output(int64_t start, MatchWorker& worker) {
  const MatchNode& node = Layout().node;
  const Attempt& attempt = AttemptAt(start);
  Finding finding{&partition_, Finding::Kind::kMatch, start, attempt.end, partition_.matches};
  if (attempt.fate == Fate::kTimedOut) finding.kind = Finding::Kind::kTimeout;
  if (attempt.fate == Fate::kOver) {
    if (node.rows != RowsPerMatch::kAllWithUnmatched || start < covered_) return start + 1;
    finding.kind = Finding::Kind::kUnmatched;
    finding.end = start;
  }
  const bool skips_to_variable = node.skip >= AfterMatch::kToFirst;
  const MatchOutput::Match match =
      worker.only_lists && !skips_to_variable ? MatchOutput::Match{start} : worker.Trace(finding);
  if (worker.only_lists) {
    worker.findings.push_back(finding);
    worker.output.AddKeys(partition_, start);
  } else {
    worker.output.Add(match, partition_);
  }
  if (finding.kind != Finding::Kind::kMatch) return start + 1;
  ++partition_.matches;
  covered_ = std::max(covered_, finding.end);
  if (finding.end == start || node.skip == AfterMatch::kToNextRow) return start + 1;
  return skips_to_variable ? SkipTarget(match, worker) : finding.end;
}

int64_t Search::SkipTarget(const MatchOutput::Match& match, MatchWorker& worker) const {
  const MatchNode& node = Layout().node;
  int64_t target = kNoRow;
  for (int64_t i = 0; i < match.Size() && (target == kNoRow || node.skip == AfterMatch::kToLast); ++i) {
    if (node.skip_to[Layout().automaton.states[match.states[i]].variable]) target = i;
  }
  if (target > 0) return match.start + target;
  const Error error(sqlstate::kDataException, "AFTER MATCH SKIP cannot go to {}, {}", node.skip_to_name,
                    target == 0 ? "which is the first row of the match" : "which has no row in the match");
  worker.output.Reject(error, partition_, match.start);
  return match.start + 1;
}

// The cohorts that this leaves without members are dropped by Regroup.
void Search::SkipTo(int64_t start) {
  for (size_t i = 0; i < cohorts_.size() && start > front_ + 1; ++i) {
    Cohort& cohort = cohorts_[i];
    while (cohort.first != kNoRow && cohort.first < start) TakeFirstMember(cohort);
  }
  attempts_.Pop(std::min<size_t>(start - front_, attempts_.Size()));
  front_ = start;
  if (attempts_.Empty()) attempts_.Shrink();
}

}  // namespace tailrace
