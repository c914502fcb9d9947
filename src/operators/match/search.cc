// The part of Search that runs attempts. What comes of them is in search_results.cc.

#include "operators/match/search.h"

#include <algorithm>

#include "base/clock.h"

namespace tailrace {
namespace {

// An earlier match may skip the later attempts, so where they have to wait for it anyway, only a few are made ahead,
// and none once a good part of the budget is spent.
constexpr size_t kMaxCohortsAhead = 16;
constexpr int64_t kBudgetShareAhead = 8;
constexpr int64_t kUsualThreads = 64;

}  // namespace

void Search::Add(const int64_t* row, MatchWorker& worker) {
  partition_.rows.Append(row);
  Advance(worker);
}

void Search::PassTime(int64_t watermark, MatchWorker& worker, bool stamps) {
  if (std::exchange(restored_, false)) Advance(worker);
  if (IsIdle() || Deadline(front_) >= watermark) return;
  for (int64_t deadline = NextDeadline(); deadline < watermark; deadline = NextDeadline()) {
    if (stamps) worker.output.stamp = deadline;
    for (Cohort& cohort : cohorts_) {
      if (WaitsOnlyForTime(cohort)) Expire(cohort, deadline + 1, worker);
    }
    Settle(worker);
    Regroup(worker);
    Advance(worker);
  }
}

void Search::Finish(MatchWorker& worker) {
  partition_.ended = true;
  for (Advance(worker); !IsIdle(); Advance(worker)) {
    for (Cohort& cohort : cohorts_) {
      const bool accepts = CanAcceptAtEnd(cohort);
      if (accepts) cohort.end = kNoRow;
      while (cohort.first != kNoRow) {
        if (accepts) AttemptAt(cohort.first).end = cohort.position;
        Decide(cohort, /*timed_out=*/true, worker);
      }
    }
    Settle(worker);
    Regroup(worker);
  }
}

int64_t Search::NextDeadline() const {
  int64_t next = kNever;
  for (const Cohort& cohort : cohorts_) {
    if (WaitsOnlyForTime(cohort)) next = std::min(next, Deadline(cohort.first));
  }
  return next;
}

bool Search::CanAcceptAtEnd(const Cohort& cohort) {
  for (size_t i = 0; i < cohort.threads.Size(); ++i) {
    if (cohort.threads.State(i) == Automaton::kAcceptAtEnd) return true;
  }
  return false;
}

bool Search::WaitsOnlyForTime(const Cohort& cohort) const {
  return cohort.position == partition_.rows.End() && !CanAcceptAtEnd(cohort);
}

bool Search::MayOpen() const {
  if (NextToOpen() == partition_.rows.End()) return false;
  if (!Layout().in_order) return true;
  return cohorts_.size() < kMaxCohortsAhead && (Threads() - kUsualThreads) * kBudgetShareAhead < Layout().most_threads;
}

bool Search::MayStep(const Cohort& cohort) const {
  const int64_t end = partition_.rows.End();
  return cohort.position < end && (cohort.waited_at != end || partition_.ended);
}

// Whatever is furthest behind goes first, so that cohorts meet as early as they can.
void Search::Advance(MatchWorker& worker) {
  if (Layout().rows_after > 0) {
    Settle(worker);
    Regroup(worker);
  }
  while (true) {
    int64_t position = MayOpen() ? NextToOpen() : kNever;
    for (const Cohort& cohort : cohorts_) {
      if (MayStep(cohort)) position = std::min(position, cohort.position);
    }
    if (position == kNever) break;
    for (Cohort& cohort : cohorts_) {
      if (cohort.position == position && MayStep(cohort)) Step(cohort, cohort.threads, worker);
    }
    Settle(worker);
    if (NextToOpen() == position && MayOpen()) {
      Open(worker);
      Settle(worker);
    }
    if (Layout().front_covers) DropCoveredThreads(worker);
    if (MayRegroup(position + 1)) Regroup(worker);
    if (position + 1 < partition_.rows.End()) ThrowIfInterrupted();
  }
  CheckBudget(worker);
  if (!worker.only_lists) Trim();
}

void Search::Open(MatchWorker& worker) {
  const int64_t start = NextToOpen();
  const bool is_skipped = Layout().node.skip == AfterMatch::kPastLastRow && !cohorts_.empty() &&
                          cohorts_[0].first == front_ && BestEnd(cohorts_[0], front_) > start;
  if (is_skipped || partition_.rows.Flags(start)[Layout().EmittedFlag()] != 0)
    return attempts_.Push({.fate = Fate::kOver});
  const Automaton::States& first = Layout().automaton.First(start == 0);
  const bool may_be_empty = !first.empty() && first.back() == Automaton::kAccept;
  attempts_.Push({may_be_empty ? start : kNoRow, start, partition_.Deadline(start)});

  if (worker.spare_lists.empty()) worker.spare_lists.emplace_back(Layout().threads);
  cohorts_.reserve(2);  // A row mostly starts an attempt before it ends the last one.
  Cohort& cohort = cohorts_.emplace_back(Cohort{std::move(worker.spare_lists.back()), start, start, start});
  worker.spare_lists.pop_back();
  if (may_be_empty) cohort.earliest_end = start;
  const ThreadList& threads = worker.stepper.First(start);
  Step(cohort, threads, worker);
  if (cohort.position != start) return;
  for (size_t i = 0; i < threads.Size(); ++i) cohort.threads.Add(threads[i], threads.State(i));
}

void Search::Step(Cohort& cohort, const ThreadList& threads, MatchWorker& worker) {
  if (Layout().node.within && cohort.first < cohort.position) Expire(cohort, partition_.Time(cohort.position), worker);
  if (cohort.first == kNoRow) return;
  const Stepper::Outcome outcome = worker.stepper.Step(threads, partition_, cohort.position);
  if (outcome == Stepper::Outcome::kWaits) {
    cohort.waited_at = partition_.rows.End();
    return;
  }
  cohort.threads.Swap(worker.stepper.Next());
  ++cohort.position;
  if (outcome == Stepper::Outcome::kAccepted) cohort.earliest_end = cohort.end = cohort.position;
  while (cohort.threads.Size() == 0 && cohort.first != kNoRow) Decide(cohort, /*timed_out=*/false, worker);
}

void Search::Expire(Cohort& cohort, int64_t time, MatchWorker& worker) {
  while (cohort.first != kNoRow && Deadline(cohort.first) < time) {
    const bool wants_row = cohort.threads.Size() > 1 || !CanAcceptAtEnd(cohort);
    Decide(cohort, wants_row, worker);
  }
}

int64_t Search::BestEnd(const Cohort& cohort, int64_t start) {
  const Attempt& attempt = AttemptAt(start);
  return cohort.end > attempt.since ? cohort.end : attempt.end;
}

int64_t Search::TakeFirstMember(Cohort& cohort) {
  const int64_t start = std::exchange(cohort.first, AttemptAt(cohort.first).next);
  if (cohort.first != kNoRow) AttemptAt(cohort.first).previous = kNoRow;
  return start;
}

void Search::Decide(Cohort& cohort, bool timed_out, MatchWorker& worker) {
  const int64_t start = TakeFirstMember(cohort);
  Attempt& attempt = AttemptAt(start);
  attempt.end = BestEnd(cohort, start);
  attempt.fate = attempt.end != kNoRow ? Fate::kMatched : Fate::kOver;
  if (attempt.end == kNoRow && timed_out && Layout().node.rows == RowsPerMatch::kOneWithTimeouts) {
    attempt.fate = Fate::kTimedOut;
    attempt.end = cohort.position;
  }
  if (attempt.fate == Fate::kOver) return;
  if (!Layout().in_order) return worker.decided.push_back(start);
  waiting_end_ = last_waiting_ < front_ ? attempt.end : std::min(waiting_end_, attempt.end);
  last_waiting_ = std::max(last_waiting_, start);
}

// If a thread of the first attempt accepts, that match skips all the others, so those need not have the same thread.
void Search::DropCoveredThreads(MatchWorker& worker) {
  constexpr size_t kFewThreads = 4;
  const auto front = std::ranges::find(cohorts_, front_, &Cohort::first);
  if (front == cohorts_.end() || front->threads.Size() <= kFewThreads) return;
  const ThreadList& covering = front->threads;
  absl::flat_hash_map<uint64_t, size_t> by_hash;
  for (Cohort& cohort : cohorts_) {
    if (&cohort == &*front || cohort.first == kNoRow || cohort.position != front->position) continue;
    for (size_t i = by_hash.empty() ? 0 : covering.Size(); i < covering.Size(); ++i)
      by_hash.emplace(covering.Hash(i), i);
    ThreadList& left = worker.stepper.Next();
    left.Clear();
    for (size_t i = 0; i < cohort.threads.Size(); ++i) {
      const auto known = by_hash.find(cohort.threads.Hash(i));
      if (known == by_hash.end() || !covering.IsSame(known->second, cohort.threads[i]))
        left.Add(cohort.threads[i], cohort.threads.State(i));
    }
    cohort.threads.Swap(left);
    while (cohort.threads.Size() == 0 && cohort.first != kNoRow) Decide(cohort, /*timed_out=*/false, worker);
  }
}

bool Search::MayRegroup(int64_t position) const {
  size_t there = 0;
  for (const Cohort& cohort : cohorts_) {
    if (cohort.first == kNoRow || (cohort.position == position && ++there > 1)) return true;
  }
  return false;
}

// Drops the cohorts without members, and makes one of those that are the same.
void Search::Regroup(MatchWorker& worker) {
  constexpr size_t kMaxSpareLists = 256;
  worker.distinct_cohorts.Clear();
  size_t kept = 0;
  for (Cohort& cohort : cohorts_) {
    if (cohort.first == kNoRow) continue;
    const auto equals = [&](size_t earlier) {
      return cohorts_[earlier].position == cohort.position && cohorts_[earlier].threads.IsSame(cohort.threads);
    };
    const size_t same =
        worker.distinct_cohorts.Find(kept, equals, [&] { return HashCombine(cohort.threads.Hash(), cohort.position); });
    if (same != kept) {
      Merge(cohorts_[same], cohort);
      continue;
    }
    if (&cohorts_[kept] != &cohort) cohorts_[kept] = std::move(cohort);
    ++kept;
  }
  for (; cohorts_.size() > kept; cohorts_.pop_back()) {
    cohorts_.back().threads.Clear();
    if (worker.spare_lists.size() < kMaxSpareLists) worker.spare_lists.push_back(std::move(cohorts_.back().threads));
  }
}

void Search::Merge(Cohort& into, Cohort& from) {
  for (int64_t start = from.first; start != kNoRow && from.end != into.end; start = AttemptAt(start).next) {
    AttemptAt(start).end = BestEnd(from, start);
    AttemptAt(start).since = from.position;
  }
  into.earliest_end = std::min(into.earliest_end, from.earliest_end);
  // From the back, where the lists mostly meet at once.
  int64_t later = std::max(into.last, from.last);
  int64_t other = std::min(into.last, from.last);
  into.last = later;
  into.first = std::min(into.first, from.first);
  while (other != kNoRow) {
    int64_t& previous = AttemptAt(later).previous;
    if (previous < other) std::swap(previous, other);
    AttemptAt(previous).next = later;
    later = previous;
  }
}

int64_t Search::Threads() const {
  size_t threads = 0;
  for (const Cohort& cohort : cohorts_) threads += cohort.threads.Size();
  return static_cast<int64_t>(threads);
}

void Search::CheckBudget(MatchWorker& worker) {
  const int64_t threads = Threads();
  const int64_t spent = std::max<int64_t>(threads - kUsualThreads, 0);
  const int64_t growth = spent - std::exchange(spent_, spent);
  const int64_t crowding = growth != 0 ? Layout().crowding += growth : 0;
  // A key that gives some back is not to blame, and may have no row left to name it by.
  worker.output.CheckBudget(threads, growth > 0 ? crowding : 0, partition_, front_);
}

// The earliest ends may be those of attempts that are gone, which a restored search would not know of.
void Search::TightenEnds() {
  for (Cohort& cohort : cohorts_) {
    int64_t least = kNever;
    for (int64_t start = cohort.first; start != kNoRow && start < least && least != cohort.earliest_end;
         start = AttemptAt(start).next) {
      if (const int64_t end = BestEnd(cohort, start); end != kNoRow) least = std::min(least, end);
    }
    cohort.earliest_end = least;
  }
  int64_t least = kNever;
  for (int64_t start = front_; start <= last_waiting_ && start < least && least != waiting_end_; ++start) {
    const Attempt& attempt = AttemptAt(start);
    if (attempt.fate == Fate::kMatched || attempt.fate == Fate::kTimedOut) least = std::min(least, attempt.end);
  }
  waiting_end_ = least;
}

int64_t Search::EarliestOutputTime() {
  const int64_t end = partition_.rows.End();
  if (IsIdle()) return kNever;
  if (Layout().node.GivesAllRows()) return partition_.Time(front_);
  // Which of the attempts that the first match skips were made at all depends on the past.
  if (Layout().node.skip == AfterMatch::kPastLastRow && !attempts_.Empty()) {
    const auto front = std::ranges::find(cohorts_, front_, &Cohort::first);
    const int64_t front_end = front != cohorts_.end() ? BestEnd(*front, front_) : attempts_[0].end;
    if (front_end > front_) return partition_.Time(front_end - 1);
  }
  TightenEnds();
  int64_t row = NextToOpen();
  if (last_waiting_ >= front_) row = std::min(row, std::max(waiting_end_ - 1, front_));
  for (const Cohort& cohort : cohorts_) {
    const int64_t next_end = CanAcceptAtEnd(cohort) ? cohort.position : cohort.position + 1;
    row = std::min(row, std::max(std::min(cohort.earliest_end, next_end) - 1, cohort.first));
  }
  return row < end ? partition_.Time(row) : kNever;
}

void Search::Shrink() {
  partition_.rows.Shrink();
  attempts_ = {};
  cohorts_ = std::vector<Cohort>();
}

void Search::Save(ByteWriter& out) const {
  partition_.rows.Save(out);
  for (const int64_t number : {partition_.matches, front_, covered_}) PutCompact(out, number);
}

void Search::SavePatch(ByteWriter& out) const {
  partition_.rows.SavePatch(out);
  for (const int64_t number : {partition_.matches, front_, covered_}) PutCompact(out, number);
}

void Search::Restore(ByteReader& in) {
  partition_.rows.Restore(in);
  for (int64_t* number : {&partition_.matches, &front_, &covered_}) *number = GetCompact<int64_t>(in);
  restored_ = true;
}

}  // namespace tailrace
