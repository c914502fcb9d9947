#include "engine/recovery/checkpointer.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace tailrace {
namespace {

constexpr size_t kCheckpointsRemembered = 1000;
constexpr size_t kStallsPerPortion = 4;

int64_t SteadyMicros() {
  using std::chrono::microseconds;
  return std::chrono::duration_cast<microseconds>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

KeptState::KeptState(Checkpointer& checkpointer, int64_t owner)
    : checkpointer_(checkpointer), owner_(owner), home_(checkpointer.store_.HomeOf(owner)) {}

KeptState::~KeptState() { checkpointer_.kept_.erase(owner_); }

void KeptState::Track(StateStore& state) {
  checkpointer_.kept_[owner_] = &state;
  state.Track(*home_);
}

void KeptState::Restore(StateStore& state, const Image& image, Parallel& workers) {
  if (const auto heads = image.heads.find(owner_); heads != image.heads.end()) {
    state.Restore(heads->second, *home_, workers);
  }
  Track(state);
}

Checkpointer::Checkpointer(const DataFolder& folder, const DataOptions& options, Parallel& workers)
    : options_(options),
      workers_(workers),
      lane_(options.has_threads),
      store_(folder, lane_, {.has_threads = options.has_threads, .slack_bytes = options.slack_bytes}) {}

Checkpointer::~Checkpointer() { lane_.Finish(); }

void Checkpointer::NoteOpened(const Image& image) {
  history_.push_back({.number = store_.Last().number, .step = image.step, .time = image.now});
}

size_t Checkpointer::CountUnsaved() const {
  size_t unsaved = 0;
  for (const auto& [owner, state] : kept_) unsaved += state->CountUnsaved();
  return unsaved;
}

void Checkpointer::WritePortion(size_t most) {
  for (const auto& [owner, state] : kept_) {
    const size_t portion = std::min(most, state->CountUnsaved());
    if (portion > 0) state->Flush(most, workers_);
    most -= portion;
  }
}

bool Checkpointer::WriteRound() {
  round_begun_at_ = SteadyMicros();
  if (!begun_at_) begun_at_ = round_begun_at_;
  // If the steps change entries as fast as the rounds write them, the rounds have to get longer.
  const size_t unsaved = CountUnsaved();
  stalls_ = unsaved >= least_unsaved_ ? stalls_ + 1 : stalls_;
  least_unsaved_ = std::min(least_unsaved_, unsaved);
  const size_t least_portions = 1 + stalls_ / kStallsPerPortion;
  const int64_t deadline = round_begun_at_ + options_.micros_per_round;
  size_t left = unsaved;
  for (size_t portions = 0; left > 0; ++portions) {
    if (portions >= least_portions && (SteadyMicros() >= deadline || lane_.IsCrowded())) break;
    WritePortion(options_.entries_per_portion);
    left = CountUnsaved();
  }
  longest_pause_ = std::max(longest_pause_, SteadyMicros() - round_begun_at_);
  return left == 0;
}

void Checkpointer::WriteAll() {
  round_begun_at_ = SteadyMicros();
  if (!begun_at_) begun_at_ = round_begun_at_;
  while (CountUnsaved() > 0) WritePortion(8 * options_.entries_per_portion);
}

void Checkpointer::Commit(Image image, uint64_t journal, Around around) {
  Census census;
  for (const auto& [owner, state] : kept_) {
    image.heads[owner] = state->SaveHeads();
    for (size_t place = 0; place < state->Containers().size(); ++place) {
      const size_t entries = state->Containers()[place]->CountEntries();
      if (entries > 0) census[{static_cast<uint64_t>(owner), place}] = entries;
    }
  }
  CheckpointFacts facts{.step = image.step, .time = image.now};
  facts.longest_pause = std::max(std::exchange(longest_pause_, 0), SteadyMicros() - round_begun_at_);
  least_unsaved_ = SIZE_MAX;
  stalls_ = 0;
  commit_ticket_ = lane_.Add([this, image = std::move(image), census = std::move(census), around = std::move(around),
                              journal, facts, begun_at = *std::exchange(begun_at_, std::nullopt)]() mutable {
    around.before();
    facts.sizes = store_.Commit(journal, std::move(census), ToBytes(image));
    facts.number = store_.Last().number;
    facts.duration = SteadyMicros() - begun_at;
    around.after();
    const std::lock_guard lock(mutex_);
    if (history_.size() == kCheckpointsRemembered) history_.pop_front();
    history_.push_back(facts);
  });
}

std::vector<CheckpointFacts> Checkpointer::History() const {
  const std::lock_guard lock(mutex_);
  return {history_.begin(), history_.end()};
}

}  // namespace tailrace
