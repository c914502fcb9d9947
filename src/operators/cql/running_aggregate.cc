#include <algorithm>

#include "operators/grouped_operator.h"
#include "operators/instants/by_instant.h"

namespace tailrace {
namespace {

// GROUP BY that takes its rows in order: to give a change for each instant, or because min and max rely on that order.
// Each shard walks its rows of a batch once. It finishes a group before the batch and after each instant that touches
// it, so the new row of one change is the old row of the next.
// State: an entry per group, erased when it is empty.
//   count(*)   in:  1: a:+1    2: a:-1, a:+1    3: a:+1
//              out: (a,1):+1   none             (a,1):-1, (a,2):+1
class RunningAggregate final : public Operator {
 public:
  explicit RunningAggregate(const Wiring& wiring)
      : Operator(wiring),
        plan_(wiring.plan),
        node_(*plan_.As<AggregateNode>()),
        grouping_(wiring.InputColumns(), node_.keys, node_.calls,
                  node_.queued ? GroupChanges::kQueue : ChangesOf(wiring), context_.State(), /*is_traced=*/true),
        latest_(grouping_.AddScratchWord()),
        state_(context_.State().Create<KeyedState>(grouping_.Layout(), context_.Workers().Threads(),
                                                   KeyedState::Keeping::kSpilling)),
        started_(context_.State().Create<Cell>(0)),
        errors_(plan_, context_) {}

  void Consume(Wave wave) override {
    Start();
    Parallel& workers = context_.Workers();
    const size_t rows = CountRows(wave);
    std::vector<Work> work(wave.size());
    workers.For(wave.size(), rows, [&](size_t i) { Deal(wave[i], work[i]); });
    workers.For(state_.Shards(), rows, [&](size_t shard) {
      for (size_t i = 0; i < wave.size(); ++i) {
        Share& share = work[i].shares[shard];
        if (!share.rows.empty())
          work[i].changes[shard] = ChangesOfShare(wave[i], Walk(wave[i], shard, share), share.failures);
      }
      state_.Tidy(shard, 0);
    });
    workers.For(wave.size(), rows, [&](size_t i) { wave[i] = Merged(std::move(work[i].changes)); });
    for (const Work& one : work) {
      for (const Share& share : one.shares) errors_.Report(share.failures);
    }
    Emit(std::move(wave));
  }

  void Advance(const Progress& progress) override {
    Start();
    Progress out = progress;
    out.watermarks.assign(plan_.columns.size(), kDawn);
    grouping_.EndStep();
    errors_.Advance(out);
    next_.Advance(out);
  }

 private:
  // A group at one instant: its rows among the states before and after.
  struct Event {
    uint32_t before;
    uint32_t after;
    int64_t instant;
  };

  // One shard's part of a batch.
  struct Share {
    RowList rows;
    std::vector<Entry> keys;
    Failures failures;
  };

  // What its groups go through.
  struct History {
    std::vector<Event> events;
    Grouping::Trace states;
  };

  struct Work {
    std::vector<int64_t> key_words;
    std::vector<Share> shares;
    Wave changes;  // Of each share.
  };

  // Without GROUP BY there is one group, even when there are no rows.
  void Start() {
    if (node_.keys > 0 || std::exchange(started_.value, 1) != 0) return;
    Batch first = grouping_.StartGlobalGroup(state_).batch;
    if (plan_.by_instant) first.instants = IntegerColumn(kDawn, 1);
    Emit(first);
  }

  void Deal(const Batch& batch, Work& work) const {
    std::vector<Entry> keys;
    state_.Layout().key.Encode(batch, work.key_words, keys);
    work.shares.resize(state_.Shards());
    work.changes.resize(state_.Shards());
    RowList shards(batch.rows);
    RowList counts(work.shares.size());
    for (size_t row = 0; row < batch.rows; ++row) ++counts[shards[row] = state_.ShardOf(keys[row])];
    for (size_t shard = 0; shard < counts.size(); ++shard) {
      work.shares[shard].rows.resize(counts[shard]);
      work.shares[shard].keys.resize(std::exchange(counts[shard], 0));
    }
    for (uint32_t row = 0; row < batch.rows; ++row) {
      Share& share = work.shares[shards[row]];
      const uint32_t place = counts[shards[row]]++;
      share.rows[place] = row;
      share.keys[place] = keys[row];
    }
  }

