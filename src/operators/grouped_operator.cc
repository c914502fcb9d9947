#include "operators/grouped_operator.h"

#include <algorithm>
#include <atomic>

namespace tailrace {

// One worker's share of a wave.
struct GroupedOperator::Combined {
  Partials partials;
  std::vector<std::vector<std::pair<int64_t, Delta>>> by_shard;  // With their instants.

  std::vector<int64_t> key_words;
  std::vector<Entry> entries;
  std::vector<int64_t> panes;
};

GroupChanges ChangesOf(const Wiring& wiring) {
  return wiring.plan.Input()->append_only ? GroupChanges::kInserts : GroupChanges::kRetractions;
}

void GroupedOperator::Output::Add(Failures rows, std::optional<int64_t> weight) {
  if (rows.batch.rows == 0) return;
  if (weight) rows.batch.weights = IntegerColumn(*weight, rows.batch.rows);
  if (instant_) rows.batch.instants = IntegerColumn(*instant_, rows.batch.rows);
  batches_.push_back(rows.batch.Without(FailedRows(rows.errors)));
  if (!rows.errors.empty()) failures_.push_back(std::move(rows));
}

GroupedOperator::GroupedOperator(const Wiring& wiring, std::span<const AggregateCall> calls, GroupChanges changes)
    : Operator(wiring),
      node_(*wiring.plan.As<AggregateNode>()),
      input_(wiring.InputColumns()),
      grouping_(input_, node_.keys, calls, changes),
      state_(context_.State().Create<KeyedState>(grouping_.Layout(), context_.Workers().Threads())),
      errors_(wiring.plan, context_) {}

void GroupedOperator::Combine(const Batch& batch, Combined& into) const {
  state_.Layout().key.Encode(batch, into.key_words, into.entries);
  into.panes.resize(batch.rows);
  AssignPanes(batch, into.panes.data());
  const int64_t* panes = into.panes.data();
  const auto* instants = batch.instants.Values<int64_t>();

  RowList dropped;
  for (uint32_t begin = 0, end = 1; begin < batch.rows; begin = end++) {
    while (end < batch.rows && panes[end] == panes[begin] && (!instants || instants[end] == instants[begin])) ++end;
    if (panes[begin] == kNoPane && node_.window) {
      for (uint32_t row = begin; row < end; ++row) dropped.push_back(row);
      continue;
    }
    const std::pair tag(instants != nullptr ? instants[begin] : 0, panes[begin]);
    KeyTable& table = into.partials.try_emplace(tag, state_.Layout()).first->second;
    table.FindOrInsert(std::span(into.entries).subspan(begin, end - begin), &into.entries[begin]);
  }
  const Selection all = AllRows(batch.rows);
  grouping_.Add(batch, into.entries, dropped.empty() ? all : Selection(Difference(all, dropped)));
}

void GroupedOperator::Consume(Wave wave) {
  const size_t rows = CountRows(wave);
  const bool has_instants = wave[0].instants.Exists();
  std::deque<Combined> shares(std::min(context_.Workers().TasksFor(rows), wave.size()));
  std::atomic<size_t> next_batch = 0;
  std::atomic<size_t> groups = 0;
  context_.Workers().For(shares.size(), rows, [&](size_t task) {
    Combined& share = shares[task];
    for (size_t i = next_batch++; i < wave.size(); i = next_batch++) Combine(std::exchange(wave[i], {}), share);
    share.by_shard.resize(state_.Shards());
    for (const auto& [tag, table] : share.partials) {
      share.entries.clear();
      table.ListEntries(share.entries);
      groups += table.Size();
      for (Entry entry : share.entries) {
        auto& deltas = share.by_shard[state_.ShardOf(entry)];
        if (deltas.empty() || std::pair(deltas.back().first, deltas.back().second.pane) != tag) {
          deltas.emplace_back(tag.first, Delta{tag.second});
        }
        deltas.back().second.groups.push_back(entry);
      }
    }
  });

  OnEachShard(groups, [&](size_t shard, Output& output) {
    std::map<int64_t, std::vector<Delta>> by_instant;
    for (Combined& share : shares) {
      for (auto& [instant, delta] : share.by_shard[shard]) by_instant[instant].push_back(std::move(delta));
    }
    for (const auto& [instant, deltas] : by_instant) {
      if (has_instants) output.instant_ = instant;
      Apply(shard, deltas, output);
    }
  });
}

void GroupedOperator::Apply(size_t shard, std::span<const Delta> deltas, Output& /*output*/) {
  for (const Delta& delta : deltas) grouping_.MergeInto(state_.Table(shard, delta.pane), delta.groups);
}

void GroupedOperator::OnEachShard(size_t rows, const std::function<void(size_t, Output&)>& work,
                                  std::span<const SortKey> order) {
  std::vector<Output> outputs(state_.Shards());
  context_.Workers().For(outputs.size(), rows, [&](size_t shard) { work(shard, outputs[shard]); });
  Wave all;
  for (Output& output : outputs) {
    for (const Failures& failures : output.failures_) errors_.Report(failures);
    std::ranges::move(output.batches_, std::back_inserter(all));
  }
  if (all.empty()) return;
  const Batch merged = Batch::Concat(std::exchange(all, {}));
  if (merged.instants.Exists()) {
    return Emit(merged.Take(SortedRows({merged.rows, {merged.instants}}, LeadingColumns(1))));
  }
  Emit(order.empty() ? merged : Sorted(merged, order));
}

void GroupedOperator::PassOn(const Progress& progress) {
  errors_.Advance(progress);
  next_.Advance(progress);
}

int64_t GroupedOperator::TimeWatermark(const Progress& progress) const {
  const size_t time = node_.window->time;
  return input_[time].time.IsBounded() ? progress.Of(time) : progress.Of(std::nullopt);
}

void GroupedOperator::AssignSlices(const WindowGrid& grid, const Batch& batch, int64_t* panes) const {
  const auto* times = batch.columns[node_.window->time].Values<int64_t>();
  WindowGrid::Slice slice{};
  for (size_t row = 0, rows = batch.rows; row < rows; ++row) {
    if (!slice.Holds(times[row])) slice = grid.SliceAt(times[row]);
    panes[row] = slice.first <= slice.last ? slice.from : kNoPane;
  }
}

std::vector<Column> GroupedOperator::BoundColumns(std::span<const int64_t> ends,
                                                  std::span<const int64_t> starts) const {
  const Type type = input_[node_.window->time].type;
  return {IntegerColumn(ends).As(type), IntegerColumn(starts).As(type)};
}

Progress GroupedOperator::WindowProgress(const Progress& progress, int64_t end, int64_t start) const {
  Progress out{{end, start}, progress.ended};
  out.watermarks.resize(2 + node_.keys + node_.calls.size(), kDawn);
  return out;
}

void GroupedOperator::WakeAt(int64_t time) {
  NoteWait(time);
  if (input_[node_.window->time].time.wall_clock) context_.WakeAt(time);
}

}  // namespace tailrace
