"""CSV is read as RFC 4180 says, and a bad record is reported or set aside, never misread."""

import csv
import gzip
import io
import re
from decimal import Decimal

import pytest
from tables import COLUMNS, NAMES, SETTINGS, column_types, query, random_rows, read, read_skipping, stream, typed

PAIR = "id INTEGER, note TEXT"
ROWS = random_rows(seed=1, count=20_000)


def as_csv(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows([NAMES, *rows])
    return out.getvalue()


@pytest.mark.parametrize("flags", SETTINGS, ids=" ".join)
def test_random_rows_come_back(tailrace, flags):
    sql = stream(COLUMNS, tailrace.write("in.csv", as_csv(ROWS))) + "SELECT * FROM s;"
    header, *rows = csv.reader(io.StringIO(tailrace.run(sql, *flags), newline=""))
    assert header == NAMES
    assert [typed(row) for row in rows] == ROWS


def test_random_rows_come_through_a_pipe(tailrace):
    sql = stream(COLUMNS, "-", "delimiter = ';'") + "SELECT * FROM s;"
    assert [typed(row) for row in query(tailrace, sql, stdin=as_csv(ROWS, delimiter=";").encode())] == ROWS


def test_any_columns_can_be_left_out(tailrace):
    rows = read(tailrace, "ts TIMESTAMP, ID BIGINT", "in.csv", as_csv(ROWS, quoting=csv.QUOTE_ALL))
    assert [(ts is None, number) for ts, number in rows] == [(row[4] is None, row[0]) for row in ROWS]


def test_a_field_may_be_longer_than_a_block(tailrace):
    note = '7,"looks like a record"\n' * 50_000
    content = 'id,note\n1,"{}"\n2,b\n'.format(note.replace('"', '""'))
    assert read(tailrace, PAIR, "in.csv", content) == [(1, note), (2, "b")]


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("id,note\n1,a\n2,b", "", [(1, "a"), (2, "b")]),
        ('\ufeffid,note\r\n1,a\r\n2,"b"\r\n', "", [(1, "a"), (2, "b")]),
        ("\ufeff1,a\n", "", [(1, "a")]),
        ("\nid,note\n\n1,a\n\r\n2,b\n\n", "", [(1, "a"), (2, "b")]),
        ('1,5" disk\n2,"a,b"\n3,7" disk\n', "", [(1, '5" disk'), (2, "a,b"), (3, '7" disk')]),
        ('1,\n2,""\n,c\n"",d\n', "", [(1, None), (2, ""), (None, "c"), (None, "d")]),
        ('NA,NA\n,"NA"\n3,\n', "null = 'NA'", [(None, None), (None, "NA"), (3, "")]),
        ('" Note ",other,ID\na,x,1\n', "", [(1, "a")]),
        ("1,a,extra\n2,b\n3,c,extra\n", "", [(1, "a"), (2, "b"), (3, "c")]),
        ("1,note\n2,b\n", "", [(1, "note"), (2, "b")]),
        ("x,y\n1,a\n", "header = true", [(1, "a")]),
        ("id|note\n1|a,b\n", "delimiter = '|'", [(1, "a,b")]),
        ("id,note\n", "", []),
        ("id,note", "", []),
        ("", "", []),
    ],
)
def test_layouts(tailrace, content, options, expected):
    assert read(tailrace, PAIR, "in.csv", content, options) == expected


def test_header_false_keeps_the_first_line(tailrace):
    assert read(tailrace, "a TEXT, b TEXT", "in.csv", "a,b\n", "header = false") == [("a", "b")]


def test_a_blank_line_is_null_in_a_file_of_one_column(tailrace):
    assert read(tailrace, "n INTEGER", "in.csv", "n\n1\n\n2\n") == [(1,), (None,), (2,)]


