#include "operators/join_pairs.h"

#include <algorithm>
#include <array>

#include "operators/repeats.h"

namespace tailrace {
namespace {

// Twice a batch, so that a batch whose rows have one or two partners is one piece.
constexpr size_t kPieceCandidates = 2 * kBatchRows;

void KeepPairs(JoinPiece& piece, const RowList& kept) {
  for (size_t i = 0; i < kept.size(); ++i) {
    piece.rows[i] = piece.rows[kept[i]];
    piece.records[i] = piece.records[kept[i]];
  }
  piece.rows.resize(kept.size());
  piece.records.resize(kept.size());
}

}  // namespace

std::vector<Column> UnpackOnce(const RowFormat& format, std::span<const Record* const> records,
                               std::span<const size_t> columns, bool are_stored) {
  const std::optional<Repeats> repeats = columns.empty() ? std::nullopt : FindRepeats(records);
  if (!repeats) return format.Unpack(records, columns, are_stored);
  std::vector<const Record*> distinct(repeats->firsts.size());
  std::ranges::transform(repeats->firsts, distinct.begin(), [&](uint32_t row) { return records[row]; });
  std::vector<Column> unpacked = format.Unpack(distinct, columns, are_stored);
  for (Column& column : unpacked) column = column.Take(repeats->places);
  return unpacked;
}

JoinPiece PieceCutter::Next() {
  JoinProbe& probe = probes_.front();
  JoinPiece piece{&probe, row_, skipped_};
  for (; row_ < probe.batch.rows; ++row_) {
    const size_t left = probe.candidates[row_].count - skipped_;
    if (piece.candidates + left > kPieceCandidates) break;
    piece.candidates += left;
    skipped_ = 0;
  }
  if (row_ == piece.first_row) skipped_ += piece.candidates = kPieceCandidates;
  piece.end_row = row_;
  if (row_ == probe.batch.rows) {
    probes_ = probes_.subspan(1);
    row_ = 0;
  }
  return piece;
}

JoinCondition::JoinCondition(const Plan& join)
    : condition_(join.As<JoinNode>()->condition),
      first_{0, join.inputs[kLeftSide]->columns.size()},
      width_(first_[kRightSide] + join.inputs[kRightSide]->columns.size()) {
  std::vector<bool> read(width_);
  if (condition_) MarkColumns(*condition_, read);
  for (size_t column = 0; column < width_; ++column) {
    const size_t owner = column < first_[kRightSide] ? kLeftSide : kRightSide;
    if (read[column]) reads_[owner].push_back(column - first_[owner]);
  }
}

RowList JoinCondition::Filter(std::array<std::vector<Column>, 2> columns, size_t pairs, int64_t now,
                              std::vector<RowError>& errors) const {
  Batch tested{pairs, std::vector<Column>(width_)};
  for (const size_t side : {kLeftSide, kRightSide}) {
    for (size_t i = 0; i < reads_[side].size(); ++i)
      tested.columns[first_[side] + reads_[side][i]] = std::move(columns[side][i]);
  }
  Evaluator evaluator(tested, now);
  RowList kept = evaluator.Filter(*condition_, AllRows(pairs));
  errors = evaluator.TakeErrors();
  if (!errors.empty()) kept = Difference(kept, FailedRows(errors));
  return kept;
}

PairMaker::PairMaker(const Plan& join, size_t side, const JoinSide& other)
    : condition_(join), side_(side), other_(other) {}

void PairMaker::Match(JoinPiece& piece, int64_t now) const {
  RowList& rows = piece.rows;
  std::vector<Record*>& records = piece.records;
  const size_t total = piece.candidates;
  rows.resize(total);
  records.resize(total);
  size_t skipped = piece.skipped;
  const JoinSide::Candidates* candidates = piece.probe->candidates.data();
  for (size_t row = piece.first_row, pair = 0; pair < total; ++row, skipped = 0) {
    const auto& [list, first, count] = candidates[row];
    if (count == skipped) continue;
    RecordList::Iterator at = skipped > 0 ? list.Next(first, skipped) : first;
    for (const size_t end = std::min(pair + count - skipped, total);; ++at) {
      rows[pair] = row;
      __builtin_prefetch(records[pair] = *at);
      if (++pair == end) break;
    }
  }
  if (const Loan* loan = other_.GetLoan(); loan != nullptr && loan->filter && !rows.empty()) {
    KeepPairs(piece,
              RowsPassing(*loan->filter, {rows.size(), UnpackOnce(loan->rows->Format(), records, loan->tested)}));
  }
  if (!condition_.Exists() || rows.empty()) return;

  const Batch& batch = piece.probe->batch;
  std::array<std::vector<Column>, 2> tested;
  for (const size_t column : condition_.Reads(side_)) tested[side_].push_back(batch.columns[column].Take(rows));
  tested[1 - side_] = Unpack(records, condition_.Reads(1 - side_));
  std::vector<RowError> errors;
  const RowList kept = condition_.Filter(std::move(tested), rows.size(), now, errors);
  if (!errors.empty()) piece.failures = {Pairs(batch, rows, records), std::move(errors)};
  KeepPairs(piece, kept);
}

std::vector<Column> PairMaker::Unpack(std::span<const Record* const> records, ColumnList columns) const {
  if (const Loan* loan = other_.GetLoan()) {
    for (size_t& column : columns) column = loan->places[column];
  }
  return UnpackOnce(other_.Searched().Format(), records, columns, /*are_stored=*/true);
}

Batch PairMaker::Pairs(const Batch& batch, Selection rows, std::span<const Record* const> records) const {
  Batch pairs = std::ranges::equal(rows, AllRows(batch.rows)) ? batch : batch.Take(rows);
  const std::vector<Column> stored = Unpack(records, ColumnRange(0, other_.Rows().Format().Types().size()));
  pairs.columns.insert(side_ == kLeftSide ? pairs.columns.end() : pairs.columns.begin(), stored.begin(), stored.end());
  if (std::ranges::all_of(records, [](const Record* record) { return record == nullptr || record->weight == 1; }))
    return pairs;
  Column weights(TypeId::kBigInt, pairs.rows);
  for (size_t row = 0; row < pairs.rows; ++row) {
    weights.Set(row, PairWeight(Int128{pairs.Weight(row)} * (records[row] != nullptr ? records[row]->weight : 1)));
  }
  pairs.weights = std::move(weights);
  return pairs;
}

}  // namespace tailrace
