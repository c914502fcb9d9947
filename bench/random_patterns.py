"""Random MATCH_RECOGNIZE queries that Flink accepts and answers as SQL:2016 says, and rows to run them on.

Flink has no groups, alternation, `{,n}`, PREV, NEXT or CLASSIFIER, and no variable may stand twice. Where it
accepts a pattern but departs from the standard, a comment gives the departure that a rule stays clear of.
"""

import random
from dataclasses import dataclass
from datetime import datetime, timedelta

DISORDER_SECONDS = 5
COLUMNS = (
    "id BIGINT, k BIGINT, kind BIGINT, price BIGINT, weight DOUBLE PRECISION, ts {time},"
    f" WATERMARK FOR ts AS ts - INTERVAL '{DISORDER_SECONDS + 1}' SECOND"
)
KEYS = 8
ROWS_PER_KEY = 250
KINDS = frozenset(range(4))
PRICES = 8
CLOSING_ROWS = 20
UNBOUNDED = 1000
QUANTIFIERS = {
    "*": (0, UNBOUNDED),
    "+": (1, UNBOUNDED),
    "?": (0, 1),
    "{2}": (2, 2),
    "{2,}": (2, UNBOUNDED),
    "{0,2}": (0, 2),
    "{1,3}": (1, 3),
    "{2,4}": (2, 4),
}


def events(rng: random.Random) -> str:
    """CSV with equal times, NULLs and rows out of order, but none late: what Flink drops depends on the clock."""
    rows = []
    for key in range(KEYS):
        second, kind = 0, 0
        for place in range(ROWS_PER_KEY + CLOSING_ROWS):
            second += rng.choice([0, 1, 1, 1, 2, 3])
            if place >= ROWS_PER_KEY:
                # Without WITHIN, Flink loses a match while an earlier start is still open at the end of the input.
                # No condition accepts these rows, so they settle every start.
                second, kind = second + 1, len(KINDS)
            elif rng.random() < 0.8:
                kind = rng.randrange(len(KINDS))
            price = "" if rng.random() < 0.05 else rng.randrange(PRICES)
            time = datetime(2024, 1, 1) + timedelta(seconds=second)
            text = f"{key * 1000 + place},{key},{kind},{price},{rng.randrange(PRICES)},{time}\n"
            rows.append((second + rng.uniform(0, DISORDER_SECONDS), text))
    return "".join(text for _, text in sorted(rows))


@dataclass(frozen=True)
class Variable:
    name: str
    quantifier: str
    reluctant: bool
    kinds: frozenset[int] | None  # Of the rows that its condition can accept. None if it has no condition.

    @property
    def least(self) -> int:
        return QUANTIFIERS[self.quantifier][0] if self.quantifier else 1

    @property
    def most(self) -> int:
        return QUANTIFIERS[self.quantifier][1] if self.quantifier else 1

    @property
    def fixed(self) -> bool:
        return self.least == self.most

    def overlaps(self, other: "Variable") -> bool:
        return self.kinds is None or other.kinds is None or bool(self.kinds & other.kinds)

    def __str__(self) -> str:
        return f"{self.name}{self.quantifier}{'?' if self.reluctant else ''}"


def query(rng: random.Random, number: int) -> str:
    """Its columns are `number`, the key, a time and five numbers."""
    within = f" WITHIN INTERVAL '{rng.randint(3, 15)}' SECOND" if rng.random() < 0.5 else ""
    pattern = _pattern(rng, bool(within))
    # While an earlier start is open, Flink holds matches back. It then picks any of those that share a start, and
    # MATCH_ROWTIME() is the time at which it lets go. That takes a choice that depends on where the match began.
    choice = _first_choice(pattern)
    definitions = []
    for i, variable in enumerate(pattern):
        if variable.kinds:
            visible = pattern[: i + 1] if i <= choice else []
            definitions.append(f"{variable.name} AS {_condition(rng, variable, visible)}")
    time = "MATCH_ROWTIME()" if choice == len(pattern) or pattern[choice].reluctant else "LAST(ts)"
    measures = [time, "FIRST(id)", *(_number(rng, pattern) for _ in range(3)), _mean(rng, pattern)]
    return f"""SELECT {number} AS number, k, CAST(m0 AS VARCHAR) AS m0, m1, m2, m3, m4, m5 FROM events MATCH_RECOGNIZE (
    PARTITION BY k ORDER BY ts{rng.choice(["", ", id", ", weight DESC, id"])}
    MEASURES {", ".join(f"{measure} AS m{i}" for i, measure in enumerate(measures))}
    AFTER MATCH SKIP {_skip(rng, pattern)}
    PATTERN ({" ".join(map(str, pattern))}){within}
    DEFINE {", ".join(definitions)}) AS m"""


