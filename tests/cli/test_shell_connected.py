"""The shell as a server's client."""

import signal
import socket
import subprocess

import pytest
from shell_session import ShellSession, paste
from terminal_session import CTRL_C, ENTER, TAB

from tests.server.serving import Server

SLOW = "SELECT count(*) FROM generate_series(1, 1000000) a(x), generate_series(1, 1000000) b(y) WHERE x % y < 0;"
SCRIPT = r"""
CREATE TABLE fares (taxi INTEGER PRIMARY KEY, fare DECIMAL(6,2), note TEXT);
INSERT INTO fares VALUES (1, 7.5, ''), (2, NULL, 'é, "q"') RETURNING taxi;
CREATE MATERIALIZED VIEW takings AS
    SELECT sum(fare) AS total FROM fares;
CREATE FUNCTION euros(d DECIMAL(6,2)) RETURNS DOUBLE RETURN d * 0.9;
SET TIME ZONE 'Asia/Kolkata';
SELECT *, taxi = 1 AS first, 0.1::real AS r, ARRAY[fare, 1] AS list, ARRAY[true] AS flags, '{"a": [1]}'::jsonb AS doc,
    TIMESTAMPTZ '2024-01-01 00:00Z' AS at, INTERVAL '1 day 2 s' AS span, '\x00'::bytea AS bytes, NULL AS nothing
    FROM fares;
SELECT * FROM fares WHERE taxi > 2;
EXPLAIN SELECT total + 1 FROM takings;
COPY fares TO STDOUT (FORMAT csv);
DROP TABLE IF EXISTS nowhere;
SELECT 'é',
    'ü', fair FROM fares;
BEGIN; DELETE FROM fares; SELECT 1 / 0; SELECT 1; COMMIT;
\d
\dm t*
\d fares
\d euros
\d+ takings
\df
\df octet*
DROP TABLE fares CASCADE;
DROP FUNCTION euros;
"""


@pytest.fixture(scope="module")
def address():
    with Server() as server:
        yield f"127.0.0.1:{server.port}"


