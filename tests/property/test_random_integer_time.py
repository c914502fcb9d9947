"""Queries in integer time must agree with SQLite on the rows that are not late, up to the ends of each type's range.

SQLite gets each time as its distance from a base, so nothing overflows there. TAILRACE_SEEDS=5000 runs more seeds.
"""

import os
import random
import sqlite3
from collections import Counter

import pytest

SEEDS = int(os.environ.get("TAILRACE_SEEDS", "60"))
BITS = {"SMALLINT": 16, "INTEGER": 32, "BIGINT": 64}
SPAN = 12

# The first column is the time of A or NULL. A pair of texts is Tailrace's and SQLite's.
SORTED = "(SELECT * FROM A ORDER BY a)"
QUERIES = [
    "SELECT a, x, y FROM A {join} B ON {band}",
    "SELECT a, x FROM A WHERE {negation} EXISTS (SELECT 1 FROM B WHERE {band})",
    "SELECT a, count(y) FROM A LEFT JOIN B ON {band} GROUP BY a",
    "SELECT a, count(*) FROM (SELECT DISTINCT a, y % 2 FROM A JOIN B ON {band}) GROUP BY a",
    f"SELECT a, sum(x) FROM {SORTED} GROUP BY a",
    f"SELECT a, x FROM (SELECT *, row_number() OVER (PARTITION BY a ORDER BY x) AS r FROM {SORTED}) WHERE r = 1",
    "SELECT a, x FROM (SELECT *, row_number() OVER (PARTITION BY x % 9 ORDER BY a, x) AS r FROM A) WHERE r <= 2",
    "SELECT a, sum(x) OVER (PARTITION BY x % 2 ORDER BY a), lead(x) OVER (ORDER BY a, x) FROM A",
    "SELECT a, sum(x) OVER (PARTITION BY x % 3 ORDER BY a {frame}) FROM A",
    (
        "SELECT a, x, y FROM A ASOF LEFT JOIN B ON a {after} b",
        "SELECT a, x, (SELECT y FROM B WHERE a {after} b ORDER BY b DESC, y DESC) FROM A",
    ),
    (
        "SELECT a, x, y FROM A ASOF LEFT JOIN B ON b {after} a",
        "SELECT a, x, (SELECT y FROM B WHERE b {after} a ORDER BY b, y DESC) FROM A",
    ),
]


def random_times(rng):
    """They reach 0 and SPAN often."""
    times, now = [], -2
    while now < SPAN + 3:
        now += rng.choice([0, 0, 1, 1, 2])
        times.append(min(max(now - rng.choice([0, 0, 1, 3]), 0), SPAN))
    return times


def on_time(rows, delay):
    return [row for i, row in enumerate(rows) if all(row[0] >= before - delay for before, _ in rows[:i])]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_select(tailrace, seed):
    rng = random.Random(seed)
    types = rng.choice([["BIGINT"] * 2, rng.choices(list(BITS), k=2)])
    half = 2 ** (min(BITS[name] for name in types) - 1)
    base = rng.choice([-half, half - 1 - SPAN, -SPAN // 2])
    bands = ["a = b", "a - b BETWEEN -2 AND 1", "a - b < 2 AND b >= a"]
    frames = ["RANGE 0 PRECEDING"]
    if base == -SPAN // 2:  # Elsewhere these overflow.
        bands += ["a - 1 <= b AND a + 1 > b", "b BETWEEN a + 2 AND a + 4", "a + 1 = b"]
        frames += ["RANGE 3 PRECEDING", "RANGE BETWEEN 1 PRECEDING AND 2 FOLLOWING"]
    parts = {
        "band": rng.choice(bands),
        "frame": rng.choice(frames),
        "join": rng.choice(["JOIN", "LEFT JOIN", "FULL JOIN"]),
        "negation": rng.choice(["", "NOT"]),
        "after": rng.choice([">", ">="]),
    }
    query = QUERIES[seed % len(QUERIES)]
    ours, theirs = (text.format(**parts) for text in ((query, query) if isinstance(query, str) else query))

    oracle, script = sqlite3.connect(":memory:"), ""
    for (time, value), time_type in zip(["ax", "by"], types, strict=True):
        name, delay = time.upper(), rng.choice([0, 0, 2, 2**63 - 1])
        rows = [(distance, position) for position, distance in enumerate(random_times(rng))]
        tailrace.write(f"{name}.csv", "".join(f"{base + distance},{position}\n" for distance, position in rows))
        script += (
            f"CREATE STREAM {name} ({time} {time_type}, {value} INTEGER, WATERMARK FOR {time} AS {time} - {delay})"
            f" WITH (path = '{name}.csv', header = false);\n"
        )
        oracle.execute(f"CREATE TABLE {name} ({time}, {value})")
        oracle.executemany(f"INSERT INTO {name} VALUES (?, ?)", on_time(rows, delay))

    expected = Counter(
        ",".join("" if cell is None else str(cell) for cell in (None if time is None else base + time, *rest))
        for time, *rest in oracle.execute(theirs)
    )
    for flags in ([], ["--batch-rows", 1]):
        assert Counter(tailrace.run(script + ours, *flags).splitlines()[1:]) == expected, f"{flags}\n{script}{ours}"
