"""Input that arrives over time, signals, and the exit status."""

import codecs
import os
import select
import signal
import time

import pytest
from tables import stream

PAIR = "id INTEGER, note TEXT"
TIMED = "id INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts"
WINDOWED = "SELECT window_start, count(*) FROM TUMBLE(s, ts, INTERVAL '1' MINUTE) GROUP BY window_start;"
PATIENCE = 30  # Seconds. Only a failing test waits that long.


@pytest.fixture
def start(tailrace):
    """Starts processes that do not outlive the test."""
    started = []

    def start_one(sql, *flags):
        started.append(tailrace.start(sql, *flags))
        return started[-1]

    yield start_one
    for process in started:
        with process:
            process.kill()


def expect(process, text):
    """Waits until just this has been printed."""
    got = b""
    while len(got) < len(text):
        assert select.select([process.stdout], [], [], PATIENCE)[0], f"waiting for {text!r} after {got!r}"
        more = os.read(process.stdout.fileno(), len(text) - len(got))
        assert more, process.stderr.read()
        got += more
    assert got == text


def finish(process):
    """The exit status and the rest of the output."""
    out, _ = process.communicate(timeout=PATIENCE)
    return process.returncode, out


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


@pytest.mark.parametrize(
    ("sql", "header", "record"),
    [
        (stream(PAIR, "-") + "SELECT id FROM s;", b"", b"%d,a\n"),
        (stream(PAIR, "-") + "SELECT id FROM s;", b"", b'{"id":%d}\n'),
        ("SELECT id FROM read_csv('-')", b"id,note\n", b"%d,a\n"),
        ("SELECT id FROM read_json('-')", b"", b'{"id":%d}\n'),
    ],
)
def test_each_row_of_a_pipe_comes_out_at_once(start, sql, header, record):
    process = start(sql)
    process.stdin.write(header + record % 0)
    expect(process, b"id\n0\n")
    for number in range(1, 20):
        process.stdin.write(record % number)
        expect(process, b"%d\n" % number)
    assert finish(process) == (0, b"")


def test_a_record_may_arrive_byte_by_byte(start):
    process = start(stream(PAIR, "-") + "SELECT * FROM s;")
    for byte in '\ufeffid,note\r\n12,"é""\n"\r\n'.encode():
        process.stdin.write(bytes([byte]))
        time.sleep(0.002)
    expect(process, 'id,note\n12,"é""\n"\n'.encode())
    assert finish(process) == (0, b"")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\r", "\r\n"])
def test_no_encoding_or_line_end_holds_a_row_back(start, encoding, line_end):
    process = start(stream("line TEXT", "-", "format = 'lines'") + "SELECT * FROM s;")
    encoder = codecs.getincrementalencoder(encoding)()
    for text, out in [("é\r", "line\né\n"), (f"{line_end[1:]}😀{line_end}", "😀\n")]:
        for byte in encoder.encode(text):
            process.stdin.write(bytes([byte]))
            time.sleep(0.002)
        expect(process, out.encode())
    assert finish(process) == (0, b"")


def test_a_line_that_was_cut_off_does_not_hold_a_pipe_up(start):
    process = start(stream(PAIR, "-") + "SELECT id FROM s;", "--on-error", "skip")
    process.stdin.write(b'{"id":1,\n{"id":2}\n')
    expect(process, b"id\n2\n")


def test_a_bad_record_ends_the_run_while_the_pipe_is_open(start):
    process = start(stream(PAIR, "-") + "SELECT id FROM s;", "--on-error", "fail")
    process.stdin.write(b"1,a\nbad\n")
    assert process.wait(PATIENCE) == 1


def test_a_window_comes_out_when_it_closes_and_the_last_at_the_end(start):
    process = start(stream(TIMED, "-") + WINDOWED)
    process.stdin.write(b"1,2024-01-01 00:00:10\n2,2024-01-01 00:01:00\n")
    expect(process, b"window_start,count\n2024-01-01 00:00:00,1\n")
    assert finish(process) == (0, b"2024-01-01 00:01:00,1\n")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_run_and_closes_no_window(start, stop):
    process = start(stream(TIMED, "-") + WINDOWED)
    process.stdin.write(b"1,2024-01-01 00:00:10\n2,2024-01-01 00:01:00\n")
    expect(process, b"window_start,count\n2024-01-01 00:00:00,1\n")
    process.send_signal(stop)
    assert process.wait(PATIENCE) == 0
    assert process.stdout.read() == b""


def test_follow_waits_for_whole_lines_and_skips_bad_ones(tailrace, start):
    path = tailrace.folder / tailrace.write("in.csv", "id,note\n1,a\n2,half")
    process = start(stream(PAIR, "in.csv", "follow = true") + "SELECT * FROM s;")
    expect(process, b"id,note\n1,a\n")
    append(path, b" and half\nbad\n3,c\n")
    expect(process, b"2,half and half\n3,c\n")
    process.send_signal(signal.SIGINT)
    assert finish(process) == (0, b"")


def test_follow_reads_new_files_that_match(tailrace, start):
    tailrace.write("part1.csv", "id,note\n1,a\n")
    process = start(stream(PAIR, "part*.csv", "follow = true") + "SELECT * FROM s;")
    expect(process, b"id,note\n1,a\n")
    tailrace.write("part2.csv", "note,id\nb,2\n")
    expect(process, b"2,b\n")


