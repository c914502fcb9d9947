"""What a person sees: tables, results that redraw, progress and colour, through a real pseudo-terminal."""

import contextlib
import gzip
import re
import subprocess

import pytest
from tables import stream
from terminal_session import CTRL_C, ENTER, TerminalSession

COUNTS = stream("k TEXT, n INTEGER", "-") + "SELECT k, sum(n) FROM s GROUP BY k ORDER BY 2 DESC"
COLOUR = re.compile(rb"\x1b\[[0-9;]*m")


@pytest.fixture
def run(tailrace):
    """Starts a script on a terminal, with a pipe for its input."""
    with contextlib.ExitStack() as stack:

        def start(sql, *flags, **settings):
            command = [tailrace.binary, "run", "-c", sql, *flags]
            return stack.enter_context(TerminalSession(command, tailrace.folder, stdin=subprocess.PIPE, **settings))

        yield start


def send(session, text):
    session.process.stdin.write(text.encode())
    session.process.stdin.flush()


def shown(session):
    """All lines, once the script has succeeded."""
    session.process.stdin.close()
    assert session.finish() == 0, session.text()
    return session.text().splitlines()


def cells(lines):
    return [[cell.strip() for cell in line.split("|")] for line in lines if "|" in line]


def wait_for_table(session, rows):
    session.wait_until(lambda: cells(session.lines())[1:] == rows, str(rows))


@pytest.mark.parametrize(
    ("text", "width"),
    [
        ("日本語", 6),
        ("e\u0301e\u0301", 2),
        ("\u1112\u1161\u11ab", 2),  # One Korean syllable, in three parts.
        ("👍🏽", 2),
        ("👨\u200d👩\u200d👧", 2),
        ("🇩🇪🇫🇷", 4),
        ("❤\ufe0f", 2),
        ("1\ufe0f\u20e3", 2),
    ],
)
def test_columns_are_aligned_by_the_width_on_the_screen(tailrace, text, width):
    lines = tailrace.run(f"SELECT '{text}' AS eight_ch, 1 AS n", "--format", "table").splitlines()
    assert lines[2] == f" {text}{' ' * (8 - width)} | 1"


def test_null_is_not_the_empty_string(run):
    assert cells(shown(run("SELECT NULL::TEXT AS a, '' AS b, 1 AS c")))[1] == ["NULL", "", "1"]


def test_the_widest_text_gives_way(run):
    sql = "SELECT repeat('日', 99) AS a, 'short and whole' AS b, 1234567890123456789 AS n, repeat('x', 99) AS c"
    lines = shown(run(sql, columns=80))
    a, b, n, c = cells(lines)[1]
    assert re.fullmatch("日+…", a) and re.fullmatch("x+…", c)
    assert (b, n) == ("short and whole", "1234567890123456789")
    assert len(lines) == 4 and len(lines[1]) == 80


def test_a_cut_keeps_characters_whole(run):
    session = run("SELECT repeat('👨\u200d👩\u200d👧', 50) AS a", columns=21)
    shown(session)
    assert (" " + "👨\u200d👩\u200d👧" * 9 + "…\r\n").encode() in session.raw


def test_columns_that_find_no_room_are_named(run):
    lines = shown(run("SELECT " + ", ".join(f"{10**17 + i} AS c{i}" for i in range(5)), columns=70))
    assert cells(lines)[1] == [str(10**17 + i) for i in range(3)]
    assert "2 columns hidden (c3, c4)" in lines[4] and "csv" in "".join(lines[4:])


def test_nothing_is_cut_without_a_terminal(tailrace):
    assert tailrace.run("SELECT repeat('x', 500), repeat('y', 500)", "--format", "table").count("x" * 500) == 1


