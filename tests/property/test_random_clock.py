"""A view with a temporal filter must always agree with the one-off query, which just evaluates the condition."""

import os
import random
from datetime import datetime, timedelta

import pytest

SEEDS = int(os.environ.get("TAILRACE_SEEDS", "12"))
START = datetime(2024, 10, 25)  # The clocks change in Berlin and a month ends within a week.
CLOCK_SIDES = [
    "now()",
    "mz_now() - INTERVAL '6 hours'",
    "INTERVAL '30 hours' + now() - INTERVAL '1 microsecond'",
    "CURRENT_DATE",
    "CURRENT_DATE - 1",
    "CURRENT_DATE - INTERVAL '1 day 6 hours'",
    "date_trunc('hour', now())",
    "date_trunc('day', now()) + INTERVAL '1 month' - INTERVAL '30 days'",
]
UTC_CLOCK_SIDES = ["LOCALTIMESTAMP", "now() - INTERVAL '1 day'"]
ROW_SIDES = ["ts", "tz", "d", "ts + INTERVAL '1 day'", "tz - INTERVAL '12 hours'", "d + 2"]


def condition(rng, zone):
    clock, row = rng.choice(CLOCK_SIDES + UTC_CLOCK_SIDES * (zone == "UTC")), rng.choice(ROW_SIDES)
    sign = rng.choice(["<", "<=", "=", ">=", ">"])
    return rng.choice(
        [
            f"{clock} {sign} {row}",
            f"{row} {sign} {clock}",
            f"NOT ({row} {sign.replace('=', '<>') if sign == '=' else sign} {clock})",
            f"{clock} BETWEEN {row} AND {rng.choice(ROW_SIDES)} + INTERVAL '2 days'",
            f"now() - tz {sign} INTERVAL '1 day'",
            f"INTERVAL '-6 hours' {sign} tz - now()",
        ]
    )


@pytest.mark.parametrize("seed", range(SEEDS))
def test_views_follow_the_clock(tailrace, seed):
    rng = random.Random(seed)
    zone = rng.choice(["UTC", "Europe/Berlin"])
    grid = [START + timedelta(hours=hours) for hours in range(0, 9 * 24, 6)]
    queries = [
        "SELECT id FROM t WHERE " + " AND ".join(condition(rng, zone) for _ in range(rng.choice([1, 1, 2])))
        for _ in range(8)
    ]
    setup = [f"SET TIME ZONE '{zone}'", "CREATE TABLE t (id INT, ts TIMESTAMP, tz TIMESTAMPTZ, d DATE)"]
    setup += [f"CREATE MATERIALIZED VIEW v{i} AS {query}" for i, query in enumerate(queries)]
    records = [f"clock {START - timedelta(days=1)}", *(f"statement ok\n{statement}" for statement in setup)]
    edges = [timedelta(hours=-hours, microseconds=micros) for hours in (0, 1, 2) for micros in (-1, 0, 1)]
    for step, time in enumerate(sorted({rng.choice(grid) + rng.choice(edges) for _ in range(30)})):
        values = ["NULL" if rng.random() < 0.05 else f"'{rng.choice(grid)}'" for _ in range(3)]
        write = f"INSERT INTO t VALUES ({step}, {', '.join(values)}); DELETE FROM t WHERE id = {rng.randrange(40)}"
        records += [f"clock {time}", f"statement ok\n{write}"]
        for i, query in enumerate(queries):
            difference = f"(TABLE v{i} EXCEPT ALL {query}) UNION ALL ({query} EXCEPT ALL TABLE v{i})"
            records.append(f"query I\n{difference}\n----")
    flags = ["--restart-every-step"] * (seed % 2)
    done = tailrace.call("test", tailrace.write("clock.slt", "\n\n".join(records) + "\n"), *flags)
    assert done.returncode == 0, done.stdout[:3000] + done.stderr
