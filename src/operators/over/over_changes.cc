#include <algorithm>

#include "operators/over/revision.h"
#include "state/keyed_values.h"

namespace tailrace {
namespace {

std::string_view BytesOf(const RowChange& change) { return change.row->record->Bytes(); }

// In order, with one change for each row, and none that comes to nothing.
std::vector<RowChange> NetChanges(const Wave& wave, std::span<const PackedRows> packed, const KeyRange& range) {
  std::vector<RowChange> changes;
  for (size_t i = 0; i < wave.size(); ++i) {
    for (size_t row = 0; row < wave[i].rows; ++row) {
      if (range.Holds(packed[i].rows[row])) changes.push_back({&packed[i].rows[row], wave[i].Weight(row)});
    }
  }
  std::ranges::sort(changes, {}, BytesOf);
  for (size_t i = 1; i < changes.size(); ++i) {
    if (BytesOf(changes[i]) == BytesOf(changes[i - 1])) changes[i].weight += std::exchange(changes[i - 1].weight, 0);
  }
  std::erase_if(changes, [](const RowChange& change) { return change.weight == 0; });
  return changes;
}

// Window functions under inserts and deletes: out = f(state + in) - f(state), the deletions first. See OverRevision.
// State: the rows by partition, and landmarks in all partitions but the small ones. If a watermark bounds a column of
// the partition, that goes when the watermark passes.
//   lag(x)   in:    a:+1, c:+1               b:+1
//            out:   (a,NULL):+1, (c,a):+1    (c,a):-1, (b,a):+1, (c,b):+1
class OverChanges final : public Operator {
 public:
  explicit OverChanges(const Wiring& wiring)
      : Operator(wiring),
        layout_(std::make_shared<OverLayout>(wiring.plan, std::nullopt)),
        closing_(ClosingColumn(wiring.InputColumns(), wiring.plan.As<OverNode>()->ordering.partition)),
        rows_(context_.State().Create<RowIndex>(layout_->format, RowIndex::Options{.timer = closing_})),
        landmarks_(context_.State().Create<KeyedValues>(
            [layout = layout_] { return std::make_unique<OverLandmarks>(*layout); })),
        errors_(wiring.plan, context_) {}

  void Consume(Wave wave) override {
    if (!wave[0].instants.Exists()) return Apply(wave, std::nullopt);
    const Batch all = Batch::Concat(wave);
    const auto* instants = all.instants.Values<int64_t>();
    for (size_t begin = 0, end = 0; begin < all.rows; begin = end) {
      end = std::upper_bound(instants + begin, instants + all.rows, instants[begin]) - instants;
      Apply({all.Slice(begin, end - begin)}, instants[begin]);
    }
  }

  void Advance(const Progress& progress) override {
    if (closing_ && context_.FreesState() && rows_.FirstTimer() < progress.Of(closing_)) Close(progress.Of(closing_));
    Progress out = progress;
    out.watermarks.resize(layout_->format.Types().size() + layout_->calls.size(), kDawn);
    errors_.Advance(out);
    next_.Advance(out);
  }

 private:
  void Apply(const Wave& wave, std::optional<int64_t> instant) {
    Parallel& workers = context_.Workers();
    const size_t rows = CountRows(wave);
    std::vector<PackedRows> packed(wave.size());
    workers.For(wave.size(), rows, [&](size_t i) { packed[i] = layout_->format.Pack(wave[i]); });

    std::vector<std::pair<Failures, Failures>> outputs(workers.TasksFor(rows));
    ForEachKeyRange(workers, rows, [&](const KeyRange& range) {
      const std::vector<RowChange> changes = NetChanges(wave, packed, range);
      if (changes.empty()) return;
      OverRevision revision(*layout_);
      for (auto begin = changes.begin(), end = begin; begin != changes.end(); begin = end) {
        while (end != changes.end() && end->row->Key() == begin->row->Key()) ++end;
        ApplyToPartition({begin, end}, revision);
      }
      outputs[range.task] = revision.NetChanges();
      rows_.Reclaim(range);
    });

    const auto emit = [&](Failures& output, int64_t weight) {
      if (output.batch.rows == 0) return;
      output.batch.weights = IntegerColumn(weight, output.batch.rows);
      if (instant) output.batch.instants = IntegerColumn(*instant, output.batch.rows);
      Emit(WithoutFailed(output, errors_));
    };
    for (auto& [deleted, inserted] : outputs) emit(deleted, -1);
    for (auto& [deleted, inserted] : outputs) emit(inserted, 1);
  }

  void ApplyToPartition(std::span<const RowChange> changes, OverRevision& revision) {
    const KeyedRow& key = *changes[0].row;
    RowIndex::Edit partition(rows_, key);
    KeyedValues::Item* kept = landmarks_.Find(key);
    std::unique_ptr<OverLandmarks> fresh;
    if (kept == nullptr) {
      fresh = std::make_unique<OverLandmarks>(*layout_);
      revision.Survey(partition.Rows(), *fresh);
    }
    revision.Revise(partition.Rows(), changes, fresh ? *fresh : kept->As<OverLandmarks>());
    for (const RowChange& change : changes) partition.Add(*change.row->record, change.weight);

    const size_t size = partition.Rows().Size();
    if (fresh && size > OverLandmarks::kSpacing) landmarks_.Insert(key, std::move(fresh));
    if (kept != nullptr && size < OverLandmarks::kSpacing / 2) landmarks_.Erase(*kept);
  }

  void Close(int64_t watermark) {
    ForEachKeyRange(context_.Workers(), rows_.Size(), [&](const KeyRange& range) {
      rows_.ForEachDue(range, watermark, [&](RowIndex::Edit& partition) {
        const RecordList& rows = partition.Rows();
        if (KeyedValues::Item* kept = landmarks_.Find(layout_->format.Keyed(*rows.Front()))) landmarks_.Erase(*kept);
        partition.Erase(rows.begin(), rows.end());
      });
      rows_.Reclaim(range);
    });
  }

  std::shared_ptr<const OverLayout> layout_;  // The landmarks point to it, and may outlive the operator.
  std::optional<size_t> closing_;
  RowIndex& rows_;
  KeyedValues& landmarks_;
  ErrorOutput errors_;
};

}  // namespace

std::unique_ptr<Consumer> MakeOverChanges(const Wiring& wiring) { return std::make_unique<OverChanges>(wiring); }

}  // namespace tailrace
