#include <absl/cleanup/cleanup.h>
#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "operators/join_pairs.h"
#include "operators/join_rules.h"
#include "operators/junction.h"
#include "operators/repeats.h"
#include "operators/unindexed_rows.h"
#include "plan/finality.h"
#include "state/row_set.h"

namespace tailrace {
namespace {

using Kind = JoinNode::Kind;

Batch RowsWhere(const Batch& batch, const RowMarks& marks, bool is_marked) {
  RowList dropped;
  for (uint32_t row = 0; row < batch.rows; ++row) {
    if ((marks[row] != 0) != is_marked) dropped.push_back(row);
  }
  return batch.Without(dropped);
}

// Every join but ASOF: out = in(left) x stored(right) + stored(left) x in(right), one wave at a time. A wave first
// probes the other side, which it only reads, so its batches run side by side and keep their order. Then it is stored,
// each task taking a range of keys.
//
// A side that is *preserved* also gives rows on their own, according to whether they have a match: padded with NULLs,
// bare (semi, anti) or marked. Its records count their matches, so they remember a partner that has been freed. If the
// output is append-only, "no match" is said only when the row is let go.
// State: the rows of each side, until the other ends or its watermark passes their bounds. A side with a Loan has them
// in a shared index instead, and one that is seldom searched has most as UnindexedRows.
//   left join   left: a:+1      right: a:+1                 right: a:-1
//               (a, NULL):+1    (a, a):+1, (a, NULL):-1     (a, a):-1, (a, NULL):+1
class Join final : public Junction {
 public:
  Join(const Wiring& wiring, const Loan* left, const Loan* right)
      : Junction(wiring),
        plan_(wiring.plan),
        node_(*plan_.As<JoinNode>()),
        sides_{{plan_, kLeftSide, IsPreserved(kLeftSide), context_, left},
               {plan_, kRightSide, IsPreserved(kRightSide), context_, right}},
        makers_{{plan_, kLeftSide, sides_[kRightSide]}, {plan_, kRightSide, sides_[kLeftSide]}},
        errors_(PairsOf(plan_), context_) {
    if (const std::optional<size_t> side = SeldomSearchedSide(plan_))
      unindexed_.emplace(*side, ExpiryColumn(plan_, *side).value_or(0), context_.State());
  }

 private:
  // What the rows of a wave are packed for.
  struct Purpose {
    bool searches;
    bool indexes;
  };

  bool IsPreserved(size_t side) const { return tailrace::IsPreserved(node_, side); }
  bool GivesAlone(bool matched) const { return tailrace::GivesAlone(node_, matched); }
  // Whether "no match" waits until the row is let go.
  bool Holds(size_t side) const { return plan_.append_only && IsPreserved(side) && GivesAlone(false); }

  void Consume(size_t side, Wave wave) override {
    if (sides_[1 - side].IsLost())
      throw Error(sqlstate::kWrongState, "the saved index of a join lacks rows or columns that this query reads");
    if (unindexed_ && side != unindexed_->Side()) MeetUnindexed(wave);
    const bool has_partners = !sides_[1 - side].IsEmpty();
    if (sides_[side].IsMuted() || !(has_partners || IsPreserved(side) || sides_[side].Stores())) return;
    wave = Netted(side, std::move(wave));
    const bool buffers = unindexed_ && side == unindexed_->Side() && unindexed_->HasRoomFor(wave);
    std::vector<JoinProbe> probes = Probe(side, std::move(wave), {.searches = has_partners, .indexes = !buffers});
    if (has_partners || IsPreserved(side)) Match(side, probes);
    if (!sides_[side].Stores()) return;
    if (!buffers) return Store(side, probes);
    for (const JoinProbe& probe : probes) unindexed_->Append(RowsWhere(probe.batch, probe.stored, true));
  }

  // Pairs a wave of the other side with them, or else moves them to the index, where it will find them.
  void MeetUnindexed(const Wave& wave) {
    const size_t side = unindexed_->Side();
    if (!unindexed_->ClaimSweep(CountRows(wave))) {
      return ForEachWave(unindexed_->TakeAll(), [&](Wave rows) {
        Store(side, Probe(side, std::move(rows), {.searches = false, .indexes = true}));
      });
    }
    JoinSide& other = sides_[1 - side];
    RowIndex partners(other.Rows().Format(), {});
    for (const Batch& batch : wave) {
      const Batch matchable = RowsWhere(batch, other.Unmatchable(batch), false);
      partners.Add(partners.Format().Pack(matchable), matchable);
    }
    other.SearchIn(partners);
    const absl::Cleanup restore = [&] { other.SearchIn(other.Rows()); };
    ForEachWave(unindexed_->Batches(), [&](Wave rows) {
      std::vector<JoinProbe> probes = Probe(side, std::move(rows), {.searches = true, .indexes = false});
      Match(side, probes);
    });
  }

