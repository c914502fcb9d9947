#include <algorithm>

#include "engine/session.h"
#include "engine/stream.h"
#include "plan/explain.h"

// EXPLAIN, DESCRIBE, SHOW and SET.
namespace tailrace {
namespace {

using TextRows = std::vector<std::vector<std::string>>;

void Show(const std::vector<std::string>& header, const TextRows& rows, Session& session) {
  if (session.OnlyChecks()) return;
  Schema schema;
  for (const std::string& name : header) schema.push_back({name, TypeId::kText});
  const std::unique_ptr<RowWriter> writer = session.client.OpenResult(schema, session.zone, session.workers);
  if (!rows.empty()) writer->Write({TextBatch(header.size(), rows)});
  writer->End();
}

}  // namespace

void ShowPlan(const Plan& plan, Session& session) {
  TextRows rows;
  for (const std::string& line : Explain(plan)) rows.push_back({line});
  Show({"plan"}, rows, session);
}

void Execute(const ast::ExplainObject& explain, Session& session) {
  const CatalogEntry& entry = session.catalog.Get(explain.name);
  if (entry.running_plan) return ShowPlan(*entry.running_plan, session);
  const PlanPtr plan = Resolver(session).Resolve(ast::NamedTable{.name = explain.name});
  ShowPlan(*Optimize(StreamsOf(*plan).empty() ? AsSnapshot(plan) : plan, Emit::kFinalRows), session);
}

void Execute(const ast::Describe& describe, Session& session) {
  Resolver resolver(session);
  const PlanPtr plan = BindQuery(*describe.query, resolver);
  TextRows rows;
  for (const PlanColumn& column : plan->columns) rows.push_back({column.name, column.type.Name()});
  Show({"column", "type"}, rows, session);
}

void Execute(const ast::ShowObjects& show, Session& session) {
  TextRows rows;
  for (const CatalogEntry& entry : session.catalog.Entries()) {
    if (!show.kind || entry.kind == show.kind) rows.push_back({entry.name, std::string(KindName(entry.kind))});
  }
  std::sort(rows.begin(), rows.end());
  Show({"name", "kind"}, rows, session);
}

void Execute(const ast::ShowCreate& show, Session& session) {
  TextRows rows;
  const std::vector<CatalogEntry*> overloads = session.catalog.Overloads(show.name.text);
  if (overloads.empty() || session.catalog.Find(show.name) != nullptr) {
    rows.push_back({session.catalog.Get(show.name).definition});
  }
  for (const CatalogEntry* overload : overloads) rows.push_back({overload->definition});
  Show({"definition"}, rows, session);
}

void Execute(const ast::Setting& setting, Session& session) {
  if (setting.name != "timezone") {
    throw Error(sqlstate::kUndefinedObject, "unrecognized configuration parameter \"{}\"", setting.name)
        .WithHint("The only setting is timezone.");
  }
  if (!setting.value) return Show({"timezone"}, {{session.zone.Name()}}, session);
  const bool resets = EqualsIgnoringCase(*setting.value, "default") || EqualsIgnoringCase(*setting.value, "local");
  session.zone = resets ? TimeZone() : TimeZone::Named(*setting.value);
}

}  // namespace tailrace