def _pattern(rng: random.Random, within: bool) -> list[Variable]:
    # Each variable is drawn until it fits those after it, or few patterns would have several quantifiers.
    while True:
        pattern: list[Variable] = []
        for name in reversed("ABCDE"[: rng.choice([2, 3, 3, 3, 4, 4, 5])]):
            quantifier = rng.choice(list(QUANTIFIERS)) if rng.random() < 0.6 else ""
            for _ in range(20):
                kinds = frozenset(rng.sample(sorted(KINDS), rng.choice([1, 2, 2, 3]))) if rng.random() < 0.85 else None
                variable = Variable(name, quantifier, quantifier not in ("", "?") and rng.random() < 0.4, kinds)
                if _fits(variable, pattern, within):
                    pattern.insert(0, variable)
                    break
        choice = _first_choice(pattern)
        if choice < len(pattern) and pattern[choice].reluctant and not all(each.fixed for each in pattern[:choice]):
            continue  # An earlier start could lag behind, and hold matches back.
        # Flink refuses a pattern that can match no rows.
        if any(variable.least for variable in pattern) and any(variable.kinds for variable in pattern):
            return pattern


def _fits(variable: Variable, rest: list[Variable], within: bool) -> bool:
    if variable.fixed:
        return True
    if not variable.kinds and variable.most == UNBOUNDED and not within:
        return False  # It would stay open over the closing rows.
    if not variable.reluctant and not any(each.least for each in rest):
        return False  # Flink refuses a greedy end, or takes it as reluctant.
    if not variable.reluctant and variable.quantifier != "?" and rest[0].quantifier in ("*", "?"):
        return False  # Flink refuses it.
    # Flink gives the match that ends first, and its greedy quantifier gives no row back. That is the preferred match
    # if there is no choice,
    if not _has_choice(variable, rest):
        return True
    # or if the first choice is to go on, to a rest of fixed length,
    if variable.reluctant:
        return all(each.fixed for each in rest)
    # or if going on cannot fail. In Flink it does fail at an upper bound, on a row that the variable would accept.
    return variable.most == UNBOUNDED and not within and rest == [Variable(rest[0].name, "", False, None)]


def _has_choice(variable: Variable, rest: list[Variable]) -> bool:
    """Whether a row may both stay in the variable and go on to the rest."""
    required = next((i for i, each in enumerate(rest) if each.least), len(rest))
    return not variable.fixed and any(variable.overlaps(each) for each in rest[: required + 1])


def _first_choice(pattern: list[Variable]) -> int:
    return next((i for i, each in enumerate(pattern) if _has_choice(each, pattern[i + 1 :])), len(pattern))


def _skip(rng: random.Random, pattern: list[Variable]) -> str:
    """Always written, since Flink's default is TO NEXT ROW. No skip can fail, which would end the whole job."""
    targets = []
    for i, variable in enumerate(pattern):
        if variable.least and any(earlier.least for earlier in pattern[:i]):
            targets += [f"TO {word}{variable.name}" for word in ("FIRST ", "LAST ", "")]
        elif variable.least > 1:
            targets.append(f"TO LAST {variable.name}")
    return rng.choice(["PAST LAST ROW", "TO NEXT ROW", *rng.sample(targets, min(2, len(targets)))])


def _condition(rng: random.Random, own: Variable, visible: list[Variable]) -> str:
    """With no variable `visible`, it reads only the row that it tests."""
    kind = f"{own.name}.kind IN ({', '.join(map(str, sorted(own.kinds or ())))})"
    comparison = rng.choice(["<", "<=", ">", ">=", "<>"])
    if not visible:
        return f"{kind} AND {own.name}.weight {comparison} price"
    number = _number(rng, visible)
    return rng.choice(
        [
            kind,
            f"{kind} AND {own.name}.weight {comparison} {number}",
            f"{kind} AND ({number} IS NULL OR weight {comparison} {number})",
            f"{kind} AND NOT ({number} > {rng.randint(3, 12)})",
            f"{kind} AND coalesce({_mean(rng, visible)}, 3) {comparison} {own.name}.price",
        ]
    )


def _number(rng: random.Random, pattern: list[Variable]) -> str:
    prefix = _prefix(rng, pattern)
    value = rng.choice([f"{prefix}price", f"{prefix}price", f"{prefix}price + {prefix}kind"])
    return rng.choice(
        [
            f"{prefix}price",
            f"{rng.choice(['FIRST', 'LAST'])}({value})",
            f"{rng.choice(['FIRST', 'LAST'])}({value}, {rng.randint(0, 2)})",
            f"{rng.choice(['sum', 'min', 'max', 'count'])}({value})",
            f"{rng.choice(['sum', 'min', 'max', 'count'])}({value})" if prefix else "count(*)",
        ]
    )


def _mean(rng: random.Random, pattern: list[Variable]) -> str:
    """Of a DOUBLE, since Flink's mean of integers is an integer."""
    return f"avg({_prefix(rng, pattern)}weight)"


def _prefix(rng: random.Random, pattern: list[Variable]) -> str:
    return f"{rng.choice(pattern).name}." if rng.random() < 0.8 else ""
