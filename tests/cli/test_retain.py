"""Retained streams: positions, expiry, the files of the archive, crashes and backups."""

import hashlib
import os
import random
import resource
import signal
import subprocess
import time
from datetime import datetime, timedelta

import pytest

DATA = ("--data", "data")


def text_of(n):
    """It does not compress to less than half."""
    return hashlib.md5(str(n).encode()).hexdigest()


def lines(first, last):
    return "".join(f"{n},{text_of(n)}\n" for n in range(first, last + 1))


def stream(retain, path="in.csv", options=""):
    return f"""CREATE STREAM s (n BIGINT, t TEXT)
               WITH (path = '{path}', format = 'csv', header = false, retain = '{retain}' {options});"""


def rows(output):
    return [line.split(",") for line in output.splitlines()[1:]]


def archive(tailrace, folder="data"):
    return sorted((tailrace.folder / folder).glob("archive-*"))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_subscriber_gets_the_archive_and_then_the_live_rows(tailrace):
    script = """CREATE STREAM s (k TEXT) WITH (retain = '1 day');
                INSERT INTO s VALUES ('a'), ('b'), ('b');
                SUBSCRIBE s {};
                INSERT INTO s VALUES ('c');"""
    everything = [["1", "1", "a"], ["1", "2", "b"], ["1", "3", "b"], ["1", "4", "c"]]
    assert tailrace.run(script.format("")).startswith("step,diff,position,k\n")
    for after, skipped in [("", 0), ("AFTER 0", 0), ("AFTER 2", 2), ("AFTER 3", 3)]:
        assert [row[1:] for row in rows(tailrace.run(script.format(after)))] == everything[skipped:]


@pytest.mark.parametrize("flags", [(), DATA])
def test_a_subscriber_resumes_anywhere(tailrace, flags):
    tailrace.write("in.csv", lines(1, 12_000))
    # Without a data folder the file has not been read yet. With one, it has after the first run.
    for after in (7_001, 0, 2_048, 11_999, 12_000):
        shown = rows(tailrace.run(stream("1MB") + f"SUBSCRIBE s AFTER {after};", *flags))
        assert [row[2:] for row in shown] == [[str(n), str(n), text_of(n)] for n in range(after + 1, 12_001)]


def test_a_pipe_can_be_queried_twice(tailrace):
    script = stream("1GB", "-") + "SELECT count(*) AS c FROM s; SELECT sum(n) AS c FROM s;"
    assert tailrace.run(script, stdin=lines(1, 20_000).encode()).split() == ["c", "20000", "c", str(10_000 * 20_001)]


