"""Message sequences, as PostgreSQL's manual gives them. tests/oracle/test_protocol.py compares many more."""

import struct

import pytest
from pg_client import (
    BINARY_COPY_HEADER,
    COPY_DONE,
    FLUSH,
    SYNC,
    Client,
    bind,
    copy_data,
    describe,
    execute,
    fields,
    message,
    parse,
    query,
    run,
)
from serving import Server

ALL = "SELECT * FROM t ORDER BY a"


@pytest.fixture(scope="module")
def port():
    with Server() as server:
        yield server.port


@pytest.fixture
def client(port):
    with Client(port) as client:
        client.rows("DROP TABLE IF EXISTS t; CREATE TABLE t (a INT PRIMARY KEY, b TEXT)")
        client.rows("INSERT INTO t VALUES (1, 'x'), (2, NULL), (3, 'é')")
        yield client


def test_simple_query(client):
    replies = client.query("SELECT a, a > 1 AS big, b FROM t ORDER BY a LIMIT 2; INSERT INTO t VALUES (4)")
    assert replies.brief == "T, D, D, C:SELECT 2, C:INSERT 0 1, Z:I"
    assert replies[0].columns() == [("a", 23, 4, 0), ("big", 16, 1, 0), ("b", 25, -1, 0)]
    assert replies.rows == [("1", "f", "x"), ("2", "t", None)]
    assert client.query("-- ping").brief == "I, Z:I"


def test_statements_that_come_together_are_one_transaction(client):
    assert client.query("DELETE FROM t; SELECT nothing").brief == "C:DELETE 3, E:42703, Z:I"
    replies = client.ask(run("DELETE FROM t"), run("SELECT nothing"), run("DELETE FROM t"), SYNC)
    assert replies.brief == "1, 2, C:DELETE 3, E:42703, Z:I"
    assert len(client.rows(ALL)) == 3


def test_a_write_waits_for_its_sync(client, port):
    with Client(port) as other:
        assert client.ask(run("DELETE FROM t"), FLUSH, until="C").brief == "1, 2, C:DELETE 3"
        assert len(other.rows(ALL)) == 3
        assert client.ask(SYNC).brief == "Z:I"
        assert other.rows(ALL) == []


def test_an_error_is_sent_without_a_sync(client):
    assert client.ask(parse("SELEC"), FLUSH, until="E").brief == "E:42601"
    assert client.ask(run(ALL), SYNC).brief == "Z:I"


def test_transaction_status(client):
    assert client.query("BEGIN").brief == "C:BEGIN, Z:T"
    assert client.query("SELEC").brief == "E:42601, Z:E"
    assert client.ask(run(ALL), SYNC).brief == "E:25P02, Z:E"
    assert client.query("COMMIT").of("C")[0].brief() == "C:ROLLBACK"


def test_an_error_counts_its_position_in_characters(client):
    sql = "SELECT 'é😀'; SELECT aa FROM t"
    error = client.query(sql).error
    assert (error["S"], error["C"], error["P"]) == ("ERROR", "42703", str(sql.index("aa") + 1))
    assert client.ask(parse("SELECT 'é' FORM t"), SYNC).error["H"].startswith("Did you mean FROM")


def test_notice(client):
    (notice,) = client.query("DROP TABLE IF EXISTS absent; BEGIN; BEGIN").of("N")[-1:]
    assert "already a transaction" in notice.report()["M"]


def test_each_parameter_has_its_own_type_and_format(client):
    replies = client.ask(
        parse("SELECT b, $3 FROM t WHERE a IN ($1, $2) ORDER BY a", "s", oids=[21, 0, 1700]),
        describe("S", "s"),
        bind(b"\0\1", "3", "-12345.60", statement="s", formats=[1, 0, 0], results=[0, 1]),
        execute(),
        SYNC,
    )
    assert replies.brief == "1, t, T, 2, D, D, C:SELECT 2, Z:I"
    assert replies[1].body == struct.pack("!H3I", 3, 21, 23, 1700)
    number = struct.pack("!hhHh3h", 3, 1, 0x4000, 2, 1, 2345, 6000)
    assert [row.values() for row in replies.of("D")] == [(b"x", number), ("é".encode(), number)]


