"""What queries mean, computed the slow and obvious way. A relation is a list of dicts, and None is NULL."""

import math
import statistics
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from decimal import Decimal, localcontext
from fractions import Fraction

EPOCH = datetime(1970, 1, 1)


def on_time(rows, delay):
    """The rows that are not late. With no watermark (a delay of None) that is all of them."""
    kept, newest = [], None
    for row in rows:
        newest = row["ts"] if newest is None else max(newest, row["ts"])
        if delay is None or row["ts"] >= newest - delay:
            kept.append(row)
    return kept


def hop(time, slide, size, offset):
    """The windows that hold a time. A tumbling window is one that slides by its size."""
    start = time - (time - EPOCH - offset) % slide
    while start + size > time:
        yield start, start + size
        start -= slide


def cumulate(time, step, size, offset):
    start = time - (time - EPOCH - offset) % size
    ends = (start + step * count for count in range(1, size // step + 1))
    return [(start, end) for end in ends if end > time]


def fixed_windows(rows, column, windows_of, zone=None):
    """Each row once for each of its windows. Times with a zone are placed by the wall clock there."""
    result = []
    for row in rows:
        time = row[column]
        clock = time.astimezone(zone or UTC).replace(tzinfo=None) if time.tzinfo else time
        for bounds in windows_of(clock):
            start, end = (b.replace(tzinfo=zone or UTC).astimezone(UTC) if time.tzinfo else b for b in bounds)
            result.append(row | {"window_start": start, "window_end": end})
    return result


def sessions(rows, column, keys, gap):
    result = []
    for partition in groups(rows, keys).values():
        runs = []
        for row in sorted(partition, key=lambda row: row[column]):
            if not runs or row[column] - runs[-1][-1][column] > gap:
                runs.append([])
            runs[-1].append(row)
        for run in runs:
            result += [row | {"window_start": run[0][column], "window_end": run[-1][column] + gap} for row in run]
    return result


def groups(rows, keys):
    """Without keys there is one group, even of no rows."""
    result = defaultdict(list, {} if keys else {(): []})
    for row in rows:
        result[tuple(row[key] for key in keys)].append(row)
    return result


def exact_sum(values):
    with localcontext(prec=80):
        return math.fsum(values) if isinstance(values[0], float) else sum(values)


def aggregate(function, values):
    """Takes the values that are not NULL."""
    if function == "count":
        return len(values)
    if len(values) < (2 if function in ("variance", "var_samp", "stddev", "stddev_samp") else 1):
        return None
    if function in ("min", "max", "sum"):
        return {"min": min, "max": max, "sum": exact_sum}[function](values)
    values = [Fraction(value) for value in values]
    if function == "avg":
        return float(sum(values) / len(values))
    variance = statistics.pvariance(values) if function.endswith("_pop") else statistics.variance(values)
    return math.sqrt(variance) if function.startswith("stddev") else float(variance)


def float_text(value):
    digits = Decimal(repr(value)).normalize()
    if -4 <= digits.adjusted() < 15:
        return f"{digits:f}"
    mantissa, exponent = f"{digits:e}".split("e")
    return f"{mantissa}e{int(exponent):+03}"


def text(value):
    """A value as PostgreSQL prints it, with NULL and the empty string spelled as in sqllogictest."""
    if value is None:
        return "NULL"
    if isinstance(value, datetime):
        fraction = f".{value.microsecond:06}".rstrip("0").rstrip(".")
        return f"{value:%Y-%m-%d %H:%M:%S}{fraction}{'+00' if value.tzinfo else ''}"
    if isinstance(value, float):
        return float_text(value)
    if isinstance(value, Decimal):
        return f"{value:f}"
    return str(value) or "(empty)"


def interval(length):
    if length % timedelta(days=1):
        return f"INTERVAL '{length // timedelta(microseconds=1)} microseconds'"
    return f"INTERVAL '{length.days}' DAY"
