"""Files, globs and compression; event times; and sinks."""

import gzip
import random
import re
import struct
from datetime import datetime, timedelta

import pytest
from tables import SETTINGS, json_rows, query, read, read_skipping, stream

PAIR = "id INTEGER, note TEXT"
ROWS = [(i, f"line\n{i}") for i in range(60_000)]
CONTENT = ("id,note\n" + "".join(f'{i},"{note}"\n' for i, note in ROWS)).encode()
TIMED = "id INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND"
WINDOWED = "SELECT window_start, count(*) FROM TUMBLE(s, ts, INTERVAL '1' MINUTE) GROUP BY window_start;"


def gz(data):
    return gzip.compress(data, compresslevel=1)


def zst(data):
    """A frame of stored blocks (RFC 8878), since Python has no compressor."""
    size = 100_000
    frame = b"\x28\xb5\x2f\xfd\x00\x58"
    for start in range(0, len(data), size):
        block = data[start : start + size]
        frame += struct.pack("<I", len(block) << 3 | (start + size >= len(data)))[:3] + block
    return frame


PACKERS = [("in.csv.gz", gz), ("in.csv.zst", zst)]


@pytest.mark.parametrize(("name", "pack"), PACKERS)
def test_compressed_files_may_have_several_members(tailrace, name, pack):
    assert read(tailrace, PAIR, name, pack(CONTENT[:500_001]) + pack(CONTENT[500_001:])) == ROWS


def test_the_format_of_a_compressed_file_is_in_its_name(tailrace):
    tailrace.write("in.jsonl.gz", gz(b'{"a":1}\n'))
    assert query(tailrace, "SELECT a FROM 'in.jsonl.gz'") == [(1,)]


