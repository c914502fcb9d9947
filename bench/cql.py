"""What an exact sliding window costs: against a tumbling one, and as it gets longer."""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bench.answers import digest
from bench.dataset import Dataset
from bench.duckdb_engine import DuckDb
from bench.report import Target
from bench.tailrace_engine import Tailrace
from bench.workload import Case

SECONDS = 10
LONGER = 100  # Times.
# Slow enough for the longer window to be full for most of the default input.
SLOW_EVENTS_PER_SECOND = 1_000
# Bidders and auctions come and go, so a longer window would have more of them. These keys are always there.
STEADY_KEY = "auction % 100"
AGGREGATES = {"count": ["count(*)"], "count, min and max": ["count(*)", "min(price)", "max(price)"]}
SAMPLE_EVENTS = 300_000


@dataclass(frozen=True)
class Written(Case):
    """A query that is not in a file."""

    windowed: bool = True
    for_tailrace: str = ""
    for_duckdb: str = ""

    def sql(self, engine: str) -> str:
        return self.for_duckdb if engine == "duckdb" else self.for_tailrace


def tumbling(key: str, calls: list[str]) -> Written:
    windows = f"TUMBLE(bid, dateTime, INTERVAL '{SECONDS}' SECOND)"
    sql = f"SELECT window_end, {key}, {', '.join(calls)} FROM {windows} GROUP BY window_end, {key}"
    return Written("TUMBLE", for_tailrace=sql)


def sliding(key: str, calls: list[str], seconds: int = SECONDS) -> Written:
    bracket = f"[RANGE {seconds} SECONDS]"
    sql = f"SELECT ISTREAM({key}, {', '.join(calls)}) FROM bid {bracket} GROUP BY {key}"
    return Written(bracket, for_tailrace=sql, for_duckdb=_by_window_functions(key, calls, seconds))


def _by_window_functions(key: str, calls: list[str], seconds: int) -> str:
    """A group can change only when one of its bids enters or leaves, so it is computed at those times."""
    names = ", ".join(f"result{i}" for i in range(len(calls)))
    results = ", ".join(f"{call} FILTER (is_bid) OVER recent AS result{i}" for i, call in enumerate(calls))
    return f"""
        WITH moments AS (
            SELECT dateTime AS instant, {key} AS k, price, true AS is_bid FROM bid
            UNION ALL
            SELECT dateTime + INTERVAL {seconds} SECONDS, {key}, NULL, false FROM bid
        ), states AS (
            SELECT DISTINCT instant, k, bool_or(is_bid) OVER recent AS present, {results} FROM moments
            WINDOW recent AS (PARTITION BY k ORDER BY epoch_us(instant) RANGE {seconds * 1_000_000 - 1} PRECEDING)
        )
        SELECT instant, k, {names} FROM states
        WHERE instant <= (SELECT max(dateTime) FROM bid)
        QUALIFY present AND [{names}] IS DISTINCT FROM lag([{names}]) OVER (PARTITION BY k ORDER BY instant)"""


def _check(binary: Path, dataset: Dataset, case: Written) -> None:
    sample = replace(dataset, events=min(dataset.events, SAMPLE_EVENTS))
    duckdb = DuckDb(sample)
    columns = duckdb.columns(case)
    with tempfile.TemporaryDirectory(prefix="tailrace-bench-") as scratch:
        ours, theirs = (
            digest(engine.answer(case, columns, Path(scratch)), columns)
            for engine in (Tailrace(binary, sample), duckdb)
        )
    if ours != theirs:
        raise SystemExit(f"Tailrace gives {ours} and DuckDB {theirs} for\n{case.for_tailrace}")


def _time_in_turns(engine: Tailrace, cases: list[Written], rounds: int) -> list[float]:
    """The best run of each."""
    times = [[engine.time(case) for case in cases] for _ in range(rounds)]
    best = [min(column) for column in zip(*times, strict=True)]
    print(", ".join(f"{case.name} {s:.3f} s" for case, s in zip(cases, best, strict=True)), file=sys.stderr)
    return best


def targets(binary: Path, dataset: Dataset, rounds: int) -> Iterator[Target]:
    slow = replace(dataset, events_per_second=SLOW_EVENTS_PER_SECOND)
    for name, calls in AGGREGATES.items():
        _check(binary, dataset, sliding("bidder", calls))
        _check(binary, slow, sliding(STEADY_KEY, calls))

        cases = [sliding("bidder", calls), tumbling("bidder", calls)]
        exact, tumbled = _time_in_turns(Tailrace(binary, dataset), cases, rounds)
        speeds = f"{dataset.events / exact / 1e6:.1f} and {dataset.events / tumbled / 1e6:.1f} M events/s"
        what = f"speed of ISTREAM over {SECONDS} s against TUMBLE: {name}"
        yield Target(what, f"{tumbled / exact:.2f} ({speeds})", ">= 1/3", 3 * tumbled >= exact)

        cases = [sliding(STEADY_KEY, calls, seconds) for seconds in (SECONDS * LONGER, SECONDS)]
        long, short = _time_in_turns(Tailrace(binary, slow), cases, rounds)
        costs = f"{long / slow.events * 1e9:.0f} and {short / slow.events * 1e9:.0f} ns an event"
        what = f"cost of ISTREAM over {SECONDS * LONGER} s against {SECONDS} s: {name}"
        yield Target(what, f"{long / short:.2f} ({costs})", "<= 1.5", long <= 1.5 * short)
