"""The rarer operators under ISTREAM and DSTREAM, against PostgreSQL's answers at each instant."""

import random
from collections import Counter

import pytest

START = "TIMESTAMP '2024-01-01'"
SECONDS = 24
SECOND = "INTERVAL '1' SECOND"
# Each as it is written here, and as PostgreSQL finds its rows at the time `{now}`.
WINDOWS = {
    "a": ("a [RANGE 5 SECONDS]", f"(SELECT * FROM a WHERE ts <= {{now}} AND ts > {{now}} - 5 * {SECOND})"),
    "b": ("b [ROWS 4]", "(SELECT * FROM b WHERE ts <= {now} ORDER BY id DESC LIMIT 4)"),
    "all_a": ("a [RANGE UNBOUNDED]", "(SELECT * FROM a WHERE ts <= {now})"),
    "all_b": ("b [RANGE UNBOUNDED]", "(SELECT * FROM b WHERE ts <= {now})"),
}
PATHS = """WITH RECURSIVE p (k, v) AS (
    SELECT k, v FROM {base} x UNION SELECT p.k, e.v FROM p JOIN {edges} e ON p.v = e.k) SELECT k, v FROM p"""
LATEST = "SELECT y.id FROM {right} y WHERE x.k = y.k AND x.ts >= y.ts ORDER BY y.ts DESC, y.id DESC LIMIT 1"
NEAR = f"x.k = y.k AND y.ts BETWEEN x.ts AND x.ts + 2 * {SECOND}"
SESSIONS = f"""SELECT k, count(*) FROM (SELECT k, sum(starts) OVER (PARTITION BY k ORDER BY ts) AS session FROM (
    SELECT k, ts,
        CAST(coalesce(ts - lag(ts) OVER (PARTITION BY k ORDER BY ts) > 2.5 * {SECOND}, true) AS INTEGER) AS starts
    FROM {{all_a}} x) x) x GROUP BY k, session"""

# Each has two integer columns. The second text is PostgreSQL's, if that differs.
QUERIES = {
    "recursion": [PATHS.format(base="{a}", edges="{a}")],
    "recursion_over_a_table": [PATHS.format(base="{b}", edges="t")],
    "recursion_from_a_table": [PATHS.format(base="t", edges="{b}")],
    "recursion_that_grows": [PATHS.format(base="{all_a}", edges="{all_b}")],
    "asof": [
        "SELECT x.id, y.id AS y FROM {a} x ASOF LEFT JOIN {b} y ON x.k = y.k AND x.ts >= y.ts",
        f"SELECT x.id, ({LATEST.format(right='{b}')}) FROM {{a}} x",
    ],
    "asof_of_all_rows": [
        "SELECT x.id, y.id AS y FROM {all_a} x ASOF LEFT JOIN {all_b} y ON x.k = y.k AND x.ts >= y.ts",
        f"SELECT x.id, ({LATEST.format(right='{all_b}')}) FROM {{all_a}} x",
    ],
    "lookup": [
        "SELECT x.id, t.v FROM {all_a} x LEFT JOIN t FOR SYSTEM_TIME AS OF PROCTIME() ON x.k = t.k",
        "SELECT x.id, t.v FROM {all_a} x LEFT JOIN t ON x.k = t.k",
    ],
    "bounded_full_join": [f"SELECT x.id, y.id AS y FROM {{all_a}} x FULL JOIN {{all_b}} y ON {NEAR}"],
    "bounded_semi_join": [f"SELECT id, k FROM {{all_a}} x WHERE EXISTS (SELECT 1 FROM {{all_b}} y WHERE {NEAR})"],
    "bounded_anti_join": [f"SELECT id, k FROM {{all_a}} x WHERE NOT EXISTS (SELECT 1 FROM {{all_b}} y WHERE {NEAR})"],
    "left_join_to_values": ["SELECT id, w FROM {all_a} x LEFT JOIN (VALUES (1, 5), (2, 6)) y (k, w) ON x.k = y.k"],
    "values_on_the_left": ["SELECT w, id FROM (VALUES (1, 5), (2, 6)) y (k, w) LEFT JOIN {a} x ON x.k = y.k"],
    "table_function": ["SELECT id, n FROM {a} x, generate_series(x.k, x.v) g (n)"],
    "grouping_sets": ["SELECT k, sum(v) FROM {a} x GROUP BY ROLLUP (k)"],
    "groups_by_time": ["SELECT min(id), count(*) FROM {all_a} x GROUP BY ts"],
    "tumble": [
        f"SELECT min(id), count(*) FROM TUMBLE((SELECT * FROM {{all_a}} x), ts, 4 * {SECOND}) GROUP BY window_end",
        "SELECT min(id), count(*) FROM {all_a} x GROUP BY floor(extract(second FROM ts) / 4)",
    ],
    "session": [
        "SELECT k, count(*) FROM SESSION((SELECT * FROM {all_a} x) PARTITION BY k, ts, INTERVAL '2.5 seconds')"
        " GROUP BY k, window_end",
        SESSIONS,
    ],
    "over_in_order_of_time": ["SELECT id, sum(v) OVER (PARTITION BY k ORDER BY ts) FROM {all_a} x"],
    "first_rows": ["SELECT id, k FROM {all_a} x LIMIT 3", "SELECT id, k FROM {all_a} x ORDER BY id LIMIT 3"],
    "sorted": ["SELECT id, k FROM {all_a} x ORDER BY ts"],
    "distinct_on": ["SELECT DISTINCT ON (k) k, id FROM {all_a} x ORDER BY k, ts DESC, id"],
}


