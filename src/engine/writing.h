#pragma once

#include <functional>

#include "engine/session.h"
#include "engine/table.h"

// What the statements that write have in common.
namespace tailrace {

// A table, or a stream without a connector.
struct WriteTarget {
  const StreamDefinition& Definition() const;

  Draft* table = nullptr;
  std::shared_ptr<Feed> feed;
};

WriteTarget OpenTarget(const ast::Name& name, Session& session);
Draft& OpenTable(const ast::Name& name, Session& session);

// The columns with these names, or without names, all that are not computed.
ColumnList WritableColumns(std::span<const ast::Name> names, const StreamDefinition& target);
Schema SchemaOf(const ColumnList& columns, const StreamDefinition& target);

// Runs a plan from PlanQuery. Any error fails the whole of it.
void ForEachWave(const PlanPtr& plan, Session& session, std::function<void(const Wave&)> visit);
// In an order that depends only on the data.
Wave CollectRows(const PlanPtr& plan, Session& session);

// Rows that a statement has at hand, for a query to read. They can be filled in after that is bound.
class RowsAtHand final : public Source {
 public:
  RowsAtHand(std::string relation_name, PlanColumns relation_columns);

  RowCursor Read(const ReadRequest& /*request*/) override { return ReadBatches(rows); }
  void Attach(Inlet& /*inlet*/) override {}
  void Detach(Inlet& /*inlet*/) override {}
  Origins GetOrigins() override { return {}; }

  Wave rows;
};

// Pieces of the queries that writes are bound as.
ast::Expr ColumnSyntax(const ast::Name& table, const std::string& column);
ast::SelectItem StarSyntax(const std::optional<ast::Name>& table);
ast::TableRef TableSyntax(const ast::Name& name, const std::optional<ast::Name>& alias);
ast::TableRef JoinSyntax(ast::TableRef left, ast::TableRef right, std::optional<ast::Expr> on = std::nullopt);

// RETURNING, as a query on the rows that were written. After their own columns, those carry what it needs of the
// tables in a FROM clause.
class Returning {
 public:
  Returning(std::span<const ast::SelectItem> items, const StreamDefinition& target, const ast::Name& alias,
            const std::optional<ast::TableRef>& from, Session& session);

  bool IsWanted() const { return !select_.items.empty(); }
  const std::vector<ast::SelectItem>& Carried() const { return carried_; }
  void Bind(std::span<const PlanColumn> carried = {});

  void Add(const Batch& rows);
  void Show();

 private:
  void AddStar(const ast::Expr& star, const std::optional<ast::TableRef>& from);
  void CarryColumns(ast::Expr& expr);
  ast::Expr CarriedColumn(size_t index) const;

  const StreamDefinition& target_;
  ast::Name alias_;
  Session& session_;
  ast::Select select_;
  std::vector<ast::SelectItem> carried_;
  size_t carried_columns_ = 0;
  std::shared_ptr<RowsAtHand> written_;
  PlanPtr plan_;
};

// SET, as items of a query whose rows start with the old row.
class Assignments {
 public:
  Assignments(std::span<const ast::Assignment> assignments, const StreamDefinition& target);

  // Whether there are some, and each computes its column from the old value, as n = n + 1 does.
  bool AreRelative(const ast::Name& alias) const;
  void AddTo(ast::Select& select) const;
  // The values are the columns from `first` on.
  PlanPtr CastValues(const PlanPtr& plan, size_t first, const TimeZone& zone) const;
  // Throws if a new row breaks a constraint of its own.
  Batch NewRows(const Batch& rows, size_t first, int64_t now) const;

 private:
  std::span<const ast::Assignment> assignments_;
  const StreamDefinition& target_;
  ColumnList columns_;
};

// INSERT ... ON CONFLICT
class Upsert {
 public:
  Upsert(const ast::OnConflict& clause, Draft& table, const ast::Name& alias, Session& session);

  // Takes whole rows, in order.
  void Run(const Wave& proposed, Returning& returning);

 private:
  const Record* FindConflict(const Record& row) const;
  // By the number of the proposed row: what the row that it conflicts with is to become, or null if that stays.
  std::vector<const Record*> ComputeUpdates(const Wave& proposed, std::span<const PackedRows> packed);

  Draft& table_;
  Session& session_;
  std::vector<Index> arbiters_;
  Assignments assignments_;
  std::shared_ptr<RowsAtHand> existing_;
  std::shared_ptr<RowsAtHand> excluded_;
  PlanPtr plan_;  // Null for DO NOTHING.
  std::vector<PackedRows> updates_;
};

// Adds whole rows that a connector has read. Of several with one key the first stays, and on_error decides on the rest.
void AddRecords(Draft& table, const Wave& rows, Session& session);
// Inserts what a plan from PlanQuery gives for these columns of the target.
void InsertRows(const PlanPtr& plan, const ColumnList& columns, const WriteTarget& target, Session& session,
                Returning* returning = nullptr);
// Likewise for rows whose text stays in memory anyway, and so need not be copied.
void InsertUploadedRows(const PlanPtr& scan, const ColumnList& columns, const WriteTarget& target, Session& session);

}  // namespace tailrace
