"""A condition on earlier rows is evaluated a row at a time, and has to give what a query gives a column at a time."""

ROWS = """CREATE TABLE t (n INT, i BIGINT, d DECIMAL(8,2), f DOUBLE, s TEXT, ts TIMESTAMP, j JSONB, a INT[], b BOOLEAN);
    INSERT INTO t VALUES (1, 7, 1.25, 0.5, 'Ab,c', '2024-02-29 13:14:15', '{"k": [1, "x"]}', '{1,NULL,3}', true),
        (2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
        (3, -2, -30.00, 'NaN', '', '1969-12-31', '{"k": null}', '{}', false),
        (4, 0, 0.10, -0.0, 'é,Z,c', '2024-01-01', '[2]', '{7}', true);"""
EXPRESSIONS = [
    "{i} IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, NULL)",
    "{s} NOT IN ('', 'x', 'y')",
    "CASE WHEN {i} = 0 THEN 'none' WHEN 14 / {i} > 1 THEN upper({s}) || '!' ELSE substr({s}, 2) END",
    "coalesce(nullif({s}, ''), {i}::text, 'neither')",
    "({b} AND {i} > 0) OR NOT ({d} > 0.1)",
    "{d} * 3 / 7 - {i} > 0.5 OR {d} <= 0.100",
    "greatest({f}, {d}, {i})",
    "{s} LIKE '%c' AND {s} ~ '^[A-Z]' AND 'xAb,c' LIKE '_' || {s}",
    "regexp_replace({s}, '(.),', '\\1\\1', 'g') || concat({i}, {b}, {d})",
    "(string_to_array({s}, ','))[2] || repeat({s}, 50)",
    "date_trunc('month', {ts} + {i} * INTERVAL '1 day') - {ts}",
    "to_char({ts}, 'YYYY Mon DD')",
    "{j} -> 'k' ->> 1",
    "jsonb_build_object('s', {s}, 'a', {a}) || {j}",
    "{i} = ANY ({a}) OR ARRAY[7] <@ {a}",
    "array_append({a}::text[], {s})",
    "{f} IS DISTINCT FROM 0 AND {s} IS NOT NULL",
]


def count_of_equal_results(expression):
    names = ["i", "d", "f", "s", "ts", "j", "a", "b"]
    by_column = expression.format(**{name: name for name in names})
    by_row = expression.format(**{name: f"FIRST({name})" for name in names})
    return f"""SELECT count(*) FROM (SELECT *, {by_column} AS wanted FROM t) MATCH_RECOGNIZE (
        ORDER BY n MEASURES n PATTERN (X) DEFINE X AS ({by_row}) IS NOT DISTINCT FROM wanted);"""


def test_both_ways_agree(tailrace):
    queries = map(count_of_equal_results, EXPRESSIONS)
    counts = tailrace.run(ROWS + "".join(queries)).split()[1::2]
    assert dict(zip(EXPRESSIONS, counts, strict=True)) == dict.fromkeys(EXPRESSIONS, "4")