@pytest.mark.parametrize(
    ("kind", "spellings"),
    [
        ("SMALLINT", {"-32768": -32768, " +7 ": 7, "007": 7}),
        ("BIGINT", {"-9223372036854775808": -(2**63), "9223372036854775807": 2**63 - 1}),
        ("DECIMAL(5,2)", {"1": 1, "-.5": Decimal("-0.5"), "2.345": Decimal("2.35"), "1e2": 100}),
        ("DOUBLE", {"1e3": 1000, "0.000000": 0, "nan": "NaN", "-inf": "-Infinity"}),
        ("BOOLEAN", {"TRUE": True, "f": False, "1": True}),
        ("DATE", {"2024-02-29": "2024-02-29", "2001/01/01": "2001-01-01"}),
        (
            "TIMESTAMP",
            {
                "2024-01-01": "2024-01-01 00:00:00",
                "2001/01/01 00:47": "2001-01-01 00:47:00",
                "2013-01-01T06:00:00.50Z": "2013-01-01 06:00:00.5",
                "2013-01-01T06:00:00+05:30": "2013-01-01 00:30:00",
                "2013-01-01 06:00:00.123456789-02": "2013-01-01 08:00:00.123457",
            },
        ),
    ],
)
def test_spellings(tailrace, kind, spellings):
    assert read(tailrace, f"v {kind}", "in.csv", "\n".join(spellings)) == [(value,) for value in spellings.values()]


def test_a_time_without_an_offset_is_in_the_session_zone(tailrace):
    sql = stream("t TIMESTAMPTZ", tailrace.write("in.csv", "2024-07-01 12:00:00\n2024-07-01 12:00:00Z\n"))
    rows = query(tailrace, f"SET TIME ZONE 'Europe/Berlin'; {sql} SELECT * FROM s;")
    assert rows == [("2024-07-01 12:00:00+02",), ("2024-07-01 14:00:00+02",)]


def test_inference_damages_nothing(tailrace):
    content = (
        "flag,n,big,ratio,day,ts,instant,zip,word,nothing,n,\n"
        "true,1,123456789012345678901,1,2024-01-01,2024-01-01,2024-01-01T00:00:00Z,01234,t,,1,1\n"
        "FALSE,,2,2.5,,2024-01-01 10:00:00,2024-01-01T00:00:00+02,98765,f,,1,1\n"
    )
    assert column_types(tailrace, "in.csv", content) == {
        "flag": "boolean",
        "n": "bigint",
        "big": "decimal(38,0)",
        "ratio": "double precision",
        "day": "date",
        "ts": "timestamp",
        "instant": "timestamptz",
        "zip": "text",
        "word": "text",
        "nothing": "text",
        "n_2": "bigint",
        "column12": "bigint",
    }


def test_a_first_line_that_looks_like_data_is_data(tailrace):
    tailrace.write("in.csv", "a,1\nb,2\n")
    assert tailrace.run("SELECT * FROM 'in.csv'") == "column1,column2\na,1\nb,2\n"


BAD_RECORDS = {
    "too few fields": (b"2", "found 1"),
    "too many fields": (b"2,b,c", "found 3"),
    "a quote that never closes": (b'2,"b', "quote"),
    "text after a quote": (b'2,"b"c', "quote"),
    "not a number": (b"two,b", '"two"'),
    "out of range": (b"2147483648,b", "out of range"),
    "invalid UTF-8": (b"2,caf\x81", "UTF-8"),
}


@pytest.mark.parametrize(("line", "reason"), BAD_RECORDS.values(), ids=BAD_RECORDS)
def test_a_bad_record_stops_the_run_or_is_set_aside(tailrace, line, reason):
    content = b'id,note\n1,"a\na"\n' + line + b"\n3,c\n"
    message = tailrace.fail(stream(PAIR, tailrace.write("in.csv", content)) + "SELECT * FROM s;")
    assert all(part in message for part in ["in.csv", "line 4", reason, "skip"]), message

    rows, [(position, detail, record)] = read_skipping(tailrace, PAIR, "in.csv", content)
    assert rows == [(1, "a\na"), (3, "c")]
    assert "line 4" in position and reason in detail
    assert record == line.decode(errors="backslashreplace")


