#include <algorithm>

#include "engine/feed.h"
#include "engine/session.h"

// INSERT and ADVANCE.
namespace tailrace {
namespace {

// The field for each value of an inserted row.
std::vector<size_t> TargetFields(const ast::Insert& insert, const StreamDefinition& stream) {
  std::vector<size_t> fields;
  for (const ast::Name& name : insert.columns) {
    const std::optional<size_t> field = stream.rules[Scope::Of(stream.columns).Find(name)].field;
    if (!field)
      throw Error(sqlstate::kBadDefinition, "cannot insert into computed column \"{}\"", name.text).At(name.offset);
    if (std::ranges::find(fields, *field) != fields.end()) {
      throw Error(sqlstate::kDuplicateColumn, "column \"{}\" specified more than once", name.text).At(name.offset);
    }
    fields.push_back(*field);
  }
  const auto* values = std::get_if<ast::Values>(&insert.query->body);
  const size_t given = values != nullptr ? values->rows[0].size() : stream.fields.size();
  for (size_t i = 0; insert.columns.empty() && i < std::min(given, stream.fields.size()); ++i) fields.push_back(i);
  return fields;
}

}  // namespace

std::shared_ptr<Feed> WritableFeed(const ast::Name& stream, Session& session) {
  std::shared_ptr<Feed> feed = FeedOf(*session.catalog.Get(stream, ast::ObjectKind::kStream).plan);
  if (feed->Stream().connector) {
    throw Error(sqlstate::kWrongObjectType, "stream \"{}\" gets its rows from a connector", stream.text)
        .WithHint("Only a stream without a connector can be inserted into.")
        .At(stream.offset);
  }
  session.scheduler.Watch(feed);
  return feed;
}

void Execute(const ast::Insert& insert, Session& session) {
  if (!insert.query) throw Error(sqlstate::kNotSupported, "DEFAULT VALUES is not supported yet");
  const std::shared_ptr<Feed> feed = WritableFeed(insert.target, session);
  const Schema& all_fields = feed->Stream().fields;
  const std::vector<size_t> fields = TargetFields(insert, feed->Stream());
  Schema targets;
  for (const size_t field : fields) targets.push_back(all_fields[field]);

  Resolver resolver(session);
  const PlanPtr plan = Optimize(BindQuery(*insert.query, resolver, &targets), Emit::kFinalRows);
  if (Source* source = SourceOf(*plan); source != nullptr && !source->StoresRows()) {
    const StreamDefinition& input = source->CurrentFeed()->Stream();
    if (!input.connector || input.extent == Extent::kEndless) {
      throw Error(sqlstate::kNotSupported, "INSERT needs a query that ends, but \"{}\" does not", input.name)
          .WithHint("A view gives a name to a stream that is derived from another.");
    }
  }
  if (session.OnlyChecks()) return;

  // All rows first, so that a failure leaves the stream as it was.
  const auto rows = std::make_shared<Wave>();
  RunQuery(plan, MakeCollectingWriter(rows), session, /*as_a_whole=*/true);
  for (Batch& batch : *rows) {
    Batch record{.rows = batch.rows};
    for (const Field& field : all_fields) record.columns.push_back(Column::Null(field.type, batch.rows));
    for (size_t i = 0; i < fields.size(); ++i) record.columns[fields[i]] = batch.columns[i];
    batch = std::move(record);
  }
  feed->Insert(*rows);
  session.scheduler.RunUntil([&] { return !feed->HasInserts(); });
}

void Execute(const ast::Advance& advance, Session& session) {
  const std::shared_ptr<Feed> feed = FeedOf(*session.catalog.Get(advance.stream, ast::ObjectKind::kStream).plan);
  const StreamDefinition& stream = feed->Stream();
  if (!stream.event_time) {
    throw Error(sqlstate::kWrongObjectType, "stream \"{}\" has no watermark to advance", stream.name)
        .WithHint("Declare one with WATERMARK FOR.")
        .At(advance.stream.offset);
  }
  const Type declared = stream.columns[*stream.event_time].type;
  const Type type = declared.id == TypeId::kDate ? TypeId::kTimestamp : declared;
  feed->AdvanceTo(BindConstant(advance.time, type, "ADVANCE", session.zone, session.runtime.now).Get<int64_t>(0));
  if (!session.OnlyChecks()) session.scheduler.Step();
}

}  // namespace tailrace