def make_rows(rng, count):
    times = sorted([*rng.choices(range(SECONDS), k=count - 1), SECONDS])
    return ", ".join(
        f"({number}, TIMESTAMP '2024-01-01 00:00:{time:02}', {rng.randrange(5)}, {rng.randrange(5)})"
        for number, time in enumerate(times)
    )


def relations(postgres, setup, query):
    """On empty windows, and then at each second."""
    statements = [setup]
    for second in range(-1, SECONDS):
        windows = {name: theirs.format(now=f"{START} + {second} * {SECOND}") for name, (_, theirs) in WINDOWS.items()}
        statements.append(f"SELECT {second}, * FROM ({query.format(**windows)}) q")
    found = {second: Counter() for second in range(-1, SECONDS)}
    for line in postgres.psql(";\n".join(statements)).splitlines():
        second, *cells = line.split("|")
        found[int(second)][" ".join(cell or "NULL" for cell in cells)] += 1
    return found


@pytest.mark.parametrize("name", QUERIES)
def test_each_instant(tailrace, postgres, name):
    rng = random.Random(name)
    rows = {"a": make_rows(rng, 30), "b": make_rows(rng, 20), "t": "(0, 1), (1, 2), (3, 1)"}
    columns = "id INTEGER, ts TIMESTAMP, k INTEGER, v INTEGER"
    inserts = [f"INSERT INTO {table} VALUES {rows[table]}" for table in "tab"]
    tables = [f"CREATE TEMP TABLE {table} ({columns})" for table in "ab"] + ["CREATE TEMP TABLE t (k INT, v INT)"]
    at = relations(postgres, ";".join(tables + inserts), QUERIES[name][-1])

    query = " ".join(QUERIES[name][0].format(**{window: ours for window, (ours, _) in WINDOWS.items()}).split())
    statements = [f"CREATE STREAM {stream} ({columns}, WATERMARK FOR ts AS ts - 0 * {SECOND})" for stream in "ab"]
    statements += ["CREATE TABLE t (k INTEGER, v INTEGER)", inserts[0]]
    looks = []
    for view, operator in ("gained", "ISTREAM"), ("lost", "DSTREAM"):
        statements.append(f"CREATE MATERIALIZED VIEW {view} AS {operator}({query})")
        lines = []
        for second in range(SECONDS):
            change = at[second] - at[second - 1] if view == "gained" else at[second - 1] - at[second]
            lines += [f"2024-01-01 00:00:{second:02} {row}" for row in change.elements()]
        looks.append("\n".join(["query TTT rowsort", f"SELECT * FROM {view}", "----", *sorted(lines)]))
    # Each insert is a step, so the first stream waits for the second, which moves the clock a few instants at a time.
    pieces = rows["b"].replace("), (", ")|(").split("|")
    statements += [inserts[1], *(f"INSERT INTO b VALUES {', '.join(pieces[i : i + 5])}" for i in range(0, 20, 5))]
    script = tailrace.write("case.slt", "\n\n".join([f"statement ok\n{sql}" for sql in statements] + looks) + "\n")
    for flags in [], ["--threads", 3, "--restart-every-step"]:
        done = tailrace.call("test", script, *flags)
        assert done.returncode == 0, done.stdout + done.stderr