  void Match(size_t side, std::span<JoinProbe> probes) {
    for (PieceCutter cutter(probes); !cutter.Done() && !context_.Finished();) {
      std::vector<JoinPiece> pieces = {cutter.Next()};
      // Whether a row has a match is known only after all its pieces, so they cannot run side by side.
      while (pieces.size() < kWaveRows / kBatchRows && !cutter.Done() && !(cutter.InsideRow() && IsPreserved(side))) {
        pieces.push_back(cutter.Next());
      }
      Run(side, pieces);
    }
  }

  // An update to a column that the join does not read arrives as a row that goes and comes.
  Wave Netted(size_t side, Wave wave) const {
    const auto deletes = [](const Batch& batch) {
      return batch.Weights() != nullptr &&
             std::any_of(batch.Weights(), batch.Weights() + batch.rows, [](int64_t weight) { return weight < 0; });
    };
    if (!context_.MayNet() || CountRows(wave) == 1 || std::ranges::none_of(wave, deletes)) return wave;
    const Batch net = Consolidate(wave, TypesOf(plan_.inputs[side]->columns));
    wave.clear();
    for (size_t row = 0; row < net.rows; row += kBatchRows)
      wave.push_back(net.Slice(row, std::min(kBatchRows, net.rows - row)));
    return wave;
  }

  std::vector<JoinProbe> Probe(size_t side, Wave wave, Purpose purpose) const {
    std::vector<JoinProbe> probes(wave.size());
    context_.Workers().For(wave.size(), CountRows(wave),
                           [&](size_t i) { probes[i] = Probe(side, std::move(wave[i]), purpose); });
    return probes;
  }

  JoinProbe Probe(size_t side, Batch batch, Purpose purpose) const {
    const JoinSide& own = sides_[side];
    const RowMarks unmatchable = own.Unmatchable(batch);
    JoinProbe probe{std::move(batch)};
    Mark(own, unmatchable, probe);
    if (purpose.indexes && std::ranges::find(probe.stored, 1) != probe.stored.end()) {
      probe.packed = own.Rows().Format().Pack(probe.batch);
      own.Rows().Fetch(probe.packed.rows);
    }
    if (purpose.searches || IsPreserved(side)) probe.candidates.resize(probe.batch.rows);
    if (purpose.searches) {
      const std::vector<RecordList> lists = FindPartners(side, probe);
      for (size_t row = 0, rows = lists.size(); row < rows; ++row) {
        if (unmatchable[row] == 0 && !lists[row].Empty())
          sides_[1 - side].Narrow(lists[row], probe.batch, row, probe.candidates[row]);
      }
    }
    if (IsPreserved(side)) probe.matches.resize(probe.batch.rows);
    if (side == kLeftSide && EndsAtMatch(plan_) && node_.condition) TryFirstCandidates(probe);
    return probe;
  }

  static void Mark(const JoinSide& own, const RowMarks& unmatchable, JoinProbe& probe) {
    probe.passing = probe.stored = unmatchable;
    if (own.Horizon() == kDawn && own.Stores()) {
      for (uint8_t& stored : probe.stored) stored ^= 1;
    } else if (own.Horizon() == kNever) {
      std::ranges::fill(probe.passing, 1);
      std::ranges::fill(probe.stored, 0);
    } else {
      for (size_t row = 0; row < unmatchable.size(); ++row) {
        const bool passes = unmatchable[row] != 0 || own.IsPast(probe.batch, row);
        probe.stored[row] = static_cast<uint8_t>(unmatchable[row] == 0 && own.Keeps(passes));
        probe.passing[row] = static_cast<uint8_t>(passes);
      }
    }
  }

