#include <algorithm>
#include <bit>

#include "base/clock.h"
#include "operators/recursion/budget.h"
#include "operators/recursion/derivations.h"
#include "operators/recursion/loop.h"
#include "state/change_buffer.h"

namespace tailrace {
namespace {

Wave WithSign(const Wave& changes, bool negative) {
  Wave some;
  for (const Batch& batch : changes) {
    RowList rows;
    for (uint32_t row = 0; row < batch.rows; ++row) {
      if ((batch.Weight(row) < 0) == negative) rows.push_back(row);
    }
    if (!rows.empty()) some.push_back(rows.size() == batch.rows ? batch : batch.Take(rows));
  }
  return some;
}

// WITH RECURSIVE: the least table with table = base + term(table), made distinct for UNION. The term is an ordinary
// incremental plan, so a round feeds it only the rows that the last one changed. A step has two halves:
//  1. A row that has lost a derivation is taken out, since the rest may be circular, and so on for what it supported.
//  2. A row that has a derivation from what is left is put in, and so on. Each belongs to the new result, so no state
//     between the old and the new can run away.
// State: the derivations of each row, erased with the last, and the term's own. UNION ALL that only grows needs none.
//   edges 1>2 2>3 3>2, from 1    in:  1>2:-1, 1>3:+1        1>3:-1
//                                out: none (2, 3 out, in)   2:-1, 3:-1
class Recursion final : public Junction, private Loop::Owner {
 public:
  explicit Recursion(const Wiring& wiring)
      : Junction(wiring),
        plan_(wiring.plan),
        node_(*plan_.As<RecursiveNode>()),
        budget_(node_.table->name, context_.Limits()),
        out_(TypesOf(plan_.columns), plan_.append_only, context_.State()) {
    for (const PlanPtr& input : plan_.inputs) {
      arrived_.emplace_back(TypesOf(input->columns), input->append_only, context_.State());
    }
    if (!node_.all || !plan_.append_only || !node_.term->append_only) {
      derivations_.emplace(TypesOf(plan_.columns), node_.all, context_.State());
    }
    if (!node_.final) loop_.emplace(*node_.term, context_, AsOwner(), /*passing=*/false);
  }

 private:
  Loop::Owner& AsOwner() { return *this; }

  void Consume(size_t input, Wave wave) override { arrived_[input].Add(wave); }

  void Advance() override {
    if (!node_.final || AllEnded()) Step();
    next_.Advance({std::vector<int64_t>(plan_.columns.size(), kDawn), AllEnded()});
  }

  void Step() {
    std::vector<Wave> changes;
    for (ChangeBuffer& buffer : arrived_) changes.push_back(buffer.Take());
    if (next_.Satisfied()) return;
    budget_.Renew();
    for (const Batch& batch : std::exchange(changes[kRecursiveTable], {})) {
      if (derivations_) {
        derivations_->Count(batch, Derivations::Term::kBase);
      } else {
        derived_.Append(batch);
      }
    }
    if (node_.linear) {
      Maintain(std::move(changes));
    } else {
      Recompute(changes);
    }
    if (derivations_) derivations_->EndStep();
    EmitPieces(out_.Take());
  }

  void Maintain(std::vector<Wave> changes) {
    if (node_.final) loop_.emplace(*node_.term, context_, AsOwner(), /*passing=*/true);
    std::vector<size_t> changing;
    for (const size_t input : loop_->Inputs()) {
      if (input == kRecursiveTable) continue;
      if (!node_.final && plan_.inputs[input]->lifetime != Lifetime::kFixed) {
        changing.push_back(input);
        continue;
      }
      loop_->Feed(input, std::exchange(changes[input], {}));
      loop_->End(input);
    }
    // Deletions go first, so that no insertion meets rows that are about to go. An anti join turns one into the other.
    if (!plan_.append_only) {
      for (const size_t input : changing) loop_->Feed(input, WithSign(changes[input], /*negative=*/true));
      TakeOutSuspects();
    }
    for (const size_t input : changing) {
      loop_->Feed(input, WithSign(std::exchange(changes[input], {}), /*negative=*/false));
      if (ProgressOf(input).ended) loop_->End(input);
    }
    TakeOutSuspects();
    for (Wave rows; !(rows = NextRound()).empty(); loop_->Settle()) loop_->Feed(kRecursiveTable, rows);
    if (AllEnded()) loop_->End(kRecursiveTable);
    if (node_.final) loop_.reset();
  }

  void TakeOutSuspects() {
    loop_->Settle();
    for (Batch rows; !plan_.append_only && (rows = derivations_->TakeSuspects()).rows > 0; loop_->Settle()) {
      ThrowIfInterrupted();
      out_.Add({rows});
      loop_->Feed(kRecursiveTable, {&rows, 1});
    }
  }

  // A term that is not linear means what it does in PostgreSQL: it runs anew on the rows of the last round.
  void Recompute(std::vector<Wave>& inputs) {
    inputs[kRecursiveTable] = NextRound();
    do {
      Loop loop(*node_.term, context_, AsOwner(), /*passing=*/true);
      for (const size_t input : loop.Inputs()) {
        loop.Feed(input, inputs[input]);
        loop.End(input);
      }
    } while (!(inputs[kRecursiveTable] = NextRound()).empty());
  }

  // The rows that join the table now. None at the fixed point, or if a LIMIT above has all that it wants.
  Wave NextRound() {
    ThrowIfInterrupted();
    Wave rows = derivations_ ? Wave{derivations_->TakeSupported()} : derived_.TakeBatches();
    if (CountRows(rows) == 0) return {};
    // Output is batched, but so that a LIMIT is not overshot by far, and is met before a limit of the budget is.
    const uint64_t round = budget_.Rounds();
    if (std::has_single_bit(round) || unflushed_rows_ >= kBatchRows || budget_.IsLow()) Flush();
    if (is_satisfied_) return {};
    budget_.SpendRound(rows);
    out_.Add(rows);
    unflushed_rows_ += CountRows(rows);
    return rows;
  }

  void Derive(const Batch& changes) override {
    if (derivations_) return budget_.SpendOnRows(changes, derivations_->Count(changes, Derivations::Term::kRecursive));
    budget_.SpendOnRows(changes, AllRows(changes.rows));
    derived_.Append(changes);
  }

  // A row that fails beyond a LIMIT is of no concern to the query.
  void Reject(const Rejection& rejection) override {
    Flush();
    if (!is_satisfied_) context_.Reject(rejection);
  }

  // Changes wait for the end of the step, since most rows that are taken out come back.
  void Flush() {
    if (!plan_.append_only) return;
    EmitPieces(out_.Take());
    unflushed_rows_ = 0;
    is_satisfied_ = next_.Satisfied();
  }

  const Plan& plan_;
  const RecursiveNode& node_;
  std::vector<ChangeBuffer> arrived_;
  std::optional<Derivations> derivations_;
  std::optional<Loop> loop_;

  // Of the step in progress.
  RecursionBudget budget_;
  RowBuffer derived_;  // If there are no derivations to count.
  ChangeBuffer out_;
  size_t unflushed_rows_ = 0;
  bool is_satisfied_ = false;
};

}  // namespace

std::unique_ptr<Junction> MakeRecursion(const Wiring& wiring) { return std::make_unique<Recursion>(wiring); }

}  // namespace tailrace
