"""Runs random MATCH_RECOGNIZE queries in Tailrace and in Flink, and compares the matches."""

import csv
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from bench import random_patterns
from bench.flink_engine import table_environment
from bench.report import Target

PATTERNS = 200
SHOWN_ROWS = 5
# One task for each operator, so that rows with equal times arrive in the order of the file.
FLINK_OPTIONS = {"parallelism.default": "1", "taskmanager.memory.network.max": "256 mb"}

Match = tuple[str | float | None, ...]
# By the number of the pattern.
Matches = list[Counter[Match]]


def compare(binary: Path, seed: int) -> tuple[int, Target]:
    """Prints the patterns whose matches differ, and gives their number."""
    rng = random.Random(seed)
    events = random_patterns.events(rng)
    queries = [random_patterns.query(rng, number) for number in range(PATTERNS)]
    with tempfile.TemporaryDirectory(prefix="tailrace-bench-") as scratch:
        path = Path(scratch, "events.csv")
        path.write_text(events)
        ours, theirs = _in_tailrace(binary, path, queries), _in_flink(path, queries)

    differing = [number for number in range(PATTERNS) if ours[number] != theirs[number]]
    for number in differing:
        print(f"\nTailrace and Flink differ on\n{queries[number]}", file=sys.stderr)
        for engine, extra in (("Tailrace", ours[number] - theirs[number]), ("Flink", theirs[number] - ours[number])):
            print(f"{extra.total()} only in {engine}", *list(extra)[:SHOWN_ROWS], sep="\n  ", file=sys.stderr)
    matches = f"{sum(each.total() for each in theirs):,} matches, from {sum(map(bool, theirs))} of them"
    measured = f"{PATTERNS - len(differing)} of {PATTERNS} ({matches})"
    return len(differing), Target("random patterns that agree with Flink", measured, "all", not differing)


def _in_tailrace(binary: Path, path: Path, queries: list[str]) -> Matches:
    columns = random_patterns.COLUMNS.format(time="TIMESTAMP")
    script = path.with_name("script.sql")
    script.write_text(
        ";\n".join([f"CREATE STREAM events ({columns}) WITH (path = '{path}', header = false)", *queries])
    )
    output = subprocess.check_output([binary, "run", "--format", "csv", script], text=True)
    return _matches(line for line in output.splitlines() if line and not line.startswith("number,"))


def _in_flink(path: Path, queries: list[str]) -> Matches:
    """All in one job, since starting a job costs more than running a pattern."""
    tables = table_environment(FLINK_OPTIONS)
    columns = random_patterns.COLUMNS.format(time="TIMESTAMP(3)")
    file = "'connector' = 'filesystem', 'format' = 'csv', 'csv.null-literal' = '', 'path' = '{}'"
    sink = path.with_name("matches")
    tables.execute_sql(f"CREATE TABLE events ({columns}) WITH ({file.format(path)})")
    tables.execute_sql(f"CREATE TABLE sink WITH ({file.format(sink)}) AS {_union(queries)}").wait()
    return _matches(line for part in sink.glob("part-*") for line in part.read_text().splitlines())


def _union(queries: list[str]) -> str:
    """Balanced, since Flink plans a long chain slowly."""
    if len(queries) == 1:
        return queries[0]
    half = len(queries) // 2
    return f"({_union(queries[:half])}) UNION ALL ({_union(queries[half:])})"


def _matches(lines: Iterable[str]) -> Matches:
    matches: Matches = [Counter() for _ in range(PATTERNS)]
    for number, key, time, *measures in csv.reader(lines):
        values = (float(measure) if measure else None for measure in measures)
        matches[int(number)][key, str(datetime.fromisoformat(time)), *values] += 1
    return matches