@pytest.mark.parametrize(
    ("oid", "value", "state"),
    [
        (23, b"\0\0\0", "22P03"),
        (25, b"a\0", "22021"),
        (25, b"\xc3", "22021"),
        (1114, b"\x7f" + b"\xff" * 7, "22008"),
        (1082, b"\x80\0\0\0", "22008"),
        (1083, b"\xff" * 8, "22008"),
        (1186, b"\x7f" * 16, "22008"),
        (3802, b"\2{}", "22P03"),
        (1700, struct.pack("!hhHhh", 1, 32767, 0, 0, 1), "22003"),
        (1700, struct.pack("!hhHhh", 1, 0, 0, 0, 10000), "22P03"),
        (1700, struct.pack("!hhHh", 0, 0, 0xC000, 0), "0A000"),
        (1007, struct.pack("!5i", 1, 0, 23, 2**31 - 1, 1), "22P03"),
        (1007, struct.pack("!3i", 0, 0, 25), "42804"),
        (1007, struct.pack("!7i", 2, 0, 23, 0, 1, 0, 1), "0A000"),
    ],
)
def test_bad_binary_parameter(client, oid, value, state):
    replies = client.ask(run("SELECT $1", value, oids=[oid], formats=[1]), SYNC)
    assert replies.brief == f"1, E:{state}, Z:I"
    assert replies.error["M"].startswith("parameter $1: ")


def test_a_type_that_is_not_here(client):
    assert "OID 600" in client.ask(parse("SELECT $1", oids=[600]), SYNC).error["M"]


def test_a_portal_lasts_to_the_end_of_its_transaction(client):
    client.rows("BEGIN")
    assert client.ask(parse(ALL), bind(portal="p"), execute("p", 2), SYNC).brief == "1, 2, D, D, s, Z:T"
    assert client.ask(execute("p", 2), SYNC).brief == "D, C:SELECT 1, Z:T"
    client.rows("COMMIT")
    assert client.ask(execute("p"), SYNC).brief == "E:34000, Z:I"


def test_a_cursor_keeps_the_rows_of_its_declaration(client):
    client.rows(f"BEGIN; DECLARE c CURSOR WITH HOLD FOR {ALL}; DELETE FROM t; COMMIT")
    assert client.rows("MOVE 1 IN c; FETCH ALL FROM c") == [("2", None), ("3", "é")]


def test_a_result_whose_types_have_changed(client):
    client.ask(parse(ALL, "s"), SYNC)
    client.rows("DROP TABLE t; CREATE TABLE t (a BIGINT, b TEXT); INSERT INTO t VALUES (1)")
    for limit in (0, 1):
        replies = client.ask(bind(statement="s"), execute(limit=limit), SYNC)
        assert replies.brief == "2, E:0A000, Z:I"
        assert replies.error["R"] == "RevalidateCachedQuery"


def test_prepare_and_execute(client):
    assert client.rows("PREPARE p (int) AS SELECT b FROM t WHERE a = $1; EXECUTE p (1 + 2)") == [("é",)]
    assert client.query("DISCARD ALL; EXECUTE p (1)").error["C"] == "26000"


def test_a_statement_that_names_itself(client):
    assert client.ask(parse("EXECUTE s", "s"), bind(statement="s"), execute(), SYNC).error["C"] == "0A000"
    assert client.ask(parse("FETCH p"), bind(portal="p"), execute("p"), SYNC).error["C"] == "0A000"


def test_discard_all_goes_back_to_the_settings_at_startup(port):
    with Client(port, application_name="first") as client:
        client.rows("SET application_name = 'second'; SET TIME ZONE 'Asia/Tokyo'")
        client.rows("DISCARD ALL")
        assert client.rows("SHOW application_name; SHOW timezone") == [("first",), ("UTC",)]


BINARY_ROWS = fields([struct.pack("!i", 4), 'a\t"b"\n']) + fields([struct.pack("!i", 5), None])


