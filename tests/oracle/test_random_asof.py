"""Random ASOF and versioned joins equal a LATERAL subquery with LIMIT 1 in PostgreSQL."""

import os
from collections import Counter

import pytest
from differential import RESTART, Step, ask
from features import Dice
from random_stream import moment, random_stream
from shrink import check

FIRST_SEED = int(os.environ.get("TAILRACE_FIRST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("TAILRACE_SEEDS", "40")))
SHOWN = "SELECT l.id, l.ts, l.k, r.id AS r_id, r.ts AS r_ts, r.v"
LOOK = Step("SELECT * FROM m", is_query=True)
LONG_AFTER = 100_000  # Seconds.


def flags(dice):
    extra = dice.choice([[], [], ["--restart-every-step"], ["--keep-state"]])
    return ["--threads", dice.choice([1, 2, 3]), "--batch-rows", dice.choice([1, 3, 1000]), *extra]


def asof(dice, operator, ties, left="l", right="r"):
    """Our query and PostgreSQL's, which reads `left` and `right`."""
    kind = dice.choice(["JOIN", "LEFT JOIN"])
    mirrored = operator.translate(str.maketrans("<>", "><"))
    parts = [dice.choice([f"l.ts {operator} r.ts", f"r.ts {mirrored} l.ts"])]
    parts += dice.choice([[], ["l.k = r.k"], ["r.k = l.k"], ["l.k IS NOT DISTINCT FROM r.k"], ["l.k + 1 = r.v"]])
    parts += [part for part in ("r.v <> 1", "l.v < 3") if dice.chance(0.2)]
    dice.shuffle(parts)
    condition = " AND ".join(parts)
    order = f"r.ts {'DESC' if operator[0] == '>' else 'ASC'}, {ties}"
    nearest = f"SELECT * FROM {right} AS r WHERE {condition} ORDER BY {order} LIMIT 1"
    return (
        f"{SHOWN} FROM l ASOF {kind} r ON {condition}",
        f"{SHOWN} FROM {left} AS l {kind} LATERAL ({nearest}) AS r ON true",
    )


def view(ours, theirs):
    return Step(f"CREATE MATERIALIZED VIEW m AS {ours}", oracle=f"CREATE VIEW m AS {theirs}")


def feed(dice, streams):
    """The streams' rows in turns, some far ahead of others."""
    waiting = [(stream, list(stream.rows)) for stream in streams]
    while waiting := [(stream, rows) for stream, rows in waiting if rows]:
        stream, rows = dice.choice(waiting)
        count = dice.choice([1, 1, 2, 8])
        yield stream.insert(rows[:count])
        del rows[:count]
        if dice.chance(0.05):
            yield Step(RESTART, oracle="")


def select(tailrace, postgres, dice, streams, ours, theirs):
    steps = [step for stream in streams for step in (stream.create(), stream.insert(stream.rows))]
    expected = Counter(ask(postgres, [*steps, Step(theirs, is_query=True)])[-1].rows)
    script = ""
    for stream in streams:
        path = tailrace.write(f"{stream.name}.csv", stream.csv())
        script += stream.create(f" WITH (path = '{path}', header = false)").ours + ";\n"
    for batch_rows in (1, dice.choice([3, 1000])):
        lines = tailrace.run(script + ours, "--batch-rows", batch_rows).splitlines()[1:]
        assert Counter(tuple(cell or "NULL" for cell in line.split(",")) for line in lines) == expected, script + ours


@pytest.mark.parametrize("seed", SEEDS)
def test_tables_under_change(tailrace, postgres, seed):
    dice = Dice(f"tables {seed}")
    time_type, times = dice.choice(
        [("INTEGER", range(-2, 5)), ("DOUBLE PRECISION", [-1.5, 0, "-0", 2.25, "NaN"]), ("TEXT", ["a", "ab", "b", "c"])]
    )

    def value(choices):
        return "NULL" if dice.chance(0.08) else f"'{dice.choice(list(choices))}'"

    def change():
        table, where = dice.choice("lrr"), f"WHERE {dice.choice(['id', 'v'])} = {dice.randrange(4)}"
        rows = (
            f"({dice.randrange(4)}, {value(times)}, {value(range(2))}, {value(range(4))})"
            for _ in range(dice.randint(1, 4))
        )
        return dice.pick(
            (3, f"INSERT INTO {table} VALUES {', '.join(rows)}"),
            (1, f"DELETE FROM {table} {where}"),
            (1, f"UPDATE {table} SET ts = {value(times)} {where}"),
            (1, f"UPDATE {table} SET v = {value(range(4))} {where}"),
        )

    ours, theirs = asof(dice, dice.choice([">=", ">", "<=", "<"]), "r.id DESC, r.k DESC, r.v DESC")
    # Of two rows that differ only in the sign of a zero, either may be taken.
    ours, theirs = (sql.replace("r.ts AS r_ts", "r.ts = l.ts AS b1") for sql in (ours, theirs))
    steps = [Step(f"CREATE TABLE {name} (id INTEGER, ts {time_type}, k INTEGER, v INTEGER)") for name in "lr"]
    steps += [Step(change()), Step(change()), view(ours, theirs)]
    for _ in range(25):
        together = ["BEGIN", change(), change(), change(), "COMMIT"] if dice.chance(0.2) else [change()]
        steps += [*map(Step, together), LOOK]
    check(tailrace, postgres, [*steps, Step(ours, is_query=True, oracle=theirs)], flags(dice), seed)


@pytest.mark.parametrize("seed", SEEDS)
def test_streams(tailrace, postgres, seed):
    dice = Dice(f"streams {seed}")
    streams = [random_stream(dice, name) for name in "lr"]
    operator = dice.choice([">=", ">", "<=", "<"])
    ours, theirs = asof(dice, operator, "r.id DESC", "l_on_time", "r_on_time")
    if dice.chance(0.5):  # The result keeps its event time.
        totals = "SELECT window_start, count(*) AS n, sum(r_id) AS total FROM {} AS w GROUP BY window_start"
        start = "date_bin('3 seconds', ts, '1970-01-01') AS window_start"
        windows = (f"TUMBLE(({ours}), ts, INTERVAL '3' SECOND)", f"(SELECT *, {start} FROM ({theirs}) AS j)")
        select(tailrace, postgres, dice, streams, *map(totals.format, windows))
    else:
        select(tailrace, postgres, dice, streams, ours, theirs)

    if operator[0] == "<":  # A row without a next one waits for as long as the stream lasts.
        theirs += " WHERE r.id IS NOT NULL"
        ours += " WHERE r.id IS NOT NULL"
    steps = [*(stream.create() for stream in streams), view(ours, theirs), *feed(dice, streams)]
    check(tailrace, postgres, [*steps, streams[1].advance(LONG_AFTER, pinned=True), LOOK], flags(dice), seed)


def versioned(dice, right, version):
    """`version` is PostgreSQL's query for the row that holds for l."""
    kind = dice.choice(["JOIN", "LEFT JOIN"])
    further = dice.choice(["true", "true", "r.v > 1", "r.v <> l.v", "l.v < 3 AND r.v IS NOT NULL"])
    return (
        f"{SHOWN} FROM l {kind} {right} FOR SYSTEM_TIME AS OF l.ts AS r ON r.k = l.k AND {further}",
        f"{SHOWN} FROM l_on_time AS l {kind} LATERAL ({version}) AS r ON {further}",
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_versions_from_a_stream(tailrace, postgres, seed):
    dice = Dice(f"versions {seed}")
    streams = [random_stream(dice, name) for name in "lr"]
    version = "SELECT * FROM r_on_time AS r WHERE r.k = l.k AND r.ts <= l.ts ORDER BY ts DESC, {} LIMIT 1"
    ranked = "SELECT *, row_number() OVER (PARTITION BY k ORDER BY ts DESC) AS n FROM r"
    right, version = dice.choice(
        [
            ("r", version.format("id DESC")),
            (f"(SELECT id, ts, k, v FROM ({ranked}) AS ranked WHERE n = 1)", version.format("id")),
            ("(SELECT DISTINCT ON (k) * FROM r ORDER BY k, ts DESC, v)", version.format("v, id")),
            (
                f"(SELECT id, ts, k, v - 1 AS v FROM ({ranked}) AS ranked WHERE n = 1 AND v <> 2)",
                f"SELECT id, ts, k, v - 1 AS v FROM ({version.format('id')}) AS newest WHERE v <> 2",
            ),
        ]
    )
    ours, theirs = versioned(dice, right, version)
    select(tailrace, postgres, dice, streams, ours, theirs)
    steps = [*(stream.create() for stream in streams), view(ours, theirs), *feed(dice, streams)]
    check(tailrace, postgres, [*steps, streams[1].advance(LONG_AFTER, pinned=True), LOOK], flags(dice), seed)


@pytest.mark.parametrize("seed", SEEDS)
def test_versions_from_a_table(tailrace, postgres, seed):
    """PostgreSQL keeps a copy of the whole table for each time at which it has changed."""
    dice = Dice(f"history {seed}")
    stream, now = random_stream(dice, "l"), -2

    def change(since):
        key, row = dice.randrange(3), f"{dice.randrange(100)}, NULL, {{}}, {dice.randrange(5)}"
        sql = dice.pick(
            (3, f"INSERT INTO r VALUES ({row.format(key)}) ON CONFLICT (k) DO UPDATE SET v = excluded.v"),
            (2, f"DELETE FROM r WHERE k = {key}"),
            (1, "UPDATE r SET id = id + 1"),
        )
        copy = f"INSERT INTO copies SELECT '{since}', r.* FROM (SELECT) AS one LEFT JOIN r ON true"
        return Step(sql, oracle=f"{sql}; DELETE FROM copies WHERE since = '{since}'; {copy}")

    table = "CREATE TABLE r (id INTEGER, ts TIMESTAMP, k INTEGER PRIMARY KEY, v INTEGER)"
    version = "SELECT * FROM copies WHERE k = l.k AND since = (SELECT max(since) FROM copies WHERE since <= l.ts)"
    ours, theirs = versioned(dice, "r", version)
    steps = [
        Step(f"clock {moment(now)}", oracle=""),
        stream.create(),
        Step(
            table,
            oracle=f"{table}; CREATE TABLE copies (since TIMESTAMP, LIKE r); ALTER TABLE copies ALTER k DROP NOT NULL",
        ),
        change("-infinity"),
        change("-infinity"),
        view(ours, f"{theirs} WHERE l.k IS NULL OR l.ts < current_setting('test.now')::timestamp"),
    ]
    for step in feed(dice, [stream]):
        steps += [step, *(change(moment(now)) for _ in range(dice.randrange(3)))]
        now += dice.choice([0, 1, 2, 4])
        steps += [Step(f"clock {moment(now)}", oracle=f"SET test.now = '{moment(now)}'", pinned=True), LOOK]
    check(tailrace, postgres, steps, flags(dice), seed)
