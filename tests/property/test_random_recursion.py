"""Recursive views must agree with a brute-force fixed point after each random change to a small graph.

TAILRACE_SEEDS=5000 runs more of them.
"""

import os
import random
from collections import Counter

import pytest

SEEDS = int(os.environ.get("TAILRACE_SEEDS", "24"))
MODES = [[], ["--restart-every-step"], ["--threads", 3]]


def closure(base, term):
    rows = set(base)
    while not (more := {new for row in rows for new in term(*row)}) <= rows:
        rows |= more
    return list(rows)


def walks(base, term):
    return base and base + walks([new for row in base for new in term(*row)], term)


def views(edges, roots, blocked):
    """Each recursive query with its rows."""

    def after(node):
        return [b for a, b in edges if a == node]

    def avoiding(node):
        return [(b,) for b in after(node) if (b,) not in blocked]

    return {
        "r(n) AS (TABLE root UNION SELECT b FROM r JOIN edge ON a = n)": closure(
            roots, lambda n: [(b,) for b in after(n)]
        ),
        "r(x, y) AS (TABLE edge UNION SELECT DISTINCT x, b FROM edge JOIN r ON a = y)": closure(
            edges, lambda x, y: [(x, b) for b in after(y)]
        ),
        "r(n) AS (TABLE root UNION SELECT f.b FROM r, edge e, edge f WHERE n = e.a AND e.b = f.a)": closure(
            roots, lambda n: [(c,) for b in after(n) for c in after(b)]
        ),
        "r(n) AS (TABLE root UNION SELECT b FROM r JOIN edge ON a = n WHERE b NOT IN (TABLE blocked))": closure(
            roots, avoiding
        ),
        "r(n) AS (TABLE root UNION SELECT m FROM (SELECT coalesce(b, n / 2) AS m FROM r LEFT JOIN edge ON a = n) x"
        " WHERE NOT EXISTS (SELECT 1 FROM blocked WHERE id = m))": closure(
            roots, lambda n: [(m,) for m in after(n) or [n // 2] if (m,) not in blocked]
        ),
        "r(n) AS (TABLE root UNION SELECT (SELECT coalesce(max(b), 0) FROM edge WHERE a < n) FROM r)": closure(
            roots, lambda n: [(max((b for a, b in edges if a < n), default=0),)]
        ),
        "r(n) AS (TABLE root UNION ALL SELECT b FROM r JOIN edge ON a = n WHERE a < b)": walks(
            roots, lambda n: [(b,) for b in after(n) if n < b]
        ),
        "r(n, i) AS (SELECT id, 0 FROM root UNION ALL SELECT b, i + 1 FROM r JOIN edge ON a = n WHERE i < 3)": walks(
            [(n, 0) for (n,) in roots], lambda n, i: [(b, i + 1) for b in after(n) if i < 3]
        ),
    }


def change(rng, tables, nodes):
    """Makes one change to the model, and gives it as SQL."""
    name = rng.choices(list(tables), [6, 1, 1])[0]
    rows, columns = tables[name], "ab" if name == "edge" else ["id"]
    new = tuple(rng.randrange(nodes) for _ in columns)
    if rng.random() * (nodes * 3 if name == "edge" else 3) > len(rows):
        rows.append(new)
        return f"INSERT INTO {name} VALUES ({', '.join(map(str, new))})"
    old = rng.choice(rows)
    where = " AND ".join(f"{column} = {value}" for column, value in zip(columns, old, strict=True))
    if rng.random() < 0.5:
        rows[:] = [row for row in rows if row != old]
        return f"DELETE FROM {name} WHERE {where}"
    rows[:] = [new[:1] + row[1:] if row == old else row for row in rows]
    return f"UPDATE {name} SET {columns[0]} = {new[0]} WHERE {where}"


@pytest.mark.parametrize("seed", range(SEEDS))
def test_views_follow_the_graph(tailrace, seed):
    rng = random.Random(seed)
    nodes = rng.choice([3, 5, 8])
    tables = {"edge": [], "root": [], "blocked": []}
    setup = "CREATE TABLE edge (a INT, b INT); CREATE TABLE root (id INT); CREATE TABLE blocked (id INT)"
    records = [f"statement ok\n{setup}"]
    seen = {}
    for step in range(30):
        changes = "; ".join(change(rng, tables, nodes) for _ in range(rng.choice([1, 1, 2, 5])))
        records.append(f"statement ok\nBEGIN; {changes}; COMMIT")
        for number, (query, rows) in enumerate(views(*tables.values()).items()):
            if step < seed % 4 * 3:
                continue
            if number not in seen:
                records.append(f"statement ok\nCREATE MATERIALIZED VIEW v{number} AS WITH RECURSIVE {query} TABLE r")
            news = Counter(rows)
            news.subtract(seen.get(number, []))
            seen[number] = list(rows)
            lines = [f"{diff:+} {' '.join(map(str, row))}" for row, diff in news.items() if diff]
            records.append("\n".join([f"expect v{number}", "----", *lines]))
    done = tailrace.call("test", tailrace.write("graph.slt", "\n\n".join(records) + "\n"), *MODES[seed % len(MODES)])
    assert done.returncode == 0, done.stdout[:3000] + done.stderr
