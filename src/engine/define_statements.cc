#include <algorithm>
#include <unordered_set>

#include "connectors/file_sink.h"
#include "engine/materialized_view.h"
#include "engine/recovery/kept_sink.h"
#include "engine/session.h"
#include "engine/stream.h"
#include "runtime/memory.h"

// CREATE and DROP.
namespace tailrace {
namespace {

PlanPtr BindDefinition(const ast::Create& create, CatalogEntry& entry, Session& session) {
  Resolver resolver(session);
  PlanPtr plan = Rename(BindQuery(*create.query, resolver), create.column_aliases);
  entry.reads = resolver.reads;
  if (const CatalogEntry* old = session.catalog.Find(create.name); old != nullptr && entry.reads.contains(old->name)) {
    throw Error(sqlstate::kBadDefinition, "\"{}\" cannot be defined in terms of itself", old->name);
  }
  std::set<std::string> names;
  for (const PlanColumn& column : plan->columns) {
    if (names.insert(column.name).second) continue;
    throw Error(sqlstate::kDuplicateColumn, "column \"{}\" specified more than once", column.name)
        .WithHint("Give one of them another name with AS.");
  }
  return plan;
}

void CreateStream(const ast::Create& create, CatalogEntry& entry, Session& session) {
  if (session.connecting && Options(create.options).Text("path") == "-") {
    ClaimStandardInput(session, fmt::format("stream \"{}\"", entry.name));
  }
  Resolver resolver(session);
  StreamDefinition definition = DefineStream(create, session.runtime, resolver, session.connecting);
  entry.reads = resolver.reads;
  const auto stream = std::make_shared<Stream>(std::move(definition), session.runtime);
  entry.plan = MakeScan(stream);
  if (!session.definition || stream->Definition().connector) return;
  stream->CurrentFeed()->Keep();  // Its watermark moves whether it is read or not.
  session.scheduler.Watch(stream->CurrentFeed());
}

void CreateView(const ast::Create& create, CatalogEntry& entry, Session& session) {
  Options(create.options).Allow({});
  if (create.emit.kind != ast::Emit::Kind::kDefault)
    throw Error(sqlstate::kSyntax, "EMIT belongs on a materialized view, a sink or a query");
  entry.plan = BindDefinition(create, entry, session);
}

void CreateMaterializedView(const ast::Create& create, CatalogEntry& entry, Session& session) {
  Options(create.options).Allow({});
  const PlanPtr plan =
      PlanStanding(BindDefinition(create, entry, session), create.emit, /*shows_changes=*/true, session);
  const bool is_final = create.emit.kind == ast::Emit::Kind::kFinal;
  const auto view =
      std::make_shared<MaterializedView>(entry.name, is_final ? plan : WithoutOrder(plan), session.runtime);
  entry.plan = MakeScan(view);
  entry.running_plan = view->GetPlan();
  CheckStanding(*entry.running_plan, entry.name, session);
  if (!session.OnlyChecks()) entry.dataflow = session.scheduler.StartShared(entry.name, entry.running_plan, view);
}

// A replacement that has failed may have emptied the file of the sink that now stays.
void StopOverwrittenSink(const ast::Name& name, const std::string& emptied, Session& session) {
  const CatalogEntry* old = session.catalog.Find(name);
  if (old == nullptr || emptied == "-") return;
  const std::optional<FileStatus> file = session.runtime.world.files.Status(emptied);
  const std::optional<FileStatus> own = session.runtime.world.files.Status(old->sink_path);
  if (!file || !own || !file->regular || file->identity != own->identity) return;
  old->dataflow->SetAside(Error(sqlstate::kIo, "\"{}\" was emptied for a replacement that failed", emptied));
}

SinkWorld WorldOfSinks(Session& session) {
  SinkWorld world{.disk = session.runtime.disk,
                  .workers = session.workers,
                  .now = [&session] { return session.runtime.now; },
                  .notice = [&session](const std::string& text) { session.client.Notice(text); },
                  .create = [&session](const std::string& path) { return session.CreateFile(path); }};
  if (session.keeper) world.await_errands = [&session] { session.keeper->AwaitErrands(); };
  return world;
}

std::unique_ptr<RowWriter> OpenSink(const SinkOpener& open, Session& session) {
  return session.keeper ? KeepSink(open, WorldOfSinks(session).notice, session.runtime) : open(std::nullopt);
}

void CreateSink(const ast::Create& create, CatalogEntry& entry, Session& session) {
  const Options options(create.options, /*read_environment=*/!session.IsTest());
  std::vector<std::string> known = FileSink::OptionNames();
  known.emplace_back("envelope");
  if (session.connecting) options.Allow(known);
  entry.sink_has_diff = options.OneOf("envelope", {"append", "changes"}) == "changes";
  const Envelope envelope = entry.sink_has_diff ? Envelope::kChanges : Envelope::kAppend;
  entry.running_plan = PlanStanding(BindDefinition(create, entry, session), create.emit, entry.sink_has_diff, session);
  CheckStanding(*entry.running_plan, entry.name, session);

  std::unique_ptr<RowWriter> writer;
  if (session.IsTest()) {
    entry.sink_rows = session.client.MemoryOfSink(session.runtime.SinkNumber());
    writer = OpenSink([&](const auto& history) { return MakeMemorySink(entry.sink_rows, history); }, session);
  } else {
    const FileSink sink(options, session.zone, session.client.EscapesFormulas());
    const std::string title = fmt::format("sink \"{}\"", entry.name);
    CheckNotInUse(sink.path, *entry.running_plan, title, entry.name, session);
    sink.CheckColumns(EnvelopeSchema(*entry.running_plan, envelope));
    entry.sink_path = sink.path;
    if (session.OnlyChecks()) return;
    const CatalogEntry* old = session.catalog.Find(create.name);
    if (old != nullptr && !old->dataflow->Finished()) old->dataflow->GetOutput().Release();
    const Schema schema = EnvelopeSchema(*entry.running_plan, envelope);
    writer = OpenSink([&](const auto& history) { return sink.Start(schema, WorldOfSinks(session), history); }, session);
    // A glob can match the file only now that it exists.
    CheckNotInUse(sink.path, *entry.running_plan, title, entry.name, session);
  }
  try {
    entry.dataflow = session.scheduler.StartShared(
        entry.name, entry.running_plan,
        MakeRowOutput(*entry.running_plan, envelope, std::move(writer), session.runtime, /*is_sink=*/true));
  } catch (const Error&) {
    if (session.runtime.options.outlives_errors) StopOverwrittenSink(create.name, entry.sink_path, session);
    throw;
  }
}

}  // namespace

std::vector<const Connector*> ConnectorsOf(const Plan& plan) {
  std::vector<const Connector*> connectors;
  for (const Plan* node : NodesOf(plan)) {
    const auto* stream = dynamic_cast<const Stream*>(SourceOf(*node));
    const auto* table = dynamic_cast<const Table*>(SourceOf(*node));
    if (stream == nullptr && table == nullptr) continue;
    const auto& connector = (stream != nullptr ? stream->Definition() : table->Definition()).connector;
    if (connector) connectors.push_back(connector.get());
  }
  return connectors;
}

void CheckNotInUse(const std::string& path, const Plan& plan, const std::string& writer, const std::string& replaced,
                   Session& session) {
  FileSystem& files = session.runtime.world.files;
  const std::optional<FileStatus> file = files.Status(path);
  if (path == "-" || !file || !file->regular) return;
  std::unordered_set<const Connector*> checked;
  const auto check_inputs = [&](std::span<const Connector* const> inputs) {
    for (const Connector* input : inputs) {
      if (!checked.insert(input).second || !input->Reads(*file)) continue;
      throw Error(sqlstate::kBadDefinition, "{} would overwrite \"{}\", which is an input", writer, path);
    }
  };
  check_inputs(ConnectorsOf(plan));
  for (const CatalogEntry& entry : session.catalog.Entries()) {
    check_inputs(entry.inputs);
    // Asking the file system about each sink would make a thousand of them take seconds to create.
    if (entry.sink_path != path && !(entry.sink_file && entry.sink_file->identity == file->identity)) continue;
    const std::optional<FileStatus> other = files.Status(entry.sink_path);
    if (other && other->identity == file->identity && !EqualsIgnoringCase(entry.name, replaced)) {
      throw Error(sqlstate::kBadDefinition, "sink \"{}\" writes to \"{}\" already", entry.name, path);
    }
  }
}

void Execute(const ast::Create& create, const std::string& text, Session& session) {
  session.CheckNoTransaction("CREATE");
  const CatalogEntry* old = session.catalog.Find(create.name);
  if (old != nullptr && create.if_not_exists) {
    return session.Notice(fmt::format("relation \"{}\" already exists, skipping", old->name));
  }
  if (old != nullptr && !create.or_replace) {
    throw Error(sqlstate::kDuplicateTable, "relation \"{}\" already exists", old->name).At(create.name.offset);
  }
  if (old != nullptr) session.catalog.CheckUnused(session.catalog.Get(create.name, create.kind));

  constexpr std::array kCreators = {CreateStream, CreateView, CreateMaterializedView, CreateSink, CreateTable};
  CatalogEntry entry{create.kind, create.name.text, text};
  kCreators[static_cast<size_t>(create.kind)](create, entry, session);
  if (const PlanPtr& plan = entry.running_plan ? entry.running_plan : entry.plan) entry.inputs = ConnectorsOf(*plan);
  if (!entry.sink_path.empty()) entry.sink_file = session.runtime.world.files.Status(entry.sink_path);
  const bool replaces = old != nullptr;
  if (replaces) session.catalog.Remove({old->name});
  session.AddToCatalog(std::move(entry));
  if (replaces) session.scheduler.GetSharing().NarrowIndexes();
}

void Execute(const ast::Drop& drop, Session& session) {
  session.CheckNoTransaction("DROP");
  std::set<std::string> names;
  for (const ast::Name& name : drop.names) {
    const bool is_function = drop.kind == ast::ObjectKind::kFunction;
    const CatalogEntry* found = is_function ? session.catalog.FindFunction(name) : session.catalog.Find(name);
    if (found == nullptr && drop.if_exists) {
      session.Notice(fmt::format("{} \"{}\" does not exist, skipping", KindName(drop.kind), name.text));
    } else if (found == nullptr && is_function) {
      throw Error(sqlstate::kUndefinedFunction, "function {} does not exist", name.text).At(name.offset);
    } else {
      names.insert(is_function ? found->name : session.catalog.Get(name, drop.kind).name);
    }
  }
  for (const CatalogEntry& entry : session.catalog.Entries()) {
    if (!drop.cascade && names.contains(entry.name)) session.catalog.CheckUnused(entry, names);
  }
  if (session.keeper) {
    const auto is_sink = [&](const std::string& name) {
      return session.catalog.Get({name, /*quoted=*/true}).kind == ast::ObjectKind::kSink;
    };
    if (std::ranges::any_of(session.catalog.WithDependants(names), is_sink))
      session.keeper->Checkpoint(/*is_last=*/true);
    session.keeper->NoteDefinition();
  }
  for (const std::string& name : session.catalog.Remove(names)) {
    session.Notice(fmt::format("drop cascades to \"{}\"", name));
  }
  session.scheduler.GetSharing().NarrowIndexes();
  ReturnFreeMemory(session.workers);
}

}  // namespace tailrace
