"""Views that overlap, made and dropped between writes, each give what they give when they run alone."""

import os
import random
from collections import defaultdict
from dataclasses import dataclass

import pytest

FIRST_SEED = int(os.environ.get("TAILRACE_FIRST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("TAILRACE_SEEDS", "20")))
STEPS = 30
SET_UP = [
    "CREATE TABLE t (k INT, x INT, y INT)",
    "CREATE TABLE u (k INT, x INT, y INT)",
    "CREATE STREAM r (k INT, x INT, y INT, ts TIMESTAMP, WATERMARK FOR ts AS ts)",
    "CREATE STREAM s (k INT, x INT, y INT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '2' SECOND)",
    "CREATE MATERIALIZED VIEW sums AS SELECT k, count(*)::INT AS x, min(y) AS y FROM t GROUP BY k",
    "CREATE MATERIALIZED VIEW kept AS SELECT * FROM s",
]
STORED = ["t", "u", "sums", "kept"]
FILTERS = ["x > 1", "y < 3", "x = y", "6 / x > 2", "y IS NULL OR x = 2"]


@dataclass(frozen=True)
class Part:
    """A relation with the columns k, x and y."""

    sql: str
    is_stored: bool  # So a query that ends gives the same rows.


class Parts:
    """Builds each from earlier ones, so that the views of one seed have much in common."""

    def __init__(self, rng):
        self.rng = rng
        self.streams = rng.sample(["r", "s"], rng.choice([0, 1, 2]))
        self.pool = [(Part(name, name in STORED), 0) for name in rng.sample(STORED, 2) + self.streams]

    def next(self):
        rng = self.rng
        if rng.random() < 0.25:
            return rng.choice(self.pool)[0]
        shallow = [entry for entry in self.pool if entry[1] < 2]
        (a, a_depth), (b, b_depth) = rng.choice(shallow), rng.choice(shallow)
        make = rng.choice([self.join] * 4 + [self.exists, self.alone, self.union, self.timed] + [self.bracket] * 3)
        part = make(self.filtered(a), self.filtered(b))
        self.pool.append((Part(f"({part.sql})", part.is_stored), max(a_depth, b_depth) + 1))
        return self.pool[-1][0]

    def filtered(self, part):
        if self.rng.random() < 0.6:
            return part
        return Part(f"(SELECT k, x, y FROM {part.sql} AS f WHERE {self.rng.choice(FILTERS)})", part.is_stored)

    def join(self, a, b):
        kind = self.rng.choice(["", "", "", "LEFT", "FULL"])
        on = self.rng.choice(["a.k = b.k"] * 4 + ["a.x = b.k", "a.k = b.k AND a.x < b.x", "a.k = b.k AND a.y <> b.y"])
        x, y = self.rng.choices(["a.x", "a.y", "b.x", "b.y", "0"], k=2)
        sql = f"SELECT a.k, {x} AS x, {y} AS y FROM {a.sql} AS a {kind} JOIN {b.sql} AS b ON {on}"
        return Part(sql, a.is_stored and b.is_stored)

    def exists(self, a, b):
        test = f"{self.rng.choice(['', 'NOT'])} EXISTS (SELECT 1 FROM {b.sql} AS b WHERE a.k = b.k AND a.x <> b.y)"
        return Part(f"SELECT k, x, y FROM {a.sql} AS a WHERE {test}", a.is_stored and b.is_stored)

    def union(self, a, b):
        sql = f"SELECT k, x, y FROM {a.sql} AS a UNION {self.rng.choice(['', 'ALL'])} SELECT k, x, y FROM {b.sql} AS b"
        return Part(sql, a.is_stored and b.is_stored)

    def alone(self, a, _):
        forms = [
            "SELECT k, count(*)::INT AS x, max(y) AS y FROM {} AS a GROUP BY k",
            "SELECT 1 AS k, count(*)::INT AS x, min(x) AS y FROM {} AS a",
            "SELECT k, x, y FROM {} AS a ORDER BY x, y, k LIMIT 3",
            "SELECT k, x, (rank() OVER (PARTITION BY k ORDER BY x))::INT AS y FROM {} AS a",
        ]
        return Part(self.rng.choice(forms).format(a.sql), a.is_stored)

    def timed(self, *_):
        stream = self.rng.choice([*self.streams, "kept"])
        forms = [
            "SELECT k, count(*)::INT AS x, max(y) AS y FROM TUMBLE({}, ts, INTERVAL '4' SECOND) GROUP BY k, window_end",
            "SELECT a.k, a.x, b.y FROM {} AS a JOIN u FOR SYSTEM_TIME AS OF PROCTIME() AS b ON a.k = b.k",
            "SELECT a.k, a.x, b.y FROM {} AS a JOIN s AS b"
            " ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '3' SECOND",
        ]
        return Part(self.rng.choice(forms).format(stream), is_stored=False)

    def bracket(self, *_):
        rng = self.rng
        size = rng.choice(["RANGE 3 SECONDS", "RANGE 9 SECONDS", "ROWS 4", "RANGE 6 SECONDS SLIDE 2 SECONDS"])
        window = f"{rng.choice([*self.streams, *self.streams, 'kept'])} [{size}]"
        forms = [
            "SELECT k, x, y FROM {}",
            "SELECT k, x, y FROM {}",
            "SELECT k, x, y FROM (SELECT ISTREAM(k, count(*)::INT AS x, max(x + y) AS y) FROM {} GROUP BY k) AS d",
            "SELECT k, x, y FROM (SELECT DSTREAM(k, w.x + w.y AS x, u.y) FROM {} AS w JOIN u USING (k)) AS d",
        ]
        return Part(rng.choice(forms).format(window), is_stored=False)


class Script:
    """Its lines are (view, statement or None for a look at the view). Those without a view are for all."""

    def __init__(self, rng):
        self.rng = rng
        self.parts = Parts(rng)
        self.lines = [(None, statement) for statement in SET_UP]
        self.views = {}
        self.living = []
        self.second = 10
        for step in range(STEPS):
            for _ in range(rng.choice([0, 4]) if step in (0, 4) else int(rng.random() < 0.35)):
                self.create()
            if self.living and rng.random() < 0.2:
                view = self.living.pop(rng.randrange(len(self.living)))
                self.lines.append((view, f"DROP MATERIALIZED VIEW {view}"))
            # The streams start later, so that some views find full tables beside empty streams.
            targets = ["t", "u"] if step < 5 else ["t", "u", "r", "s", "s"]
            writes = [self.write(rng.choice(targets)) for _ in range(rng.choice([1, 1, 3]))]
            self.lines.append((None, f"BEGIN; {'; '.join(writes)}; COMMIT"))
            self.lines += [(view, None) for view in self.living]

    def create(self):
        view = f"v{len(self.views)}"
        self.views[view] = self.parts.next()
        self.living.append(view)
        select = f"SELECT k, x, y FROM {self.views[view].sql} AS q"
        self.lines += [(view, f"CREATE MATERIALIZED VIEW {view} AS {select}"), (view, None)]

    def value(self):
        return "NULL" if self.rng.random() < 0.1 else str(self.rng.randrange(4))

    def write(self, target):
        rng = self.rng
        if target in "tu" and rng.random() < 0.4:
            change = rng.choice([f"DELETE FROM {target}", f"UPDATE {target} SET {rng.choice('kxy')} = {self.value()}"])
            return f"{change} WHERE {rng.choice('kxy')} = {self.value()}"
        rows = []
        for _ in range(rng.randint(1, 3)):
            self.second += rng.choice([0, 1, 1, 2])
            time = f", TIMESTAMP '2024-01-01' + INTERVAL '{self.second - rng.choice([0, 0, 0, 1, 4])} seconds'"
            rows.append(f"({self.value()}, {self.value()}, {self.value()}{time if target in 'rs' else ''})")
        return f"INSERT INTO {target} VALUES {', '.join(rows)}"


def look(view, number):
    """A line for each distinct row and each kind of failure, which starts with the number."""
    return f"""SELECT concat({number}, ':', k, '/', x, '/', y, '*', count(*)) FROM {view} GROUP BY k, x, y UNION ALL
        SELECT concat({number}, ':', reason, '*', count(*)) FROM tailrace.rejected
        WHERE object = '{view}' GROUP BY reason"""


def alone(tailrace, script):
    """What each look shows, by its number, when no other view is there."""
    seen = defaultdict(list)
    for view in script.views:
        own = [sql or look(view, i) for i, (owner, sql) in enumerate(script.lines) if owner in (None, view)]
        for line in tailrace.run(";\n".join(own), "--on-error", "skip").splitlines():
            if ":" in line:
                seen[int(line.split(":")[0])].append(line)
    return seen


@pytest.mark.parametrize("seed", SEEDS)
def test_views_give_what_they_give_alone(tailrace, seed):
    rng = random.Random(seed)
    script = Script(rng)
    seen = alone(tailrace, script)
    records = []
    for i, (view, sql) in enumerate(script.lines):
        if sql:
            records.append(f"statement ok\n{sql}")
            continue
        records.append("\n".join(["query T rowsort", look(view, i), "----", *sorted(seen[i])]))
        part = script.views[view]
        if part.is_stored and "/" not in part.sql and rng.random() < 0.2:
            once = f"SELECT k, x, y FROM {part.sql} AS q"
            records.append(
                f"query III\n(TABLE {view} EXCEPT ALL {once}) UNION ALL ({once} EXCEPT ALL TABLE {view})\n----"
            )
    records += [f"statement ok\nDROP MATERIALIZED VIEW {view}" for view in [*script.living, "sums", "kept"]]
    records.append("query I\nSELECT count(*) FROM tailrace.operators\n----\n0")
    flags = rng.choice([[], ["--restart-every-step"], ["--threads", 3], ["--restart-every-statement"]])
    done = tailrace.call("test", tailrace.write("case.slt", "\n\n".join(records) + "\n"), *flags)
    assert done.returncode == 0, done.stdout + done.stderr
