#include "engine/positioned_subscription.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "engine/outputs.h"
#include "engine/retained_stream.h"
#include "engine/session.h"
#include "plan/bind_expr.h"

namespace tailrace {
namespace {

// A retained stream from a position on.
class StreamTail final : public Source {
 public:
  StreamTail(std::shared_ptr<RetainedStream> stream, uint64_t first) : stream_(std::move(stream)), first_(first) {
    name = stream_->name;
    columns = stream_->columns;
    lifetime = stream_->lifetime;
    sequence = stream_->sequence;
  }

  bool StoresRows() const override { return false; }
  RowCursor Read(const ReadRequest& /*request*/) override { return stream_->ReadFrom(first_); }
  void Attach(Inlet& inlet) override { stream_->Attach(inlet); }
  void Detach(Inlet& inlet) override { stream_->Detach(inlet); }
  Origins GetOrigins() override { return stream_->GetOrigins(); }

 private:
  std::shared_ptr<RetainedStream> stream_;
  uint64_t first_;
};

// Puts step, diff and position in front. Equal rows are not netted, since their positions differ.
class PositionWriter final : public RowWriter {
 public:
  PositionWriter(std::unique_ptr<RowWriter> writer, uint64_t first, uint64_t wanted, const Runtime& runtime)
      : writer_(std::move(writer)), next_(first), wanted_(wanted), runtime_(runtime) {}

  void Write(const Wave& wave) override {
    Wave shown;
    for (const Batch& batch : wave) {
      next_ += batch.rows;
      if (next_ <= wanted_) continue;
      const size_t rows = std::min<uint64_t>(batch.rows, next_ - wanted_);
      std::vector<int64_t> positions(rows);
      std::iota(positions.begin(), positions.end(), static_cast<int64_t>(next_ - rows));
      std::vector<Column>& columns = shown.emplace_back(batch.Slice(batch.rows - rows, rows)).columns;
      columns.insert(columns.begin(),
                     {IntegerColumn(runtime_.step, rows), IntegerColumn(1, rows), IntegerColumn(positions)});
    }
    if (!shown.empty()) writer_->Write(shown);
  }
  void EndStep() override { writer_->EndStep(); }
  void Release() override { writer_->Release(); }
  int64_t ReleaseTime() const override { return writer_->ReleaseTime(); }
  void End() override { writer_->End(); }
  void Fail(const Error& error) override { writer_->Fail(error); }

 private:
  std::unique_ptr<RowWriter> writer_;
  uint64_t next_;
  uint64_t wanted_;
  const Runtime& runtime_;
};

// Null unless the statement names a retained stream and nothing else.
std::shared_ptr<RetainedStream> SubscribedStream(const ast::Run& run, const Plan& bound) {
  if (!run.subscribe || run.emit.kind != ast::Emit::Kind::kDefault) return nullptr;
  const auto* select = std::get_if<ast::Select>(&run.query->body);
  if (select == nullptr || select->items.size() != 1 || select->items[0].expr.kind != ast::Expr::Kind::kStar) {
    return nullptr;
  }
  const auto* table = select->from ? std::get_if<ast::NamedTable>(&select->from->source) : nullptr;
  const auto* map = bound.As<MapNode>();
  const auto* scan = (map != nullptr && !map->filter ? *bound.Input() : bound).As<ScanNode>();
  if (table == nullptr || scan == nullptr || !table->name.Matches(scan->relation->name)) return nullptr;
  if (NamesOf(bound.columns) != NamesOf(scan->relation->columns)) return nullptr;
  for (size_t i = 0; map != nullptr && i < map->outputs.size(); ++i) {
    if (!map->outputs[i]->IsColumn() || map->outputs[i]->column != i) return nullptr;
  }
  return std::dynamic_pointer_cast<RetainedStream>(scan->relation);
}

// The first to show.
uint64_t BindPositionAfter(const ast::Expr& expr, const RetainedStream& stream, Session& session) {
  Resolver resolver(session);
  const std::optional<Column> bound = BindConstant(expr, TypeId::kBigInt, "AFTER", resolver);
  if (!bound) return stream.FirstPosition();
  const Column& value = *bound;
  if (value.Get<int64_t>(0) < 0) {
    throw Error(sqlstate::kBadParameter, "a position must not be negative").At(expr.offset);
  }
  const uint64_t wanted = static_cast<uint64_t>(value.Get<int64_t>(0)) + 1;
  if (wanted < stream.FirstPosition()) {
    throw Error(sqlstate::kWrongState, "the rows of \"{}\" up to position {} have expired", stream.name,
                stream.FirstPosition() - 1)
        .WithHint("Without AFTER, it starts from the oldest row that is left.")
        .At(expr.offset);
  }
  // A connector may have yet to read again what an earlier run has shown.
  if (wanted > stream.NextPosition() && !stream.Definition().connector && !session.OnlyChecks()) {
    throw Error(sqlstate::kWrongState, "\"{}\" has no position {}: its last is {}", stream.name, wanted - 1,
                stream.NextPosition() - 1)
        .At(expr.offset);
  }
  return wanted;
}

}  // namespace

std::optional<PositionedSubscription> PositionedSubscription::Of(const ast::Run& run, const Plan& bound,
                                                                 Session& session) {
  const std::shared_ptr<RetainedStream> stream = SubscribedStream(run, bound);
  if (!stream && !run.after) return std::nullopt;
  if (!stream) {
    throw Error(sqlstate::kWrongObjectType, "only a retained stream has positions to start after")
        .WithHint("Subscribe, without EMIT, to the name of a stream that was created WITH (retain = ...).")
        .At(run.after->offset);
  }
  stream->CheckIsArchiving();
  stream->Expire();
  const uint64_t wanted = run.after ? BindPositionAfter(*run.after, *stream, session) : stream->FirstPosition();
  const uint64_t first = std::min(wanted, stream->NextPosition());
  return PositionedSubscription{MakeScan(std::make_shared<StreamTail>(stream, first)), first, wanted};
}

Schema PositionedSubscription::Columns() const {
  Schema schema = EnvelopeSchema(*plan, Envelope::kStepsChanges);
  schema.insert(schema.begin() + 2, {"position", TypeId::kBigInt});
  return schema;
}

std::shared_ptr<Output> PositionedSubscription::MakeOutput(Session& session) const {
  auto writer = std::make_unique<PositionWriter>(
      session.client.OpenSubscription(Columns(), session.zone, session.workers), first, wanted, session.runtime);
  return MakeRowOutput(*plan, Envelope::kAppend, std::move(writer), session.runtime);
}

}  // namespace tailrace
