"""The recursive queries of recursion.txt give PostgreSQL's rows or its SQLSTATE."""

import json
import re
from pathlib import Path

import pytest

LINES = (Path(__file__).parent / "recursion.txt").read_text().splitlines()
QUERIES = ["WITH RECURSIVE " + line for line in LINES if line and not line.startswith("#")]
TABLES = """
CREATE TABLE edge (a INTEGER, b INTEGER);
INSERT INTO edge VALUES (1, 2), (2, 3), (3, 4), (4, 2), (4, 5), (1, 3), (1, 3), (6, 7), (7, 6), (NULL, 1);
CREATE TABLE blocked (id INTEGER);
INSERT INTO blocked VALUES (4), (6), (0), (NULL);
"""


@pytest.fixture(scope="module")
def answers(postgres):
    calls = "".join(f"SELECT evaluate($$SELECT q AS v FROM ({query}) q$$)::jsonb;\n" for query in QUERIES)
    lines = postgres.psql(f"BEGIN; {TABLES} {calls} ROLLBACK;").splitlines()
    return dict(zip(QUERIES, map(json.loads, lines), strict=True))


@pytest.mark.parametrize("query", QUERIES, ids=range(len(QUERIES)))
def test_query(tailrace, answers, query):
    done = tailrace.call("run", "-c", TABLES + query)
    if isinstance(answers[query], str):
        assert answers[query] in done.stderr, query
        return
    assert done.returncode == 0, done.stderr
    rows = [re.sub(r"\b(t)rue\b|\b(f)alse\b", r"\1\2", f"({line})") for line in done.stdout.splitlines()[1:]]
    assert sorted(rows) == sorted(answers[query][1] or []), query
