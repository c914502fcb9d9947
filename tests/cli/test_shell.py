"""The prompt: editing, history, completion, commands, and the terminal that it leaves behind."""

import os
import random
import signal
import stat
import termios

import pytest
from shell_session import ShellSession, paste
from terminal_session import BACKSPACE, CTRL_A, CTRL_C, CTRL_D, CTRL_R, CTRL_Z, DOWN, ENTER, LEFT, TAB, UP

OBJECTS = """
CREATE TABLE fares (taxi_id INTEGER, fare DECIMAL(6,2), "Pick Up" TEXT);
CREATE STREAM trips (trip_id INTEGER, miles DOUBLE);
CREATE VIEW long_trips AS SELECT * FROM trips WHERE miles > 10;
CREATE MATERIALIZED VIEW takings AS SELECT sum(fare) AS total FROM fares;
CREATE SINK archive WITH (path = 'archive.csv') AS SELECT * FROM trips;
CREATE FUNCTION euros(d DOUBLE) RETURNS DOUBLE RETURN d * 0.9;"""


def test_a_statement_ends_at_a_semicolon_outside_quotes_comments_and_parentheses(shell):
    s = shell()
    s.type("SELECT 'a;\rb' /* ;\r")
    s.expect_entry("tailrace> SELECT 'a;", "    '...> b' /* ;", "    *...>")
    s.type('*/ || (\r$$;$$) -- ;\rAS "x;"')
    s.expect_entry("    (...> $$;$$) -- ;", '     ...> AS "x;"')
    assert s.press(";\r")[-3:] == ["x;", '"a;', 'b;"']


def test_a_statement_of_several_lines_is_recalled_and_edited_whole(shell):
    s = shell()
    assert s.press("SELECT 1\r+ 20\rAS n;\r") == ["n", "21"]
    s.type(UP)
    s.expect_entry("tailrace> SELECT 1", "     ...> + 20", "     ...> AS n;")
    assert s.press(UP + "0" + UP + CTRL_A + "/**/" + DOWN + BACKSPACE + "3" + ENTER)[-2:] == ["n", "231"]


@pytest.mark.parametrize("marked", [True, False])
def test_pasted_text_with_tabs_and_several_statements(shell, marked):
    s = shell()
    text = "SELECT\t1 AS a;\nSELECT\n\t'x\ty' = E'x\\ty'\tAS b; SELECT 3 AS c;\n"
    s.type(paste(text) + ENTER if marked else text.replace("\n", "\r"))
    s.wait_for("a\n1\n")
    s.wait_for("b\ntrue\nc\n3\n")


@pytest.mark.parametrize("marked", [True, False])
def test_an_entry_taller_than_the_screen(shell, marked):
    s = shell(rows=10, columns=40)
    rows = ",\n".join(f"({n}, '{'日本語' * (n % 9)}')" for n in range(300))
    text = f"SELECT sum(n) AS s FROM (VALUES {rows}\n) AS v(n, t)"
    s.type(paste(text) if marked else text.replace("\n", "\r"))
    s.wait_until(lambda: s.cursor_line().endswith("v(n, t)"))
    s.type(UP * 300)
    s.wait_until(lambda: s.lines()[0].startswith("tailrace> SELECT sum(n)"))
    assert s.press(DOWN * 300 + "\x05;" + ENTER)[-2:] == ["s", str(sum(range(300)))]


@pytest.mark.parametrize("language", ["C", "C.UTF-8"])
def test_wide_characters(shell, language):
    s = shell(columns=21, env={"LANG": language})
    s.type("SELECT 'é日本語' AS t;" + LEFT * 8)
    s.wait_until(lambda: s.lines()[-2:] == ["tailrace> SELECT 'é日", "本語' AS t;"] and s.screen.cursor.x == 2)
    s.type(LEFT * 2 + "x")  # The next one no longer fits the row.
    s.expect_entry("tailrace> SELECT 'éx", "日本語' AS t;")
    assert s.press(BACKSPACE * 2 + "ü" + ENTER)[-2:] == ["t", "ü日本語"]