  // The other side's rows with the key of each row. A stream's keys mostly repeat, and a number is compared faster than
  // it is packed and hashed.
  std::vector<RecordList> FindPartners(size_t side, const JoinProbe& probe) const {
    const RowIndex& index = sides_[1 - side].Searched();
    if (!probe.packed.rows.empty()) return index.FindAll(probe.packed.rows);
    const RowFormat& format = sides_[side].Rows().Format();
    const Column* key = node_.keys.size() == 1 ? &probe.batch.columns[node_.keys[0].columns[side]] : nullptr;
    const bool is_number = key != nullptr && key->GetType().GetStorage() == Storage::kInt && key->Nulls() == nullptr;
    const auto repeats = is_number ? FindRepeats(std::span(key->Values<int64_t>(), probe.batch.rows)) : std::nullopt;
    if (!repeats) return index.FindAll(format.PackKeys(probe.batch).rows);
    const std::vector<RecordList> found = index.FindAll(format.PackKeys(probe.batch.Take(repeats->firsts)).rows);
    std::vector<RecordList> lists(probe.batch.rows);
    std::ranges::transform(repeats->places, lists.begin(), [&](uint32_t place) { return found[place]; });
    return lists;
  }

  // A row that needs only one match mostly finds it at once, and can then skip its other candidates.
  void TryFirstCandidates(JoinProbe& probe) const {
    constexpr size_t kTried = 2;
    const std::vector<JoinSide::Candidates> all = probe.candidates;
    JoinPiece piece{&probe};
    for (JoinSide::Candidates& some : probe.candidates)
      piece.candidates += some.count = some.count > 4 * kTried ? kTried : 0;
    makers_[kLeftSide].Match(piece, context_.Now());
    probe.candidates = all;
    for (const uint32_t row : piece.rows) {
      probe.matches[row] = 1;
      probe.candidates[row].count = 0;
    }
  }

  void Run(size_t side, std::vector<JoinPiece>& pieces) {
    size_t work = 0;
    for (const JoinPiece& piece : pieces) work += piece.candidates + (piece.end_row - piece.first_row);
    Wave out(pieces.size());
    context_.Workers().For(pieces.size(), work, [&](size_t i) {
      makers_[side].Match(pieces[i], context_.Now());
      out[i] = OutputOf(side, pieces[i]);
    });
    for (const JoinPiece& piece : pieces) errors_.Report(piece.failures);
    if (IsPreserved(1 - side)) CountMatches(1 - side, pieces, out);
    Emit(std::move(out));
  }

  // The pairs, and in their places the rows of the batch that come out alone.
  Batch OutputOf(size_t side, const JoinPiece& piece) const {
    JoinProbe& probe = *piece.probe;
    if (!IsPreserved(side))
      return node_.GivesRight() ? makers_[side].Pairs(probe.batch, piece.rows, piece.records) : Batch();
    for (size_t i = 0; i < piece.rows.size(); ++i) probe.matches[piece.rows[i]] += piece.records[i]->weight;
    RowList rows;
    std::vector<const Record*> records;
    size_t pair = node_.GivesRight() ? 0 : piece.rows.size();
    for (uint32_t row = piece.first_row; row <= piece.end_row; ++row) {
      for (; pair < piece.rows.size() && piece.rows[pair] == row; ++pair) {
        rows.push_back(row);
        records.push_back(piece.records[pair]);
      }
      if (row == piece.end_row) break;
      const bool matched = probe.matches[row] != 0;
      if (!GivesAlone(matched) || (!matched && Holds(side) && probe.passing[row] == 0)) continue;
      rows.push_back(row);
      records.push_back(nullptr);
    }
    if (node_.GivesRight()) return makers_[side].Pairs(probe.batch, rows, records);
    Batch alone = probe.batch.Take(rows);
    if (node_.kind != Kind::kMark) return alone;
    Column& marks = alone.columns.emplace_back(TypeId::kBoolean, alone.rows);
    for (size_t i = 0; i < rows.size(); ++i) marks.Set(i, probe.matches[rows[i]] != 0);
    return alone;
  }

  // For the stored rows that the pieces have met. Those that gain their first match or lose their last change sides.
  void CountMatches(size_t side, std::span<const JoinPiece> pieces, Wave& out) const {
    absl::flat_hash_map<Record*, bool> had_match;
    std::vector<Record*> crossed;
    for (const JoinPiece& piece : pieces) {
      for (size_t i = 0; i < piece.rows.size(); ++i) {
        Record* record = piece.records[i];
        const int64_t before = record->Note();
        record->Note() += piece.probe->batch.Weight(piece.rows[i]);
        sides_[side].Rows().Touch(record);
        if ((before == 0 || record->Note() == 0) && had_match.try_emplace(record, before != 0).second)
          crossed.push_back(record);
      }
    }
    std::vector<Record*> changed[2];  // By whether they have a match now.
    for (Record* record : crossed) {
      const bool matched = record->Note() != 0;
      if (matched != had_match[record]) changed[matched ? 1 : 0].push_back(record);
    }
    for (const bool matched : {true, false}) {
      const std::span<Record* const> records = changed[matched ? 1 : 0];
      if (!Holds(side)) AddAlone(side, records, !matched, -1, out);
      AddAlone(side, records, matched, 1, out);
    }
  }

