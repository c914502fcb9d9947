#include <algorithm>
#include <unordered_set>

#include "base/cancel.h"
#include "engine/writing.h"

namespace tailrace {
namespace {

// Pairs a proposed row with the row that it conflicts with.
constexpr std::string_view kNumber = "number of the proposed row";

std::vector<Index> ChooseArbiters(const ast::OnConflict& clause, const Table& table) {
  ColumnList columns;
  for (const ast::Name& name : clause.columns) {
    const size_t column = Scope::Of(table.columns).Find(name);
    if (std::ranges::find(columns, column) == columns.end()) columns.push_back(column);
  }
  std::vector<Index> arbiters;
  for (const Index& index : table.NamedIndexes()) {
    const bool is_meant = clause.constraint ? clause.constraint->Matches(index.name)
                                            : columns.empty() || std::ranges::is_permutation(columns, index.columns);
    if (index.unique && is_meant) arbiters.push_back(index);
  }
  if (clause.constraint && arbiters.empty()) {
    throw Error(sqlstate::kUndefinedObject, "constraint \"{}\" for table \"{}\" does not exist",
                clause.constraint->text, table.name)
        .At(clause.constraint->offset);
  }
  if (!columns.empty() && arbiters.empty()) {
    throw Error(sqlstate::kBadColumnReference, "there is no unique constraint matching the ON CONFLICT specification")
        .At(clause.offset);
  }
  if (!clause.assignments.empty() && !clause.constraint && columns.empty()) {
    throw Error(sqlstate::kSyntax, "ON CONFLICT DO UPDATE needs columns or the name of a constraint")
        .WithHint("For example, ON CONFLICT (column_name).")
        .At(clause.offset);
  }
  return arbiters;
}

}  // namespace

Upsert::Upsert(const ast::OnConflict& clause, Draft& table, const ast::Name& alias, Session& session)
    : table_(table),
      session_(session),
      arbiters_(ChooseArbiters(clause, table.GetTable())),
      assignments_(clause.assignments, table.GetTable().Definition()) {
  if (clause.assignments.empty()) return;
  if (!session.OnlyChecks() && !assignments_.AreRelative(alias)) table.NoteOverwrite();
  PlanColumns columns = table.GetTable().columns;
  columns.push_back({std::string(kNumber), TypeId::kBigInt});
  existing_ = std::make_shared<RowsAtHand>("the existing rows", columns);
  excluded_ = std::make_shared<RowsAtHand>("the excluded rows", columns);

  Resolver resolver(session);
  const ast::Name excluded{"excluded"};
  ast::Expr paired{.kind = ast::Expr::Kind::kCall,
                   .text = "=",
                   .args = {ColumnSyntax(alias, std::string(kNumber)), ColumnSyntax(excluded, std::string(kNumber))}};
  ast::Select select{.items = {StarSyntax(alias)},
                     .from = JoinSyntax(TableSyntax(resolver.Provide(existing_), alias),
                                        TableSyntax(resolver.Provide(excluded_), excluded), std::move(paired)),
                     .where = clause.where};
  assignments_.AddTo(select);
  const PlanPtr bound = BindQuery({.body = std::move(select), .offset = clause.offset}, resolver);
  plan_ = PlanQuery(assignments_.CastValues(bound, columns.size(), session.zone), "INSERT", session);
}

const Record* Upsert::FindConflict(const Record& row) const {
  for (const Index& arbiter : arbiters_) {
    if (const Record* existing = table_.FindConflict(arbiter, row)) return existing;
  }
  return nullptr;
}

std::vector<const Record*> Upsert::ComputeUpdates(const Wave& proposed, std::span<const PackedRows> packed) {
  int64_t number = 0;
  for (size_t i = 0; i < proposed.size(); ++i) {
    RowList rows;
    std::vector<const Record*> conflicts;
    std::vector<int64_t> numbers;
    for (uint32_t row = 0; row < proposed[i].rows; ++row, ++number) {
      const Record* existing = FindConflict(*packed[i].rows[row].record);
      if (existing == nullptr) continue;
      rows.push_back(row);
      conflicts.push_back(existing);
      numbers.push_back(number);
    }
    if (rows.empty()) continue;
    existing_->rows.push_back({rows.size(), table_.Format().Unpack(conflicts)});
    excluded_->rows.push_back({rows.size(), proposed[i].Take(rows).columns});
    for (RowsAtHand* side : {existing_.get(), excluded_.get()})
      side->rows.back().columns.push_back(IntegerColumn(numbers));
  }

  std::vector<const Record*> updates(number);
  if (existing_->rows.empty()) return updates;
  const size_t width = table_.GetTable().columns.size();
  ForEachWave(plan_, session_, [&](const Wave& wave) {
    for (const Batch& batch : wave) {
      updates_.push_back(table_.Format().Pack(assignments_.NewRows(batch, width + 1, session_.runtime.now)));
      for (size_t row = 0; row < batch.rows; ++row) {
        updates[batch.columns[width].Get<int64_t>(row)] = updates_.back().rows[row].record;
      }
    }
  });
  return updates;
}

// Row by row, since each sees the keys of those before it. One that meets a row which this statement has not written
// meets it as it was before the statement, so the updates can all be computed first.
void Upsert::Run(const Wave& proposed, Returning& returning) {
  const Supervision no_pause(nullptr, /*may_pause=*/false);  // The rows have to stay as the updates found them.
  std::vector<PackedRows> packed;
  for (const Batch& batch : proposed) packed.push_back(table_.Format().Pack(batch));
  const std::vector<const Record*> updates = plan_ ? ComputeUpdates(proposed, packed) : std::vector<const Record*>();

  std::vector<const Record*> written;
  std::unordered_set<std::string_view> affected;
  size_t number = 0;
  for (const PackedRows& some : packed) {
    for (const KeyedRow& proposal : some.rows) {
      const Record* row = proposal.record;
      const Record* update = plan_ ? updates[number++] : nullptr;
      if (const Record* existing = FindConflict(*row)) {
        if (affected.contains(existing->Bytes())) {
          throw Error(sqlstate::kCardinality, "ON CONFLICT DO UPDATE command cannot affect row a second time")
              .WithHint("Make sure that no two rows of one INSERT have the same key.");
        }
        if (update == nullptr) continue;
        table_.Change(*existing, -1);
        row = update;
      }
      written.push_back(table_.Change(*row, 1));
      if (plan_) affected.insert(written.back()->Bytes());
    }
  }
  session_.rows_written += std::ssize(written);
  if (returning.IsWanted() && !written.empty()) returning.Add({written.size(), table_.Format().Unpack(written)});
}

}  // namespace tailrace
