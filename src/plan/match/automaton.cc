#include "plan/match/automaton.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <deque>
#include <numeric>
#include <tuple>

#include "base/error.h"
#include "base/text.h"

namespace tailrace {
namespace {

using PatternKind = RowPattern::Kind;
using StateId = Automaton::StateId;

// Further than any match is long, and safe to add to.
constexpr int64_t kUnreachable = INT32_MAX;

constexpr size_t kMaxSteps = 4'000'000;

std::string QuantifierText(const RowPattern& repetition) {
  const auto& [kind, parts, variable, min, max, reluctant] = repetition;
  const std::string bounds = !max && min <= 1       ? (min == 0 ? "*" : "+")
                             : min == 0 && max == 1 ? "?"
                             : min == max           ? fmt::format("{{{}}}", min)
                                                    : fmt::format("{{{},{}}}", min, max ? std::to_string(*max) : "");
  return reluctant ? bounds + "?" : bounds;
}

std::string PatternText(const RowPattern& pattern, std::span<const std::string> names) {
  std::vector<std::string> parts;
  for (const RowPattern& part : pattern.parts) {
    const bool is_list = part.kind == PatternKind::kSequence || part.kind == PatternKind::kAlternation;
    const bool is_grouped = pattern.kind == PatternKind::kRepetition
                                ? is_list || part.kind == PatternKind::kRepetition
                                : is_list && (part.parts.empty() || pattern.kind <= part.kind);
    parts.push_back(is_grouped ? "(" + PatternText(part, names) + ")" : PatternText(part, names));
  }
  switch (pattern.kind) {
    case PatternKind::kVariable:
      return names[pattern.variable];
    case PatternKind::kStart:
      return "^";
    case PatternKind::kEnd:
      return "$";
    case PatternKind::kSequence:
      return Join(parts, " ");
    case PatternKind::kAlternation:
      return Join(parts, " | ");
    case PatternKind::kPermutation:
      return "PERMUTE(" + Join(parts, ", ") + ")";
    case PatternKind::kRepetition:
      return parts[0] + QuantifierText(pattern);
    case PatternKind::kExclusion:
      return "{- " + parts[0] + " -}";
  }
  TR_UNREACHABLE();
}

// Whether there is only one way for it to match.
bool IsRigid(const RowPattern& pattern) {
  if (pattern.kind == PatternKind::kAlternation || pattern.kind == PatternKind::kPermutation) return false;
  if (pattern.kind == PatternKind::kRepetition && pattern.min != pattern.max) return false;
  return std::ranges::all_of(pattern.parts, IsRigid);
}

// First Thompson's construction, from the end backwards. Then the ways from each row to the next are listed.
class AutomatonBuilder {
 public:
  explicit AutomatonBuilder(Automaton& automaton) : automaton_(automaton) {}

  void Build(const RowPattern& pattern) {
    automaton_.states.resize(Automaton::kFirstRowState);
    const size_t entry = Compile(pattern, Add({Op::kAccept}));
    automaton_.first = Follow(entry, /*starts_partition=*/false);
    automaton_.first_in_partition = Follow(entry, /*starts_partition=*/true);
    for (const Step& step : steps_) {
      if (step.op == Op::kRow) automaton_.states[step.other].next = Follow(step.next, /*starts_partition=*/false);
    }
    // An attempt starts at a row, so it is not at the end.
    std::erase(automaton_.first, Automaton::kAcceptAtEnd);
    std::erase(automaton_.first_in_partition, Automaton::kAcceptAtEnd);
  }

 private:
  enum class Op : uint8_t {
    kAccept,
    kRow,    // `other` is its state.
    kFork,   // `other` is less preferred.
    kStart,  // The anchors.
    kEnd,
    kEnter,  // An iteration after which the minimum is reached begins,
    kLeave,  // and ends. If it took no row the repetition is over, and goes on at `other`.
  };
  struct Step {
    Op op;
    size_t next = 0;
    size_t other = 0;
  };