@pytest.mark.parametrize(
    ("sql", "flags"),
    [
        ("SELECT * FROM 'in.csv'", []),
        ("SELECT * FROM 'in.csv'", ["--format", "csv"]),
        ("SELECT * FROM 'in.csv'", ["--format", "jsonl"]),
        ("COPY (SELECT * FROM 'in.csv') TO STDOUT", []),
        ("CREATE SINK o WITH (path = '-') AS SELECT * FROM 'in.csv'", []),
        ("SELECT v::INTEGER FROM 'in.csv'", []),
        ("CREATE VIEW w AS SELECT '\x1b[2J\x9b\u202e'; SHOW CREATE VIEW w", []),
    ],
)
def test_control_characters_never_reach_the_terminal(tailrace, run, sql, flags):
    tailrace.write("in.csv", "v,\x1b[2Jname,n\n\x1b[2J\x9b\u202e,b,1\n")
    session = run(sql, *flags)
    session.finish()
    assert "\\u202e" in session.text().replace("\n", "")
    assert not any(text.encode() in session.raw for text in ["\x1b[2J", "\x9b", "\u202e"])


def test_plans_and_definitions_are_plain_text(run):
    view = f"CREATE VIEW v AS\n  SELECT '{'x' * 100}' AS a"
    session = run(f"{view}; SHOW CREATE VIEW v; EXPLAIN SELECT * FROM v", columns=40)
    shown(session)
    assert session.raw.startswith(view.replace("\n", "\r\n").encode())
    assert session.raw.count(b"x" * 100) == 2 and "…" not in session.text()


def test_rows_of_a_pipe_show_at_once_and_stay_aligned(run):
    session = run(stream("k TEXT, n INTEGER", "-") + "SELECT * FROM s")
    send(session, "a,1\n")
    wait_for_table(session, [["a", "1"]])
    send(session, "much longer,2\n")
    session.wait_for("much longer")
    header, _, row, count = shown(session)[-4:]
    assert cells([header]) == [["k", "n"]] and header.index("|") == row.index("|") and count == "(2 rows)"


def test_a_rare_row_shows_although_the_engine_never_waits(run):
    sql = "CREATE STREAM p WITH (connector = 'nexmark', table = 'person'); SELECT 'found' FROM p WHERE id = 1001"
    run(sql).wait_for("found")


def test_an_updating_query_redraws_in_place(run):
    session = run(COUNTS + " LIMIT 2")
    send(session, "a,1\nb,2\n")
    wait_for_table(session, [["b", "2"], ["a", "1"]])
    send(session, "c,5\na,9\n")
    wait_for_table(session, [["a", "10"], ["c", "5"]])
    assert shown(session) == [" k | sum", "---+-----", " a |  10", " c |   5", "(2 rows)"]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT k FROM s GROUP BY k ORDER BY sum(n) DESC, k",
        "SELECT k FROM s GROUP BY k ORDER BY max(n) + sum(n), k DESC LIMIT 3 OFFSET 2",
        "SELECT n % 3, k FROM s ORDER BY k DESC, 1",
        "SELECT count(*), avg(n), min(k) FROM s",
        "SELECT k, rank() OVER (ORDER BY sum(n)) FROM s GROUP BY k ORDER BY 2, 1",
        "SELECT k, 1 FROM s WHERE n < 0 ORDER BY k",
    ],
)
def test_the_final_table_is_that_of_the_plain_query(tailrace, run, query):
    sql = stream("k TEXT, n INTEGER", "-") + query
    rows = "".join(f"k{i * 7 % 31},{i * i % 17}\n" for i in range(200))
    session = run(sql, "--batch-rows", 7, rows=10)
    send(session, rows)
    assert shown(session) == tailrace.run(sql, "--format", "table", stdin=rows.encode()).splitlines()


def test_a_redrawn_table_fits_the_window_and_follows_its_size(run):
    session = run(COUNTS, rows=10, columns=40)
    send(session, "".join(f"{'k' * 50}{i},{i}\n" for i in range(100)))
    session.wait_for("(5 of 100 rows so far)")
    assert not session.screen.history.top
    session.wait_for("rows/s")  # By then no step is left that would redraw it anyway.
    session.resize(20, 30)
    session.wait_for("(15 of 100 rows so far)")
    assert [row[1] for row in cells(session.text().splitlines())] == ["sum", *map(str, range(99, 84, -1))]
    assert len(cells(shown(session))) == 101


