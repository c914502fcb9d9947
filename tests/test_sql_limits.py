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
        ("SELECT lenght('a')", "lenght", 'Did you mean "length"?'),
        ("CREATE STREAM trips (a INT); SELECT * FROM trps", "trps", 'Did you mean "trips"?'),
        ("CREATE STREAM s (a INT) WITH (path = 'a.csv', delimeter = ';')", "delimeter", '"delimiter"'),
    ],
)
def test_the_caret_and_the_hint(tailrace, script, culprit, hint):
    _, line, caret, *rest = tailrace.fail(script).splitlines()
    assert caret.index("^") == line.rindex(culprit)
    assert hint in rest[-1]