@pytest.mark.parametrize(("name", "pack"), PACKERS)
def test_a_truncated_file_is_reported_and_gives_no_damaged_row(tailrace, name, pack):
    packed = pack(b"".join(b"%d,%s\n" % (i, b"x" * 50) for i in range(30_000)))
    sql = stream(PAIR, tailrace.write(name, packed[: len(packed) // 2])) + "SELECT * FROM s;"
    assert name in tailrace.fail(sql)
    done = tailrace.call("run", "-c", sql, "--on-error", "skip", "--format", "jsonl")
    rows = json_rows(done.stdout)
    assert rows == [(i, "x" * 50) for i in range(len(rows))]
    assert name in done.stderr


def test_a_damaged_gzip_file_is_reported(tailrace):
    packed = bytearray(gz(CONTENT))
    packed[-6] ^= 1
    assert "in.csv.gz" in tailrace.fail(stream(PAIR, tailrace.write("in.csv.gz", bytes(packed))) + "SELECT * FROM s;")


def test_a_glob_is_read_in_natural_order_and_each_file_has_its_header(tailrace):
    tailrace.write("part10.csv", "id,note\n10,c\n")
    tailrace.write("part2.csv", "note,id\nb,2")
    tailrace.write("part1.csv", "id,note\n1,a")
    tailrace.write("part3.csv", "")
    expected = [(1, "a"), (2, "b"), (10, "c")]
    assert query(tailrace, stream(PAIR, "part*.csv") + "SELECT * FROM s;") == expected
    assert query(tailrace, "SELECT * FROM 'part*.csv'") == expected
    tailrace.write("part4.csv", "id,note\n4,d\nfive,e\n")
    assert re.search(r"part4\.csv.* line 3", tailrace.fail(stream(PAIR, "part*.csv") + "SELECT * FROM s;"))


@pytest.mark.parametrize("path", ["absent.csv", "absent*.csv", "folder"])
def test_a_path_that_cannot_be_read_is_named(tailrace, path):
    (tailrace.folder / "folder").mkdir()
    assert path in tailrace.fail(stream(PAIR, path) + "SELECT * FROM s;")
    assert path in tailrace.fail(f"SELECT * FROM '{path}';")


def test_lines(tailrace):
    tailrace.write("in.log", 'a,"b\r\n\n{last')
    sql = "CREATE STREAM s WITH (path = 'in.log', format = 'lines'); SELECT line FROM s;"
    assert query(tailrace, sql) == [('a,"b',), ("",), ("{last",)]


def test_a_second_query_reads_the_file_again(tailrace):
    sql = stream(PAIR, tailrace.write("in.csv", "1,a\n2,b\n"))
    assert query(tailrace, sql + "SELECT sum(id) FROM s; SELECT max(note) FROM s;") == [(3,), ("b",)]


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [("in.csv", b"1,a\n2,", b"\n3,c\n"), ("in.jsonl", b'{"id":1,"note":"a"}\n{"note":"', b'"}\n{"id":3,"note":"c"}\n')],
)
def test_a_record_over_64_mib_is_refused(tailrace, name, before, after):
    content = before + b"x" * (65 << 20) + after
    message = tailrace.fail(stream(PAIR, tailrace.write(name, content)) + "SELECT * FROM s;")
    assert "64 MiB" in message and "line 2" in message and len(message) < 1000
    rows, [(position, detail, _)] = read_skipping(tailrace, PAIR, name, content)
    assert rows == [(1, "a"), (3, "c")]
    assert "line 2" in position and "64 MiB" in detail
    (tailrace.folder / name).unlink()


def test_a_row_in_over_a_million_windows_is_refused(tailrace):
    sql = stream(TIMED, tailrace.write("in.csv", "1,2024-01-01 00:00:00\n"))
    assert "windows" in tailrace.fail(sql + "SELECT * FROM HOP(s, ts, INTERVAL '1 millisecond', INTERVAL '1 day');")


def test_deeply_nested_sql_is_refused(tailrace):
    assert "1000" in tailrace.fail("SELECT " + "(" * 100_000 + "1" + ")" * 100_000).replace(",", "")


@pytest.mark.parametrize("time", ["", "noon", "1704067200", "2024-02-30 00:00:00"])
def test_a_row_without_an_event_time_stops_the_run_or_is_set_aside(tailrace, time):
    tailrace.write("in.csv", f"1,2024-01-01 00:00:00\n2,{time}\n3,2024-01-01 00:00:01\n")
    sql = stream(TIMED, "in.csv") + WINDOWED
    message = tailrace.fail(sql)
    assert all(part in message for part in ["in.csv", "line 2", "ts", time]), message
    rows = query(tailrace, sql + "SELECT record FROM tailrace.rejected;", "--on-error", "skip")
    assert rows == [("2024-01-01 00:00:00", 2), (f"2,{time}",)]


def test_an_event_time_must_be_a_time(tailrace):
    sql = stream("ts TEXT, WATERMARK FOR ts AS ts", tailrace.write("in.csv", "a\n"))
    assert "ts" in tailrace.fail(sql + "SELECT * FROM s;")


def test_skipped_records_are_counted_on_stderr(tailrace):
    sql = stream(PAIR, tailrace.write("in.csv", "1,a\n" + "bad\n" * 137), "on_error = 'skip'") + "SELECT id FROM s;"
    done = tailrace.call("run", "-c", sql)
    assert (done.returncode, done.stdout) == (0, "id\n1\n")
    assert "137" in done.stderr


@pytest.mark.parametrize("flags", SETTINGS, ids=" ".join)
def test_lateness_is_decided_row_by_row(tailrace, flags):
    rng = random.Random(3)
    seconds = [i // 10 - (rng.randrange(40) if rng.random() < 0.01 else 0) for i in range(40_000)]
    lines = [f"{i},{datetime(2024, 1, 1) + timedelta(seconds=second)}" for i, second in enumerate(seconds)]
    late, newest, worst = [], seconds[0], 0
    for line, second in zip(lines, seconds, strict=True):
        if second < newest - 5:
            late.append(("late", line))
        newest, worst = max(newest, second), max(worst, newest - second)

    sql = stream(TIMED, tailrace.write("in.csv", "\n".join(lines)))
    sql += "CREATE SINK bad WITH (path = 'bad.jsonl') AS SELECT reason, record FROM tailrace.rejected;"
    done = tailrace.call("run", "-c", sql + WINDOWED, "--format", "jsonl", *flags)
    assert done.returncode == 0
    assert sum(count for _, count in json_rows(done.stdout)) == len(lines) - len(late)
    assert json_rows((tailrace.folder / "bad.jsonl").read_text()) == late
    assert re.search(rf"\b{len(late)}\b.* late", done.stderr) and re.search(rf"\b{worst}\b", done.stderr)


def test_a_late_row_stops_only_a_windowed_query_that_asks_for_it(tailrace):
    tailrace.write("in.csv", "1,2024-01-01 00:01:00\n2,2024-01-01 00:00:00\n")
    assert query(tailrace, stream(TIMED, "in.csv") + "SELECT count(*) FROM s;") == [(2,)]
    assert "line 2" in tailrace.fail(stream(TIMED, "in.csv", "on_late = 'fail'") + WINDOWED)


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.csv.gz", "out.jsonl.zst"])
def test_what_a_sink_writes_can_be_read_back(tailrace, name):
    sql = stream(PAIR, tailrace.write("in.csv", CONTENT)) + f"CREATE SINK o WITH (path = '{name}') AS SELECT * FROM s;"
    assert tailrace.run(sql) == ""
    assert query(tailrace, f"SELECT * FROM '{name}'") == ROWS
    if name == "out.csv.gz":
        assert gzip.decompress((tailrace.folder / name).read_bytes()) == CONTENT


def test_sink_options(tailrace):
    sql = stream("n DOUBLE, note TEXT", tailrace.write("in.csv", "1.5,NA\n,a;b\n"))
    sql += "CREATE SINK o WITH (path = 'out.txt', format = 'csv', delimiter = ';', header = false, null = 'NA')"
    tailrace.run(sql + " AS SELECT * FROM s;")
    assert (tailrace.folder / "out.txt").read_text() == '1.5;"NA"\nNA;"a;b"\n'


def test_a_sink_of_changes_adds_up_to_the_result(tailrace):
    sql = stream(PAIR, tailrace.write("in.csv", "1,a\n2,b\n3,a\n"))
    sql += "CREATE SINK o WITH (path = 'out.csv', envelope = 'changes') AS SELECT note, sum(id) FROM s GROUP BY 1;"
    tailrace.run(sql, "--batch-rows", "1")
    assert (tailrace.folder / "out.csv").read_text() == "diff,note,sum\n1,a,1\n1,b,2\n-1,a,1\n1,a,4\n"


@pytest.mark.parametrize(("source", "sink"), [("in.csv", "in.csv"), ("in.csv", "./link.csv"), ("i*.csv", "in.csv")])
def test_a_sink_does_not_overwrite_an_input(tailrace, source, sink):
    (tailrace.folder / "link.csv").symlink_to(tailrace.write("in.csv", "1,a\n"))
    tailrace.fail(stream(PAIR, source) + f"CREATE SINK o WITH (path = '{sink}') AS SELECT * FROM s;")
    tailrace.fail(f"CREATE SINK o WITH (path = '{sink}') AS SELECT * FROM '{source}';")
    assert (tailrace.folder / "in.csv").read_text() == "1,a\n"


def test_a_sink_does_not_empty_the_file_of_a_later_stream(tailrace):
    sink = "CREATE SINK o WITH (path = 'in.csv') AS SELECT 2 AS id, 'b' AS note;"
    assert "which is an input" in tailrace.fail(sink + stream(PAIR, tailrace.write("in.csv", "1,a\n")))
    assert (tailrace.folder / "in.csv").read_text() == "1,a\n"
    tailrace.run(sink + "DROP SINK o;" + stream(PAIR, "in.csv"))


def test_a_sink_that_cannot_be_written_is_an_error(tailrace):
    sql = stream(PAIR, tailrace.write("in.csv", "1,a\n"))
    assert "absent/out.csv" in tailrace.fail(sql + "CREATE SINK o WITH (path = 'absent/out.csv') AS SELECT * FROM s;")


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ("delimeter = ';'", '"delimiter"'),
        ("delimiter = 'ab'", "delimiter"),
        ("delimiter = '\"'", "delimiter"),
        ("format = 'cvs'", "csv"),
        ("header = 'maybe'", "header"),
        ("rate = 0", "rate"),
        ("on_error = 'ignore'", "skip"),
    ],
)
def test_a_wrong_option_gets_advice(tailrace, options, advice):
    assert advice in tailrace.fail(stream(PAIR, tailrace.write("in.csv", "1,a\n"), options))
