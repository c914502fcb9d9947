"""Random tables, and ways to compare them with what a query prints."""

import json
import random
from datetime import datetime, timedelta
from decimal import Decimal

COLUMNS = "id BIGINT, note TEXT, price DECIMAL(12,2), ratio DOUBLE, ts TIMESTAMP, flag BOOLEAN"
NAMES = [column.split()[0] for column in COLUMNS.split(", ")]
SETTINGS = [("--threads", "1"), ("--threads", "4"), ("--threads", "3", "--batch-rows", "97")]
PIECES = ["word", " ", ",", '"', '""', "\n", "\r\n", "\\", "\t", "é", "日本", "😀", "}\n{", "]", "1,x,2\n", "y" * 70]


def random_rows(seed, count):
    """Rows for COLUMNS. 20,000 of them fill about ten blocks."""
    rng = random.Random(seed)

    def maybe(value):
        return None if rng.random() < 0.05 else value

    def time():
        micros = rng.choice([0, rng.randrange(1000) * 1000, rng.randrange(10**6)])
        return datetime(2023, 12, 31) + timedelta(seconds=rng.randrange(10 ** rng.randint(1, 9)), microseconds=micros)

    return [
        (
            rng.randint(-(2**63), 2**63 - 1) >> rng.randrange(64),
            maybe("".join(rng.choices(PIECES, k=rng.randint(1, 12)))),
            maybe(Decimal(rng.randint(-(10**12) + 1, 10**12 - 1) >> rng.randrange(40)).scaleb(-2)),
            maybe(rng.uniform(-1, 1) * 10.0 ** rng.randint(-20, 20)),
            maybe(time()),
            maybe(rng.random() < 0.5),
        )
        for _ in range(count)
    ]


def typed(values):
    """A row of COLUMNS, from the values that the csv or the json module read."""
    kinds = [int, str, Decimal, float, datetime.fromisoformat, lambda value: value in (True, "true")]
    return tuple(None if value in (None, "") else kind(value) for kind, value in zip(kinds, values, strict=True))


def json_rows(text):
    """The rows of JSON lines, as tuples. Numbers with a point keep their digits."""
    return [tuple(json.loads(line, parse_float=Decimal).values()) for line in text.split("\n")[:-1]]


def query(tailrace, sql, *flags, stdin=b""):
    return json_rows(tailrace.run(sql, "--format", "jsonl", *flags, stdin=stdin))


def stream(columns, path, options=""):
    return f"CREATE STREAM s ({columns}) WITH (path = '{path}'{options and ', '}{options});"


def read(tailrace, columns, name, content, options=""):
    """The rows of a file with this content."""
    return query(tailrace, stream(columns, tailrace.write(name, content), options) + "SELECT * FROM s;")


def read_skipping(tailrace, columns, name, content, *flags):
    """The rows that can be used, and the (position, detail, record) of those that a sink on tailrace.rejected gets."""
    sql = stream(columns, tailrace.write(name, content))
    sql += "CREATE SINK bad WITH (path = 'bad.jsonl') AS SELECT position, detail, record FROM tailrace.rejected;"
    rows = query(tailrace, sql + "SELECT * FROM s;", "--on-error", "skip", *flags)
    return rows, json_rows((tailrace.folder / "bad.jsonl").read_text())


def column_types(tailrace, name, content):
    """What is inferred for a file with this content."""
    rows = query(tailrace, f"CREATE STREAM s WITH (path = '{tailrace.write(name, content)}'); DESCRIBE s;")
    return {row[0]: row[1].lower() for row in rows}