  [[noreturn]] static void RefuseSize() {
    throw Error(sqlstate::kLimitExceeded, "the pattern is too large once its counts and permutations are written out")
        .WithHint(
            fmt::format("The limits are {} variables and {} steps between them. For a long run, write A+ and test "
                        "count(A.*) in DEFINE.",
                        Automaton::kMaxStates, kMaxSteps));
  }

  void Spend() {
    if (++work_ > kMaxSteps) RefuseSize();
  }

  size_t Add(const Step& step) {
    steps_.push_back(step);
    return steps_.size() - 1;
  }

  // Each of these gives the step at which the pattern starts.
  size_t Compile(const RowPattern& pattern, size_t next) {
    Spend();
    std::vector<size_t> branches;
    switch (pattern.kind) {
      case PatternKind::kVariable:
        if (automaton_.states.size() == Automaton::kFirstRowState + Automaton::kMaxStates) RefuseSize();
        automaton_.states.push_back({pattern.variable, exclusions_ > 0});
        return Add({Op::kRow, next, automaton_.states.size() - 1});
      case PatternKind::kStart:
        return Add({Op::kStart, next});
      case PatternKind::kEnd:
        return Add({Op::kEnd, next});
      case PatternKind::kSequence:
        for (size_t i = pattern.parts.size(); i-- > 0;) next = Compile(pattern.parts[i], next);
        return next;
      case PatternKind::kAlternation:
        for (const RowPattern& part : pattern.parts) branches.push_back(Compile(part, next));
        return AnyOf(branches);
      case PatternKind::kPermutation:
        return Permute(pattern.parts, next);
      case PatternKind::kRepetition:
        return Repeat(pattern, next);
      case PatternKind::kExclusion:
        ++exclusions_;
        next = Compile(pattern.parts[0], next);
        --exclusions_;
        return next;
    }
    TR_UNREACHABLE();
  }

  size_t AnyOf(std::span<const size_t> branches) {
    size_t entry = branches.back();
    for (size_t i = branches.size() - 1; i-- > 0;) entry = Add({Op::kFork, branches[i], entry});
    return entry;
  }

  size_t Repeat(const RowPattern& repetition, size_t exit) {
    const auto iteration = [&](size_t leave) { return Add({Op::kEnter, Compile(repetition.parts[0], leave)}); };
    const auto optional = [&](size_t once) {
      return Add(repetition.reluctant ? Step{Op::kFork, exit, once} : Step{Op::kFork, once, exit});
    };
    size_t entry = exit;
    if (!repetition.max) {
      automaton_.has_loop = true;
      const size_t leave = Add({Op::kLeave, 0, exit});
      const size_t once = iteration(leave);
      const size_t again = optional(once);
      steps_[leave].next = again;
      entry = repetition.min == 0 ? again : once;
    }
    for (int64_t count = repetition.max.value_or(0); count >= std::max<int64_t>(repetition.min, 1); --count) {
      entry = iteration(Add({Op::kLeave, entry, exit}));
      if (count > repetition.min) entry = optional(entry);
    }
    for (int64_t count = repetition.min - 1; count > 0; --count) entry = Compile(repetition.parts[0], entry);
    return entry;
  }

  size_t Permute(std::span<const RowPattern> parts, size_t next) {
    if (parts.size() >= 20) RefuseSize();
    std::vector<size_t> branches;
    if (std::ranges::all_of(parts, IsRigid)) {
      // Then all orders of what is left can share their steps, and the order of preference stays the same.
      std::vector<size_t> entries = {next};  // By the set of the parts that are left.
      for (size_t left = 1; left < size_t{1} << parts.size(); ++left) {
        branches.clear();
        for (size_t i = 0; i < parts.size(); ++i) {
          if ((left >> i & 1) != 0) branches.push_back(Compile(parts[i], entries[left ^ size_t{1} << i]));
        }
        entries.push_back(AnyOf(branches));
      }
      return entries.back();
    }
    std::vector<size_t> order(parts.size());
    std::iota(order.begin(), order.end(), 0);
    do {
      size_t& entry = branches.emplace_back(next);
      for (size_t i = order.size(); i-- > 0;) entry = Compile(parts[order[i]], entry);
    } while (std::next_permutation(order.begin(), order.end()));
    return AnyOf(branches);
  }

