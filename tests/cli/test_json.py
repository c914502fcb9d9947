"""JSON is read however it is spread over lines, and invalid JSON is never accepted in silence."""

import json
import re
from decimal import Decimal

import pytest
from tables import COLUMNS, NAMES, SETTINGS, column_types, query, random_rows, read, read_skipping, stream, typed

PAIR = "id INTEGER, note TEXT"
ROWS = random_rows(seed=2, count=10_000)


def as_object(number, row):
    """Now and then with its keys reversed, without its NULLs, or with a key that no column has."""
    members = [(name, value) for name, value in zip(NAMES, row, strict=True) if value is not None or number % 2]
    if number % 7 == 0:
        members.append(("other", {"id": [{"note": "}"}, {}]}))
    return dict(members[::-1] if number % 5 == 0 else members)


def dumps(value, **options):
    return json.dumps(value, default=str, **options)


OBJECTS = [as_object(number, row) for number, row in enumerate(ROWS)]
LAYOUTS = {
    "lines": lambda: "".join(dumps(item, ensure_ascii=False) + "\n" for item in OBJECTS),
    "escaped lines with CR LF": lambda: "\r\n".join(dumps(item) for item in OBJECTS),
    "array on one line": lambda: dumps(OBJECTS, separators=(",", ":")),
    "array of lines": lambda: "[\n" + ",\n".join(dumps(item) for item in OBJECTS) + "\n]\n",
    "indented array": lambda: dumps(OBJECTS, indent=2),
    "indented objects": lambda: "\n".join(dumps(item, indent=0) for item in OBJECTS),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_random_rows_come_back(tailrace, layout):
    sql = stream(COLUMNS, tailrace.write("in.json", LAYOUTS[layout]())) + "SELECT * FROM s;"
    assert [typed(row) for row in query(tailrace, sql, "--threads", "4")] == ROWS


def test_json_on_a_pipe_is_known_by_its_content(tailrace):
    rows = query(tailrace, stream(COLUMNS, "-") + "SELECT * FROM s;", stdin=LAYOUTS["array on one line"]().encode())
    assert [typed(row) for row in rows] == ROWS


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('\ufeff{"id":1}\n\n  {"note":null} \n{}', [(1, None), (None, None), (None, None)]),
        ('{"ID":1,"Note":"a"}', [(1, "a")]),
        ('{"id":1,"ID":2,"NOTE":"b","note":"a"}', [(1, "a")]),
        ('{"\\u0069d":"7","note":""}', [(7, "")]),
        ('{"id":1,"id":2}{"id":3}', [(2, None), (3, None)]),
        (
            '{"note":1.50}\n{"note":true}\n{"note":[1, {"a":"]"}] }',
            [(None, n) for n in ["1.50", "true", '[1, {"a":"]"}]']],
        ),
        ('{"id":1,"unread":123456789012345678901234567890e999}', [(1, None)]),
        ("[]", []),
        ("", []),
    ],
)
def test_values(tailrace, content, expected):
    assert read(tailrace, PAIR, "in.jsonl", content) == expected


def test_numbers_keep_their_digits(tailrace):
    digits = "12345678901234567890.123456789012345678"
    assert read(tailrace, "d DECIMAL(38,18)", "in.jsonl", f'{{"d":{digits}}}') == [(Decimal(digits),)]


def test_inference(tailrace):
    content = '{"n":1,"x":1,"code":"12","ts":"2001/01/01 00:47","nested":{}}\n{"n":null,"x":0.5,"later":true}\n'
    assert column_types(tailrace, "in.jsonl", content) == {
        "n": "bigint",
        "x": "double precision",
        "code": "text",
        "ts": "timestamp",
        "nested": "jsonb",
        "later": "boolean",
    }


MALFORMED = [
    b'{"id":2,"note":"cut o',
    b'{"id":2,',
    b'{"id":',
    b'{"id":2,}',
    b'{"id":2 "note":"b"}',
    b'{"id":2,"other":tru}',
    b'{"id":2,"other":01}',
    b'{"id":2,"other":nan}',
    b'{"id":2,"other":"\\q"}',
    b'{"id":2,"other":"a\tb"}',
    b'{"id":2,"other":[1,,2]}',
    b'{"id":2,"other":{"a":1]}',
    b'{"id":2,"other":"a":1},"note":"b"}',
    b'{"id":2,"other":{}',
    b'{"id":2,"other":"caf\xe9"}',
    b"{'id':2}",
    b"[INFO] starting",
    b"42",
    b'"text"',
    b'{"other":' + b"[" * 1000 + b"]" * 1000 + b"}",
    b"[" * 100_000,
]
BAD_CELLS = [b'{"id":"two"}', b'{"id":2.5}', b'{"id":[2]}', b'{"id":1e99}', b'{"note":"\\ud800"}']


