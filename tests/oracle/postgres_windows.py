"""Window table functions, spelled out for PostgreSQL. Lengths are in seconds."""


def hop(source, time, slide, size):
    """A tumbling window is one whose slide is its size."""
    newest = f"date_bin(INTERVAL '{slide} s', {time}, TIMESTAMP '1970-01-01')"
    end = f"window_start + INTERVAL '{size} s'"
    starts = f"generate_series({newest}, {time} - INTERVAL '{size} s', INTERVAL '-{slide} s') AS window_start"
    return f"(SELECT s.*, window_start, {end} AS window_end FROM {source} AS s, {starts} WHERE {time} < {end})"


def session(source, key, time, gap):
    order = f"PARTITION BY {key} ORDER BY {time}"
    marked = f"SELECT *, {time} > lag({time}) OVER ({order}) + INTERVAL '{gap} s' AS opens FROM {source} AS s"
    numbered = f"SELECT *, count(*) FILTER (WHERE opens) OVER ({order}) AS number FROM ({marked}) AS s"
    bounds = f"min({time}) OVER w AS window_start, max({time}) OVER w + INTERVAL '{gap} s' AS window_end"
    return f"(SELECT *, {bounds} FROM ({numbered}) AS s WINDOW w AS (PARTITION BY {key}, number))"