@pytest.mark.parametrize("flags", [(), ("--batch-rows", 7), ("--threads", 3, *DATA)])
def test_age_goes_by_event_time_whatever_the_batches(tailrace, flags):
    generator = random.Random(1)
    seconds = [5 * n - generator.randrange(100) for n in range(100, 3_000)]
    start = datetime(2024, 1, 1)
    tailrace.write("in.csv", "".join(f"{n},{start + timedelta(seconds=s)}\n" for n, s in enumerate(seconds)))
    script = """CREATE STREAM s (n BIGINT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '1' MINUTE)
                WITH (path = 'in.csv', header = false, retain = '80 minutes');
                SELECT n FROM s;"""
    cutoff = max(seconds) - 60 - 80 * 60
    first = next(n for n, s in enumerate(seconds) if s >= cutoff // 600 * 600)
    assert [int(n) for (n,) in rows(tailrace.run(script, *flags))] == list(range(first, len(seconds)))


def test_files_expire_while_nothing_arrives(tailrace):
    process = tailrace.start(stream("2 seconds", "-"), *DATA, "--checkpoint-interval", "50ms")
    try:
        process.stdin.write(lines(1, 100).encode())
        wait_until(lambda: archive(tailrace))
        wait_until(lambda: not archive(tailrace))
    finally:
        process.kill()
        process.communicate()


def test_a_size_bounds_the_files(tailrace):
    tailrace.write("in.csv", lines(1, 30_000))
    tailrace.run(stream("128kB"), *DATA)
    kept = rows(tailrace.run("SELECT * FROM s;", *DATA))
    assert kept == [[str(n), text_of(n)] for n in range(30_001 - len(kept), 30_001)]
    size = sum(file.stat().st_size for file in archive(tailrace))
    assert 96 * 1024 < size <= 128 * 1024
    assert size < 0.7 * 32 * len(kept)
    assert f"up to position {30_000 - len(kept)} have expired" in tailrace.fail("SUBSCRIBE s AFTER 1;", *DATA)


def test_the_temporary_folder_goes_at_exit(tailrace, monkeypatch):
    scratch = tailrace.folder / "scratch"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    process = tailrace.start(stream("1MB", "-"))
    for first in range(1, 9_000, 1_500):
        process.stdin.write(lines(first, first + 1_499).encode())
    wait_until(lambda: list(scratch.glob("tailrace-archive-*/archive-*")))
    process.communicate()
    assert process.returncode == 0 and not list(scratch.iterdir())

    monkeypatch.setenv("TMPDIR", str(scratch / "missing"))
    tailrace.write("in.csv", lines(1, 9_000))
    assert "cannot keep the rows of a retained stream in" in tailrace.fail(stream("1MB"))


@pytest.mark.parametrize("retain", ["1GB", "64kB"])
def test_kills_lose_and_repeat_nothing(tailrace, retain):
    tailrace.write("in.csv", lines(1, 20_000))
    script = stream(retain, options=", rate = 20000")
    generator = random.Random(2)
    for threads in (1, 3, 2, 1, 2):
        process = tailrace.start(script, *DATA, "--checkpoint-interval", "50ms", "--threads", str(threads))
        wait_until(lambda: archive(tailrace))
        time.sleep(generator.uniform(0.05, 0.25))
        process.kill()
        process.communicate()
    shown = [row[2:] for row in rows(tailrace.run(script + "SUBSCRIBE s;", *DATA))]
    first = 1 if retain == "1GB" else int(shown[0][0])
    assert shown == [[str(n), str(n), text_of(n)] for n in range(first, 20_001)]
    assert retain == "1GB" or sum(file.stat().st_size for file in archive(tailrace)) <= 64 * 1024


def test_a_failed_write_stops_the_run_and_the_next_goes_on(tailrace):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    tailrace.write("in.csv", lines(1, 20_000))
    command = [tailrace.binary, "run", "-c", stream("1GB"), *DATA]
    done = subprocess.run(command, cwd=tailrace.folder, preexec_fn=limit_file_size, capture_output=True, text=True)
    assert done.returncode == 1 and "archive-" in done.stderr
    assert tailrace.run(stream("1GB") + "SELECT * FROM s;", *DATA) == "n,t\n" + lines(1, 20_000)


@pytest.fixture
def filled(tailrace):
    """Has a data folder with an archive of several files."""
    tailrace.write("in.csv", lines(1, 20_000))
    tailrace.run("CREATE STREAM s (n BIGINT, t TEXT) WITH (retain = '1MB'); COPY s FROM 'in.csv' (FORMAT csv);", *DATA)
    assert len(archive(tailrace)) > 1
    return tailrace


def test_a_backup_has_the_archive_as_it_was(filled):
    filled.run("INSERT INTO s VALUES (0, 'before'); BACKUP TO 'copy'; INSERT INTO s VALUES (0, 'after');", *DATA)
    expected = "n,t\n" + lines(1, 20_000) + "0,before\n"
    assert filled.run("SELECT * FROM s;", "--data", "copy") == expected
    assert filled.run("SELECT * FROM s;", *DATA) == expected + "0,after\n"


def test_what_no_checkpoint_names_is_removed(filled):
    named = {file: file.read_bytes() for file in archive(filled)}
    last = archive(filled)[-1]
    last.write_bytes(named[last] + b"torn")
    last.with_name(last.name[:-12] + "000000099999").write_bytes(b"of this stream")
    last.with_name("archive-000999-000000000001").write_bytes(b"of another")
    assert filled.run("SELECT count(*) AS c FROM s;", *DATA) == "c\n20000\n"
    assert {file: file.read_bytes() for file in archive(filled)} == named
    filled.run("DROP STREAM s;", *DATA)
    assert not archive(filled)


def test_an_edited_script_keeps_the_archive_or_refuses(filled):
    def edited(columns="n BIGINT, t TEXT", options="WITH (retain = '1MB')"):
        return f"CREATE STREAM s ({columns}) {options}; SELECT max(n) AS last, count(*) AS c FROM s;"

    assert filled.run(edited(options="WITH (retain = '1 day')"), *DATA) == "last,c\n20000,20000\n"
    [[last, count]] = rows(filled.run(edited(options="WITH (retain = '200kB')"), *DATA))
    assert last == "20000" and 0 < int(count) <= 200 * 1024 // 16
    for script in (edited(options=""), edited("n BIGINT")):
        assert "would lose its retained rows" in filled.fail(script, *DATA)
    assert filled.run(edited("n BIGINT"), *DATA, "--allow-state-loss") == "last,c\n,0\n"
    assert not archive(filled)


def test_rows_that_were_retained_by_size_come_to_expire_by_age(tailrace):
    script = """CREATE STREAM s (ts DATE, WATERMARK FOR ts AS ts) WITH (retain = '{}');
                INSERT INTO s VALUES ('{}'); SELECT * FROM s;"""
    tailrace.run(script.format("1MB", "2024-01-01"), *DATA)
    assert tailrace.run(script.format("8 days", "2024-01-05"), *DATA) == "ts\n2024-01-01\n2024-01-05\n"
    assert tailrace.run(script.format("8 days", "2024-02-01"), *DATA) == "ts\n2024-02-01\n"


def test_an_archive_that_is_added_begins_where_the_stream_is(tailrace):
    sink = "CREATE SINK out WITH (path = 'out.csv') AS TABLE s;"
    tailrace.write("in.csv", lines(1, 3))
    tailrace.run(stream("1MB").replace(", retain = '1MB'", "") + sink, *DATA, "--at-end", "hold")
    tailrace.write("in.csv", lines(1, 5))
    shown = rows(tailrace.run(stream("1MB") + sink + "SUBSCRIBE s;", *DATA, "--at-end", "hold"))
    assert [row[2:4] for row in shown] == [["4", "4"], ["5", "5"]]
    assert (tailrace.folder / "out.csv").read_text() == "n,t\n" + lines(1, 5)


@pytest.mark.parametrize("harm", ["flip", "shorten", "remove"])
def test_damage_is_reported_with_the_name_of_the_file(filled, harm):
    file = archive(filled)[0]
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    if harm == "flip":
        file.write_bytes(content)
        assert f"{file.name} is damaged" in filled.fail("BACKUP TO 'copy';", *DATA)
    elif harm == "shorten":
        os.truncate(file, len(content) - 1)
    else:
        file.unlink()
    assert f"{file.name} is damaged" in filled.fail("SELECT count(*) FROM s;", *DATA)


@pytest.mark.parametrize(
    "value, complaint",
    [
        ("forever", "such as '7 days', or a size such as '2GB'"),
        ("", "such as '7 days'"),
        ("100", "such as '7 days'"),
        ("7m", "such as '7 days'"),
        ("0 seconds", "a positive length of time"),
        ("-1 day", "a positive length of time"),
        ("1 month", "in days or shorter units"),
        ("1kB", "at least 64kB"),
    ],
)
def test_bad_values(tailrace, value, complaint):
    assert complaint in tailrace.fail(f"CREATE STREAM s (n INTEGER) WITH (retain = '{value}');")


def test_only_a_declared_stream_is_retained(tailrace):
    tailrace.write("in.csv", "n\n1\n")
    assert '"retain"' in tailrace.fail("CREATE TABLE t (n INTEGER) WITH (path = 'in.csv', retain = '1 day');")
    assert '"retain"' in tailrace.fail("SELECT * FROM read_csv('in.csv', retain => '1 day');")
