"""Runs that go on from a data folder. What a script must give is what it gives in one run without a folder."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

DATA = ("--data", "d")
HOLD = (*DATA, "--at-end", "hold")
JOB = """CREATE STREAM s (k TEXT, ts TIMESTAMP, n INT, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND)
WITH (path = 'in*.csv');
CREATE SINK sums WITH (path = 'sums.csv') AS
SELECT window_start, k, sum(n) FROM TUMBLE(s, ts, INTERVAL '10' SECOND) GROUP BY window_start, k;
CREATE MATERIALIZED VIEW totals AS SELECT k, count(*) AS n FROM s GROUP BY k;"""


def at(second):
    return f"2024-01-01 00:{second // 60:02}:{second % 60:02}"


def rows(first, end):
    return "".join(f"k{i % 3},{at(i)},{i * 7 % 11}\n" for i in range(first, end))


def lines(tailrace, name):
    return sorted((tailrace.folder / name).read_text().splitlines())


def append(tailrace, name, text):
    with open(tailrace.folder / name, "a") as file:
        file.write(text)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_finished_script_adds_nothing(tailrace):
    tailrace.write("in.csv", "k,ts,n\n" + rows(0, 100))
    tailrace.run(JOB)
    expected = lines(tailrace, "sums.csv")
    for _ in range(3):
        tailrace.run(JOB, *DATA)
        assert lines(tailrace, "sums.csv") == expected


def test_hold_reads_only_what_is_new_and_close_ends_the_windows(tailrace):
    tailrace.write("in1.csv", "k,ts,n\n" + rows(0, 33))
    tailrace.run(JOB, *HOLD)
    assert {line.split(",")[0] for line in lines(tailrace, "sums.csv")} == {"window_start", at(0), at(10)}
    append(tailrace, "in1.csv", rows(33, 58) + f"k1,{at(58)},")  # Its writer is in the middle of a line.
    tailrace.run(JOB, *HOLD, "--threads", 3)
    append(tailrace, "in1.csv", "4\n")
    tailrace.write("in2.csv", "k,ts,n\n" + rows(59, 90))
    tailrace.run(JOB, *HOLD, "--batch-rows", 7)
    assert tailrace.run("SELECT sum(n) FROM totals", *DATA) == "sum\n90\n"  # A look closes nothing.
    append(tailrace, "in2.csv", rows(90, 95))
    tailrace.run(JOB, *DATA)
    resumed = lines(tailrace, "sums.csv")
    tailrace.run(JOB)
    assert resumed == lines(tailrace, "sums.csv")


def test_rows_after_a_close_get_a_notice(tailrace):
    tailrace.write("in.csv", "k,ts,n\n" + rows(0, 20))
    tailrace.run(JOB, *DATA)
    append(tailrace, "in.csv", rows(20, 30))
    assert "what was added since is not read" in tailrace.call("run", "-c", JOB, *DATA).stderr


@pytest.mark.parametrize("text", [rows(1, 41), rows(0, 10)], ids=["replaced", "shortened"])
def test_a_changed_source_is_noticed(tailrace, text):
    tailrace.write("in.csv", "k,ts,n\n" + rows(0, 30))
    tailrace.run(JOB, *HOLD)
    before = lines(tailrace, "sums.csv")
    tailrace.write("in.csv", "k,ts,n\n" + text)
    assert "in.csv" in tailrace.fail(JOB, *HOLD)
    assert lines(tailrace, "sums.csv") == before
    tailrace.run("DROP STREAM s CASCADE", *DATA)


def test_a_bad_row_can_be_skipped_after_it_has_stopped_the_run(tailrace):
    tailrace.write("in.csv", "k,ts,n\n" + rows(0, 40) + f"k1,{at(40)},many\n" + rows(41, 60))
    lenient = JOB.replace("'in*.csv'", "'in*.csv', on_error = 'skip'")
    for _ in range(2):
        assert "in.csv line 42" in tailrace.fail(JOB, *DATA, "--batch-rows", 8)
    tailrace.run(lenient, *DATA)
    assert tailrace.run("SELECT position FROM tailrace.rejected", *DATA) == "position\nin.csv line 42\n"
    resumed = lines(tailrace, "sums.csv")
    tailrace.run(lenient)
    assert resumed == lines(tailrace, "sums.csv")


@pytest.mark.parametrize(("flags", "first"), [((), 0), (("--skip-replay",), 41)])
def test_skipping_the_replay_leaves_a_gap(tailrace, flags, first):
    tailrace.write("in.csv", "n\n" + "".join("many\n" if n == 40 else f"{n}\n" for n in range(60)))
    job = """CREATE STREAM s (n INT) WITH (path = 'in.csv', on_error = '{}');
             CREATE MATERIALIZED VIEW v AS SELECT min(n), count(*) FROM s; TABLE v"""
    tailrace.fail(job.format("fail"), *DATA, "--batch-rows", 8, "--checkpoint-interval", "1 hour")
    kept = [n for n in range(first, 60) if n != 40]
    assert tailrace.run(job.format("skip"), *DATA, *flags) == f"min,count\n{first},{len(kept)}\n"


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE t (n INT); INSERT INTO t VALUES (1); INSERT INTO t VALUES (1); UPDATE t SET n = n * 3",
        "DROP TABLE IF EXISTS t; CREATE TABLE t (n INT); BEGIN; INSERT INTO t VALUES (2), (4); COMMIT",
        """CREATE TABLE t (n TEXT); CREATE VIEW v AS TABLE t; INSERT INTO t VALUES ('x'); DROP TABLE t CASCADE;
        CREATE TABLE t (n INT); INSERT INTO t VALUES (6); CREATE INDEX ON t (n)""",
        """CREATE TABLE u (n INT); INSERT INTO u VALUES (5); CREATE MATERIALIZED VIEW t AS TABLE u;
        CREATE OR REPLACE MATERIALIZED VIEW t AS SELECT n + 1 AS n FROM u""",
        "CREATE TABLE u AS SELECT 3 AS n; CREATE TABLE t AS SELECT n * 2 AS n FROM u; DROP TABLE u",
    ],
)
def test_a_script_is_not_repeated(tailrace, script):
    for _ in range(3):
        assert tailrace.run(script + "; SELECT sum(n) FROM t", *DATA) == "sum\n6\n"


def test_a_script_goes_on_after_the_statement_that_failed(tailrace):
    script = "CREATE TABLE t (n INT); INSERT INTO t VALUES (1); COPY t FROM 'more.csv'; SELECT sum(n) FROM t"
    assert "more.csv" in tailrace.fail(script, *DATA)
    tailrace.write("more.csv", "10\n")
    assert tailrace.run(script, *DATA) == "sum\n11\n"


def test_definitions_need_neither_their_files_nor_their_settings_again(tailrace):
    tailrace.write("zones.csv", "id,at\n1,2024-06-01 12:00:00+00\n")
    tailrace.run(
        """SET timezone = 'Asia/Tokyo'; CREATE TABLE zones WITH (path = 'zones.csv'); CREATE TABLE picks (id INT);
        CREATE MATERIALIZED VIEW v AS SELECT extract(hour FROM at) AS h FROM picks JOIN zones USING (id)""",
        *DATA,
    )
    (tailrace.folder / "zones.csv").unlink()
    assert tailrace.run("INSERT INTO picks VALUES (1); TABLE v", *DATA) == "h\n21\n"


def test_a_stream_stays_open_unless_a_window_needs_its_end(tailrace):
    tailrace.run(
        """CREATE STREAM s (ts TIMESTAMP, WATERMARK FOR ts AS ts);
        CREATE MATERIALIZED VIEW n AS SELECT count(*) FROM s;
        INSERT INTO s VALUES ('2024-01-01')""",
        *DATA,
    )
    assert tailrace.run("INSERT INTO s VALUES ('2024-01-02'); TABLE n", *DATA) == "count\n2\n"
    tailrace.run(
        """CREATE SINK w WITH (path = 'w.csv') AS
        SELECT count(*) FROM TUMBLE(s, ts, INTERVAL '10' SECOND) GROUP BY window_start;
        INSERT INTO s VALUES ('2024-01-03')""",
        *DATA,
    )
    assert lines(tailrace, "w.csv") == ["1", "count"]
    assert '"w" would miss these rows' in tailrace.fail("INSERT INTO s VALUES ('2024-01-04')", *DATA)
    assert tailrace.run("DROP SINK w; INSERT INTO s VALUES ('2024-01-04'); TABLE n", *DATA) == "count\n4\n"


PIPED = """CREATE STREAM s (n INT) WITH (path = '-', format = 'csv', header = false);
CREATE MATERIALIZED VIEW total AS SELECT sum(n) FROM s;
CREATE SINK echo WITH (path = '-', header = false) AS TABLE s"""


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_rows_of_a_pipe_that_have_come_out_are_kept(tailrace, stop):
    process = tailrace.start(PIPED, *DATA)
    process.stdin.write(b"1\n20\n")
    assert [process.stdout.readline() for _ in range(2)] == [b"1\n", b"20\n"]
    assert "in use by another process" in tailrace.fail("SELECT 1", *DATA)
    process.send_signal(stop)
    process.wait()
    assert tailrace.run("TABLE total", *DATA).endswith("sum\n21\n")
    assert tailrace.run(PIPED + "; TABLE total", *DATA, stdin=b"300\n").count("321") == 1
    process.communicate()


def test_the_shell_acknowledges_only_what_is_durable(tailrace):
    pipe = subprocess.PIPE
    shell = subprocess.Popen([tailrace.binary, *DATA], cwd=tailrace.folder, stdin=pipe, stdout=pipe, bufsize=0)
    shell.stdin.write(b"CREATE TABLE t (n INT); INSERT INTO t VALUES (7) RETURNING n;\n")
    assert [shell.stdout.readline() for _ in range(2)] == [b"n\n", b"7\n"]
    shell.stdin.write(b"BEGIN; INSERT INTO t VALUES (8) RETURNING n;\n")
    assert [shell.stdout.readline() for _ in range(2)] == [b"n\n", b"8\n"]
    shell.kill()
    shell.communicate()
    assert tailrace.run("TABLE t", *DATA) == "n\n7\n"


def test_a_backup_is_a_data_folder(tailrace):
    tailrace.run("CREATE TABLE t (n INT); INSERT INTO t VALUES (1); BACKUP TO 'b'; INSERT INTO t VALUES (2)", *DATA)
    assert tailrace.run("TABLE t", "--data", "b") == "n\n1\n"
    assert "b is not empty" in tailrace.fail("BACKUP TO 'b'", *DATA)
    assert "needs a data folder" in tailrace.fail("CHECKPOINT")


def test_a_checkpoint_writes_only_what_has_changed(tailrace):
    sizes = tailrace.run(
        """CREATE TABLE t (n INT PRIMARY KEY, m TEXT);
        INSERT INTO t SELECT n, md5(n::text) FROM generate_series(1, 20000) AS g(n); CHECKPOINT;
        UPDATE t SET m = 'new' WHERE n = 7; CHECKPOINT;
        SELECT written_bytes FROM tailrace.checkpoints ORDER BY number DESC LIMIT 2""",
        *DATA,
    )
    small, large = map(int, sizes.split()[1:])
    assert small < 2000 and large > 20000 * 32


def test_a_folder_that_is_newer_or_foreign_is_left_alone(tailrace):
    tailrace.run("CREATE TABLE t (n INT); INSERT INTO t VALUES (1)", *DATA)
    tailrace.write("d/FORMAT", "tailrace data folder, format 2\n")
    before = contents(tailrace.folder / "d")
    assert "has format 2" in tailrace.fail("TABLE t", *DATA)
    assert contents(tailrace.folder / "d") == before
    assert "is not empty" in tailrace.fail("SELECT 1", "--data", ".")
    assert "is a file" in tailrace.fail("SELECT 1", "--data", "script.sql")


@pytest.mark.parametrize("name", ["checkpoint", "state-000001"])
@pytest.mark.parametrize("harm", ["flip", "cut", "remove"])
def test_damage_is_reported_with_the_name_of_the_file(tailrace, name, harm):
    tailrace.run("CREATE TABLE t AS SELECT md5(n::text) FROM generate_series(1, 3000) AS g(n)", *DATA)
    path = tailrace.folder / "d" / name
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    {"flip": lambda: path.write_bytes(data), "cut": lambda: os.truncate(path, 100), "remove": path.unlink}[harm]()
    before = contents(path.parent)
    assert f"d/{name} is damaged" in tailrace.fail("SELECT count(*) FROM t", *DATA)
    assert contents(path.parent) == before


@pytest.mark.parametrize(
    "flags", [["--at-end", "hold"], ["--dry-run"], ["--data", ""], [*DATA, "--checkpoint-interval", "soon"]]
)
def test_wrong_usage(tailrace, flags):
    assert tailrace.call("run", "-c", "SELECT 1", *flags).returncode == 2
    assert not (tailrace.folder / "d").exists()


@pytest.mark.parametrize(
    "stored", sorted((Path(__file__).parent.parent / "formats").glob("[0-9]*")), ids=lambda path: path.name
)
def test_a_folder_of_every_format_opens_and_goes_on(tailrace, stored):
    """See tests/formats/README.md."""
    shutil.copytree(stored, tailrace.folder, dirs_exist_ok=True)
    script = (stored / "job.sql").read_text()
    tailrace.run(script, *DATA, "--batch-rows", 16)
    outputs = sorted(path.name for path in tailrace.folder.glob("out_*"))
    resumed = {name: net_rows(tailrace.folder / name) for name in outputs}
    tailrace.run(script)
    assert len(outputs) > 10 and all(resumed.values())
    assert resumed == {name: net_rows(tailrace.folder / name) for name in outputs}


def net_rows(path):
    header, *body = path.read_text().splitlines()
    counts = {}
    for line in body:
        weight, row = line.split(",", 1) if header.startswith("diff,") else (1, line)
        counts[row] = counts.get(row, 0) + int(weight)
    return {row: count for row, count in counts.items() if count}


def test_a_sink_whose_file_has_gone_can_be_dropped_after_a_kill(tailrace):
    process = tailrace.start(PIPED + "; CREATE SINK copy WITH (path = 'copy.csv') AS TABLE s", *DATA)
    process.stdin.write(b"1\n")
    assert process.stdout.readline() == b"1\n"
    process.kill()
    process.communicate()
    (tailrace.folder / "copy.csv").unlink()
    assert "copy.csv" in tailrace.fail("DROP SINK copy", *DATA)
    assert tailrace.run("DROP SINK copy; TABLE total", *DATA, "--allow-state-loss").endswith("sum\n1\n")