@pytest.mark.parametrize(
    ("options", "data"),
    [
        ("", b'4\ta\\t"b"\\n\n5\t\\N\n'),
        ("CSV HEADER", b'a,b\n4,"a\t""b""\n"\n5,\n'),
        ("BINARY", BINARY_COPY_HEADER + BINARY_ROWS + b"\xff\xff"),
    ],
)
def test_copy_in_and_out(client, options, data):
    pieces = [data[at : at + 1] for at in range(len(data))]
    assert client.copy_in(f"COPY t FROM STDIN {options}", *pieces).brief == "G, C:COPY 2, Z:I"
    assert client.rows("SELECT * FROM t WHERE a > 3 ORDER BY a") == [("4", 'a\t"b"\n'), ("5", None)]
    assert client.query(f"COPY (SELECT * FROM t WHERE a > 3 ORDER BY a) TO STDOUT {options}").copied == data


@pytest.mark.parametrize("options", ["(DELIMITER ',')", "CSV"])
def test_a_long_copy_with_the_end_marker_of_psql(client, options):
    lines = "".join(f"{n},{'x' * 200}\n" for n in range(4, 6000)) + "\\.\n"
    pieces = [lines[at : at + 8191] for at in range(0, len(lines), 8191)]
    assert client.copy_in(f"COPY t FROM STDIN {options}", *pieces).brief == "G, C:COPY 5996, Z:I"
    assert client.rows("SELECT sum(a), min(length(b)) FROM t WHERE a > 3") == [(str(sum(range(4, 6000))), "200")]


@pytest.mark.parametrize("delimiter", ",|")
def test_copy_keeps_rows_that_look_like_decoration(client, delimiter):
    lines = ["---", "(3 rows)", "# comment", "\x1a", "Total", "sep=;", "+---+"]
    client.rows("DROP TABLE IF EXISTS lines; CREATE TABLE lines (line TEXT)")
    client.copy_in(f"COPY lines FROM STDIN CSV DELIMITER '{delimiter}'", "\n".join(lines))
    assert sorted(client.rows("TABLE lines")) == sorted((line,) for line in lines)


def test_copy_takes_the_formats_of_files(client):
    assert client.copy_in("COPY t FROM STDIN (FORMAT jsonl)", '{"b": "j", "a": 4}\n').brief == "G, C:COPY 1, Z:I"
    assert client.rows("SELECT b FROM t WHERE a = 4") == [("j",)]


@pytest.mark.parametrize(
    ("options", "data", "state", "words"),
    [
        ("", "4\tx\nfive\tx\n", "22P02", "COPY t, line 2, column a: "),
        ("", "4\tx\n5\n", "22P04", "line 2, column b: missing data"),
        ("", "4\tx\t\n", "22P04", "line 1: extra data"),
        ("", b"4\tx\n5\t\xff\n", "22021", "line 2, column b"),
        ("CSV", "4,x\nfive,x\n", "22P02", "line 2"),
        ("CSV ENCODING 'UTF8'", "4,\0\n", "22021", "0x00"),
        ("CSV HEADER", "a,b\n4,x,y\n", "22P04", "line 2: extra data"),
        ("BINARY", BINARY_COPY_HEADER + BINARY_ROWS + fields(["6", "x"]), "22P03", "line 3, column a"),
        ("BINARY", BINARY_COPY_HEADER + BINARY_ROWS[:-1], "22P04", "line 2: unexpected EOF"),
    ],
)
def test_bad_copy_data_adds_nothing(client, options, data, state, words):
    error = client.copy_in(f"COPY t FROM STDIN {options}", data).error
    assert error["C"] == state and words in error["M"]
    assert len(client.rows(ALL)) == 3


def test_copy_in_the_extended_protocol(client):
    start = run("COPY t FROM STDIN") + SYNC + copy_data("4\tx\n")
    assert client.ask(start, message("f", b"no\0"), SYNC).brief == "1, 2, G, E:57014, Z:I"
    assert client.ask(start, COPY_DONE, SYNC).brief == "1, 2, G, C:COPY 1, Z:I"


def test_the_rest_of_a_failed_copy_is_ignored(client):
    assert client.ask(query("COPY t FROM STDIN"), copy_data("bad\n" * 20000)).brief == "G, E:22P02, Z:I"
    assert len(client.ask(copy_data("4\tx\n"), COPY_DONE, query(ALL)).rows) == 3
