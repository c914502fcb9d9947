#include "operators/match/thread_layout.h"

#include <algorithm>
#include <map>

#include "operators/match/tally.h"

namespace tailrace {
namespace {

bool NeedsRegister(const MatchValue& value) {
  return value.kind == MatchValue::Kind::kAggregate || (value.IsOfRow() && value.row.from != MatchRow::From::kCurrent);
}

bool IsLabel(const MatchValue& value) { return value.kind == MatchValue::Kind::kClassifier; }

}  // namespace

ThreadLayout::ThreadLayout(const MatchNode& node) {
  for (const MatchExpr& condition : node.conditions) {
    for (const MatchValue& value : condition.values) {
      if (NeedsRegister(value) && !RegisterOf(value))
        registers.push_back({.value = &value, .of_labels = IsLabel(value)});
    }
  }
  PlaceRegisters();
  std::map<std::vector<bool>, size_t> known;
  for (const std::vector<bool>& live : FindLiveRegisters(node)) {
    const auto [mask, is_new] = known.try_emplace(live, masks_.size());
    mask_of_state_.push_back(mask->second);
    if (!is_new) continue;
    masks_.push_back(-1);
    for (size_t index = 0; index < live.size(); ++index)
      masks_.insert(masks_.end(), registers[index].words, live[index] ? -1 : 0);
  }
}

std::optional<size_t> ThreadLayout::RegisterOf(const MatchValue& value) const {
  for (size_t i = 0; i < registers.size() && NeedsRegister(value); ++i) {
    const MatchValue& other = *registers[i].value;
    const bool is_same_row = value.IsOfRow() && other.IsOfRow() && value.row.from == other.row.from &&
                             value.row.skip == other.row.skip && value.row.among == other.row.among &&
                             IsLabel(value) == registers[i].of_labels;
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
      if (!plain.OwnedWords().empty()) one.owned = plain;
      one.words = one.owned ? 2 : plain.End() - identity;
    }
    identity += one.words;
  }
  width = identity;
  for (Register& one : registers) {
    if (!one.owned) continue;
    one.first_owned = width;
    one.accumulator = MakeAccumulator(*one.value, one.owned.emplace(width));
    width = one.owned->End();
  }
}

// By state, and then by register.
std::vector<std::vector<bool>> ThreadLayout::FindLiveRegisters(const MatchNode& node) const {
  const std::vector<Automaton::State>& states = node.automaton->states;
  std::vector<std::vector<bool>> read_by(node.conditions.size(), std::vector<bool>(registers.size()));
  for (size_t variable = 0; variable < read_by.size(); ++variable) {
    for (const MatchValue& value : node.conditions[variable].values) {
      if (const std::optional<size_t> index = RegisterOf(value)) read_by[variable][*index] = true;
    }
  }
  std::vector<std::vector<bool>> live(states.size(), std::vector<bool>(registers.size()));
  // Apart from loops, a state comes after those that can follow it, so a few passes do.
  for (bool changed = true; std::exchange(changed, false);) {
    for (size_t state = Automaton::kFirstRowState; state < states.size(); ++state) {
      for (size_t index = 0; index < registers.size(); ++index) {
        const auto is_live_in = [&](Automaton::StateId next) -> bool { return live[next][index]; };
        if (live[state][index]) continue;
        live[state][index] =
            read_by[states[state].variable][index] || std::ranges::any_of(states[state].next, is_live_in);
        changed = changed || live[state][index];
      }
    }
  }
  return live;
}

void ThreadLayout::CopyOwned(const int64_t* from, const int64_t* live, int64_t* to) const {
  std::fill(to + identity, to + width, 0);
  auto* const source = const_cast<Entry>(from);  // It is only read.
  for (const Register& one : registers) {
    if (one.owned && live[one.word] != 0) one.accumulator->Merge({&to, 1}, {&source, 1}, 1);
  }
}

void ThreadLayout::FreeOwned(int64_t* thread) const {
  for (const Register& one : registers) {
    if (!one.owned) continue;
    for (const PayloadLayout::Owned& slot : one.owned->OwnedWords())
      delete LoadUnaligned<OwnedValue*>(thread + slot.word);
  }
}

}  // namespace tailrace
