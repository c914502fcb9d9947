#include "operators/top/reranker.h"

#include <cstdlib>

namespace tailrace {

std::span<const Reranker::Move> Reranker::Apply(RowIndex::Edit& steps, std::span<const Change> changes) {
  const RecordList& list = steps.Rows();
  low_ = FindCut(list, bounds_.skip);
  high_ = FindCut(list, bounds_.last);
  moves_.clear();
  for (const Change& change : changes) {
    Record* step = steps.Add(change.bytes, change.weight);
    int64_t& note = step->Note();
    if (note == 0)
      note = 1 + (low_.Covers(change.bytes) ? 0 : high_.Covers(change.bytes) ? bounds_.skip : bounds_.last);
    moves_.push_back({step, Wanted(*step, note, step->weight - change.weight)});
    note = -note;
  }

  // Most changes are to steps that are far from wanted, and then no cut moves.
  const bool is_full = high_.step != nullptr && high_.rank + Width(high_.step->weight) > bounds_.last;
  if (!is_full || changes.empty() || high_.Covers(changes.front().bytes)) {
    const Cut low = bounds_.skip > 0 ? MoveCut(list, low_, changes, bounds_.skip) : Cut();
    const Cut high = MoveCut(list, high_, changes, bounds_.last);
    if (bounds_.gives_rank) Renumber(list, low, changes);
    low_ = low;
    high_ = high;
  }

  for (Move& move : moves_) {
    const int64_t rank = move.step->Note() = -move.step->Note();
    steps.Touch(move.step);
    move.after = Wanted(*move.step, rank, move.step->weight);
  }
  return moves_;
}

RecordList::Iterator Reranker::FirstBeyond(const RecordList& steps, int64_t rank) {
  return steps.PartitionPoint([rank](const Record& step) { return step.Note() <= rank; });
}

Reranker::Cut Reranker::FindCut(const RecordList& steps, int64_t bound) {
  if (bound == 0) return {};
  RecordList::Iterator at = FirstBeyond(steps, bound);
  if (at == steps.begin()) return {};
  --at;
  return {*at, (*at)->Note()};
}

// Only at a cut can some copies of a row be wanted and others not.
RankRange Reranker::Wanted(const Record& step, int64_t rank, int64_t weight) const {
  if (bounds_.numbers && (&step == low_.step || &step == high_.step)) return bounds_.Clip(rank, weight);
  if (weight <= 0 || !bounds_.Holds(rank)) return {};
  return {rank, rank + (bounds_.numbers ? weight : 1)};
}

void Reranker::Label(Record* step, int64_t rank) {
  if (step->Note() > 0) moves_.push_back({step, Wanted(*step, step->Note(), step->weight)});
  step->Note() = -rank;
}

Reranker::Cut Reranker::MoveCut(const RecordList& steps, const Cut& from, std::span<const Change> changes,
                                int64_t bound) {
  RecordList::Iterator at = steps.begin();
  int64_t rank = from.rank;
  if (from.step != nullptr) {
    at = steps.LowerBound(from.step->Bytes());
    for (size_t i = 0; i < changes.size() && changes[i].bytes < from.step->Bytes(); ++i) {
      const int64_t weight = moves_[i].step->weight;
      rank += Width(weight) - Width(weight - changes[i].weight);
    }
  }
  for (const RecordList::Iterator end = steps.end(); at != end; ++at) {
    Label(*at, rank);
    if (rank > bound) break;
    rank += Width((*at)->weight);
  }
  while (at != steps.begin()) {
    --at;
    rank -= Width((*at)->weight);
    Label(*at, rank);
    if (rank <= bound) return {*at, rank};
  }
  return {};
}

// Makes the notes of the wanted steps exact. Once a step has kept its rank, so have all up to the next change.
void Reranker::Renumber(const RecordList& steps, const Cut& from, std::span<const Change> changes) {
  RecordList::Iterator at = from.step != nullptr ? steps.LowerBound(from.step->Bytes()) : steps.begin();
  const RecordList::Iterator end = steps.end();
  for (int64_t rank = from.rank; at != end && rank <= bounds_.last; ++at) {
    if ((*at)->Note() == rank) {
      while (!changes.empty() && changes.front().bytes < (*at)->Bytes()) changes = changes.subspan(1);
      if (changes.empty()) return;
      at = --steps.LowerBound(changes.front().bytes);
      rank = std::abs((*at)->Note());
    } else {
      Label(*at, rank);
    }
    rank += Width((*at)->weight);
  }
}

}  // namespace tailrace
