#include <algorithm>
#include <array>
#include <deque>
#include <numeric>
#include <optional>
#include <utility>

#include "functions/table_rows.h"
#include "operators/error_output.h"

namespace tailrace {
namespace {

// What one batch expands to, a batch at a time.
class Expansion {
 public:
  struct Piece {
    Batch rows;
    std::optional<RowError> failure;  // Of the input row that comes after them.
  };

  Expansion(const ExpandNode& node, std::span<const std::vector<ExprPtr>> inputs, const Batch& batch, int64_t now)
      : node_(node), batch_(batch), inputs_(inputs.size()) {
    Evaluator evaluator(batch, now);
    for (size_t i = 0; i < inputs.size(); ++i) {
      for (const ExprPtr& input : inputs[i]) inputs_[i].push_back(evaluator.Evaluate(*input, AllRows(batch.rows)));
      calls_.push_back(MakeTableRows(node.calls[i], inputs_[i]));
    }
    errors_ = evaluator.TakeErrors();
  }

  // Makes pieces before they are asked for.
  void WorkAhead(size_t pieces) {
    while (ready_.size() < pieces && row_ < batch_.rows) ready_.push_back(Produce());
  }

  std::optional<Piece> Next() {
    WorkAhead(1);
    if (ready_.empty()) return std::nullopt;
    Piece piece = std::move(ready_.front());
    ready_.pop_front();
    return piece;
  }

 private:
  Piece Produce() {
    std::vector<Column> added;
    for (const TableCall& call : node_.calls) {
      for (const Field& field : call.columns) added.emplace_back(field.type, kBatchRows);
    }
    if (node_.ordinality) added.emplace_back(TypeId::kBigInt, kBatchRows);

    Piece piece;
    // The input row of each output row. They are written eight at a time, which compiles to vector stores.
    constexpr size_t kLanes = 8;
    std::array<uint32_t, kBatchRows + kLanes> sources;
    size_t rows = 0;
    while (row_ < batch_.rows && rows < kBatchRows && !piece.failure) {
      if (given_ == 0) piece.failure = Start();
      const size_t end = piece.failure ? rows : rows + Fill(added, rows);
      for (const uint32_t source = row_; rows < end; rows += kLanes) std::fill_n(&sources[rows], kLanes, source);
      rows = end;
      if (rows == kBatchRows && !ended_) break;
      ++row_;
      given_ = 0;
    }
    piece.rows = batch_.Take({sources.data(), rows});
    for (const Column& column : added) piece.rows.columns.push_back(column.Slice(0, rows));
    return piece;
  }

  std::optional<RowError> Start() {
    if (next_error_ < errors_.size() && errors_[next_error_].row == row_) return errors_[next_error_++];
    try {
      for (const auto& call : calls_) call->Start(row_);
    } catch (const Error& error) {
      return RowError{row_, error};
    }
    return std::nullopt;
  }

  // Writes what the present row gives from `at` on, as far as there is room, and says how many rows.
  size_t Fill(std::span<Column> added, size_t at) {
    size_t rows = 0;
    size_t column = 0;
    for (size_t i = 0; i < calls_.size(); ++i) {
      const std::span<Column> own = added.subspan(column, node_.calls[i].columns.size());
      const size_t count = calls_[i]->Next(own, at, kBatchRows - at);
      if (count < rows) SetNulls(own, at + count, at + rows);
      if (count > rows) SetNulls(added.first(column), at + rows, at + count);
      rows = std::max(rows, count);
      column += own.size();
    }
    ended_ = at + rows < kBatchRows;
    if (given_ == 0 && rows == 0 && node_.keeps_empty) {
      SetNulls(added, at, at + 1);
      return 1;
    }
    if (node_.ordinality) {
      auto* const numbers = added.back().MutableValues<int64_t>() + at;
      std::iota(numbers, numbers + rows, given_ + 1);
    }
    given_ += static_cast<int64_t>(rows);
    return rows;
  }

  static void SetNulls(std::span<Column> columns, size_t begin, size_t end) {
    for (Column& column : columns) std::fill(column.MutableNulls() + begin, column.MutableNulls() + end, true);
  }

  const ExpandNode& node_;
  const Batch& batch_;
  std::vector<std::vector<Column>> inputs_;  // By call.
  std::vector<std::unique_ptr<TableRows>> calls_;
  std::vector<RowError> errors_;  // Of the inputs.
  size_t next_error_ = 0;
  uint32_t row_ = 0;
  int64_t given_ = 0;   // How many rows that one has given.
  bool ended_ = false;  // Whether those are known to be all.
  std::deque<Piece> ready_;
};

// Table functions: out = each row of in, once for each row that the calls give for it. Order, weights and instants pass
// through. A row that fails gives nothing.
// State: none, but for errors that may yet be retracted.
//   in:   (a, {1,2}):+1                        (a, {1,2}):-1
//   out:  (a, {1,2}, 1):+1, (a, {1,2}, 2):+1   (a, {1,2}, 1):-1, (a, {1,2}, 2):-1
class Expand final : public Operator {
 public:
  explicit Expand(const Wiring& wiring)
      : Operator(wiring),
        node_(*wiring.plan.As<ExpandNode>()),
        columns_(wiring.plan.columns.size()),
        errors_(*wiring.plan.Input(), wiring.context) {
    for (const TableCall& call : node_.calls) inputs_.push_back(TableInputs(call));
  }

  void Consume(Wave wave) override {
    // The workers make the start of each batch's output, which for most is all of it. The rest is made as it is needed.
    constexpr size_t kMaxPiecesAhead = 256;
    std::vector<std::optional<Expansion>> expansions(wave.size());
    context_.Workers().For(wave.size(), CountRows(wave), [&](size_t i) {
      expansions[i].emplace(node_, inputs_, wave[i], context_.Now());
      expansions[i]->WorkAhead(std::min(kMaxPiecesAhead / wave.size(), kWaveRows / kBatchRows));
    });
    Wave out;
    for (size_t i = 0; i < wave.size(); ++i) {
      while (std::optional<Expansion::Piece> piece = expansions[i]->Next()) {
        out.push_back(std::move(piece->rows));
        if (!piece->failure && out.size() < kWaveRows / kBatchRows) continue;
        // The rows before a failure go first, so that where a run stops does not depend on the size of a batch.
        Emit(std::exchange(out, {}));
        if (context_.Finished()) return;
        if (piece->failure) errors_.Report({wave[i], {*piece->failure}});
      }
      expansions[i].reset();
    }
    Emit(std::move(out));
  }

  void Advance(const Progress& progress) override {
    errors_.Advance(progress);
    Progress out = progress;
    out.watermarks.resize(columns_, kDawn);
    next_.Advance(out);
  }

 private:
  const ExpandNode& node_;
  size_t columns_;
  std::vector<std::vector<ExprPtr>> inputs_;  // By call.
  ErrorOutput errors_;
};

}  // namespace

std::unique_ptr<Consumer> MakeExpand(const Wiring& wiring) { return std::make_unique<Expand>(wiring); }

}  // namespace tailrace
