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
// the partition, that goes when the watermark passes. If it bounds the order, the rows behind it shrink to a saved
// scan, which goes too once no frame can reach it.
//   lag(x)   in:    a:+1, c:+1               b:+1
//            out:   (a,NULL):+1, (c,a):+1    (c,a):-1, (b,a):+1, (c,b):+1
class OverChanges final : public Operator {
 public:
  explicit OverChanges(const Wiring& wiring)
      : Operator(wiring),
        layout_(std::make_shared<OverLayout>(wiring.plan, std::nullopt)),
        plan_(wiring.plan),
        release_(ReleaseColumn(*plan_.As<OverNode>(), *plan_.Input())),
        closing_(release_ ? std::nullopt
                          : ClosingColumn(wiring.InputColumns(), wiring.plan.As<OverNode>()->ordering.partition)),
        rows_(context_.State().Create<RowIndex>(layout_->format,
                                                RowIndex::Options{.timer = release_ ? release_ : closing_})),
        landmarks_(context_.State().Create<KeyedValues>(
            [layout = layout_] { return std::make_unique<OverLandmarks>(*layout); })),
        errors_(wiring.plan, context_) {}

  void Consume(Wave wave) override {
    Parallel& workers = context_.Workers();
    const size_t rows = CountRows(wave);
    std::vector<PackedRows> packed(wave.size());
    workers.For(wave.size(), rows, [&](size_t i) { packed[i] = layout_->format.Pack(wave[i]); });

    std::vector<std::pair<Failures, Failures>> outputs(workers.TasksFor(rows));
    ForEachKeyRange(workers, rows, [&](const KeyRange& range) {
      const std::vector<RowChange> changes = NetChanges(wave, packed, range);
      if (changes.empty()) return;
      for (const PackedRows& some : packed) rows_.Fetch(some.rows, range);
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
      Emit(WithoutFailed(output, errors_));
    };
    for (auto& [deleted, inserted] : outputs) emit(deleted, -1);
    for (auto& [deleted, inserted] : outputs) emit(inserted, 1);
  }

  void Advance(const Progress& progress) override {
    if (closing_ && context_.FreesState() && rows_.FirstTimer() < progress.Of(closing_)) Close(progress.Of(closing_));
    Progress out = progress;
    out.watermarks.resize(layout_->format.Types().size() + layout_->calls.size(), kDawn);
    if (release_) {
      if (context_.FreesState() && !progress.ended) Settle(progress.Of(release_));
      const int64_t unchanging = ShiftWatermark(progress.Of(release_), -ReachAhead(*plan_.As<OverNode>()).value_or(0));
      for (size_t i = 0; i < plan_.columns.size(); ++i) {
        const std::optional<int64_t> lead = LeadOverExpiry(plan_.columns, *release_, i);
        out.watermarks[i] = lead ? ShiftWatermark(unchanging, *lead) : kDawn;
      }
    }
    errors_.Advance(out);
    next_.Advance(out);
  }

 private:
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
    if (kept != nullptr && kept->As<OverLandmarks>().settled.empty() && size < OverLandmarks::kSpacing / 2)
      landmarks_.Erase(*kept);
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

  void Settle(int64_t watermark) {
    if (std::min(rows_.FirstTimer(), landmarks_.FirstTimer()) >= watermark) return;
    const std::optional<int64_t> back = ReachBack(*plan_.As<OverNode>());
    const std::optional<int64_t> ahead = ReachAhead(*plan_.As<OverNode>());
    const auto expiry_of = [&](const KeyedValues::Item& item) {
      return back && ahead ? ShiftWatermark(item.As<OverLandmarks>().settled_time, std::max(*back, *ahead)) : kNever;
    };
    const auto time_of = [&](const Record& row) { return layout_->format.Integer(row, *release_); };
    ForEachKeyRange(context_.Workers(), rows_.Size(), [&](const KeyRange& range) {
      OverRevision revision(*layout_);
      rows_.ForEachDue(range, watermark, [&](RowIndex::Edit& partition) {
        const RecordList& rows = partition.Rows();
        const KeyedRow key = layout_->format.Keyed(*rows.Front());
        KeyedValues::Item* item = landmarks_.Find(key);
        if (item == nullptr) item = &landmarks_.Insert(key);
        const RecordList::Iterator end =
            rows.PartitionPoint([&](const Record& row) { return time_of(row) < watermark; });
        revision.Settle(rows, end, item->As<OverLandmarks>());
        item->As<OverLandmarks>().settled_time = time_of(**--RecordList::Iterator(end));
        landmarks_.WakeBy(*item, expiry_of(*item));
        partition.Erase(rows.begin(), end);
      });
      rows_.Reclaim(range);
      // No row that is left can reach these. They do without landmarks until their next change.
      for (KeyedValues::Item* item : landmarks_.TakeDue(range, watermark)) {
        if (expiry_of(*item) < watermark) {
          landmarks_.Erase(*item);
        } else {
          landmarks_.WakeBy(*item, expiry_of(*item));
        }
      }
    });
  }

  std::shared_ptr<const OverLayout> layout_;  // The landmarks point to it, and may outlive the operator.
  const Plan& plan_;
  std::optional<size_t> release_;
  std::optional<size_t> closing_;
  RowIndex& rows_;
  KeyedValues& landmarks_;
  ErrorOutput errors_;
};

}  // namespace

std::unique_ptr<Consumer> MakeOverChanges(const Wiring& wiring) { return std::make_unique<OverChanges>(wiring); }

}  // namespace tailrace
