"""SQL that is too long or too deep to write out in a sqllogictest file, and how errors in a script are shown."""

import pytest

# Each gives a query that is nested n levels deep and whose result is 1, if n is even.
NESTINGS = {
    "parentheses": lambda n: "SELECT " + "(" * n + "1" + ")" * n,
    "left_chain": lambda n: "SELECT 1" + " * 1" * n,
    "right_chain": lambda n: "SELECT " + "1 * (" * n + "1" + ")" * n,
    "chain_over_column": lambda n: "SELECT a" + " * a" * n + " FROM (VALUES (1)) AS t(a)",
    "signs": lambda n: "SELECT " + "- " * n + "(1)",
    "casts": lambda n: "SELECT 1" + "::int" * n,
    "calls": lambda n: "SELECT " + "abs(" * n + "1" + ")" * n,
    "cases": lambda n: "SELECT " + "CASE WHEN true THEN " * n + "1" + " END" * n,
    "subqueries": lambda n: "SELECT * FROM (" * n + "SELECT 1" + ")" * n,
    "common_tables": lambda n: "WITH t AS (" * n + "SELECT 1" + ") SELECT * FROM t" * n,
}


@pytest.mark.parametrize("nesting", NESTINGS)
def test_a_thousand_levels_are_the_limit(tailrace, nesting):
    assert tailrace.run(NESTINGS[nesting](1000)).splitlines()[1:] == ["1"]
    assert "54001" in tailrace.fail(NESTINGS[nesting](1001))
    assert "54001" in tailrace.fail(NESTINGS[nesting](50_000))


# Each gives a query with n repetitions, which count as one or two levels each.
SHAPES = {
    "scalar_subqueries": (1, lambda n: "SELECT " + "(SELECT " * n + "1" + ")" * n),
    "exists": (1, lambda n: "SELECT 1 WHERE EXISTS (" * n + "SELECT 1" + ")" * n),
    "in_subqueries": (2, lambda n: "SELECT 1 WHERE 1 IN (" * n + "SELECT 1" + ")" * n),
    "chain_in_each_subquery": (2, lambda n: "SELECT " + "(SELECT " * n + "1" + ") * 1" * n),
    "subqueries_in_order_by": (1, lambda n: "SELECT 1 ORDER BY (" * n + "SELECT 1" + ")" * n),
    "subqueries_in_group_by": (1, lambda n: "SELECT 1 GROUP BY CUBE ((" * n + "SELECT 1" + "))" * n),
    "subqueries_in_on": (2, lambda n: "SELECT true FROM t a JOIN t b ON (" * n + "SELECT true" + ")" * n),
    "parenthesized_queries": (1, lambda n: "(" * n + "SELECT 1" + ")" * n),
    "parenthesized_tables": (1, lambda n: "SELECT * FROM " + "(" * n + "t a CROSS JOIN t b" + ")" * n),
    "commas": (1, lambda n: "SELECT 1 FROM t" + "".join(f", t t{i}" for i in range(n))),
    "joins": (1, lambda n: "SELECT 1 FROM t" + "".join(f" JOIN t t{i} ON true" for i in range(n))),
    "right_deep_joins": (1, lambda n: "SELECT 1 FROM t" + "".join(f" JOIN t t{i}" for i in range(n)) + " ON true" * n),
    "table_functions": (2, lambda n: "SELECT * FROM generate_series(1, (" * n + "SELECT 1" + "))" * n),
    "intersections": (1, lambda n: "SELECT 1" + " INTERSECT SELECT 1" * n),
    "unlike_unions": (2, lambda n: "SELECT 1" + " UNION SELECT 1 UNION ALL SELECT 1" * n),
    "right_deep_unions": (2, lambda n: "SELECT 1 UNION (" * n + "SELECT 1" + ")" * n),
    "rows": (1, lambda n: "SELECT " + "ROW(" * n + "1" + ")" * n),
    "arrays": (1, lambda n: "SELECT ARRAY" + "[" * n + "1" + "]" * n),
    "subscripts": (1, lambda n: "SELECT a" + "[1]" * n + " FROM t"),
    "quantifiers": (1, lambda n: "SELECT " + "1 = ANY (" * n + "NULL" + ")" * n),
    "windows": (1, lambda n: "SELECT " + "rank() OVER (ORDER BY " * n + "1" + ")" * n),
    "frames": (1, lambda n: "SELECT " + "rank() OVER (ROWS " * n + "1" + " PRECEDING)" * n),
    "ordered_aggregates": (1, lambda n: "SELECT " + "sum(1 ORDER BY " * n + "1" + ")" * n),
    "within_group": (1, lambda n: "SELECT " + "mode() WITHIN GROUP (ORDER BY " * n + "1" + ")" * n),
    "pattern_groups": (
        1,
        lambda n: "SELECT * FROM t MATCH_RECOGNIZE (PATTERN " + "(" * (n - 1) + "A" + ")*" * (n - 2) + "))",
    ),
    "patterns": (1, lambda n: "SELECT * FROM t" + " MATCH_RECOGNIZE (PATTERN (A))" * n),
    "grouping_sets": (1, lambda n: "SELECT 1 GROUP BY " + "GROUPING SETS (" * n + "()" + ")" * n),
}


