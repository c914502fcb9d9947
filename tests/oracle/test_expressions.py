"""Expressions give the values, types and error codes that PostgreSQL gives."""

import csv
import io
import itertools
import math
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import pytest
from random_expression import random_queries

HERE = Path(__file__).parent
TYPE_NAMES = {
    "numeric": "decimal",
    "time without time zone": "time",
    "timestamp without time zone": "timestamp",
    "timestamp with time zone": "timestamptz",
    "character varying": "text",
}


def our_name(name):
    if name and name.endswith("[]"):
        return our_name(name[:-2]) + "[]"
    return TYPE_NAMES.get(name, name)


def evaluate(tailrace, queries, zone):
    """Like Postgres.evaluate. An error ends the process, so the queries after it get another."""
    results = []
    while len(results) < len(queries):
        selects = (f"SELECT typeof(v) AS t, v IS NULL AS n, v FROM ({q}) q;\n" for q in queries[len(results) :])
        script = tailrace.write(f"{threading.get_ident()}.sql", f"SET TIME ZONE '{zone}';\n" + "".join(selects))
        done = tailrace.call("run", script)
        tables = []
        for row in csv.reader(io.StringIO(done.stdout, newline="")):
            if row == ["t", "n", "v"]:
                tables.append([None, []])
            else:
                tables[-1][0] = re.sub(r"\(.*\)", "", row[0])
                tables[-1][1].append(None if row[1] == "true" else row[2])
        results += [table if table[1] else [None, None] for table in tables]
        if done.returncode != 0:
            results.append(re.search(r"ERROR (\w{5})", done.stderr)[1])
    return results


def both(tailrace, postgres, queries, zone):
    """(Tailrace's result, PostgreSQL's) for each query."""
    theirs = [r if isinstance(r, str) else [our_name(r[0]), r[1]] for r in postgres.evaluate(queries, zone)]
    failing = [[query] for query, result in zip(queries, theirs, strict=True) if isinstance(result, str)]
    batches = [[query for query, result in zip(queries, theirs, strict=True) if not isinstance(result, str)], *failing]
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda batch: zip(batch, evaluate(tailrace, batch, zone), strict=True), batches)
        ours = dict(itertools.chain.from_iterable(results))
    return [(ours[query], result) for query, result in zip(queries, theirs, strict=True)]


def expand(line):
    """Every way to choose among the alternatives in {{a; b}}."""
    parts = re.split(r"\{\{(.*?)\}\}", line)
    choices = [part.split("; ") if i % 2 else [part] for i, part in enumerate(parts)]
    return ["".join(choice) for choice in itertools.product(*choices)]


def read_sections(name):
    """The lines under each heading of a file."""
    sections = {}
    for line in (HERE / name).read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            lines = sections[line[1:-1]] = []
        elif line and not line.startswith("--"):
            lines += expand(line)
    return sections


def close(ours, theirs):
    if isinstance(ours, str) or isinstance(theirs, str) or None in (ours[1][0], theirs[1][0]):
        return ours == theirs
    return math.isclose(float(ours[1][0]), float(theirs[1][0]), rel_tol=1e-12, abs_tol=1e-10)


SECTIONS = read_sections("expressions.txt") | read_sections("json_and_arrays.txt")


@pytest.mark.parametrize("section", SECTIONS)
def test_listed_expressions(tailrace, postgres, section):
    lines = SECTIONS[section]
    queries = [line if line.startswith("SELECT ") else f"SELECT {line.removeprefix('about ')} AS v" for line in lines]
    results = both(tailrace, postgres, queries, section.partition(" in ")[2] or "UTC")
    wrong = [
        f"{line}: {ours}, but PostgreSQL has {theirs}"
        for line, (ours, theirs) in zip(lines, results, strict=True)
        if not (close(ours, theirs) if line.startswith("about ") else ours == theirs)
    ]
    assert not wrong, "\n".join(wrong)


def without_scale(result):
    """A PostgreSQL value has a scale of its own, where Tailrace has one for the column."""
    if isinstance(result, str) or result[0] != "decimal":
        return result
    return ["decimal", [value and Decimal(value) for value in result[1]]]


@pytest.mark.parametrize("seed, zone", [(0, "UTC"), (1, "America/New_York"), (2, "Australia/Lord_Howe")])
def test_random_expressions_over_columns(tailrace, postgres, seed, zone):
    queries = random_queries(seed, 300)
    results = both(tailrace, postgres, queries, zone)
    # When several rows or operands fail, either may be reported.
    compared = [
        (q, a, b) for q, (a, b) in zip(queries, results, strict=True) if not (isinstance(a, str) and isinstance(b, str))
    ]
    wrong = [f"{q}\n  {a}, but PostgreSQL has\n  {b}" for q, a, b in compared if without_scale(a) != without_scale(b)]
    assert not wrong, "\n".join(wrong)
    assert len(compared) > 0.8 * len(queries)


def test_documented_differences(tailrace, postgres):
    page = (HERE.parents[1] / "docs/postgresql.md").read_text(encoding="utf-8")
    rows = re.findall(r"\| `([^`]+)` \| (?:error )?`([^`]+)` \| (?:error )?`([^`]+)` \|$", page, re.MULTILINE)
    results = both(tailrace, postgres, [f"SELECT {row[0]} AS v" for row in rows], "UTC")
    shown = [tuple(r if isinstance(r, str) else r[1][0] for r in pair) for pair in results]
    assert rows and [(row[0], *pair) for row, pair in zip(rows, shown, strict=True)] == rows