def test_a_result_that_only_the_end_makes_final_needs_an_end(tailrace):
    sql = stream(PAIR, tailrace.write("in.csv", "1,a\n"), "follow = true") + "SELECT count(*) FROM s;"
    assert "SUBSCRIBE" in tailrace.fail(sql)


def test_rate_holds_rows_back(tailrace):
    sql = stream(PAIR, tailrace.write("in.csv", "1,a\n" * 31), "rate = 100") + "SELECT sum(id) FROM s;"
    began = time.monotonic()
    assert tailrace.run(sql) == "sum\n31\n"
    assert time.monotonic() - began > 0.25


def test_a_closed_output_ends_the_run_quietly(tailrace, start):
    process = start(stream(PAIR, tailrace.write("in.csv", "1,a\n" * 500_000), "follow = true") + "SELECT * FROM s;")
    expect(process, b"id,note\n1,a\n")
    process.stdout.close()
    assert process.wait(PATIENCE) == 0
    assert process.stderr.read() == b""


def test_limit_ends_a_query_on_an_open_pipe(start):
    process = start(stream(PAIR, "-") + "SELECT id FROM s LIMIT 2;")
    process.stdin.write(b"1,a\n2,b\n3,c\n")
    expect(process, b"id\n1\n2\n")
    assert process.wait(PATIENCE) == 0


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["run", "-c", "SELECT 1"], 0),
        (["--help"], 0),
        (["run", "-c", "SELEC 1"], 1),
        (["run", "-c", "SELECT 1 / 0"], 1),
        (["run"], 2),
        (["run", "-c", "SELECT 1", "--format", "xml"], 2),
        (["run", "-c", "SELECT 1", "--threads", "0"], 2),
        (["run", "-c", "SELECT 1", "--no-such-flag"], 2),
    ],
)
def test_exit_status(tailrace, arguments, status):
    done = tailrace.call(*arguments)
    assert done.returncode == status
    assert bool(done.stderr) == (status != 0)


def test_format_none_prints_only_the_count(tailrace):
    sql = stream(PAIR, tailrace.write("in.csv", "1,a\n" * 137)) + "SELECT * FROM s;"
    done = tailrace.call("run", "-c", sql, "--format", "none")
    assert done.stdout == "" and "137" in done.stderr


def test_check_finds_errors_and_touches_no_file(tailrace):
    sql = stream(PAIR, "absent.csv") + "CREATE SINK o WITH (path = 'out.csv') AS SELECT * FROM s;\n"
    done = tailrace.call("check", tailrace.write("good.sql", sql + "SELECT id FROM s;"))
    assert (done.returncode, done.stdout) == (0, "")
    done = tailrace.call("check", tailrace.write("bad.sql", sql + "SELECT notes FROM s;"))
    assert done.returncode == 1 and 'Did you mean "note"' in done.stderr
    assert not (tailrace.folder / "out.csv").exists()


def test_a_row_leaves_by_the_clock_while_the_input_is_quiet(start):
    query = "SELECT id FROM s WHERE at > now() - INTERVAL '0.2 seconds'"
    sink = f"CREATE SINK out WITH (path = '-', format = 'csv', envelope = 'changes') AS {query};"
    process = start(stream("id INTEGER, at AS (PROCTIME())", "-", "format = 'csv', header = false") + sink)
    process.stdin.write(b"7\n")
    expect(process, b"diff,id\n1,7\n-1,7\n")
    assert finish(process) == (0, b"")


@pytest.mark.parametrize(
    "clause", ["WHERE now() < TIMESTAMP '9000-01-01' + id * INTERVAL '1' DAY", "EMIT EVERY INTERVAL '1' DAY"]
)
def test_a_timer_does_not_keep_a_run_from_ending(tailrace, clause):
    tailrace.write("in.csv", "id,note\n1,a\n2,b\n3,c\n")
    sink = f"CREATE SINK out WITH (path = '-', format = 'csv', envelope = 'changes') AS SELECT id FROM s {clause};"
    assert tailrace.run(stream(PAIR, "in.csv") + sink, "--batch-rows", 1) == "diff,id\n1,1\n1,2\n1,3\n"


def test_a_signal_stops_an_endless_recursion(start):
    endless = "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n FROM t) SELECT count(*) FROM t"
    process = start(f"SET max_recursion = 1000000000000; SET max_recursion_mb = 1000000000; SELECT 1 AS a; {endless}")
    expect(process, b"a\n1\n")
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 0


def test_a_view_that_was_set_aside_fails_the_run_at_its_end(tailrace):
    view = "WITH RECURSIVE r(n) AS (TABLE t UNION SELECT n + 1 FROM r) TABLE r"
    script = f"SET max_recursion = 9; CREATE TABLE t (n INT); CREATE MATERIALIZED VIEW v AS {view};"
    done = tailrace.call("run", "-c", script + "INSERT INTO t VALUES (1); TABLE t")
    assert (done.returncode, done.stdout) == (1, "n\n1\n")
    assert "v was set aside" in done.stderr and "max_recursion" in done.stderr


def test_an_idle_stream_moves_its_watermark_in_few_steps(start):
    process = start(
        f"""CREATE STREAM s ({TIMED}) WITH (path = '-', format = 'csv', header = false, idle_timeout = '50 ms');
            SUBSCRIBE SELECT id FROM s [RANGE 500 MILLISECONDS]"""
    )
    process.stdin.write(b"7,2024-01-01 00:00:00\n")
    _, _, leaving = (process.stdout.readline() for _ in range(3))
    step, diff, _ = leaving.split(b",")
    assert diff == b"-1"
    assert int(step) < 100