def parses(tailrace, script):
    """A slip at the very end is reported only if all before it parses, and keeps the script from running."""
    return 'at or near "the_end"' in tailrace.fail(f"{script};\nthe_end")


@pytest.mark.parametrize("shape", SHAPES)
def test_the_limit_holds_however_a_query_nests(tailrace, shape):
    levels, query = SHAPES[shape]
    assert parses(tailrace, query(1000 // levels))
    assert "54001" in tailrace.fail(query(1000 // levels + 1))
    assert "54001" in tailrace.fail(query(10_000))


def test_depth_adds_up_over_subqueries(tailrace):
    chain = "SELECT (SELECT 1" + " * 1" * 600 + ")"
    assert parses(tailrace, chain + ", 1" + " * 1" * 600)
    assert "54001" in tailrace.fail(chain + " * 1" * 600)


def test_a_run_of_unions_is_one_level(tailrace):
    assert parses(tailrace, "SELECT 1" + " UNION ALL SELECT 1" * 10_000)


@pytest.mark.parametrize(("start", "step"), [("", " UNION SELECT 1"), ("SELECT ", " + 1"), ("TABLE ", " CROSS JOIN t")])
def test_what_parentheses_hold_may_show_only_after_the_innermost(tailrace, start, step):
    assert parses(tailrace, start + "(" * 400 + "(SELECT 1)" + f"{step})" * 400)


def test_grouping_sets_are_not_multiplied_out_past_their_limits(tailrace):
    assert parses(tailrace, "SELECT 1 GROUP BY " + ", ".join(["CUBE (a)"] * 12))
    assert "54001" in tailrace.fail("SELECT 1 GROUP BY " + ", ".join(["CUBE (a)"] * 64))
    assert "54001" in tailrace.fail("SELECT 1 GROUP BY " + ", ".join(["CUBE (a)"] * 12 + ["a"] * 10_000))


@pytest.mark.parametrize(
    "word",
    """before near place least total value time date key rank rows row range groups current unbounded preceding
    following partition exclude ties filter over within nulls first last ordinality recursive rollup cube sets conflict
    nothing index function copy begin commit update delete exists ignore respect semi anti asof public""".split(),
)
def test_a_keyword_that_postgresql_does_not_reserve_is_a_name(tailrace, word):
    script = """CREATE TABLE @ (@ INT PRIMARY KEY, UNIQUE (@));
        CREATE INDEX @ ON @ (@);
        CREATE FUNCTION f(@ INT) RETURNS INT RETURN @;
        INSERT INTO @ (@) VALUES (1) ON CONFLICT (@) DO UPDATE SET @ = excluded.@ RETURNING @;
        UPDATE @ @ SET @ = @ WHERE @ = 1;
        WITH @ (@) AS (SELECT 1 AS @)
        SELECT DISTINCT ON (@) @, @.@, sum(@) OVER (PARTITION BY @ ORDER BY @ ROWS 1 PRECEDING) AS @
        FROM @ @, @ AS a JOIN @ USING (@) WHERE @ IN (SELECT @ FROM @) GROUP BY @, ROLLUP (@) ORDER BY @ LIMIT 1"""
    assert parses(tailrace, script.replace("@", word))


@pytest.mark.parametrize(
    "condition",
    [
        " OR ".join(f"a = {n}" for n in range(2, 20_000)),
        " AND ".join(f"a <> {-n}" for n in range(-1, 20_000)),
        f"a IN ({', '.join(map(str, range(2, 20_000)))})",
    ],
    ids=["or", "and", "in"],
)
def test_flat_lists_have_no_limit(tailrace, condition):
    assert tailrace.run(f"SELECT a FROM (VALUES (1), (19999)) AS t(a) WHERE {condition}") == "a\n19999\n"


def test_a_long_insert(tailrace):
    values = ", ".join(f"({n})" for n in range(30_000))
    script = f"""CREATE STREAM s (a INTEGER);
        CREATE MATERIALIZED VIEW v AS SELECT sum(a) FROM s;
        INSERT INTO s VALUES {values};
        SELECT * FROM v"""
    assert tailrace.run(script) == f"sum\n{sum(range(30_000))}\n"


@pytest.mark.parametrize("script", [b"SELECT '\xff'", b"SELECT 1 -- \xc3", b"SELECT '\xed\xa0\x80'", b"SELECT 1\0"])
def test_a_script_must_be_utf8(tailrace, script):
    assert "22021" in tailrace.fail(script)


def test_a_byte_order_mark_and_windows_line_ends_are_ignored(tailrace):
    assert tailrace.run(b"\xef\xbb\xbf-- A comment.\r\nSELECT 1 AS a;\r\n") == "a\n1\n"


def test_a_slip_anywhere_stops_the_whole_script(tailrace):
    done = tailrace.call("run", "-c", "SELECT 1;\n  SELCT 2")
    assert (done.returncode, done.stdout) == (1, "")
    message, line, caret, hint = done.stderr.splitlines()
    assert "42601" in message
    assert caret.index("^") == line.index("SELCT")
    assert hint == "HINT: Did you mean SELECT?"


@pytest.mark.parametrize(
    ("script", "culprit", "hint"),
    [
        ("SELECT a FORM t", "t", 'Did you mean FROM for "FORM"?'),
        ("CREATE STREM s (a INT)", "STREM", "Did you mean STREAM?"),
        ("CREATE STREAM s (a INTGER)", "INTGER", 'Did you mean "integer"?'),
        ("CREATE STREAM s (end INT)", "end", "END is a reserved word"),
        ("SELECT * FROM tumbel(s, ts, '1 hour')", "tumbel", 'Did you mean "tumble"?'),
        ("SELECT * FROM HOP(s, ts, '1 hour')", ")", "HOP(stream, time, slide, size"),
        ("SELECT 'é', prise FROM (SELECT 1 AS price)", "prise", 'Did you mean "price"?'),
        ("CREATE FUNCTION f() RETURNS INT AS $b$ SELCT 1 $b$", "SELCT", "Did you mean SELECT?"),
        ("CREATE FUNCTION f() RETURNS INT AS 'SELECT 1 + )'", ")", "Expected an expression"),
        ("CREATE FUNCTION f() RETURNS TEXT AS E'SELECT \\x31 + )'", "E'", "Expected an expression"),
        ("SELECT lenght('a')", "lenght", 'Did you mean "length"?'),
        ("CREATE STREAM trips (a INT); SELECT * FROM trps", "trps", 'Did you mean "trips"?'),
        ("CREATE STREAM s (a INT) WITH (path = 'a.csv', delimeter = ';')", "delimeter", '"delimiter"'),
    ],
)
def test_the_caret_and_the_hint(tailrace, script, culprit, hint):
    _, line, caret, *rest = tailrace.fail(script).splitlines()
    assert caret.index("^") == line.rindex(culprit)
    assert hint in rest[-1]
