#include "data/row_codec.h"
#include "operators/operator.h"

namespace tailrace {
namespace {

// Turns (end, start, keys..., the rows collected) into those rows, each with start and end.
class Unpack final : public Operator {
 public:
  explicit Unpack(const Wiring& wiring)
      : Operator(wiring), input_(wiring.InputColumns()), node_(*wiring.plan.As<WindowNode>()) {}

  void Consume(Wave wave) override {
    for (const Batch& sessions : wave) {
      std::vector<std::string_view> packed;
      RowList session_of_row;
      for (uint32_t session = 0; session < sessions.rows; ++session) {
        for (ByteReader in(sessions.columns.back().Get<std::string_view>(session)); !in.AtEnd();) {
          const auto row = in.Get<std::string_view>();
          packed.insert(packed.end(), in.Get<int64_t>(), row);
        }
        session_of_row.resize(packed.size(), session);
      }
      Batch out = sessions.Project(std::array<size_t, 2>{1, 0}).Take(session_of_row);
      std::vector<Column> columns;
      for (const PlanColumn& column : input_) columns.emplace_back(column.type, out.rows);
      for (size_t row = 0; row < out.rows; ++row) {
        ByteReader in(packed[row]);
        GetRow(in, columns, row);
      }
      out.columns.insert(out.columns.begin(), columns.begin(), columns.end());
      Emit(node_.final ? Sorted(out, {{{input_.size() + 1}, {input_.size()}, {node_.window.time}}}) : out);
    }
  }

  void Advance(const Progress& progress) override {
    Progress out{std::vector<int64_t>(input_.size() + 1, progress.Of(1)), progress.ended};
    out.watermarks.push_back(progress.Of(0));
    next_.Advance(out);
  }

 private:
  const PlanColumns& input_;
  const WindowNode& node_;
};

// SESSION as a table function: each row with the bounds of its session. It is the session aggregate that collects
// whole rows, followed by taking them apart again.
class SessionWindow final : public Consumer {
 public:
  explicit SessionWindow(const Wiring& wiring) : unpack_(wiring) {
    const WindowNode& node = *wiring.plan.As<WindowNode>();
    picked_ = node.partition;
    picked_.push_back(node.window.time);

    // A plan for what Consume makes of the input.
    MapNode packing;
    for (const size_t column : picked_)
      packing.outputs.push_back(MakeColumnRef(column, wiring.InputColumns()[column].type));
    packing.outputs.push_back(MakeConstant(Column::Null(TypeId::kBytea)));
    packing.names.resize(packing.outputs.size());
    const size_t keys = node.partition.size();
    plan_ =
        MakePlan(AggregateNode{keys, {{AggregateKind::kCollect, keys + 1}}, {{node.window.shape, keys}}, node.final},
                 MakePlan(std::move(packing), wiring.plan.Input()));
    collect_ = MakeSessionAggregate({*plan_, wiring.context, unpack_});
  }

  void Consume(Wave wave) override {
    for (Batch& batch : wave) {
      Column packed = PackRows(batch);
      batch = batch.Project(picked_);
      batch.columns.push_back(std::move(packed));
    }
    collect_->Consume(std::move(wave));
  }

  void Advance(const Progress& progress) override {
    Progress picked{.ended = progress.ended};
    for (const size_t column : picked_) picked.watermarks.push_back(progress.Of(column));
    collect_->Advance(picked);
  }

 private:
  std::vector<size_t> picked_;
  PlanPtr plan_;
  Unpack unpack_;
  std::unique_ptr<Consumer> collect_;
};

}  // namespace

std::unique_ptr<Consumer> MakeSessionWindow(const Wiring& wiring) { return std::make_unique<SessionWindow>(wiring); }

}  // namespace tailrace