@pytest.mark.parametrize("line", MALFORMED + BAD_CELLS, ids=lambda line: ascii(line[:40]))
def test_a_bad_record_stops_the_run_or_is_set_aside(tailrace, line):
    content = b'{"id":1}\n' + line + b'\n{"id":3}\n{"id":4}\n'
    message = tailrace.fail(stream(PAIR, tailrace.write("in.jsonl", content)) + "SELECT * FROM s;")
    assert all(part in message for part in ["in.jsonl", "line 2", "skip"]), message
    assert len(message) < 1000

    rows, [(position, _, record)] = read_skipping(tailrace, PAIR, "in.jsonl", content)
    assert rows == [(1, None), (3, None), (4, None)]
    assert "line 2" in position
    assert record[:200] == line.decode(errors="backslashreplace")[:200]


def test_a_malformed_record_is_bad_even_if_no_column_is_read(tailrace):
    content = b"".join(line + b'\n{"id":1}\n' for line in MALFORMED + BAD_CELLS)
    sql = stream(PAIR, tailrace.write("in.jsonl", content)) + "SELECT count(*) FROM s;"
    assert query(tailrace, sql, "--on-error", "skip") == [(len(MALFORMED) + 2 * len(BAD_CELLS),)]


@pytest.mark.parametrize("flags", SETTINGS, ids=" ".join)
def test_bad_records_are_found_on_their_lines_in_any_block(tailrace, flags):
    lines = [MALFORMED[i // 997 % 15] if i % 997 == 0 else b'{"id":%d,"note":"a"}' % i for i in range(1, 50_000)]
    rows, rejected = read_skipping(tailrace, PAIR, "in.jsonl", b"\n".join(lines), *flags)
    assert [number for number, _ in rows] == [i for i in range(1, 50_000) if i % 997 != 0]
    assert sorted(int(re.search(r"line (\d+)", row[0])[1]) for row in rejected) == list(range(997, 50_000, 997))


def test_an_element_that_is_no_object_is_set_aside(tailrace):
    rows, rejected = read_skipping(tailrace, PAIR, "in.json", '[{"id":1}, 2, null, {"id":3}]')
    assert rows == [(1, None), (3, None)]
    assert [record for _, _, record in rejected] == ["2", "null"]


@pytest.mark.parametrize("content", ['[{"id":1},{"id":2}', '[{"id":1},\n', '[{"id":1},{"id"', '{"id":1}]'])
def test_an_array_that_is_cut_off_is_an_error(tailrace, content):
    assert "in.json" in tailrace.fail(stream(PAIR, tailrace.write("in.json", content)) + "SELECT * FROM s;")


def test_nesting_is_limited_to_a_thousand(tailrace):
    nested = "[" * 999 + "]" * 999
    assert read(tailrace, PAIR, "in.jsonl", f'{{"note":{nested}}}') == [(None, nested)]
    assert "1000" in tailrace.fail(stream(PAIR, tailrace.write("in.jsonl", f'{{"x":[{nested}]}}')) + "SELECT * FROM s;")


def test_objects_that_open_on_every_line_do_not_hang(tailrace):
    sql = stream(PAIR, tailrace.write("in.jsonl", '{"a":\n' * 100_000)) + "SELECT count(*) FROM s;"
    assert query(tailrace, sql, "--on-error", "skip") == [(0,)]


def test_output(tailrace):
    sql = """SELECT 'NaN'::DOUBLE AS "a""b", chr(1) || '\\é' AS t, 1.50 AS d, DATE '2024-01-02' AS day, NULL AS n"""
    expected = '{"a\\"b":"NaN","t":"\\u0001\\\\é","d":1.50,"day":"2024-01-02","n":null}\n'
    assert tailrace.run(sql, "--format", "jsonl") == expected


def test_arrays_that_nest_over_many_lines_meet_the_same_limit(tailrace):
    tailrace.write("deep.json", "[\n" * 3000 + '{"id": 1}\n' + "]\n" * 3000)
    message = tailrace.fail("CREATE STREAM s (id INTEGER) WITH (path = 'deep.json'); SELECT * FROM s")
    assert "deep.json line 2" in message and "nested more than 1000 deep" in message
