#include "operators/match/thread_layout.h"

#include <algorithm>

#include "operators/match/tally.h"

namespace tailrace {
namespace {

bool NeedsRegister(const MatchValue& value) {
  return value.kind == MatchValue::Kind::kAggregate || (value.IsOfRow() && value.row.from != MatchRow::From::kCurrent);
}

bool ReadsLabels(const MatchValue& value) {
  return value.kind == MatchValue::Kind::kClassifier ||
         std::ranges::any_of(value.arguments, [](const MatchExpr& argument) {
           return std::ranges::any_of(argument.values, ReadsLabels);
         });
}

}  // namespace

ThreadLayout::ThreadLayout(const MatchNode& node) {
  for (const MatchExpr& condition : node.conditions) {
    for (const MatchValue& value : condition.values) {
      if (NeedsRegister(value) && !RegisterOf(value))
        registers.push_back({.value = &value, .reads_labels = ReadsLabels(value)});
    }
  }
  PlaceRegisters();
  FindLiveRegisters(node);
}

std::optional<size_t> ThreadLayout::RegisterOf(const MatchValue& value) const {
  for (size_t i = 0; i < registers.size() && NeedsRegister(value); ++i) {
    const MatchValue& other = *registers[i].value;
    const bool is_same_row = value.IsOfRow() && other.IsOfRow() && value.row.from == other.row.from &&
                             value.row.skip == other.row.skip && value.row.among == other.row.among &&
                             ReadsLabels(value) == registers[i].reads_labels;
    if (&value == &other || is_same_row) return i;
  }
  return std::nullopt;
}

// LAST keeps the last so many rows, the newest first. FIRST keeps its row, and counts those before that.
void ThreadLayout::PlaceRegisters() {
  for (Register& one : registers) {
    one.word = identity;
    one.words = one.value->row.from == MatchRow::From::kLast ? one.value->row.skip + 1 : 2;
    if (one.value->kind == MatchValue::Kind::kAggregate) {
      PayloadLayout plain(identity);
      one.accumulator = MakeAccumulator(*one.value, plain);
      one.owns_values = !plain.OwnedWords().empty();
      one.words = one.owns_values ? 2 : plain.End() - identity;
    }
    identity += one.words;
  }
  owned = PayloadLayout(identity);
  for (Register& one : registers) {
    if (one.owns_values) one.accumulator = MakeAccumulator(*one.value, owned);
  }
  width = owned.End();
}

void ThreadLayout::FindLiveRegisters(const MatchNode& node) {
  const std::vector<Automaton::State>& states = node.automaton->states;
  const size_t count = registers.size();
  std::vector<std::vector<size_t>> read_by(node.conditions.size());
  for (size_t variable = 0; variable < read_by.size(); ++variable) {
    for (const MatchValue& value : node.conditions[variable].values) {
      if (const std::optional<size_t> index = RegisterOf(value)) read_by[variable].push_back(*index);
    }
  }
  live.resize(states.size() * count);
  // Apart from loops, a state comes after those that can follow it, so a few passes do.
  for (bool changed = count > 0; std::exchange(changed, false);) {
    for (size_t state = Automaton::kFirstRowState; state < states.size(); ++state) {
      const auto mark = [&](size_t index) { changed = std::exchange(live[state * count + index], 1) == 0 || changed; };
      std::ranges::for_each(read_by[states[state].variable], mark);
      for (const Automaton::StateId next : states[state].next) {
        for (size_t index = 0; index < count; ++index) {
          if (IsLive(next, index)) mark(index);
        }
      }
    }
  }
}

void ThreadLayout::Copy(const int64_t* from, size_t state, int64_t* to) const {
  to[0] = static_cast<int64_t>(state);
  for (size_t word = identity; word < width; ++word) to[word] = 0;
  for (size_t index = 0; index < registers.size(); ++index) {
    const Register& one = registers[index];
    const int64_t mask = IsLive(state, index) ? -1 : 0;
    for (size_t word = one.word; word < one.word + one.words; ++word) to[word] = from[word] & mask;
    if (!one.owns_values || mask == 0) continue;
    const Entry source = const_cast<Entry>(from);  // It is only read.
    one.accumulator->Merge({&to, 1}, {&source, 1}, 1);
  }
}

void ThreadLayout::FreeOwned(int64_t* thread) const {
  for (const PayloadLayout::Owned& slot : owned.OwnedWords()) {
    delete LoadUnaligned<OwnedValue*>(thread + slot.word);
    thread[slot.word] = 0;
  }
}

}  // namespace tailrace
