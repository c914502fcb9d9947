"""JSONB and arrays in files, and table functions at sizes that must not be held in memory."""

import json
import signal

import pytest

DECLARED = "CREATE STREAM s (doc JSONB, ns INTEGER[], ts TIMESTAMP[]) WITH (path = '{}'); SELECT * FROM s;"
RECORDS = [
    {"doc": {"a": [1, "é\n", None], "b": {}}, "ns": [1, None, -3], "ts": ["2020-01-02 03:04:05"]},
    {"doc": 'a "string"', "ns": [], "ts": None},
    {"doc": 1.5, "ns": None, "ts": [None]},
    {"doc": None, "ns": [7], "ts": []},
]


def records(output):
    return [json.loads(line) for line in output.splitlines()]


def write_records(tailrace, items):
    return tailrace.write("in.jsonl", "".join(json.dumps(item) + "\n" for item in items))


def test_nested_values_survive_json_lines_and_csv(tailrace):
    script = DECLARED.format(write_records(tailrace, RECORDS))
    assert records(tailrace.run(script, "--format", "jsonl")) == RECORDS
    as_csv = tailrace.write("out.csv", tailrace.run(script))
    assert records(tailrace.run(DECLARED.format(as_csv), "--format", "jsonl")) == RECORDS


def test_an_array_has_two_spellings_in_either_format(tailrace):
    expected = [{"doc": None, "ns": [1, 2], "ts": None}] * 2
    as_csv = tailrace.write("in.csv", 'doc,ns,ts\n,"{1,2}",\n"","[1, ""2""]",""\n')
    as_json = write_records(tailrace, [{"ns": "{1,2}"}, {"ns": [1, "2"]}])
    for path in (as_csv, as_json):
        assert records(tailrace.run(DECLARED.format(path), "--format", "jsonl")) == expected


def test_a_key_that_is_ever_nested_is_inferred_as_jsonb(tailrace):
    items = [{"v": "text"}, {"v": [1, {"a": None}]}, {"v": 2}, {"v": None}]
    assert records(tailrace.run(f"SELECT * FROM '{write_records(tailrace, items)}'", "--format", "jsonl")) == items


@pytest.mark.parametrize(
    "record, code",
    [
        ({"ns": [1.5]}, "22P02"),
        ({"ns": [[1]]}, "22P02"),
        ({"ns": 1}, "22P02"),
        ({"ns": {"a": 1}}, "22P02"),
        ({"ns": [2**40]}, "22003"),
        ({"doc": ["\0"]}, "22P05"),
        ({"doc": ["\ud800"]}, "22P02"),
    ],
)
def test_a_bad_nested_cell_rejects_its_record(tailrace, record, code):
    script = DECLARED.format(write_records(tailrace, [RECORDS[0], record, RECORDS[1]]))
    message = tailrace.fail(script)
    assert code in message and "line 2" in message, message
    assert records(tailrace.run(script, "--format", "jsonl", "--on-error", "skip")) == RECORDS[:2]


def test_the_deepest_value_can_be_used(tailrace):
    deepest = "(repeat('[', 1000) || repeat(']', 1000))::jsonb"
    query = f"SELECT length(jsonb_strip_nulls(d)::text) AS n, d @> d AS c FROM (SELECT {deepest} AS d) t"
    assert tailrace.run(query) == "n,c\n2000,true\n"


def test_a_limit_stops_a_series(tailrace):
    assert tailrace.run("SELECT * FROM generate_series(1, 1e15::bigint) g LIMIT 3") == "g\n1\n2\n3\n"


def test_an_interrupt_stops_a_series(tailrace):
    with tailrace.start("SELECT g FROM generate_series(1, 1e15::bigint) g WHERE g < 100000") as process:
        try:
            assert process.stdout.read(2) == b"g\n"
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=30)
        finally:
            process.kill()


@pytest.mark.parametrize("length", [2047, 2048, 2049, 70_000])
def test_rows_longer_than_a_batch_keep_their_order(tailrace, length):
    lengths = [length, 0, 1, length]
    path = write_records(tailrace, [{"id": i, "xs": list(range(n))} for i, n in enumerate(lengths)])
    query = f"SELECT id, x, n FROM '{path}' LEFT JOIN jsonb_array_elements(xs) WITH ORDINALITY e(x, n) ON true"
    expected = [line for i, n in enumerate(lengths) for line in [f"{i},{x},{x + 1}" for x in range(n)] or [f"{i},,"]]
    assert tailrace.run(query, "--threads", 3).splitlines()[1:] == expected
