#include <algorithm>
#include <utility>

#include "operators/instants/aligner.h"
#include "operators/instants/instants.h"

namespace tailrace {
namespace {

// Runs an operator that knows nothing of instants: to it, each is a step, and what it emits then gets that instant.
// Watermarks move only with the last of a step's instants, since until then they would run ahead of the rows.
// State: the progress of the inputs at the end of the last step, besides the operator's own.
class Stepwise final : public Aligner {
 public:
  template <typename Make>
  Stepwise(const Wiring& wiring, Make make) : Aligner(wiring), stamper_(*this) {
    for (const PlanPtr& input : plan_.inputs) behind_.push_back(&CreateProgress(*input));
    Connect(make({plan_, context_, stamper_}));
  }

 private:
  struct Stamper final : Consumer {
    explicit Stamper(Stepwise& owner) : stepwise(owner) {}

    void Consume(Wave wave) override {
      for (Batch& batch : wave) {
        batch.instants = IntegerColumn(stepwise.Present(), batch.rows);
        stepwise.Collect(std::move(batch));
      }
    }
    void Advance(const Progress& reached) override { progress = reached; }
    bool Satisfied() const override { return stepwise.next_.Satisfied(); }

    Stepwise& stepwise;
    Progress progress;
  };

  void Connect(std::unique_ptr<Consumer> inner) {
    operator_ = std::move(inner);
    inputs_ = {operator_.get()};
  }

  void Connect(std::unique_ptr<Junction> inner) {
    junction_ = std::move(inner);
    for (size_t input = 0; input < plan_.inputs.size(); ++input) inputs_.push_back(&junction_->Input(input));
  }

  int64_t Present() const { return std::max(latest_, FirstInstant()); }

  void Take(std::span<const Batch> stretch) override {
    std::vector<size_t> taken(stretch.size());
    const auto next_instant = [&](size_t input) {
      return taken[input] < stretch[input].rows ? stretch[input].instants.Get<int64_t>(taken[input]) : kNever;
    };
    while (true) {
      int64_t instant = kNever;
      for (size_t input = 0; input < stretch.size(); ++input) instant = std::min(instant, next_instant(input));
      if (instant == kNever) return;
      if (instant > Present()) MoveTo(instant);
      for (size_t input = stretch.size(); input-- > 0;) {
        const size_t begin = taken[input];
        while (next_instant(input) == instant) ++taken[input];
        if (taken[input] == begin) continue;
        Wave changes = {stretch[input].Slice(begin, taken[input] - begin)};
        changes[0].instants = {};
        inputs_[input]->Consume(std::move(changes));
      }
    }
  }

  void MoveTo(int64_t instant) {
    for (size_t input = inputs_.size(); input-- > 0;) {
      Progress& progress = behind_[input]->progress;
      progress.instant = instant;
      if (!progress.ended) inputs_[input]->Advance(progress);
    }
    latest_ = instant;
  }

  Progress EndStep() override {
    for (size_t input = inputs_.size(); input-- > 0;) {
      Progress& progress = behind_[input]->progress;
      if (progress.ended) continue;
      progress = ProgressOf(input);
      progress.instant = NextInstant();
      inputs_[input]->Advance(progress);
    }
    return stamper_.progress;
  }

  Stamper stamper_;
  std::vector<SavedProgress*> behind_;
  std::unique_ptr<Consumer> operator_;
  std::unique_ptr<Junction> junction_;
  std::vector<Consumer*> inputs_;  // Of whichever of those two there is.
  int64_t latest_ = kDawn;
};

// A junction with one input, as an operator.
class SoleInput final : public Consumer {
 public:
  explicit SoleInput(std::unique_ptr<Junction> junction) : junction_(std::move(junction)) {}

  void Consume(Wave wave) override { junction_->Input(0).Consume(std::move(wave)); }
  void Advance(const Progress& progress) override { junction_->Input(0).Advance(progress); }
  bool Satisfied() const override { return junction_->Input(0).Satisfied(); }

 private:
  std::unique_ptr<Junction> junction_;
};

}  // namespace

std::unique_ptr<Consumer> MakeStepwise(const Wiring& wiring, std::unique_ptr<Consumer> (*make)(const Wiring&)) {
  return std::make_unique<SoleInput>(std::make_unique<Stepwise>(wiring, make));
}

std::unique_ptr<Junction> MakeStepwise(const Wiring& wiring, std::unique_ptr<Junction> (*make)(const Wiring&)) {
  return std::make_unique<Stepwise>(wiring, make);
}

}  // namespace tailrace
