"""Random JSON documents print, sort and contain each other as in PostgreSQL, and the manual's examples hold."""

import csv
import io
import json
import random
import re
from pathlib import Path

import pytest

KEYS = ["", "a", "b", "ab", "B", "é", "a\n"]
# No two are the same number with different places, which PostgreSQL would count as a tie.
SCALARS = [None, True, False, 0, 1, -1, 10, -10, 9.5, -9.55, 0.001, 1e-7, 10**30, -(10**30) - 1, *KEYS]


def document(rng, depth):
    kind = rng.choice(["scalar", "array", "object"]) if depth else "scalar"
    items = [document(rng, depth - 1) for _ in range(0 if kind == "scalar" else rng.randrange(4))]
    if kind == "object":
        return {rng.choice(KEYS): item for item in items}
    return items if kind == "array" else rng.choice(SCALARS)


def column(tailrace, query):
    return [row[0] if row else None for row in csv.reader(io.StringIO(tailrace.run(query), newline=""))][1:]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT a AS v FROM t WHERE a <> '[]' ORDER BY a",
        "SELECT DISTINCT a || b AS v FROM t WHERE a || b <> '[]' ORDER BY 1",
        "SELECT a @> b AS v FROM t ORDER BY n",
        "SELECT jsonb_pretty(jsonb_strip_nulls(jsonb_build_object('a', a, 'b', b))) AS v FROM t ORDER BY n",
        "SELECT ARRAY[a, b, NULL] AS v FROM t ORDER BY n",
        "SELECT concat(key, value) AS v FROM t, jsonb_each_text(jsonb_build_object('a', a, 'b', b)) ORDER BY n, key",
    ],
)
def test_random_documents(tailrace, postgres, query):
    rng = random.Random(query)
    rows = ", ".join(
        f"({n}, '{json.dumps(document(rng, 3))}'::jsonb, '{json.dumps(document(rng, n % 3))}'::jsonb)"
        for n in range(1500)
    )
    query = query.replace(" FROM t", f" FROM (VALUES {rows}) t(n, a, b)")
    [(_, expected)] = postgres.evaluate([query])
    assert column(tailrace, query) == expected


def test_the_manual(tailrace, postgres):
    page = (Path(__file__).parents[2] / "docs/json-and-arrays.md").read_text(encoding="utf-8")
    examples = re.findall(r"\| `([^`]+)` \| `([^`]+)` \|$", page, re.MULTILINE)
    queries = ["SELECT " + example.replace("\\|", "|") + " AS v" for example, _ in examples]
    shown = [[result] for _, result in examples]
    assert len(shown) > 10
    assert [values for _, values in postgres.evaluate(queries)] == shown
    assert [column(tailrace, query) for query in queries] == shown