  Automaton::States Follow(size_t from, bool starts_partition) {
    // A step, how many of the iterations around it have taken no row yet, and whether $ has been passed.
    using Place = std::tuple<size_t, int, bool>;
    std::vector<Place> open = {{from, 0, false}};
    absl::flat_hash_set<Place> visited;
    absl::flat_hash_set<StateId> listed;
    Automaton::States states;
    const auto list = [&](size_t state) {
      if (listed.insert(static_cast<StateId>(state)).second) states.push_back(static_cast<StateId>(state));
    };
    while (!open.empty() && !listed.contains(Automaton::kAccept)) {
      const Place place = open.back();
      open.pop_back();
      if (!visited.insert(place).second) continue;
      Spend();
      const auto [at, empty, at_end] = place;
      const auto [op, next, other] = steps_[at];
      if (op == Op::kAccept) list(at_end ? Automaton::kAcceptAtEnd : Automaton::kAccept);
      if (op == Op::kRow && !at_end) list(other);
      if (op == Op::kFork) open.insert(open.end(), {{other, empty, at_end}, {next, empty, at_end}});
      if (op == Op::kStart && starts_partition) open.emplace_back(next, empty, at_end);
      if (op == Op::kEnd) open.emplace_back(next, empty, true);
      if (op == Op::kEnter) open.emplace_back(next, empty + 1, at_end);
      if (op == Op::kLeave) open.emplace_back(empty > 0 ? other : next, std::max(empty - 1, 0), at_end);
    }
    return states;
  }

  Automaton& automaton_;
  std::vector<Step> steps_;
  int exclusions_ = 0;
  size_t work_ = 0;
};

// For each state, the fewest rows of the counted variables on the way to it from one of `sources`.
std::vector<int64_t> RowsOnTheWay(const Automaton& automaton, const Automaton::States& sources,
                                  const Variables& counted) {
  std::vector<int64_t> rows(automaton.states.size(), kUnreachable);
  std::deque<StateId> open(sources.begin(), sources.end());
  for (const StateId source : sources) rows[source] = 0;
  while (!open.empty()) {
    const StateId id = open.front();
    open.pop_front();
    for (const StateId next : automaton.states[id].next) {
      const bool counts = counted[automaton.states[id].variable];
      if (rows[id] + (counts ? 1 : 0) >= rows[next]) continue;
      rows[next] = rows[id] + (counts ? 1 : 0);
      open.insert(counts ? open.end() : open.begin(), next);
    }
  }
  return rows;
}

Automaton::States StatesOf(const Automaton& automaton, const Variables& variables) {
  Automaton::States states;
  for (StateId id = Automaton::kFirstRowState; id < automaton.states.size(); ++id) {
    if (variables[automaton.states[id].variable]) states.push_back(id);
  }
  return states;
}

Automaton::States AnyFirst(const Automaton& automaton) {
  Automaton::States states = automaton.first;
  states.insert(states.end(), automaton.first_in_partition.begin(), automaton.first_in_partition.end());
  return states;
}

int64_t RowsToAccept(std::span<const int64_t> rows) {
  return std::min(rows[Automaton::kAccept], rows[Automaton::kAcceptAtEnd]);
}

}  // namespace

Automaton::Automaton(const RowPattern& pattern, std::vector<std::string> names)
    : variables(std::move(names)), text(PatternText(pattern, variables)) {
  AutomatonBuilder(*this).Build(pattern);
}

int64_t Automaton::FewestRows(const Variables& of) const {
  return RowsToAccept(RowsOnTheWay(*this, AnyFirst(*this), of));
}

int64_t Automaton::FewestRowsBefore(const Variables& row_of) const {
  const std::vector<int64_t> rows = RowsOnTheWay(*this, AnyFirst(*this), AllVariables());
  int64_t fewest = kUnreachable;
  for (const StateId id : StatesOf(*this, row_of)) fewest = std::min(fewest, rows[id]);
  return fewest;
}

int64_t Automaton::FewestRowsAfter(const Variables& row_of) const {
  return RowsToAccept(RowsOnTheWay(*this, StatesOf(*this, row_of), AllVariables())) - 1;
}

}  // namespace tailrace