@pytest.mark.parametrize("flags", SETTINGS, ids=" ".join)
def test_bad_records_are_found_on_their_lines_in_any_block(tailrace, flags):
    kinds = [line for line, _ in BAD_RECORDS.values()]
    lines = [kinds[i // 997 % len(kinds)] if i % 997 == 0 else b'%d,"some note"' % i for i in range(1, 60_000)]
    rows, rejected = read_skipping(tailrace, PAIR, "in.csv", b"\n".join(lines), *flags)
    assert [number for number, _ in rows] == [i for i in range(1, 60_000) if i % 997 != 0]
    assert sorted(int(re.search(r"line (\d+)", row[0])[1]) for row in rejected) == list(range(997, 60_000, 997))


def test_an_open_quote_does_not_swallow_the_blocks_after_it(tailrace):
    content = '0,"open\n' + "".join(f"{i},note\n" for i in range(1, 100_000))
    rows, rejected = read_skipping(tailrace, PAIR, "in.csv", content)
    assert [number for number, _ in rows] == list(range(1, 100_000))
    assert [record for _, _, record in rejected] == ['0,"open']


def test_quotes_that_reopen_on_every_line_do_not_hang(tailrace):
    sql = stream("a TEXT, b TEXT", tailrace.write("in.csv", 'x","y\n' * 200_000)) + "SELECT count(*) FROM s;"
    assert query(tailrace, sql, "--on-error", "skip") == [(0,)]


def test_a_bad_cell_names_its_column_and_spares_queries_that_do_not_read_it(tailrace):
    sql = stream("id INTEGER, price INTEGER", tailrace.write("in.csv", "1,10\n2,ten\n3,30\n"))
    assert "price" in tailrace.fail(sql + "SELECT sum(price) FROM s;")
    assert query(tailrace, sql + "SELECT sum(id) FROM s;") == [(6,)]
    sql += """
        CREATE MATERIALIZED VIEW ids AS SELECT sum(id) FROM s;
        CREATE MATERIALIZED VIEW both_sums AS SELECT sum(id) AS i, sum(price) AS p FROM s;
        SELECT * FROM ids;
        SELECT * FROM both_sums;
        SELECT object, reason, record FROM tailrace.rejected;
    """
    assert query(tailrace, sql, "--on-error", "skip") == [(6,), (4, 40), ("s", "decode", "2,ten")]


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ("id,notes\n1,a\n", 'Did you mean "notes"'),
        ("key,text\n1,a\n", "header = true"),
        ("id,note\n1,a\n2,b\n3;c\n", "delimiter = ';'"),
    ],
)
def test_a_file_that_does_not_fit_gets_advice(tailrace, content, advice):
    message = tailrace.fail(stream(PAIR, tailrace.write("in.csv", content)) + "SELECT * FROM s;")
    assert "in.csv" in message and advice in message


def test_output_tells_null_from_the_empty_string(tailrace):
    sql = """SELECT NULL::TEXT AS "a,b", '' AS e, 'say "hi"' AS q, ' x ' AS s, true AS t"""
    assert tailrace.run(sql) == '"a,b",e,q,s,t\n,"","say ""hi""", x ,true\n'


def test_a_table_is_aligned_and_safe_for_a_terminal(tailrace):
    sql = stream("note TEXT, n INTEGER", tailrace.write("in.csv", "日本,5\n\x1b[J,100\n")) + "SELECT * FROM s;"
    assert tailrace.run(sql, "--format", "table").splitlines() == [
        " note   |   n",
        "--------+-----",
        " 日本   |   5",
        " \\x1b[J | 100",
        "(2 rows)",
    ]


@pytest.mark.parametrize(
    "source", [stream(PAIR, "in.csv.gz") + "SELECT count(*) FROM s", "SELECT count(*) FROM 'in.csv.gz'"]
)
def test_a_quote_that_opens_near_the_top_of_a_huge_file_costs_one_line(tailrace, source):
    rows = 70_000
    tailrace.write("in.csv.gz", gzip.compress(b'id,note\n0,"open\n' + (b"1," + b"x" * 1000 + b"\n") * rows, 1))
    assert query(tailrace, source, "--on-error", "skip") == [(rows,)]