def test_keys_without_a_meaning_and_bytes_that_are_no_text(shell):
    s = shell()
    assert s.press(b"SELECT \x1b[15~\x1b[1;2Q'\xef\xbf\xbd\x00' AS t;\r") == ["t", "\ufffd"]
    for entry in [b"SELECT '\xff';\r", b"\x1b[200~SELECT '\xff';\x1b[201~\r"]:
        assert 'invalid byte sequence for encoding "UTF8": 0xff' in s.press(entry)[0]


def test_it_survives_any_keys(shell):
    keys = [
        UP,
        DOWN,
        LEFT,
        TAB,
        ENTER,
        BACKSPACE,
        paste("a\n\tb\a" * 9),
        "\x1b\r",
        "\x1b[3~",
        "\x1bb",
        "\x1bd",
        "\x1bk",
    ]
    keys += ["'", '"', "(", "/*", "$$", ";", ".", "日本", "e\u0301", "sel", " from ", "\\d"]
    keys += [chr(ord(letter) - 64) for letter in "ABEFGHKLNOPRTUVWXY"]
    keys += ["\x1b" + key for key in "cflnpuwx2\x7f\x1f"]
    s = shell(rows=6, columns=21)
    for seed in range(20):
        s.type("".join(random.Random(seed).choices(keys, k=100)))
        # A search or a half-typed command may swallow the mark, so it is pasted until it shows.
        s.wait_until(lambda n=seed: s.type(paste(f"<{n}>")) or f"<{n}>".encode() in s.raw.replace(b"\r\n", b""))
        s.press(CTRL_C)
    assert s.ask("SELECT 1 AS n;")[-2:] == ["n", "1"]


def test_ctrl_c_clears_a_half_typed_statement(shell):
    s = shell()
    s.type("SELECT 'open\rstill")
    s.expect_entry("    '...> still")
    assert s.press(CTRL_C) == []
    assert s.ask("SELECT 1 AS n;") == ["n", "1"]


def test_an_error_shows_its_line_and_the_shell_goes_on(shell):
    s = shell()
    assert s.ask("SELECT 1,\n  nothing;")[:3] == [
        'ERROR 42703: column "nothing" does not exist',
        "LINE 2:   nothing;",
        "          ^",
    ]
    assert s.ask("SELECT 1x; SELECT 2 AS n;")[-2:] == ["n", "2"]


def test_the_prompt_shows_the_state_of_a_transaction(shell):
    s = shell()
    for entry, prompt in [("BEGIN;", "tailrace*>"), ("SELEC;", "tailrace!>"), ("ROLLBACK;", "tailrace>")]:
        s.ask(entry)
        assert s.cursor_line() == prompt


def test_history_outlives_the_shell_and_is_private(shell, tmp_path):
    first, second = shell(), shell()
    first.ask("SELECT E'a\\\\n'\nAS one;")
    second.ask("SELECT 2 AS two;")
    for secret in ["password = 'hunter2'", "url = 'postgres://me:hunter2@db/x'", "password = '${PASSWORD}'"]:
        first.ask(f"CREATE STREAM s (a INT) WITH ({secret});")
    file = tmp_path / ".local/state/tailrace/history"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "hunter2" not in file.read_text() and "${PASSWORD}" in file.read_text()
    third = shell()
    assert third.press(UP * 3 + ENTER) == ["one", "a\\n"]
    assert third.press(CTRL_R + "two" + LEFT + ENTER) == ["two", "2"]


@pytest.mark.parametrize(
    ("variable", "value", "file"),
    [("TAILRACE_HISTORY", "h", "h"), ("XDG_STATE_HOME", "x", "x/tailrace/history"), ("TAILRACE_HISTORY", "f/h", None)],
)
def test_where_history_goes(shell, tmp_path, variable, value, file):
    (tmp_path / "f").write_text("not a folder")
    s = shell(env={variable: str(tmp_path / value)})
    assert s.ask("SELECT 1 AS n;") == s.press(UP + ENTER) == ["n", "1"]
    assert not (tmp_path / ".local").exists()
    assert file is None or (tmp_path / file).read_text() == "SELECT 1 AS n;\n"


def test_a_long_history_is_cut_down(shell, tmp_path):
    file = tmp_path / "h"
    file.write_text("".join(f"SELECT {n} AS n;\n" for n in range(12000)))
    assert shell(env={"TAILRACE_HISTORY": str(file)}).press(UP + ENTER) == ["n", "11999"]
    assert len(file.read_text().splitlines()) == 5000


