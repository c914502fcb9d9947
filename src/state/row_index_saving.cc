#include <utility>

#include "state/row_index_part.h"

// A RowIndex has no head. Each key group is a part, and each record an entry: see UnsavedRows and RecordShape.
namespace tailrace {

void RowIndex::Track(DeltaSink& sink) {
  sink_ = &sink;
  for (size_t group = 0; group < kKeyGroups; ++group) {
    Part* part = parts_[group].get();
    if (part == nullptr) continue;
    part->unsaved = std::make_unique<UnsavedRows>(sink, group, shape_);
    std::ranges::for_each(part->erased, UnsavedRows::Ignore);
  }
}

void RowIndex::Untrack() {
  sink_ = nullptr;
  for (const std::unique_ptr<Part>& part : parts_) {
    if (part) part->unsaved.reset();
  }
}

void RowIndex::NoteChanged(Record* record) {
  if (!UnsavedRows::IsNoted(record)) parts_[format_.Keyed(*record).KeyGroup()]->unsaved->NoteChanged(record);
}

size_t RowIndex::CountUnsaved() const {
  size_t count = 0;
  for (const std::unique_ptr<Part>& part : parts_) count += part && part->unsaved ? part->unsaved->Count() : 0;
  return count;
}

void RowIndex::Flush(size_t most, Parallel& workers) {
  std::vector<std::pair<UnsavedRows*, size_t>> shares;
  size_t total = 0;
  for (size_t turn = 0; turn < kKeyGroups && (total == 0 || total < most); ++turn) {
    const Part* part = parts_[next_to_flush_++ % kKeyGroups].get();
    if (part == nullptr || !part->unsaved || part->unsaved->Count() == 0) continue;
    const size_t share = std::clamp<size_t>(most - total, 1, part->unsaved->Count());
    shares.emplace_back(part->unsaved.get(), share);
    total += share;
  }
  workers.For(shares.size(), total, [&](size_t i) { shares[i].first->Flush(shares[i].second); });
}

void RowIndex::SaveAll() {
  for (size_t group = 0; group < kKeyGroups; ++group) {
    UnsavedRows& unsaved = *PartOf(group).unsaved;
    unsaved.NoteAllErased();
    const auto note = [&](const RecordList& rows) {
      for (Record* record : rows) unsaved.NoteNew(record);
    };
    ForEachKey(note, {0, group, group + 1});
    unsaved.Flush();
    if (has_evicted_ && pin_.expired()) Evict(group);
  }
}

void RowIndex::Load(const SavedParts& saved, Parallel& workers) {
  const std::vector<PartId> ids = saved.Parts();
  if (!ids.empty() && (ids.back().group >= kKeyGroups || ids.front().pane != 0 || ids.back().pane != 0))
    throw Error(sqlstate::kCorrupt, "saved state does not belong to this query");
  for (size_t first = 0; first < ids.size(); first += workers.Threads()) {
    workers.For(std::min(workers.Threads(), ids.size() - first), SIZE_MAX, [&](size_t i) {
      const PartId id = ids[first + i];
      saved.Read(id, [&](std::string_view changes) { LoadChanges(id.group, changes); });
    });
    Relieve();
  }
}

// It notes no change, so that a tracked index can be repacked.
void RowIndex::LoadChanges(size_t key_group, std::string_view changes) {
  Part& part = PartOf(key_group);
  const auto free = [this](Record* record) { shape_.Free(record); };
  ForEachChange(changes, [&](std::string_view bytes, std::optional<std::string_view> value) {
    std::unique_ptr<Record, decltype(free)> record(shape_.Make(bytes), free);
    if (value) shape_.SetValue(record.get(), *value);
    const KeyedRow key = format_.Keyed(*record);
    if (key.KeyGroup() != key_group) throw Error(sqlstate::kCorrupt, "saved state does not belong to this query");
    Edit edit(*this, part, key);
    const RecordList::Iterator at = edit.Rows().LowerBound(bytes);
    if (at == edit.Rows().end() || (*at)->Bytes() != bytes) {
      if (value) edit.Insert(at, record.release());
    } else if (value) {
      shape_.SetValue(*at, *value);
    } else {
      edit.Erase(at, edit.Rows().Next(at, 1));
    }
  });
  Reclaim({0, key_group, key_group + 1});
}

// All records are freed before the first is made again, or the new ones would fill the holes between the old.
void RowIndex::Repack() {
  TR_CHECK(!has_evicted_);
  std::vector<Delta> copies(kKeyGroups);
  ByteWriter scratch;
  for (size_t group = 0; group < kKeyGroups; ++group) {
    std::unique_ptr<Part>& part = parts_[group];
    if (!part) continue;
    if (part->unsaved) part->unsaved->Flush();
    for (const KeySlot& slot : part->lists) {
      for (const Record* record : slot.Rows()) copies[group].Put(record->Bytes(), shape_.ValueOf(*record, scratch));
    }
  }
  for (std::unique_ptr<Part>& part : parts_) {
    if (part) FreeResident(*part);
    part.reset();
  }
  for (size_t group = 0; group < kKeyGroups; ++group) {
    if (copies[group].count > 0) LoadChanges(group, copies[group].changes.Bytes());
  }
}

}  // namespace tailrace
