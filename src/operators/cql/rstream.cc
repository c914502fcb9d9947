#include <algorithm>
#include <deque>

#include "operators/cql/derive.h"
#include "operators/instants/aligner.h"
#include "operators/instants/by_instant.h"
#include "state/row_index.h"

namespace tailrace {
namespace {

// RSTREAM: at each pulse, the whole relation in order of value. The rows of many pulses are unpacked together.
// State: the relation, and the next beat of each window that slides in time.
//   in:  1: a:+1, pulse   2: b:+1   3: a:-1, pulse
//   out: (1, a)           none      (3, b)
class Rstream final : public Aligner {
 public:
  explicit Rstream(const Wiring& wiring)
      : Aligner(wiring),
        periods_(plan_.As<DeriveNode>()->periods),
        rows_(context_.State().Create<RowIndex>(
            RowFormat(TypesOf(wiring.InputColumns()), {}, LeadingColumns(wiring.InputColumns().size())),
            RowIndex::Options())),
        the_key_(rows_.Format().PackKeys({.rows = 1})),
        last_spoken_(context_.State().Create<Cell>(kDawn).value) {
    for (size_t i = 0; i < periods_.size(); ++i) beats_.push_back({&context_.State().Create<Cell>(kNever).value});
  }

 private:
  struct Beat {
    int64_t* next;
    int64_t end = kNever;  // Known only in the last step.
  };

  void Take(std::span<const Batch> stretch) override {
    if (FirstInstant() == kNever) return;
    for (size_t window = 0; window < periods_.size(); ++window) NotePulses(stretch[window + 1], window);
    const Batch& changes = stretch[0];
    if (changes.rows == 0) return;
    const PackedRows packed = rows_.Format().Pack(changes);
    const std::span<const int64_t> instants = InstantsOf(changes);
    for (size_t row = 0; row < changes.rows;) {
      const int64_t instant = instants[row];
      SpeakBefore(instant);
      RowIndex::Edit edit(rows_, the_key_.rows[0]);
      for (; row < changes.rows && instants[row] == instant; ++row)
        edit.Add(*packed.rows[row].record, changes.Weight(row));
    }
    EmitSpoken();
    rows_.Reclaim();
  }

  Progress EndStep() override {
    SpeakBefore(NextInstant());
    EmitSpoken();
    return DerivedProgress(plan_, NextInstant(), last_spoken_);
  }

  void NotePulses(const Batch& pulses, size_t window) {
    const std::span<const int64_t> instants = InstantsOf(pulses);
    if (periods_[window]) {
      for (size_t row = 0; row < pulses.rows; ++row) {
        (pulses.Weight(row) > 0 ? *beats_[window].next : beats_[window].end) = instants[row];
      }
      return;
    }
    const auto before = std::ssize(pulses_);
    pulses_.insert(pulses_.end(), instants.begin(), instants.end());
    if (instants.empty()) return;
    const auto middle = pulses_.begin() + before;
    std::inplace_merge(std::upper_bound(pulses_.begin(), middle, instants.front()), middle, pulses_.end());
  }

  int64_t NextPulse() const {
    int64_t next = pulses_.empty() ? kNever : pulses_.front();
    for (const Beat& beat : beats_) {
      if (*beat.next < beat.end) next = std::min(next, *beat.next);
    }
    return next;
  }

  void PassPulsesUpTo(int64_t instant) {
    while (!pulses_.empty() && pulses_.front() <= instant) pulses_.pop_front();
    for (size_t window = 0; window < beats_.size(); ++window) {
      if (*beats_[window].next > instant) continue;
      const Int128 next = Int128{instant} - FloorMod(instant, *periods_[window]) + *periods_[window];
      *beats_[window].next = static_cast<int64_t>(std::min<Int128>(next, kNever));
    }
  }

  // While the relation is empty, any number of beats pass at once.
  void SpeakBefore(int64_t limit) {
    for (int64_t pulse = NextPulse(); pulse < limit && !context_.Finished(); pulse = NextPulse()) {
      const RecordList relation = rows_.Find(the_key_.rows[0]);
      PassPulsesUpTo(relation.Size() == 0 ? limit - 1 : pulse);
      for (const Record* record : relation) {
        spoken_.push_back(record);
        weights_.push_back(record->weight);
        instants_.push_back(last_spoken_ = pulse);
        if (spoken_.size() == kWaveRows) EmitSpoken();
      }
    }
  }

  void EmitSpoken() {
    if (spoken_.empty()) return;
    Batch batch{spoken_.size(), rows_.Format().Unpack(spoken_), IntegerColumn(weights_)};
    batch.columns.insert(batch.columns.begin(), IntegerColumn(instants_).As(plan_.columns[0].type));
    spoken_.clear();
    weights_.clear();
    instants_.clear();
    Emit(batch);
  }

  const std::vector<std::optional<int64_t>>& periods_;
  RowIndex& rows_;
  PackedRows the_key_;
  int64_t& last_spoken_;
  std::vector<Beat> beats_;

  // Of the step in progress.
  std::deque<int64_t> pulses_;
  std::vector<const Record*> spoken_;
  std::vector<int64_t> weights_;
  std::vector<int64_t> instants_;
};

}  // namespace

std::unique_ptr<Junction> MakeRstream(const Wiring& wiring) { return std::make_unique<Rstream>(wiring); }

}  // namespace tailrace