def test_a_notice_goes_above_a_redrawn_table(tailrace, run):
    sql = "CREATE STREAM gone (a TEXT) WITH (path = 'gone.csv', follow = true);"
    sql += "CREATE SINK o WITH (path = 'o.csv') AS SELECT * FROM gone;"
    sql += "CREATE STREAM s (k TEXT) WITH (path = 'in.csv', follow = true); SELECT k, count(*) FROM s GROUP BY k"
    tailrace.write("in.csv", "k\na\n")
    session = run(sql, columns=120)
    session.wait_for("no such file")
    with (tailrace.folder / "in.csv").open("a") as file:
        file.write("a\n")
    wait_for_table(session, [["a", "2"]])
    assert session.text().index("no such file") < session.text().index("count")


def test_the_last_state_stays_after_ctrl_c(run):
    sql = "CREATE STREAM b WITH (connector = 'nexmark'); SELECT 'all' AS bids, count(*) FROM b"
    session = run(sql)
    session.wait_for("rows/s")
    session.type(CTRL_C)
    assert session.finish() == 0
    lines = session.text().splitlines()
    assert len(lines) == 4 and int(cells(lines)[1][1]) > 0 and lines[-1] == "(1 row so far)"
    assert session.screen.cursor.y == 4


def test_the_prompt_comes_back_below_a_cancelled_table(tailrace):
    with TerminalSession([tailrace.binary], tailrace.folder) as session:
        session.wait_for("tailrace>")
        session.type("CREATE STREAM b WITH (connector = 'nexmark', rate = 10); SELECT count(*) FROM b;" + ENTER)
        session.wait_for("rows/s")
        session.type(CTRL_C)
        session.wait_until(lambda: session.cursor_line() == "tailrace>")
        assert session.text().count("(1 row so far)") == 1 and "rows/s" not in session.text()


def test_a_dumb_terminal_gets_no_control_sequences(run):
    session = run(COUNTS, env={"TERM": "dumb"})
    send(session, "a,1\n")
    session.wait_for("until its input ends")
    assert cells(shown(session))[1] == ["a", "1"]
    assert b"\x1b" not in session.raw


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False)])
@pytest.mark.parametrize("sql", ["SELECT NULL", "DROP VIEW IF EXISTS v", "SELECT nothing"])
def test_colour(run, sql, env, coloured):
    session = run(sql, env=env)
    session.finish()
    assert bool(COLOUR.search(session.raw)) == coloured


def test_progress_makes_way_for_rows_and_goes_at_the_end(run):
    timed = stream("ts TIMESTAMP, WATERMARK FOR ts AS ts", "-")
    session = run(timed + "SELECT ts FROM s ORDER BY ts", "--format", "csv")
    send(session, "2024-01-01 00:00:01\n")
    session.wait_until(lambda: re.search("20 B  1 row  .* rows/s  watermark 2024-01-01 00:00:01", session.text()))
    lines = shown(session)
    assert lines[0] == "ts" and lines[-1] == "2024-01-01 00:00:01" and "rows/s" not in session.text()


def test_progress_in_a_packed_file_goes_by_the_packed_bytes(tailrace, run):
    packed = gzip.compress(b"1\n" * 100_000)
    tailrace.write("in.csv.gz", packed)
    sql = "CREATE STREAM s (n INTEGER) WITH (path = 'in.csv.gz', rate = 100); SELECT sum(n) FROM s"
    session = run(sql, stdout=subprocess.DEVNULL)
    session.wait_until(lambda: re.fullmatch(rf"\d%  \d+ B of {len(packed)} B  .* rows/s  \d+ .* left", session.text()))
    session.type(CTRL_C)
    assert session.finish() == 0 and session.text() == ""
