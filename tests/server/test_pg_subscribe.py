"""The routes by which a client follows a result that does not end."""

import socket

import pytest
from pg_client import FLUSH, SYNC, Client, bind, close, execute, parse, query, run
from serving import Server


@pytest.fixture(scope="module")
def port():
    with Server("--max-subscriber-lag", "100KB") as server:
        yield server.port


@pytest.fixture
def writer(port):
    with Client(port) as client:
        yield client


@pytest.fixture
def table(writer, request):
    name = f"t{abs(hash(request.node.name))}"
    writer.rows(f"CREATE TABLE {name} (v TEXT); INSERT INTO {name} VALUES ('a')")
    return name


@pytest.fixture
def reader(port):
    with Client(port) as client:
        yield client


def changes(replies):
    return [row[1:] for row in replies.rows]


@pytest.mark.parametrize("ask", [query, lambda sql: run(sql) + SYNC])
def test_a_bare_subscribe_goes_on_until_it_is_cancelled(writer, reader, table, ask):
    assert changes(reader.ask(ask(f"SUBSCRIBE {table}"), until="DZ")) == [("1", "a")]
    reader.cancel(key=reader.greeting.of("K")[0].body[:4] + b"nope")
    writer.rows(f"DELETE FROM {table}")
    assert changes(reader.read("DZ")) == [("-1", "a")]
    reader.cancel()
    assert reader.read().brief == "E:57014, Z:I"
    assert reader.rows("SELECT 1") == [("1",)]


def test_copy(writer, reader, table):
    assert reader.ask(query(f"COPY (SUBSCRIBE {table}) TO STDOUT"), until="dZ").copied.endswith(b"\t1\ta\n")
    writer.rows(f"INSERT INTO {table} VALUES (NULL)")
    assert reader.read("dZ").copied.endswith(b"\t1\t\\N\n")
    reader.cancel()
    assert reader.read().brief == "E:57014, Z:I"


def test_cursor(writer, reader, table):
    reader.rows(f"BEGIN; DECLARE c CURSOR FOR SUBSCRIBE {table}")
    assert changes(reader.query("FETCH 100 c")) == [("1", "a")]
    for timeout in ("0s", "10ms"):
        assert reader.query(f"FETCH ALL c WITH (timeout = '{timeout}')").brief == "T, C:FETCH 0, Z:T"
    reader.send(query("FETCH c"))
    writer.rows(f"UPDATE {table} SET v = 'b'")
    assert changes(reader.read()) == [("-1", "a")]
    assert changes(reader.query("FETCH ALL c WITH (timeout = '1h')")) == [("1", "b")]
    assert reader.query("FETCH c WITH (timeout = 'soon')").error["C"] == "22023"


def test_row_limited_execute(writer, reader, table):
    start = parse(f"SUBSCRIBE (SELECT * FROM {table} WHERE v <> $1)") + bind("b")
    assert changes(reader.ask(start, execute(limit=2), FLUSH, until="sE")) == [("1", "a")]
    writer.rows(f"INSERT INTO {table} VALUES ('b'), ('c'), ('d'), ('e')")
    first, second = (reader.ask(execute(limit=2), FLUSH, until="sE") for _ in range(2))
    assert (first.brief, second.brief) == ("D, D, s", "D, s")
    assert sorted(changes(first) + changes(second)) == [("1", "c"), ("1", "d"), ("1", "e")]
    assert reader.ask(close("P"), SYNC).brief == "3, Z:I"


def test_a_subscription_to_what_ends(reader):
    replies = reader.query("SUBSCRIBE (SELECT * FROM generate_series(1, 2))")
    assert replies.brief == "T, D, D, C:SELECT 2, Z:I"
    assert sorted(changes(replies)) == [("1", "1"), ("1", "2")]


def test_a_cancel_while_idle_does_nothing(reader):
    reader.cancel()
    assert reader.rows("SELECT 1") == [("1",)]


def test_a_subscriber_that_stops_reading_is_cut_off(writer, reader, table):
    reader.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
    reader.ask(query(f"SUBSCRIBE (SELECT repeat(v, 1000000) FROM {table})"), until="D")
    for _ in range(24):  # More than the buffers of both sockets hold.
        writer.rows(f"INSERT INTO {table} VALUES ('b')")
    replies = reader.read()
    assert len(replies.of("D")) < 24 and "behind" in replies.error["M"]
    assert reader.rows(f"SELECT count(*) FROM {table}") == [("25",)]
