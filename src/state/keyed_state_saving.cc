// KeyedState: saving, loading and spilling.

#include <algorithm>
#include <numeric>

#include "state/cold_entries.h"
#include "state/keyed_state.h"

namespace tailrace {

void KeyedState::Load(const SavedParts& saved, Parallel& workers) {
  constexpr size_t kChangesInRound = size_t{1} << 16;
  std::vector<std::vector<PartId>> left(Shards());
  const std::vector<PartId> parts = saved.Parts();
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    if (part->group >= kKeyGroups) throw Error(sqlstate::kCorrupt, "saved state does not belong to this query");
    left[part->group * Shards() / kKeyGroups].push_back(*part);
  }
  const auto load_some = [&](size_t shard) {
    for (size_t changes = 0; !left[shard].empty() && changes < kChangesInRound; left[shard].pop_back()) {
      const PartId part = left[shard].back();
      changes += Table(shard, part.pane).Load(saved, part);
    }
  };
  while (!std::ranges::all_of(left, &std::vector<PartId>::empty)) {
    workers.For(Shards(), kChangesInRound, load_some);
    if (cold_) cold_->Relieve();
  }
  for (size_t shard = 0; shard < Shards(); ++shard) {
    for (auto pane = shards_[shard].begin(); pane != shards_[shard].end();) Tidy(shard, pane++->first);
  }
}

void KeyedState::Track(DeltaSink& sink) {
  sink_ = &sink;
  for (Panes& panes : shards_) {
    for (auto& [pane, table] : panes) table.MarkAllSaved();
  }
}

size_t KeyedState::CountUnsaved(size_t shard) const {
  size_t unsaved = 0;
  for (const auto& [pane, table] : shards_[shard]) unsaved += table.CountUnsaved();
  return unsaved;
}

size_t KeyedState::CountUnsaved() const {
  size_t unsaved = 0;
  for (size_t shard = 0; shard < Shards(); ++shard) unsaved += CountUnsaved(shard);
  return unsaved;
}

void KeyedState::Flush(size_t most, Parallel& workers) {
  const size_t unsaved = CountUnsaved();
  if (unsaved == 0) return;
  most = std::min(most, unsaved);
  workers.For(Shards(), most, [&](size_t shard) {
    auto left = static_cast<size_t>((UInt128{CountUnsaved(shard)} * most + unsaved - 1) / unsaved);
    for (auto pane = shards_[shard].begin(); left > 0 && pane != shards_[shard].end(); ++pane) {
      const size_t portion = std::min(left, pane->second.CountUnsaved());
      if (portion > 0) pane->second.Flush(portion, DestinationOf(pane->first));
      left -= portion;
    }
  });
}

void KeyedState::SpillTo(Spiller& spiller) {
  if (keeping_ == Keeping::kSpilling) cold_ = std::make_unique<ColdSpace>(spiller, static_cast<Spillable&>(*this));
}

size_t KeyedState::ResidentBytes() const {
  size_t bytes = 0;
  for (const Panes& panes : shards_) {
    for (const auto& [pane, table] : panes) bytes += table.ResidentBytes();
  }
  return bytes;
}

ColdEntries& KeyedState::ColdOf(PaneTable& table) {
  if (!table.cold_) table.cold_ = std::make_unique<ColdEntries>(layout_, *cold_, spilled_tables_++);
  return *table.cold_;
}

// New rows are mostly for the last panes, so the first go first.
void KeyedState::Evict(double share, Parallel& workers) {
  workers.For(Shards(), CountEntries(), [&](size_t shard) {
    double goal = 0;
    for (const auto& [pane, table] : shards_[shard]) goal += share * static_cast<double>(table.ResidentBytes());
    for (auto& [pane, table] : shards_[shard]) {
      const size_t bytes = table.ResidentBytes();
      if (bytes == 0) continue;
      if (sink_ != nullptr) table.Flush(SIZE_MAX, DestinationOf(pane));
      ColdOf(table);
      table.Evict(/*with_huge_entries=*/false);
      if ((goal -= static_cast<double>(bytes)) <= 0) break;
    }
  });
}

bool KeyedState::IsSpilled(int64_t pane) const {
  return spilled_tables_ > 0 && std::ranges::any_of(shards_, [&](const Panes& panes) {
           const auto found = panes.find(pane);
           return found != panes.end() && found->second.IsSpilled();
         });
}

// Each shard reads on from the same key, and the one that gets least far sets the end of the piece.
void KeyedState::ReadSpilled(int64_t pane, Parallel& workers, const TakePiece& take) {
  const size_t entries = NextPortion(pane + 1).entries;
  std::vector<ColdEntries*> tables(Shards());
  workers.For(Shards(), entries, [&](size_t shard) {
    PaneTable& table = Table(shard, pane);
    tables[shard] = &ColdOf(table);
    table.Evict(/*with_huge_entries=*/true);
  });

  std::optional<std::string> reached;
  do {
    std::vector<ColdEntries::Stretch> stretches(Shards());
    workers.For(Shards(), entries,
                [&](size_t shard) { stretches[shard] = tables[shard]->Read(reached, kPortionEntries / Shards()); });
    reached.reset();
    for (const ColdEntries::Stretch& stretch : stretches) {
      if (stretch.cut_at && (!reached || *stretch.cut_at < *reached)) reached = stretch.cut_at;
    }
    std::vector<std::optional<KeyTable>> scratch(Shards());
    std::vector<std::vector<Entry>> piece(Shards());
    workers.For(Shards(), entries, [&](size_t shard) {
      tables[shard]->Unpack(stretches[shard], reached, scratch[shard].emplace(layout_));
      scratch[shard]->ListEntries(piece[shard]);
    });
    take(piece);
  } while (reached);
}

}  // namespace tailrace