def test_completion(shell, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/it's.csv").write_text("vendor,passengers\n1,2\n")
    s = shell()
    s.ask(OBJECTS)
    for typed, after, completed in [
        ("sel", "", "select"),
        ("CREATE MATER", "", "CREATE MATERIALIZED"),
        ("SELECT * FROM fa", "", "SELECT * FROM fares"),
        ("SELECT 1; SELECT taxi", "", "SELECT 1; SELECT taxi_id"),
        ("SELECT t.", " FROM takings t", "SELECT t.total FROM takings t"),
        ("SELECT pic", " FROM fares", 'SELECT "Pick Up" FROM fares'),
        ("SELECT date_tr", "", "SELECT date_trunc("),
        ("SELECT string_a", "", "SELECT string_agg("),
        ("SELECT eur", "", "SELECT euros("),
        ("SELECT * FROM 'da", "", "SELECT * FROM 'data/"),
        ("SELECT * FROM 'data/i", "", "SELECT * FROM 'data/it''s.csv'"),
        ("SELECT passe", " FROM 'data/it''s.csv'", "SELECT passengers FROM 'data/it''s.csv'"),
        ("\\tim", "", "\\timing"),
        ("\\d long", "", "\\d long_trips"),
        ("\\format js", "", "\\format jsonl"),
        ("\\i da", "", "\\i data/"),
    ]:
        s.type(typed + after + LEFT * len(after) + TAB)
        s.expect_entry("tailrace> " + completed)
        s.press(CTRL_C)
    s.type("SELECT * FROM t" + TAB)
    s.expect_entry("tailrace> SELECT * FROM t", "takings  trips", "tailrace> SELECT * FROM t")


def test_commands_that_describe(shell):
    s = shell()
    s.ask(OBJECTS)
    assert len(s.ask("\\d")) == 7
    for command, row in [
        ("\\dt", "fares,table"),
        ("\\ds", "trips,stream"),
        ("\\dv", "long_trips,view"),
        ("\\dm;", "takings,materialized view"),
        ("\\dk", "archive,sink"),
        ("\\d LONG*", "long_trips,view"),
    ]:
        assert s.ask(command) == ["name,kind", row]
    assert s.ask("\\d trips") == s.ask("DESCRIBE trips;")
    assert s.ask("\\d archive") == s.ask("\\d+ archive") == s.ask("SHOW CREATE archive;")
    assert s.ask("\\df octet_l*")[1].startswith("octet_length,")
    assert s.ask("\\d trip") == ['ERROR 42P01: relation "trip" does not exist', 'HINT: Did you mean "trips"?']
    assert s.ask("\\x")[0] == "ERROR 42601: there is no command \\x"
    assert s.ask("help") == s.ask("\\?") != []


def test_format_timing_and_include(shell, tailrace):
    tailrace.write("a b.sql", "\\format jsonl\nSELECT 1 AS n;\n\nSELECT nothing;\n\\i a b.sql\nSELECT 2 AS n")
    s = shell()
    said = s.ask("\\i a b.sql")
    assert [line for line in said if line.startswith("{")] == ['{"n":1}', '{"n":2}']
    assert "a b.sql:4: SELECT nothing;" in said and "includes itself" in "".join(said)
    assert s.ask("\\timing") == ["Timing is on."]
    assert s.ask("SELECT 3 AS n;")[-1].startswith("Time: ")


def test_a_command_in_the_middle_of_a_statement_leaves_it_to_be_finished(shell):
    s = shell()
    s.type("SELECT 1\r\\format jsonl\r")
    s.expect_entry("The format is jsonl.", "tailrace> SELECT 1", "     ...>")
    assert s.press("AS n;\r")[-1] == '{"n":1}'


@pytest.mark.parametrize("keys", ["\\q\r", "quit\r", "EXIT;\r", CTRL_D, "SELECT (\r\\q\r"])
def test_ways_to_quit(shell, keys):
    s = shell()
    s.ask("SELECT 1 / 0;")
    s.type(keys)
    assert s.finish() == 0
    assert s.modes() == s.first_modes


@pytest.mark.parametrize("busy", [False, True])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_it_and_restores_the_terminal(shell, number, busy):
    s = shell()
    if busy:
        s.keep_busy("SELECT count(*) FROM generate_series(1, 1000000000000);")
    assert s.modes() != s.first_modes
    s.process.send_signal(number)
    assert s.finish() == 0
    assert s.modes() == s.first_modes
    assert s.raw.rfind(b"\x1b[?2004l") > s.raw.rfind(b"\x1b[?2004h")


def test_ctrl_z_and_fg(tailrace):
    # Unlike bash, dash leaves the modes of the terminal as a stopped job has set them.
    with ShellSession(["dash", "-i"], tailrace.folder, env={"PS1": "sh> ", "ENV": None}) as s:
        s.wait_for("sh>")
        s.type(f"{tailrace.binary} --format csv\r")
        s.wait_for_prompt()
        s.type("SELECT 4")
        s.expect_entry("tailrace> SELECT 4")
        s.type(CTRL_Z)
        s.expect_entry("sh>")
        assert s.modes() == s.first_modes
        s.type("fg\r")
        s.expect_entry("tailrace> SELECT 4")
        assert not s.modes()[3] & termios.ICANON
        assert s.press("2 AS n;\r") == ["n", "42"]
        s.type(CTRL_D)
        s.expect_entry("sh>")


def test_the_entry_is_drawn_again_when_the_window_changes(shell):
    s = shell(columns=40)
    s.type("SELECT 1234567890 AS number;")
    s.expect_entry("tailrace> SELECT 1234567890 AS number;")
    s.resize(24, 20)
    s.expect_entry("tailrace> SELECT 123", "4567890 AS number;")
    assert s.press(ENTER)[-2:] == ["number", "1234567890"]


@pytest.mark.parametrize("term", ["dumb", None])
def test_a_dumb_terminal_gets_prompts_and_no_control_sequences(tailrace, term):
    with ShellSession([tailrace.binary, "--format", "csv"], tailrace.folder, env={"TERM": term}) as s:
        s.expect_entry("tailrace>")
        s.type("SELECT 1\r")
        s.expect_entry("     ...>")
        s.type("AS n;\r")
        s.expect_entry("n", "1", "tailrace>")
        s.type(CTRL_D)
        assert s.finish() == 0 and b"\x1b" not in s.raw


def test_a_line_that_a_dumb_terminal_has_cut_does_not_run(tailrace):
    with ShellSession([tailrace.binary, "--format", "csv"], tailrace.folder, env={"TERM": "dumb"}) as s:
        s.expect_entry("tailrace>")
        s.type("SELECT 6 * 7" + " " * 5000 + "WHERE false\r")
        s.wait_for("cuts lines at 4095 bytes")
        s.type(";SELECT 1 AS n;\r")
        s.expect_entry("n", "1", "tailrace>")
        assert "42" not in s.lines()


def test_ctrl_d_before_the_first_prompt_ends_the_shell(tailrace):
    os.mkfifo(tailrace.folder / "go")
    with ShellSession(["sh", "-c", 'cat go; exec "$0" --format csv', tailrace.binary], tailrace.folder) as s:
        s.type("SELECT 6 * 7;\n" + CTRL_D)
        s.wait_for("SELECT")
        tailrace.write("go", "")
        assert s.finish() == 0 and "42" in s.lines()


@pytest.mark.parametrize("layout", ["csv", "table"])
def test_ctrl_c_stops_the_printing_of_a_large_result(shell, layout):
    s = shell()
    s.ask(f"\\format {layout}")
    s.type("SELECT 'row ' || n AS t FROM generate_series(1, 60000) AS g (n);\r")
    s.wait_for("row 1")
    s.cancel()
    assert b"row 30000" not in s.raw


def test_ctrl_c_cancels_the_wait_for_the_reader_of_a_named_pipe(shell, tmp_path):
    os.mkfifo(tmp_path / "out")
    s = shell()
    s.type("COPY (SELECT 1) TO 'out';\r")
    s.wait_until(lambda: s.screen.cursor.x == 0 and s.is_asleep(), "the statement to block")
    s.cancel()


def test_redirected_results_have_no_prompt_among_them(shell, tmp_path):
    with (tmp_path / "out").open("w") as out:
        assert shell(stdout=out).ask("SELECT 1 AS n;") == []
    assert (tmp_path / "out").read_text() == "n\n1\n"
