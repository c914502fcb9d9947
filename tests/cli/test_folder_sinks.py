"""Sinks that write to a folder: partitions, rolling, and what is there already."""

import csv
import gzip
import json
import resource
import signal
import subprocess
import time
from urllib.parse import unquote

import pytest
from tables import query, stream

PAIR = "id INTEGER, note TEXT"
PATIENCE = 30  # Seconds. Only a failing test waits that long.


def sink(options="", source="in.jsonl"):
    return stream(PAIR, source) + f"CREATE SINK k WITH (path = 'out/'{options}) AS SELECT * FROM s;"


def write_rows(tailrace, rows):
    tailrace.write("in.jsonl", "".join(json.dumps({"id": i, "note": note}) + "\n" for i, note in rows))


def files(tailrace):
    out = tailrace.folder / "out"
    return {str(path.relative_to(out)): path.read_bytes() for path in sorted(out.rglob("*")) if path.is_file()}


def test_any_text_makes_one_folder_that_reads_back(tailrace):
    notes = ["plain", "New York", "../../up", "/etc", "..", ".", "", None, "a=b", "50%", "%41", "A", "a", "a\nb", "zoë"]
    notes += ["NULL", "__HIVE_DEFAULT_PARTITION__", "a\\b", "*", "a+b"]
    rows = list(enumerate(notes * 2))
    write_rows(tailrace, rows)
    tailrace.run(sink(", partition_by = 'NOTE'"))
    found = []
    for path, content in files(tailrace).items():
        folder, _ = path.split("/")
        column, value = folder.split("=")
        header, *ids = content.split()
        assert (column, header) == ("note", b"id")
        found += [(int(i), None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)) for i in ids]
    assert sorted(found) == rows
    assert sorted(path.name for path in tailrace.folder.iterdir()) == ["in.jsonl", "out", "script.sql"]
    assert not (tailrace.folder / "out/.unfinished").exists()


def test_long_values_are_shortened_and_stay_apart(tailrace):
    write_rows(tailrace, enumerate(["x" * 300 + "1", "x" * 300 + "2", "é" * 300, "xé" * 300, " " * 300, "x " * 300]))
    done = tailrace.call("run", "-c", sink(", partition_by = 'note'"))
    assert done.returncode == 0 and done.stderr.count("too long") == 1
    folders = {path.split("/")[0] for path in files(tailrace)}
    assert len(folders) == 6
    assert all("%" not in unquote(folder, errors="strict") and len(folder.encode()) <= 255 for folder in folders)


def test_partitions_nest_in_the_order_given(tailrace):
    tailrace.run(
        "CREATE SINK k WITH (path = 'out/', format = 'jsonl', partition_by = 'day, n') AS "
        "SELECT -1 AS n, 'x' AS note, DATE '2024-01-31' AS day;"
    )
    assert files(tailrace) == {"day=2024-01-31/n=-1/part-00000001.jsonl": b'{"note":"x"}\n'}


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_a_file_ends_with_the_row_that_fills_it(tailrace, compression, threads):
    rows = [(i, f'line\n"{i}"') for i in range(30_000)]
    write_rows(tailrace, rows)
    tailrace.run(sink(f", roll_size = '300kB', compression = '{compression}'"), "--threads", threads)
    texts = [gzip.decompress(data) if name.endswith(".csv.gz") else data for name, data in files(tailrace).items()]
    assert len(texts) == 3 and all(0 <= len(text) - 300 * 1024 < 24 for text in texts[:-1])
    records = [row for text in texts for row in csv.DictReader(text.decode().splitlines(keepends=True))]
    assert [(int(row["id"]), row["note"]) for row in records] == rows
    assert query(tailrace, "SELECT count(*) FROM 'out/*';") == [(len(rows),)]


def test_there_may_be_more_partitions_than_descriptors(tailrace):
    write_rows(tailrace, ((i, str(i % 500)) for i in range(1500)))
    subprocess.run(
        [tailrace.binary, "run", "-c", sink(", partition_by = 'note'")],
        cwd=tailrace.folder,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)),
        check=True,
    )
    found = {path.split("/")[0]: content for path, content in files(tailrace).items()}
    assert found == {f"note={i}": f"id\n{i}\n{i + 500}\n{i + 1000}\n".encode() for i in range(500)}


def test_the_output_of_another_run_is_kept_unless_told(tailrace):
    write_rows(tailrace, [(1, "a")])
    tailrace.run(sink(", partition_by = 'note'"))
    tailrace.write("out/part-1.csv", "mine")
    write_rows(tailrace, [(2, "b")])
    assert "if_exists = 'replace'" in tailrace.fail(sink())
    tailrace.run(sink(", if_exists = 'append'"))
    new = b"id,note\n2,b\n"
    assert files(tailrace) == {"note=a/part-00000001.csv": b"id\n1\n", "part-00000002.csv": new, "part-1.csv": b"mine"}
    tailrace.run(sink(", if_exists = 'replace'"))
    assert files(tailrace) == {"part-00000001.csv": new, "part-1.csv": b"mine"}
    assert not (tailrace.folder / "out/note=a").exists()


def test_the_rows_before_an_error_are_published(tailrace):
    tailrace.write("in.jsonl", '{"id":1,"note":"a"}\n{"id":"x"}\n')
    assert "in.jsonl line 2" in tailrace.fail(sink())
    assert files(tailrace) == {"part-00000001.csv": b"id,note\n1,a\n"}


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_file_appears_only_when_a_signal_has_ended_it(tailrace):
    with tailrace.start(sink(source="-") + "CREATE SINK seen WITH (path = '-') AS SELECT id FROM s;") as process:
        process.stdin.write(b'{"id":1,"note":"a"}\n')
        assert [process.stdout.readline() for _ in range(2)] == [b"id\n", b"1\n"]
        assert not list(tailrace.folder.glob("out/part*"))
        process.send_signal(signal.SIGTERM)
        process.wait(PATIENCE)
    assert files(tailrace) == {"part-00000001.csv": b"id,note\n1,a\n"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("path = 'out', partition_by = 'a'", "ends with a slash"),
        ("path = 'out/', partition_by = 'c'", 'partition_by names "c", which is no column'),
        ("path = 'out/', partition_by = 'a, A'", "twice"),
        ("path = 'out/', partition_by = 'a, b'", "leaves no column"),
        ("path = 'out/', roll_size = '10'", "roll_size"),
        ("path = 'out/', roll_interval = '0 seconds'", "roll_interval"),
        ("path = 'out', guarantee = 'at_most_once'", "at_least_once"),
        ("path = 'script.sql/'", "is a file, but the sink needs a folder"),
    ],
)
def test_slips_are_refused_before_anything_is_written(tailrace, options, message):
    assert message in tailrace.fail(f"CREATE SINK k WITH ({options}) AS SELECT 1 AS a, 2 AS b;")
    assert not (tailrace.folder / "out").exists()


def test_two_sinks_cannot_share_a_folder(tailrace):
    write_rows(tailrace, [(1, "a")])
    assert "is in use" in tailrace.fail(sink() + "CREATE SINK j WITH (path = './out/') AS SELECT * FROM s;")
