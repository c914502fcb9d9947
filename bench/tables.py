"""The costs of tables and materialized views: changing a row, looking one up, and storing one."""

import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from bench.echo import echo
from bench.report import Target

SIZES = (100_000, 10_000_000)  # Rows of the largest table.
ROUNDS = 7
STATEMENTS_PER_ROUND = 1000
STORED_ROWS = 2_000_000
RAW_ROW_BYTES = 3 * 8 + 32  # Three BIGINTs and an MD5 in hexadecimal.
SETTLE_SECONDS = 2  # For the allocator to hand free pages back.
# Times are taken inside the process, so they do not depend on when output is flushed.
MARK = "SELECT 'mark' AS what, now()::timestamp AS moment"


def _orders(rows: int) -> str:
    """Ten orders to a customer."""
    return f"""
        CREATE TABLE orders (id BIGINT PRIMARY KEY, customer BIGINT, amount BIGINT);
        INSERT INTO orders SELECT n, n % {rows // 10}, n % 1000 FROM generate_series(0, {rows - 1}) AS g(n);"""


def change(binary: Path) -> Iterator[Target]:
    def measure(rows: int) -> float:
        customers, cities = rows // 10, rows // 1000
        set_up = f"""{_orders(rows)}
            CREATE TABLE customers (id BIGINT PRIMARY KEY, city BIGINT);
            INSERT INTO customers SELECT n, n % {cities} FROM generate_series(0, {customers - 1}) AS g(n);
            CREATE TABLE cities (id BIGINT PRIMARY KEY, name TEXT);
            INSERT INTO cities SELECT n, 'city ' || n FROM generate_series(0, {cities - 1}) AS g(n);
            CREATE MATERIALIZED VIEW takings AS
                SELECT t.name, count(*) AS orders, sum(o.amount) AS amount
                FROM orders o JOIN customers c ON c.id = o.customer JOIN cities t ON t.id = c.city
                GROUP BY t.name;"""
        update = "UPDATE orders SET customer = {}, amount = amount + 1 WHERE id = {}"
        return _microseconds(binary, set_up, lambda rng: update.format(rng.randrange(customers), rng.randrange(rows)))

    small, large = map(measure, SIZES)
    what = f"changing a row under a three-way join, at {SIZES[0]:,} and {SIZES[1]:,} rows"
    holds = max(small, large) < 200 and large <= 2 * small
    yield Target(what, f"{small:.0f} and {large:.0f} us", "< 200 us, within 2 times", holds)


def lookup(binary: Path) -> Iterator[Target]:
    def measure(rows: int) -> float:
        set_up = f"""{_orders(rows)}
            CREATE MATERIALIZED VIEW spent AS SELECT customer, sum(amount) AS amount FROM orders GROUP BY customer;
            CREATE INDEX ON spent (customer);"""
        select = "SELECT amount FROM spent WHERE customer = {}"
        return _microseconds(binary, set_up, lambda rng: select.format(rng.randrange(rows // 10)))

    small, large = map(measure, SIZES)
    what = f"a lookup by key in a view of {SIZES[0] // 10:,} and {SIZES[1] // 10:,} rows"
    yield Target(what, f"{small:.0f} and {large:.0f} us", "within 2 times", large <= 2 * small)


def _microseconds(binary: Path, set_up: str, statement: Callable[[random.Random], str]) -> float:
    """The mean time of a statement, in the median round."""
    rng = random.Random(1)
    statements = [MARK]
    for _ in range(ROUNDS):
        statements += [*(statement(rng) for _ in range(STATEMENTS_PER_ROUND)), MARK]
    with tempfile.NamedTemporaryFile("w", suffix=".sql") as script:
        script.write(set_up + ";\n".join(statements))
        script.flush()
        output = subprocess.check_output([binary, "run", "--format", "csv", script.name], text=True)
    marks = [datetime.fromisoformat(line.split(",")[1]) for line in output.splitlines() if line.startswith("mark,")]
    seconds = statistics.median((end - start).total_seconds() for start, end in pairwise(marks))
    return 1e6 * seconds / STATEMENTS_PER_ROUND


def storage(binary: Path) -> Iterator[Target]:
    table = "CREATE TABLE t (id BIGINT PRIMARY KEY, owner BIGINT, amount BIGINT, note TEXT);"
    fill = f"""INSERT INTO t SELECT n, n * 7919 % {STORED_ROWS // 10}, n * n, md5(n::text)
               FROM generate_series(1::bigint, {STORED_ROWS}) AS g(n);"""
    empty = _resident_bytes(binary, table)
    layouts = {"a primary key": (table, 1), "a second index": (f"{table} CREATE INDEX ON t (owner);", 2)}
    for name, (create, indexes) in layouts.items():
        full = _resident_bytes(binary, create + fill) - empty
        each, allowed = full / STORED_ROWS, 1.3 * RAW_ROW_BYTES + 32 * indexes
        what = f"memory for a row of {RAW_ROW_BYTES} bytes, with {name}"
        yield Target(what, f"{each:.1f} bytes", f"<= {allowed:.1f} bytes", each <= allowed)
        # The rows that stay are spread evenly, so no page is freed unless they are moved together.
        left = _resident_bytes(binary, f"{create}{fill} DELETE FROM t WHERE id % 10 <> 0;") - empty
        what = f"memory left after deleting 9 rows in 10, with {name}"
        yield Target(what, f"{left / 1e6:.0f} of {full / 1e6:.0f} MB", "<= a third", left <= full / 3)


def _resident_bytes(binary: Path, script: str) -> int:
    with echo(binary, after=script) as process:
        time.sleep(SETTLE_SECONDS)
        return process.resident_bytes()
