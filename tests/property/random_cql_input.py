"""Random streams for CQL queries. Times fall on a coarse grid, so that ties and rows on a window's edge are common."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from cql_twin import Source

UNITS = {1: ["MICROSECOND", "microseconds"], 1_000_000: ["SECONDS", "sec", "second"], 60_000_000: ["mins", "Minute"]}


@dataclass
class Clock:
    """How the twin's integers are written. For timestamps they are microseconds."""

    type: str
    tick: int
    start: int

    @property
    def is_integer(self):
        return "TIMESTAMP" not in self.type

    def text(self, time):
        if self.is_integer:
            return str(time)
        moment = datetime(1970, 1, 1) + timedelta(microseconds=time)
        text = f"{moment:%Y-%m-%d %H:%M:%S.%f}".rstrip("0").rstrip(".")
        return text + ("+00" if self.type == "TIMESTAMPTZ" else "")

    def literal(self, time):
        return f"'{self.text(time)}'"

    def interval(self, length):
        return str(length) if self.is_integer else f"INTERVAL '{length} microseconds'"

    def length(self, rng, length):
        """For a bracket."""
        return str(length) if self.is_integer else f"{length // self.tick} {rng.choice(UNITS[self.tick])}"

    def cells(self, columns, row, null):
        """All columns but k and v are times."""
        return [
            null if value is None else str(value) if name in ("k", "v") else self.text(value)
            for name, value in zip(columns, row, strict=True)
        ]

    def create(self, source, options=""):
        watermark = f"WATERMARK FOR ts AS ts - {self.interval(source.delay)}"
        return f"CREATE STREAM {source.name} (ts {self.type}, k INTEGER, v INTEGER, {watermark}) {options}".strip()


def random_clock(rng):
    if rng.random() < 0.25:
        return Clock(rng.choice(["INTEGER", "BIGINT"]), 1, rng.choice([-15, 0, 1_000_003]))
    tick = rng.choice(list(UNITS))
    start = rng.choice([-15 * tick, 1_700_000_000_000_000 // tick * tick])
    return Clock(rng.choice(["TIMESTAMP", "TIMESTAMP", "TIMESTAMPTZ"]), tick, start)


def random_values(rng, keys):
    return tuple(None if rng.random() < 0.12 else rng.randrange(count) for count in (keys, 7))


def random_input(rng, clock, large=False):
    """Rows by source. The sources start and end at different times, and one may have no rows."""
    rows_of = {}
    for number in range(1, rng.choice([1, 2, 2, 3]) + 1):
        source = Source(f"s{number}", clock.tick * rng.choice([0, 0, 2, 5]))
        count = rng.randint(2500, 5000) if large else rng.choice([0, 1, 4, 10, 10, 20, 20, 20, 35, 35])
        strides = [0] * (count // 8) + [0, 1, 1, 1, 2, 3] + ([] if large else [rng.choice([1, 12])])
        disorder = rng.choice([0, 0, 2, 4])
        now, rows = clock.start + clock.tick * rng.choice([0, 0, 3, 20]), []
        for _ in range(count):
            now += clock.tick * rng.choice(strides)
            rows.append((now - clock.tick * rng.randint(0, disorder), *random_values(rng, 1000 if large else 3)))
        rows_of[source] = rows
    return rows_of