@pytest.fixture(autouse=True)
def without_libpq_variables(monkeypatch):
    for name in ("PGHOSTADDR", "PGUSER", "PGPASSWORD", "PGSERVICE", "PGSSLMODE", "PGOPTIONS", "PGTZ"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("format", ["table", "csv", "jsonl"])
def test_it_prints_what_a_shell_with_its_own_engine_does(tailrace, format):
    with Server() as server:
        remote = tailrace.call("--connect", f"127.0.0.1:{server.port}", "--format", format, stdin=SCRIPT.encode())
    local = tailrace.call("--format", format, stdin=SCRIPT.encode())
    assert local.stderr.count("ERROR") == 3
    assert (remote.stdout, remote.stderr, remote.returncode) == (local.stdout, local.stderr, 1)


def test_a_result_of_many_batches(tailrace, address):
    done = tailrace.call("--connect", address, stdin=b"SELECT n FROM generate_series(1, 20001) g(n) ORDER BY n")
    assert done.stdout.split() == ["n", *map(str, range(1, 20002))]


def test_it_goes_on_after_a_time_out_or_a_copy_from_standard_input(tailrace, address):
    script = f"CREATE TABLE t (n INTEGER); COPY t FROM STDIN; SET statement_timeout = 200; {SLOW} "
    done = tailrace.call("--connect", address, stdin=f"{script} RESET statement_timeout; SELECT 1 AS one;".encode())
    assert (done.stdout, done.returncode) == ("one\n1\n", 1)
    assert "standard input is read by the shell" in done.stderr and "ERROR 57014" in done.stderr


def test_the_prompt_completion_and_cancelling(shell, tailrace, address):
    s = shell("--connect", f"postgresql://someone@{address}/anything")
    s.ask("CREATE TABLE zones (zone_id INTEGER); INSERT INTO zones VALUES (1);")
    s.type("SELECT zone_" + TAB)
    s.expect_entry("tailrace> SELECT zone_id")
    s.type(" FROM zo" + TAB)
    s.expect_entry("tailrace> SELECT zone_id FROM zones")
    assert s.press(";" + ENTER) == ["zone_id", "1"]

    s.type(paste("SUBSCRIBE zones;") + ENTER)
    s.wait_for(",1,1")
    tailrace.call("--connect", address, stdin=b"DELETE FROM zones")
    s.wait_for(",-1,1")
    s.cancel()

    s.ask("BEGIN;")
    assert s.cursor_line() == "tailrace*>"
    s.type(paste(f"SELECT 'begun' || '!' AS a; {SLOW}") + ENTER)
    s.wait_for("begun!")
    s.wait_until(s.is_asleep, "the wait for the answer")
    s.cancel()
    s.type(f"ROLLBACK; SELECT zo{TAB}")
    s.expect_entry("tailrace!> ROLLBACK; SELECT zone")
    s.press(CTRL_C)
    s.ask("ROLLBACK;")
    assert s.cursor_line() == "tailrace>"


@pytest.mark.parametrize("form", ["{};", "COPY ({}) TO STDOUT;"])
def test_ctrl_c_drops_the_rows_that_are_on_their_way(shell, address, form):
    s = shell("--connect", address)
    s.type(paste(form.format("SELECT 'row ' || n FROM generate_series(1, 40000) g(n) ORDER BY n")) + ENTER)
    s.wait_until(lambda: b"row 1\r" in s.raw, "the first row")
    s.press(CTRL_C)
    assert b"row 20000" not in s.raw
    assert s.ask("SELECT 1 AS one;")[-2:] == ["one", "1"]


@pytest.mark.parametrize("end", ["the reader leaves", "a signal"])
def test_a_piped_subscription_ends_quietly(tailrace, address, end):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([tailrace.binary, "--connect", address], **pipes) as process:
        process.stdin.write(b"SUBSCRIBE (SELECT * FROM generate_series(1, 50000) g(n));\n")
        process.stdin.close()
        assert process.stdout.readline() == b"step,diff,n\n"
        if end == "a signal":
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert b"ERROR" not in process.stderr.read() and process.wait(60) == 0


def test_passwords_and_a_server_that_goes_away(shell, tailrace, monkeypatch):
    with Server(env={"TAILRACE_PASSWORD": "open sesame"}) as server:
        flags = ["shell", "--connect", f"127.0.0.1:{server.port}"]
        with ShellSession([tailrace.binary, *flags, "--format", "csv"], tailrace.folder) as s:
            s.wait_for("Password for tailrace:")
            s.press("open sesame" + ENTER)
            assert s.ask("SELECT 1 AS one;") == ["one", "1"] and "sesame" not in s.text()

            for password, output, status in [("open sesame", "one\n1\n", 0), ("wrong", "", 1), ("", "", 1)]:
                monkeypatch.setenv("PGPASSWORD", password)
                done = tailrace.call(*flags, stdin=b"SELECT 1 AS one")
                assert (done.stdout, done.returncode, "password" in done.stderr) == (output, status, status == 1)

            server.stop()
            s.type("SELECT 2;" + ENTER)
            s.wait_for("ERROR 57P01")
            assert s.process.wait(60) == 1


def test_a_server_that_dies_during_a_subscription(tailrace):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with (
        Server() as server,
        subprocess.Popen([tailrace.binary, "--connect", f"127.0.0.1:{server.port}"], **pipes) as process,
    ):
        process.stdin.write(b"CREATE TABLE t AS SELECT 1 AS n; SUBSCRIBE t; SELECT 2;\n")
        process.stdin.close()
        header = process.stdout.readline()
        server.kill()
        errors = process.stderr.read()
        assert (header, process.wait(60)) == (b"step,diff,n\n", 1)
        assert errors.count(b"ERROR") == 1 and b"ERROR 08006" in errors


def test_wrong_usage_and_a_port_where_nobody_listens(tailrace):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        done = tailrace.call("--connect", address)
        assert done.returncode == 1 and "ERROR 08001" in done.stderr and "Connection refused" in done.stderr
        done = tailrace.call("shell", "--connect", address, "--data", "folder")
        assert done.returncode == 2 and "--data excludes --connect" in done.stderr
