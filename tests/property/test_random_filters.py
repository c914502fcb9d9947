"""Random filters must pass and reject the rows that a twin does, which tries each condition in turn on each row.

That has to hold however many others share their index, and in whatever order their conditions run.
TAILRACE_SEEDS=500 runs more of them.
"""

import math
import operator
import os
import random
import re
from collections import Counter
from decimal import Decimal

import pytest

SEEDS = int(os.environ.get("TAILRACE_SEEDS", "20"))
MODES = [[], ["--batch-rows", 7], ["--threads", 3]]
COLUMNS = "id INT, a INT, x INT, t TEXT, d DECIMAL(6,2), f DOUBLE PRECISION, span INTERVAL"
SPANS = {"1 day": 24, "24 hours": 24, "2 hours": 2, "1 mon": 720, "30 days": 720, "-1 hour": -1}
VALUES = {
    "a": [*range(-2, 6), 2**30, None],
    "x": [0, 1, 2, 3, 5, 20, None],
    "t": ["1", "2", "12", "ab", "Ab", "abcdefgh1", "abcdefgh2", "é", None],
    "d": [*map(Decimal, ["-1.50", "0.00", "1.00", "1.50", "1.51", "2.00"]), None],
    "f": [-1.5, -0.0, 0.0, 2.5, math.inf, math.nan, None],
    "span": [*SPANS, None],
}
RELATIONS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
MIRRORED = {"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


class RowError(Exception):
    pass


def fail(message):
    raise RowError(message)


def literal(value):
    return "NULL" if value is None else f"'{value}'" if isinstance(value, str | float) else str(value)


def float_order(value):
    return (1, 0) if math.isnan(value) else (0, value)


def same(value):
    return value


# Each is its SQL, its column, its value from that of the column, constants for it, and how those compare.
OPERANDS = [
    ("a", "a", same, [*range(-2, 6), 2**40], same),
    ("a", "a", same, [Decimal("1.0"), Decimal("1.5"), Decimal("-0.5")], same),
    ("x", "x", same, range(4), same),
    ("x % 2", "x", lambda x: x % 2, range(2), same),
    ("t", "t", same, VALUES["t"][:-1], same),
    ("lower(t)", "t", str.lower, ["ab", "1", "é"], same),
    ("d", "d", same, [1, 2, *map(Decimal, ["1.5", "1.505", "1.510", "-1.499", "-1.5", "0.001"])], same),
    ("f", "f", float_order, VALUES["f"][:-1], float_order),
    ("span", "span", SPANS.get, list(SPANS), SPANS.get),
    ("10 / x", "x", lambda x: 10 // x if x else fail("division by zero"), [0, 2, 5, 10], same),
    ("a * 2", "a", lambda a: a * 2 if a < 2**30 else fail("out of range"), [-2, 0, 4], same),
    ("t::int", "t", lambda t: int(t) if t.isdigit() else fail("invalid input"), [1, 2, 12], same),
]
PLAIN = [
    ("x <> 0", "x", lambda x: x != 0),
    ("a < 100", "a", lambda a: a < 100),
    ("t ~ '^[0-9]+$'", "t", str.isdigit),
    ("t LIKE '%b%'", "t", lambda t: "b" in t),
    ("upper(t || 'z') ~* '(b|2)z'", "t", lambda t: t[-1] in "b2"),
    ("t NOT ILIKE 'a_'", "t", lambda t: not re.fullmatch("[aA].", t)),
    ("md5(t) <> ''", "t", lambda t: True),
]


def random_shape(rng):
    """Gives a maker of conditions that differ only in constants. Each is its SQL, its column and a test of that."""
    if rng.random() < 0.3:
        plain = rng.choice(PLAIN)
        return lambda: plain
    sql, column, compute, constants, order = rng.choice(OPERANDS)
    form = rng.choice(["=", "=", "=", "IN", "OR", "BETWEEN", *RELATIONS])

    def make():
        picked = rng.choices(constants, k=2)
        (first, second), (low, high) = map(literal, picked), map(order, picked)
        if form == "BETWEEN":
            return f"{sql} BETWEEN {first} AND {second}", column, lambda value: low <= compute(value) <= high
        if form in ("IN", "OR"):
            listed = f"{sql} IN ({first}, {second}{rng.choice(['', ', NULL'])})"
            text = listed if form == "IN" else f"({sql} = {first} OR {sql} = {second})"
            return text, column, lambda value: compute(value) in (low, high)
        text = rng.choice([f"{sql} {form} {first}", f"{first} {MIRRORED[form]} {sql}"])
        return text, column, lambda value: RELATIONS[form](compute(value), low)

    return make


def verdict(conditions, row):
    """True, False or a part of the error's message."""
    try:
        return all(row[column] is not None and test(row[column]) for _, column, test in conditions)
    except RowError as error:
        return str(error)


def where(conditions):
    return " AND ".join(sql for sql, _, _ in conditions)


def random_rows(rng, first_id, count):
    """Each call favours other values, so that the best order of conditions changes."""
    weights = {column: [rng.random() ** 4 + 0.002 for _ in values] for column, values in VALUES.items()}
    return [
        {"id": first_id + i} | {column: rng.choices(values, weights[column])[0] for column, values in VALUES.items()}
        for i in range(count)
    ]


def insert(rows):
    return "INSERT INTO s VALUES " + ", ".join(f"({', '.join(map(literal, row.values()))})" for row in rows) + ";"


def report(name):
    return f"SELECT '{name}' AS what, id FROM {name};"


def check(tailrace, script, verdicts, flags):
    """`verdicts` has for each view those of the rows that it has seen, by their ids."""
    script += """SELECT object AS what, substring(record FROM 'id = (\\d+)'),
                        substring(detail FROM 'division by zero|out of range|invalid input') FROM tailrace.rejected;"""
    lines = [line for line in tailrace.run(script, "--format", "csv", *flags).splitlines() if line[:5] != "what,"]
    expected = [
        f"{name},{row}" + ("" if outcome is True else f",{outcome}")
        for name, outcomes in verdicts.items()
        for row, outcome in outcomes.items()
        if outcome
    ]
    assert Counter(lines) == Counter(expected)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_views_come_and_go_between_inserts(tailrace, seed):
    rng = random.Random(seed)
    shapes = [[random_shape(rng) for _ in range(rng.randint(1, 3))] for _ in range(5)]
    source = rng.choice(["s", "copied"])
    script = f"CREATE STREAM s ({COLUMNS}) WITH (on_error = 'skip'); CREATE MATERIALIZED VIEW copied AS TABLE s;"
    rows, running, verdicts = [], {}, {}
    for _ in range(8):
        for _ in range(rng.randint(2, 12)):
            name = f"v{len(verdicts)}"
            conditions = running[name] = [make() for make in rng.choice(shapes)]
            script += f"CREATE MATERIALIZED VIEW {name} AS SELECT id FROM {source} WHERE {where(conditions)};\n"
            verdicts[name] = {row["id"]: verdict(conditions, row) for row in rows if source == "copied"}
        added = random_rows(rng, len(rows), rng.choice([1, 5, 40]))
        rows += added
        script += insert(added)
        for name, conditions in running.items():
            verdicts[name] |= {row["id"]: verdict(conditions, row) for row in added}
        for name in rng.sample(sorted(running), len(running) // 4):
            script += f"{report(name)} DROP MATERIALIZED VIEW {name};\n"
            del running[name]
    check(tailrace, script + "".join(map(report, running)), verdicts, MODES[seed % len(MODES)])


@pytest.mark.parametrize("seed", range(SEEDS))
def test_views_of_a_changing_table(tailrace, seed):
    rng = random.Random(seed)
    rows = {row["id"]: row for row in random_rows(rng, 0, 60)}
    script = f"CREATE TABLE s ({COLUMNS});" + insert(rows.values())
    shapes = [[random_shape(rng) for _ in range(rng.randint(1, 3))] for _ in range(4)]
    views = {f"v{i}": [make() for make in rng.choice(shapes)] for i in range(24)}
    for name, conditions in views.items():
        script += f"CREATE MATERIALIZED VIEW {name} AS SELECT id FROM s WHERE {where(conditions)};\n"
    for _ in range(20):
        column, remainder = rng.choice(list(VALUES)), rng.randrange(9)
        value = rng.choice(VALUES[column])
        script += f"UPDATE s SET {column} = {literal(value)} WHERE id % 9 = {remainder};\n"
        rows |= {key: row | {column: value} for key, row in rows.items() if key % 9 == remainder}
    verdicts = {name: {key: verdict(view, row) for key, row in rows.items()} for name, view in views.items()}
    # The errors that are left become final when the script ends.
    check(tailrace, script + "".join(map(report, views)), verdicts, [*MODES[seed % len(MODES)], "--on-error", "skip"])


@pytest.mark.parametrize("seed", range(SEEDS // 2))
def test_order_of_conditions_changes_nothing(tailrace, seed):
    rng = random.Random(seed)
    rows = [row for phase in range(4) for row in random_rows(rng, 1500 * phase, 1500)]
    cells = (("" if value is None else str(value) for value in row.values()) for row in rows)
    tailrace.write("s.csv", "".join(",".join(row) + "\n" for row in cells))
    script = f"CREATE STREAM s ({COLUMNS}) WITH (path = 's.csv', header = false, on_error = 'skip');"
    views = {f"v{i}": [random_shape(rng)() for _ in range(rng.randint(2, 5))] for i in range(8)}
    views["guarded"] = [PLAIN[2], PLAIN[4], ("t::int = 12", "t", lambda t: int(t) == 12)]
    for name, conditions in views.items():
        script += f"CREATE MATERIALIZED VIEW {name} AS SELECT id FROM s WHERE {where(conditions)};\n"
    verdicts = {name: {row["id"]: verdict(view, row) for row in rows} for name, view in views.items()}
    check(tailrace, script + "".join(map(report, views)), verdicts, ["--batch-rows", rng.choice([50, 300, 1100])])
