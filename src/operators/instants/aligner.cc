#include "operators/instants/aligner.h"

#include <algorithm>

namespace tailrace {

Aligner::Aligner(const Wiring& wiring)
    : Junction(wiring),
      plan_(wiring.plan),
      first_instant_(context_.State().Create<Cell>(kDawn).value),
      queues_(plan_.inputs.size()) {}

int64_t Aligner::NextInstant() const {
  int64_t next = kNever;
  for (size_t input = 0; input < queues_.size(); ++input) {
    const Progress& progress = ProgressOf(input);
    if (plan_.inputs[input]->by_instant && !progress.ended) next = std::min(next, progress.instant);
  }
  return next;
}

void Aligner::Consume(size_t input, Wave wave) {
  if (first_instant_ == kNever) return;  // A table may go on changing after time has stopped.
  Queue& queue = queues_[input];
  for (Batch& batch : wave) {
    if (!plan_.inputs[input]->by_instant) batch.instants = IntegerColumn(first_instant_, batch.rows);
    queue.last_instant = batch.instants.Get<int64_t>(batch.rows - 1);
    queue.batches.push_back(std::move(batch));
  }
  Release();
}

void Aligner::Arrive(size_t input) {
  queues_[input].advanced = true;
  if (std::ranges::any_of(queues_, [](const Queue& queue) { return !queue.batches.empty(); })) Release();
}

void Aligner::Advance() {
  const Progress progress = EndStep();
  Flush();
  first_instant_ = NextInstant();
  for (Queue& queue : queues_) {
    queue.last_instant = kDawn;
    queue.advanced = false;
  }
  next_.Advance(progress);
}

// The least position that a row can have which is not in the first batch of its queue.
Aligner::Position Aligner::Limit() const {
  Position limit = {kNever, queues_.size()};
  for (size_t input = 0; input < queues_.size(); ++input) {
    const Queue& queue = queues_[input];
    if (queue.batches.size() > 1) {
      limit = std::min(limit, {queue.batches[1].instants.Get<int64_t>(0), TurnOf(input)});
    } else if (!queue.advanced && !ProgressOf(input).ended) {
      limit = std::min(limit, {std::max(first_instant_, queue.last_instant), TurnOf(input)});
    }
  }
  return limit;
}

Batch Aligner::TakeFront(size_t input, Position limit) {
  std::deque<Batch>& batches = queues_[input].batches;
  if (batches.empty()) return {};
  Batch& front = batches.front();
  const auto* instants = front.instants.Values<int64_t>();
  const auto is_due = [&](int64_t instant) { return Position(instant, TurnOf(input)) <= limit; };
  const size_t due = std::partition_point(instants, instants + front.rows, is_due) - instants;
  if (due == 0) return {};
  if (due < front.rows) return std::exchange(front, front.Slice(due, front.rows - due)).Slice(0, due);
  Batch whole = std::move(front);
  batches.pop_front();
  return whole;
}

void Aligner::Release() {
  std::vector<Batch> stretch(queues_.size());
  while (true) {
    const Position limit = Limit();
    for (size_t input = 0; input < queues_.size(); ++input) stretch[input] = TakeFront(input, limit);
    if (CountRows(stretch) == 0) break;
    if (!context_.Finished()) Take(stretch);
  }
  Flush();
}

void Aligner::Collect(Batch batch) {
  constexpr size_t kScrapRows = kBatchRows / 8;
  if (batch.rows == 0) return;
  out_rows_ += batch.rows;
  if (batch.rows < kScrapRows) {
    scrap_rows_ += scraps_.emplace_back(std::move(batch)).rows;
    if (scrap_rows_ + kScrapRows > kBatchRows) MergeScraps();
  } else {
    MergeScraps();
    out_.push_back(std::move(batch));
  }
  if (out_rows_ >= kWaveRows) Flush();
}

void Aligner::MergeScraps() {
  if (std::exchange(scrap_rows_, 0) > 0) out_.push_back(Batch::Concat(std::exchange(scraps_, {})));
}

void Aligner::Flush() {
  MergeScraps();
  if (std::exchange(out_rows_, 0) > 0) EmitPieces(std::exchange(out_, {}));
}

}  // namespace tailrace
