"""Queries whose state is ten times the memory limit."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from bench.answers import digest
from bench.dataset import CACHE, Dataset
from bench.duckdb_engine import DuckDb
from bench.durability import timed_case
from bench.report import Target
from bench.tailrace_engine import Tailrace
from bench.workload import Case

LIMIT_MEBIBYTES = 256
# With these, each takes over ten times the limit when it has none.
EVENTS = {"q18": 42_000_000, "q20": 68_000_000}
OVER_FLINK = 2
PATIENCE = 4  # Flink is stopped when it has taken that many times as long.
SAME_ANSWER = "that of DuckDB"

# Seconds for a case, with that many MiB for state. None if it takes more seconds than the last argument.
Peer = Callable[[Dataset, Case, int, float], float | None]


def targets(binary: Path, dataset: Dataset, check: bool, flink: Peer | None) -> Iterator[Target]:
    for name, events in EVENTS.items():
        large = replace(dataset, events=events)
        try:
            yield from _measure(binary, large, timed_case(name), check, flink)
        finally:
            shutil.rmtree(large.root, ignore_errors=True)  # Too large to keep.


def _measure(binary: Path, dataset: Dataset, case: Case, check: bool, flink: Peer | None) -> Iterator[Target]:
    limited = Tailrace(binary, dataset, flags=("--memory-limit", f"{LIMIT_MEBIBYTES}MB"))
    free_seconds, free_peak = _seconds_and_mebibytes(Tailrace(binary, dataset).command(case, "none"))
    seconds, peak = _seconds_and_mebibytes(limited.command(case, "none"))
    what = f"{case.name} with a limit of {LIMIT_MEBIBYTES} MiB"
    measured = f"{peak:.0f} MiB in {seconds:.1f} s (with no limit {free_peak:.0f} MiB in {free_seconds:.1f} s)"
    yield Target(f"{what}, peak memory", measured, "< 1.5 times the limit", peak < 1.5 * LIMIT_MEBIBYTES)
    if check:
        oracle = DuckDb(dataset)
        columns = oracle.columns(case)
        with tempfile.TemporaryDirectory(prefix="answer-", dir=CACHE) as scratch:
            ours, theirs = (digest(each.answer(case, columns, Path(scratch)), columns) for each in (limited, oracle))
        yield Target(f"{what}, answer", f"{ours.rows:,} rows", SAME_ANSWER, ours == theirs)
    if flink:
        theirs_seconds = flink(dataset, case, LIMIT_MEBIBYTES, PATIENCE * seconds)
        ratio = PATIENCE if theirs_seconds is None else theirs_seconds / seconds
        shown = f"over {PATIENCE}" if theirs_seconds is None else f"{ratio:.2f}"
        yield Target(f"{what}, times Flink with RocksDB", shown, f">= {OVER_FLINK}", ratio >= OVER_FLINK)


def _seconds_and_mebibytes(command: list[str]) -> tuple[float, float]:
    timed = ["/usr/bin/time", "--format=%e %M", *command]
    done = subprocess.run(timed, capture_output=True, text=True, check=True, env=os.environ | {"TMPDIR": str(CACHE)})
    seconds, kibibytes = done.stderr.split()[-2:]
    return float(seconds), int(kibibytes) / 1024
