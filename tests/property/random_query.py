"""Random windowed queries. Each piece is made twice over: as SQL text and as a function built from the twin."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial

import twin
from random_input import COLUMNS

MOMENTS = ["avg", "variance", "var_samp", "var_pop", "stddev", "stddev_samp", "stddev_pop"]
AGGREGATES = {
    "small": ["count", "min", "max", "sum", "sum", *MOMENTS],  # Exact numbers of a few digits.
    "close": ["count", "min", "max", "sum", *MOMENTS],  # Floats so close together that a naive variance is lost.
    "wild": ["count", "min", "max", "sum", "sum", "sum"],
    "text": ["count", "min", "max"],
    "time": ["count", "min", "max"],
}
COMPARISONS = {"<": operator.lt, ">=": operator.ge, "<>": operator.ne}
BOUNDS = ["window_start", "window_end"]


@dataclass
class Relation:
    sql: str
    kinds: dict  # By column name.
    compute: Callable  # From the stream's rows that are on time.
    times: list = field(default_factory=list)  # The columns that are event times. With none, only the end is final.
    closed: Callable | None = None  # closed(row, watermark), where the language says just when a row is final.
    ordered_by: str | None = None


def condition(rng, stream, kinds):
    """SQL, and a function that says whether it is true (not false or NULL) for a row."""
    column = rng.choice(list(kinds))
    symbol, compare = rng.choice(list(COMPARISONS.items()))
    if kinds[column] == "time" and "window_start" in kinds:
        margin = stream.tick * 2
        sql = f"{column} {symbol} window_start + INTERVAL '{margin.total_seconds():f} seconds'"
        return sql, lambda row: row[column] is not None and compare(row[column], row["window_start"] + margin)
    if kinds[column] in ("time", "close") or rng.random() < 0.2:
        return f"{column} IS NOT NULL", lambda row: row[column] is not None
    bound = "b" if kinds[column] == "text" else rng.randint(0, 2)
    return f"{column} {symbol} {bound!r}", lambda row: row[column] is not None and compare(row[column], bound)


def blur(value):
    """Keeps three decimals of a result whose last digits are left open. The odd constants keep it away from ties."""
    return None if value is None else math.floor(value * 1000.003 + 0.3771)


def aggregate_call(rng, stream, kinds):
    """SQL, the result's kind, and a function of a group's rows."""
    column = rng.choice([None, *kinds])
    function = rng.choice(AGGREGATES[kinds[column]]) if column else "count"
    distinct = column is not None and rng.random() < 0.25
    sql = f"{function}({'DISTINCT ' if distinct else ''}{column or '*'})"
    filter_sql, keep = condition(rng, stream, kinds) if rng.random() < 0.25 else (None, None)
    if keep:
        sql += f" FILTER (WHERE {filter_sql})"

    def compute(rows):
        values = [row[column] if column else 1 for row in filter(keep, rows)]
        values = [value for value in values if value is not None]
        return twin.aggregate(function, list(set(values)) if distinct else values)

    if function in MOMENTS:
        sql = f"CAST(floor(CAST({sql} AS DOUBLE) * 1000.003 + 0.3771) AS BIGINT)"
        return sql, "wild", lambda rows: blur(compute(rows))
    return sql, {"count": "small", "sum": "wild"}.get(function) or kinds[column], compute


def window(rng, stream, source, name):
    """A window function over `source`, and the keys by which it partitions."""
    column = rng.choice(source.times)
    function = rng.choice(["TUMBLE", "HOP", "CUMULATE", "SESSION"])
    unit, most = (timedelta(days=1), 3) if stream.zone and function != "SESSION" else (stream.tick, 12)
    first, second = unit * rng.randint(1, most), unit * rng.randint(1, most)
    keys, options = [], ""
    if function == "SESSION":
        candidates = [key for key in source.kinds if key in ("k", "g") or key.startswith("key_")]
        keys = rng.sample(candidates, rng.randint(0, len(candidates)))
        name += f" PARTITION BY ({', '.join(keys)})" if keys else ""
        lengths, closes = [stream.tick * rng.randint(1, 5)], operator.lt
        assign = partial(twin.sessions, column=column, keys=keys, gap=lengths[0])
    else:
        # Local windows start well away from the hour at which clocks change.
        offset = (
            timedelta(hours=rng.choice([0, 6, -5])) if stream.zone else unit * rng.choice([0, rng.randint(-20, 20)])
        )
        size = {"TUMBLE": first, "HOP": second, "CUMULATE": first * rng.randint(1, 4)}[function]
        lengths, closes = [size] if function == "TUMBLE" else [first, size], operator.le
        place = twin.cumulate if function == "CUMULATE" else twin.hop
        assign = partial(
            twin.fixed_windows,
            column=column,
            windows_of=lambda time: place(time, first, size, offset),
            zone=stream.zone,
        )
        options += f", offset => {twin.interval(offset)}" if offset else ""
        options += f", time_zone => '{stream.zone.key}'" if stream.zone else ""
    sql = f"{function}({name}, {column}, {', '.join(map(twin.interval, lengths))}{options})"
    kinds = source.kinds | dict.fromkeys(BOUNDS, "time")
    return Relation(sql, kinds, lambda rows: assign(source.compute(rows)), BOUNDS, closes), keys


def where(rng, stream, source):
    if rng.random() < 0.65:
        return source
    sql, keep = condition(rng, stream, source.kinds)
    return replace(
        source, sql=f"{source.sql} WHERE {sql}", compute=lambda rows: list(filter(keep, source.compute(rows)))
    )


def project(rng, source, level):
    names = {f"{column}_{level}": column for column in BOUNDS + rng.sample(list(source.kinds), 2)}
    return Relation(
        f"SELECT {', '.join(f'{column} AS {alias}' for alias, column in names.items())} FROM {source.sql}",
        {alias: source.kinds[column] for alias, column in names.items()},
        lambda rows: [{alias: row[column] for alias, column in names.items()} for row in source.compute(rows)],
        [f"{bound}_{level}" for bound in BOUNDS],
    )


def group(rng, stream, source, keys, level):
    aliases = [f"{key}_{level}" if key in BOUNDS else f"key_{number}_{level}" for number, key in enumerate(keys)]
    calls = {
        f"value_{number}_{level}": aggregate_call(rng, stream, source.kinds) for number in range(rng.randint(1, 5))
    }
    items = [f"{key} AS {alias}" for key, alias in zip(keys, aliases, strict=True)]
    items += [f"{sql} AS {alias}" for alias, (sql, _, _) in calls.items()]
    sql = f"SELECT {', '.join(items)} FROM {source.sql}" + (f" GROUP BY {', '.join(keys)}" if keys else "")
    # With an upper bound, rows leave the result as well as enter it.
    least, most = rng.choice([(0, None)] * 3 + [(2, 1000), (1, 3)])
    if most:
        sql += f" HAVING count(*) BETWEEN {least} AND {most}"

    def compute(rows):
        return [
            dict(zip(aliases, key, strict=True)) | {alias: call(members) for alias, (_, _, call) in calls.items()}
            for key, members in twin.groups(source.compute(rows), keys).items()
            if most is None or least <= len(members) <= most
        ]

    kinds = {alias: source.kinds[key] for key, alias in zip(keys, aliases, strict=True)}
    kinds |= {alias: kind for alias, (_, kind, _) in calls.items()}
    return Relation(sql, kinds, compute, [f"{key}_{level}" for key in keys if key in BOUNDS])


def windowed(rng, stream, source, name, level):
    windows, partition = window(rng, stream, source, name)
    windows = where(rng, stream, windows)
    if rng.random() < 0.12:
        return project(rng, windows, level)
    bounds = rng.choice([BOUNDS] * 6 + [BOUNDS[:1], BOUNDS[:1], BOUNDS[1:], []])
    others = partition if partition and rng.random() < 0.6 else rng.sample(list(source.kinds)[:3], rng.randint(0, 2))
    keys = bounds + others
    rng.shuffle(keys)
    result = group(rng, stream, windows, keys, level)
    if level == 1 and "window_end" in keys:
        result.ordered_by = "window_end_1"
        result.closed = lambda row, watermark: windows.closed(row["window_end_1"], watermark)
    return result


def random_query(rng, stream):
    kinds = {name: kind for name, (_, kind) in COLUMNS.items()} | {"ts": "time"}
    source, name = Relation("s", kinds, lambda rows: rows, ["ts"]), "s"
    if rng.random() < 0.15:
        source = where(rng, stream, source)
        name = f"(SELECT * FROM {source.sql})"
    query = windowed(rng, stream, source, name, 1)
    shape = rng.random()
    if shape < 0.25 and query.times:
        return windowed(rng, stream, query, f"({query.sql})", 2)
    if shape < 0.4:
        inner = where(rng, stream, replace(query, sql=f"({query.sql}) AS q"))
        return group(rng, stream, inner, rng.sample(list(query.kinds), rng.randint(0, 1)), 2)
    return query
