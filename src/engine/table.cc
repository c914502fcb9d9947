#include "engine/table.h"

#include <algorithm>

#include "data/batch_codec.h"
#include "data/ordered_bytes.h"
#include "data/value_text.h"
#include "engine/recovery/keeper.h"
#include "runtime/memory.h"

namespace tailrace {
namespace {

using Change = RowStore::Change;

// Leaves one change for each row, and none for a row that is back as it was. Deletions come first.
void Net(RowStore::Journal& journal) {
  std::ranges::sort(journal, {}, [](const Change& change) { return change.record->Bytes(); });
  auto last = journal.begin();
  for (auto next = last + 1; next != journal.end(); ++next) {
    if (next->record->Bytes() == last->record->Bytes()) {
      last->weight += next->weight;
    } else {
      *++last = *next;
    }
  }
  journal.erase(last + 1, journal.end());
  std::erase_if(journal, [](const Change& change) { return change.weight == 0; });
  std::partition(journal.begin(), journal.end(), [](const Change& change) { return change.weight < 0; });
}

}  // namespace

Table::Table(StreamDefinition definition, std::vector<Index> constraints, bool has_primary_key, Runtime& runtime)
    : StoredRelation(definition.columns.size(), runtime),
      definition_(std::move(definition)),
      number_(runtime.NumberFor("table")),
      state_(&runtime.spiller),
      store_(state_.Create<RowStore>(TypesOf(definition_.columns),
                                     has_primary_key ? std::optional(constraints[0].columns) : std::nullopt)) {
  name = definition_.name;
  columns = definition_.columns;
  append_only = definition_.connector != nullptr;
  if (append_only) {
    lifetime = Lifetime::kFixed;
    sequence = Sequence::kRepeatable;
  }
  // A unique index gives no key, since it can be dropped while a view relies on it.
  for (const Index& constraint : constraints) {
    const auto is_never_null = [&](size_t column) { return definition_.rules[column].not_null; };
    if (std::ranges::all_of(constraint.columns, is_never_null)) keys.push_back(constraint.columns);
  }
  indexes_ = std::move(constraints);
  store_.SetIndexes(StoredRelation::Indexes());
  if (runtime.facts != nullptr) kept_ = runtime.keeper->Keep(number_);
  if (kept_ && !runtime.IsRebuilding()) kept_->Track(state_);
}

std::optional<size_t> Table::CountRows() const {
  return runtime_.Learn("rows of " + name, [this] { return store_.Size(); });
}

void Table::AddIndex(const Index& index) {
  StoredRelation::AddIndex(index);
  if (!index.unique) return;
  const Record* clash = nullptr;
  for (const Record* record : store_.Records()) NoteClash(index, *record, clash);
  if (clash == nullptr) return;
  Error error = DuplicateKey(index, *clash);
  error.message = fmt::format("could not create unique index \"{}\"", index.name);
  DropIndex(index.name);
  throw Error(error);
}

void Table::Truncate() {
  for (const Record* record : store_.Records()) Change(*record, -record->weight);
}

Record* Table::FindConflict(const Index& index, const Record& row) const {
  const auto is_null = [&](size_t column) { return ordered::IsNull(Format().Slice(row, column).data()); };
  if (std::ranges::any_of(index.columns, is_null)) return nullptr;
  for (const RecordList rows = store_.Find(index.columns, row); Record * other : rows) {
    if (other != &row || row.weight > 1) return other;
  }
  return nullptr;
}

void Table::NoteClash(const Index& index, const Record& record, const Record*& least) const {
  const Record* other = FindConflict(index, record);
  if (other != nullptr && (least == nullptr || record.Bytes() < least->Bytes())) least = &record;
}

void Table::CheckKeys() {
  const auto begin = journal_.begin() + static_cast<ptrdiff_t>(std::exchange(checked_, journal_.size()));
  for (const Index& index : indexes_) {
    const Record* clash = nullptr;
    for (auto change = begin; index.unique && change != journal_.end(); ++change) {
      if (change->weight > 0 && change->record->weight > 0) NoteClash(index, *change->record, clash);
    }
    if (clash != nullptr) throw DuplicateKey(index, *clash);
  }
}

Error Table::DuplicateKey(const Index& index, const Record& row) const {
  const Record* const records[] = {&row};
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (const size_t column : index.columns) names.push_back(columns[column].name);
  for (const Column& value : Format().Unpack(records, index.columns)) values.push_back(ValueText(value, 0));
  Error error(sqlstate::kUniqueViolation, "duplicate key value violates unique constraint \"{}\"", index.name);
  error.detail = fmt::format("Key ({})=({}) already exists.", Join(names, ", "), Join(values, ", "));
  return error;
}

void Table::Commit() {
  runtime_.rows_churned += journal_.size();
  checked_ = 0;
  try {
    if (HasReaders() && HasChanges()) Publish();
  } catch (...) {  // A step never rolls back.
    journal_.clear();
    throw;
  }
  if (journal_.size() > kWaveRows) FreeEagerly([this] { journal_.clear(); });
  journal_.clear();
  store_.Reclaim();
  Compact(store_);
}

void Table::Publish() {
  const bool deletes = journal_.front().weight < 0;
  if (std::ranges::any_of(journal_, [&](const auto& change) { return (change.weight < 0) != deletes; })) Net(journal_);
  ForEachChangedWave([this](Wave wave) { readers_.Deliver(std::move(wave)); });
}

void Table::ForEachChangedWave(const std::function<void(Wave)>& take) const {
  const ColumnList all = ColumnRange(0, columns.size());
  for (auto change = journal_.begin(); change != journal_.end();) {
    std::vector<Record*> records;
    std::vector<int64_t> weights;
    for (; change != journal_.end() && records.size() < kWaveRows; ++change) {
      records.push_back(change->record);
      weights.push_back(change->weight);
    }
    take(UnpackWave(Format(), records, weights, all));
  }
}

StepRecord::TableCommit Table::DescribeChanges() const {
  ByteWriter out;
  ForEachChangedWave([&](const Wave& wave) { PutWave(out, wave); });
  return {number_, std::move(out.Bytes())};
}

// Row by row, so that the journal, and with it the order in which readers get the rows, is the same again.
void Table::Repeat(const StepRecord::TableCommit& commit) {
  for (ByteReader in(commit.changes); !in.AtEnd();) {
    for (const Batch& batch : GetWave(in)) {
      const PackedRows packed = Format().Pack(batch);
      for (size_t row = 0; row < batch.rows; ++row) Change(*packed.rows[row].record, batch.Weight(row));
    }
  }
  Commit();
}

void Table::Rollback() {
  runtime_.rows_churned += journal_.size();
  checked_ = 0;
  for (; !journal_.empty(); journal_.pop_back()) store_.Apply(*journal_.back().record, -journal_.back().weight);
  store_.Reclaim();
}

}  // namespace tailrace