  void AddAlone(size_t side, std::span<Record* const> records, bool matched, int64_t sign, Wave& out) const {
    for (size_t at = 0; GivesAlone(matched) && at < records.size(); at += kBatchRows) {
      Batch& rows = out.emplace_back(UnpackBatch(sides_[side].Rows().Format(),
                                                 records.subspan(at, std::min(kBatchRows, records.size() - at)), sign));
      if (node_.kind == Kind::kMark) rows.columns.push_back(Column::Of(TypeId::kBoolean, matched).Repeat(rows.rows));
      if (!node_.GivesRight()) continue;
      std::vector<Column> nulls;
      for (const PlanColumn& column : plan_.inputs[1 - side]->columns)
        nulls.push_back(Column::Null(column.type, rows.rows));
      rows.columns.insert(side == kLeftSide ? rows.columns.end() : rows.columns.begin(), nulls.begin(), nulls.end());
    }
  }

  void Store(size_t side, std::span<const JoinProbe> probes) const {
    size_t rows = 0;
    for (const JoinProbe& probe : probes) rows += probe.batch.rows;
    ForEachKeyRange(context_.Workers(), rows, [&](const KeyRange& range) { Store(side, probes, range); });
  }

  void Store(size_t side, std::span<const JoinProbe> probes, const KeyRange& range) const {
    constexpr size_t kPrefetchDistance = 8;
    RowIndex& index = sides_[side].Rows();
    const bool ends_at_match = side == kLeftSide && EndsAtMatch(plan_);
    RowList own;
    for (const JoinProbe& probe : probes) {
      const std::vector<KeyedRow>& rows = probe.packed.rows;
      own.clear();
      for (uint32_t row = 0; row < rows.size(); ++row) {
        if (range.Holds(rows[row]) && probe.stored[row] != 0 && !(ends_at_match && probe.matches[row] != 0))
          own.push_back(row);
      }
      for (size_t i = 0; i < own.size(); ++i) {
        if (i + kPrefetchDistance < own.size()) index.Prefetch(rows[own[i + kPrefetchDistance]]);
        const uint32_t row = own[i];
        Record* record = RowIndex::Edit(index, rows[row]).Add(*rows[row].record, probe.batch.Weight(row));
        if (IsPreserved(side)) record->Note() = probe.matches[row];
      }
    }
    index.Reclaim(range);
  }

  void Arrive(size_t input) override {
    const size_t side = 1 - input;
    const auto give_up = [&](std::span<Record* const> unmatched) {
      for (size_t at = 0; at < unmatched.size(); at += kWaveRows) {
        Wave out;
        AddAlone(side, unmatched.subspan(at, std::min(kWaveRows, unmatched.size() - at)), false, 1, out);
        Emit(std::move(out));
      }
    };
    sides_[side].Follow(ProgressOf(input), Holds(side) ? JoinSide::RecordReader(give_up) : nullptr);
    const int64_t horizon = sides_[side].Horizon();
    if (unindexed_ && side == unindexed_->Side() && (horizon == kNever || context_.FreesState()))
      unindexed_->DropBefore(horizon);
  }

  void Advance() override {
    for (const size_t side : {kLeftSide, kRightSide}) {
      if (Holds(side)) NoteWait(sides_[side].NextExpiry(), 1 - side);
    }
    const Progress out = JoinProgress(plan_, sides_, ProgressOf(kLeftSide), ProgressOf(kRightSide));
    errors_.Advance({.ended = out.ended});
    next_.Advance(out);
  }

  const Plan& plan_;
  const JoinNode& node_;
  JoinSide sides_[2];
  PairMaker makers_[2];
  ErrorOutput errors_;
  std::optional<UnindexedRows> unindexed_;
};

}  // namespace

std::unique_ptr<Junction> MakeJoin(const Wiring& wiring) { return MakeBorrowingJoin(wiring, nullptr, nullptr); }

std::unique_ptr<Junction> MakeBorrowingJoin(const Wiring& wiring, const Loan* left, const Loan* right) {
  return std::make_unique<Join>(wiring, left, right);
}

}  // namespace tailrace