  History Walk(const Batch& batch, size_t shard, Share& share) {
    History history;
    PaneTable& table = state_.Table(shard, 0);
    table.FindOrInsert(share.keys, share.keys.data());
    const auto groups = std::make_unique_for_overwrite<Entry[]>(batch.rows);
    Stops stops;
    stops.groups.reserve(2 * share.rows.size());
    history.events.reserve(share.rows.size());

    // The scratch word is 1 + the latest stop of a group, or 0 if the batch has not touched it.
    for (size_t i = 0; i < share.rows.size(); ++i) {
      Entry group = groups[share.rows[i]] = share.keys[i];
      if (latest_.Get(group) == 0) latest_.Set(group, 1 + stops.Add(group));
    }
    const std::vector<Entry> touched = stops.groups;
    stops.After(0);
    const auto* instants = batch.instants.Values<int64_t>();
    const auto instant_at = [&](size_t i) { return instants != nullptr ? instants[share.rows[i]] : 0; };
    for (size_t end = 0; end < share.rows.size();) {
      const int64_t instant = instant_at(end);
      const auto first_stop = std::ssize(stops.groups);
      for (; end < share.rows.size() && instant_at(end) == instant; ++end) {
        Entry group = share.keys[end];
        const int64_t latest = latest_.Get(group) - 1;
        if (latest >= first_stop) continue;
        const uint32_t next = stops.Add(group);
        history.events.push_back({static_cast<uint32_t>(latest), next, instant});
        latest_.Set(group, 1 + next);
      }
      stops.After(end);
    }
    history.states = grouping_.AddAndTrace(batch, {groups.get(), batch.rows}, share.rows, stops);
    for (Entry group : touched) {
      latest_.Set(group, 0);
      if (node_.keys > 0 && grouping_.IsEmpty(group)) table.Erase(group);
    }
    return history;
  }

  Batch Merged(Wave parts) const {
    if (plan_.by_instant) return MergeByInstant(std::move(parts));
    std::erase_if(parts, [](const Batch& part) { return part.rows == 0; });
    return parts.empty() ? Batch() : Batch::Concat(parts);
  }

  Batch ChangesOfShare(const Batch& batch, const History& history, Failures& failures) const {
    // The first and the last instant may go on in another batch, so their changes are not net.
    const int64_t first = node_.wanted_sign != 0 ? InstantsOf(batch).front() : kNever;
    const int64_t last = node_.wanted_sign != 0 ? InstantsOf(batch).back() : kDawn;
    const auto& [states, errors] = history.states.finished;
    const auto* sizes = history.states.sizes.Values<int64_t>();
    const std::vector<uint8_t> differs = Differences(history.events, states);
    RowList rows(2 * history.events.size());
    Column weights(TypeId::kBigInt, rows.size());
    Column instants(TypeId::kBigInt, rows.size());
    size_t count = 0;
    const auto add = [&](uint32_t state, int64_t weight, int64_t instant, bool counts) {
      rows[count] = state;
      weights.MutableValues<int64_t>()[count] = weight;
      instants.MutableValues<int64_t>()[count] = instant;
      count += counts ? 1 : 0;
    };
    for (size_t i = 0; i < history.events.size(); ++i) {
      const auto [before, after, instant] = history.events[i];
      const bool existed = node_.keys == 0 || sizes[before] != 0;
      const bool exists = node_.keys == 0 || sizes[after] != 0;
      const bool changed = existed != exists || differs[i] != 0 || !errors.empty();
      const int only = first < instant && instant < last && errors.empty() ? node_.wanted_sign : 0;
      add(before, -1, instant, changed && existed && only <= 0);
      add(after, 1, instant, changed && exists && only >= 0);
    }
    rows.resize(count);
    Failures changes = Subset(history.states.finished, rows);
    changes.batch.weights = weights.Slice(0, count);
    if (plan_.by_instant) changes.batch.instants = instants.Slice(0, count);
    Batch good = changes.batch.Without(FailedRows(changes.errors));
    if (!changes.errors.empty()) failures = std::move(changes);
    return good;
  }

  std::vector<uint8_t> Differences(std::span<const Event> events, const Batch& states) const {
    std::vector<uint8_t> differs(events.size());
    for (const Column& column : std::span(states.columns).subspan(node_.keys)) {
      WithStorage(column.GetType(), [&]<typename T>(std::type_identity<T>) {
        const T* values = column.Values<T>();
        const bool* nulls = column.Nulls();
        for (size_t i = 0; i < events.size(); ++i) {
          const uint32_t a = events[i].before;
          const uint32_t b = events[i].after;
          const bool has_null = nulls != nullptr && (nulls[a] || nulls[b]);
          differs[i] |= static_cast<uint8_t>(has_null ? nulls[a] != nulls[b] : !ValueIdentical(values[a], values[b]));
        }
      });
    }
    return differs;
  }

  const Plan& plan_;
  const AggregateNode& node_;
  Grouping grouping_;
  Slot<int64_t> latest_;
  KeyedState& state_;
  Cell& started_;
  ErrorOutput errors_;
};

}  // namespace

std::unique_ptr<Consumer> MakeRunningAggregate(const Wiring& wiring) {
  return std::make_unique<RunningAggregate>(wiring);
}

}  // namespace tailrace
