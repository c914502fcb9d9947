"""The memory of many views that join on one index, against that of one."""

import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.report import Target

VIEWS = 100
CUSTOMERS = 1_000_000
ORDERS = 1_000  # For each view.
MEASURES = ["sum(c.balance)", "max(c.name)", "count(DISTINCT c.city)", "min(c.age)"]

TABLE = "CREATE TABLE customers (id BIGINT PRIMARY KEY, name TEXT, city INT, age INT, balance BIGINT);"
STREAM = "CREATE STREAM customers (id BIGINT, name TEXT, city INT, age INT, balance BIGINT);"
ROWS_AT_ONCE = 50_000  # So that no statement's own memory counts for much.
FILL = "".join(
    f"""INSERT INTO customers SELECT n, md5(n::text), n % 1000, 18 + n % 60, n * 7919 % 100000
        FROM generate_series({first}::bigint, {first + ROWS_AT_ONCE - 1}) AS g(n);"""
    for first in range(0, CUSTOMERS, ROWS_AT_ONCE)
)


def _view(number: int, measures: list[str], where: str = "") -> str:
    """Each has a table of orders to itself."""
    return f"""
        CREATE TABLE orders{number} (customer BIGINT, amount INT);
        INSERT INTO orders{number}
        SELECT (n * 7919 + {number}) % {CUSTOMERS}, n FROM generate_series(1, {ORDERS}) AS g(n);
        CREATE MATERIALIZED VIEW v{number} AS SELECT sum(o.amount) AS amount, {", ".join(measures)}
        FROM orders{number} o JOIN customers c ON o.customer = c.id {where};"""


def _alike(number: int) -> str:
    return _view(number, MEASURES)


def _unlike(number: int) -> str:
    return _view(number, [MEASURES[number % len(MEASURES)]], f"WHERE c.age > {18 + number % 40}")


def _peak_megabytes(binary: Path, script: str) -> float:
    with tempfile.NamedTemporaryFile("w", suffix=".sql") as file:
        file.write(script)
        file.flush()
        command = ["/usr/bin/time", "--format=%M", str(binary), "run", file.name]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
    return int(done.stderr.split()[-1]) * 1024 / 1e6


def targets(binary: Path) -> Iterator[Target]:
    cases: dict[str, tuple[str, Callable[[int], str], str]] = {
        "a stream": (STREAM, _alike, FILL),
        "a full table": (TABLE + FILL, _alike, ""),
        "a full table, with other columns and filters": (TABLE + FILL, _unlike, ""),
    }
    for name, (before, view, after) in cases.items():
        many, one = (_peak_megabytes(binary, before + "".join(map(view, range(n))) + after) for n in (VIEWS, 1))
        what = f"peak memory of {VIEWS} views against one, joining {name}"
        yield Target(what, f"{many / one:.2f} ({many:.0f} and {one:.0f} MB)", "<= 1.5", many <= 1.5 * one)
