"""Random streams. Times fall on a coarse grid, so that ties and rows exactly on a boundary are common."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import twin

# Each column's SQL type and its kind, which says what a query may do with it. See AGGREGATES in random_query.py.
COLUMNS = {
    "k": ("TEXT", "text"),
    "g": ("INTEGER", "small"),
    "i": ("INTEGER", "small"),
    "b": ("BIGINT", "wild"),
    "d": ("DECIMAL(8,2)", "small"),
    "w": ("DECIMAL(30,4)", "wild"),
    "x": ("DOUBLE", "close"),
    "f": ("DOUBLE", "wild"),
    "t": ("TEXT", "text"),
}
# Short keys are held inline and long ones are not, so lengths straddle 15 bytes and prefixes are shared.
TEXTS = [None, "", "a", "b", "Z", "żółć", "fifteen-bytes-1", "fifteen-bytes-12", "fifteen-bytes-13", "long-" * 12]
# A few days before the clocks change. Those of Lord Howe Island change by half an hour.
ZONES = [
    ("America/New_York", datetime(2024, 3, 7)),
    ("America/New_York", datetime(2024, 10, 31)),
    ("America/New_York", datetime(1968, 10, 24)),
    ("Europe/Berlin", datetime(2021, 3, 25)),
    ("Europe/Berlin", datetime(2021, 10, 28)),
    ("Australia/Lord_Howe", datetime(2023, 3, 29)),
    ("Asia/Kathmandu", datetime(2020, 2, 26)),
]


@dataclass
class Stream:
    rows: list
    tick: timedelta  # The spacing of the grid.
    delay: timedelta | None  # None if there is no watermark.
    zone: ZoneInfo | None  # For windows of local days.
    time_type: str

    def create(self, options=""):
        parts = [f"ts {self.time_type}"] + [f"{name} {sql_type}" for name, (sql_type, _) in COLUMNS.items()]
        if self.delay is not None:
            parts.append(f"WATERMARK FOR ts AS ts - {twin.interval(self.delay)}")
        return f"CREATE STREAM s ({', '.join(parts)}) {options}".strip()

    def csv_lines(self):
        special = {"NULL": "", "(empty)": '""'}
        return [",".join(special.get(cell, cell) for cell in map(twin.text, row.values())) for row in self.rows]


def wild_float(rng):
    """Magnitudes far apart, some of which cancel: any rounding before the end of a sum shows."""
    return rng.choice([-1, 1]) * rng.choice([1e300, 1e100, 1e16, 1.0, 0.1, 1e-300, 5e-324, 10 ** rng.uniform(-30, 30)])


def random_values(rng, keys):
    values = {
        "g": rng.randrange(3),
        "i": rng.choice([rng.randint(-3, 3), rng.randint(-1000, 1000)]),
        "b": rng.choice([2**63 - 1, -(2**63), rng.randint(-5, 5), rng.randint(-(2**62), 2**62)]),
        "d": Decimal(rng.choice([150, rng.randint(-99999, 99999)])).scaleb(-2),
        "w": Decimal(rng.randint(-(10**27), 10**27)).scaleb(-4),
        "x": 1e6 + rng.choice([0.5, rng.random()]),
        "f": wild_float(rng),
        "t": rng.choice(TEXTS),
    }
    return {"k": rng.choice(keys)} | {name: None if rng.random() < 0.15 else value for name, value in values.items()}


def random_stream(rng, count, watermark=None):
    tick = rng.choice(
        [timedelta(microseconds=1), timedelta(milliseconds=250), timedelta(seconds=1), timedelta(hours=7)]
    )
    now = rng.choice([datetime(2024, 2, 29, 23, 59), twin.EPOCH - tick * (count // 2), datetime(1931, 5, 1, 3)])
    zone = None
    if rng.random() < 0.15:
        name, now = rng.choice(ZONES)
        zone, tick = ZoneInfo(name), timedelta(minutes=rng.choice([150, 180, 240]))
    if zone or rng.random() < 0.2:
        now = now.replace(tzinfo=UTC)

    keys = rng.sample(TEXTS, rng.randint(1, 5))
    keys += [f"{rng.choice(TEXTS[1:])}{number}" for number in range(count // 40)]
    disorder = rng.choice([0, 3, 12])
    strides = [0, 0, 1, 1, 1, 2, 5] + [0] * (count // 50)
    rows = []
    for _ in range(count):
        now += tick * (rng.choice(strides) if rng.random() > 1 / count else 60)
        rows.append({"ts": now - tick * rng.randint(0, disorder)} | random_values(rng, keys))
    delay = tick * rng.choice([0, 2, 5, 12]) if watermark or rng.random() < 0.8 else None
    return Stream(rows, tick, delay, zone, "TIMESTAMPTZ" if now.tzinfo else "TIMESTAMP")
