"""Start-up, malformed messages and limits."""

import struct

import pytest
from pg_client import GSS_REQUEST, SSL_REQUEST, SYNC, VERSION_3, Client, bind, execute, message, parse, query, startup
from serving import Server

REPORTED = (
    "application_name client_encoding DateStyle default_transaction_read_only in_hot_standby integer_datetimes "
    "IntervalStyle is_superuser server_encoding server_version session_authorization standard_conforming_strings "
    "TimeZone"
)


@pytest.fixture(scope="module")
def port():
    with Server("--max-message-size", "1KB", "--max-upload-size", "2KB", "--max-held-size", "100KB") as server:
        yield server.port


@pytest.fixture
def client(port):
    with Client(port) as client:
        yield client


def settings(replies):
    return dict(reply.body.decode().split("\0")[:2] for reply in replies.of("S"))


def test_startup(port, client):
    options = r"-c TimeZone=Asia/Tokyo --application-name=a\ b -cextra_float_digits=3"
    with Client(port, user="ann", options=options, TimeZone="Europe/Paris") as other:
        told = settings(other.greeting)
        assert other.greeting[0] == ("R", bytes(4))
        assert sorted(told) == sorted(REPORTED.split())
        assert (told["TimeZone"], told["application_name"]) == ("Europe/Paris", "a b")
        assert told["session_authorization"] == "ann" and told["server_version"].startswith("15.")
        assert other.greeting.of("K")[0].body[4:] != client.greeting.of("K")[0].body[4:]


def test_a_changed_setting_is_reported(client):
    assert settings(client.query("SET application_name = 'new'")) == {"application_name": "new"}
    assert settings(client.query("SELECT 1")) == {}


def test_encryption_is_declined_and_a_later_version_is_negotiated_down(port):
    with Client(port, starts=False) as client:
        for request in (GSS_REQUEST, SSL_REQUEST):
            client.send(request)
            assert client.input.read(1) == b"N"
        replies = client.ask(startup(VERSION_3 + 2, user="ann", **{"_pq_.new": "on"}))
        assert replies[0] == ("v", struct.pack("!ii", VERSION_3, 1) + b"_pq_.new\0")
        assert client.rows("SELECT 1") == [("1",)]


def assert_is_closed_with(client, sent, state):
    last = client.ask(sent, until="")[-1].report()
    assert (last["S"], last["C"]) == ("FATAL", state)


@pytest.mark.parametrize(
    ("sent", "state"),
    [
        (b"GET / HTTP/1.1\r\n\r\n", "08P01"),
        (bytes(4), "08P01"),
        (struct.pack("!i", 4), "08P01"),
        (SSL_REQUEST + startup(user="ann"), "08P01"),
        (message("", struct.pack("!i", VERSION_3) + b"user\0ann"), "08P01"),
        (startup(2 << 16, user="ann"), "0A000"),
        (startup(database="d"), "28000"),
        (startup(user=b"\xff"), "22021"),
        (startup(user="ann", replication="database"), "0A000"),
        (startup(user="ann", options="-x"), "42601"),
        (startup(user="ann", no_such_setting="1"), "42704"),
    ],
)
def test_bad_startup(port, sent, state):
    with Client(port, starts=False) as client:
        assert_is_closed_with(client, sent, state)


@pytest.mark.parametrize(
    "sent",
    [
        b"?",
        b"Q" + struct.pack("!i", 3),
        b"Q" + struct.pack("!i", -1),
        b"Q" + struct.pack("!i", 4 + 1025),  # Refused before its body has come.
        message("Q", b"SELECT 1"),
        message("Q", b"SELECT 1\0; SELECT 2\0"),
        message("P", b"\0SELECT 1\0\0\5"),
        parse("SELECT $1") + message("B", b"\0\0\0\0\0\1\x7f\xff\xff\xff"),
        message("D", b"X\0"),
        message("S", b"x"),
        message("p", b"password\0"),
        query("COPY victim FROM STDIN") + query("SELECT 1"),
    ],
)
def test_a_malformed_message_closes_only_its_connection(port, client, sent):
    client.rows("CREATE TABLE IF NOT EXISTS victim (a INT)")
    with Client(port) as other:
        other.rows("BEGIN; INSERT INTO victim VALUES (1)")
        assert_is_closed_with(other, sent, "08P01")
    assert client.rows("SELECT * FROM victim") == []


def test_errors_that_leave_the_connection_open(client):
    assert client.ask(query(b"SELECT '\xff'")).brief == "E:22021, Z:I"
    assert client.ask(message("F", bytes(10))).brief == "E:0A000, Z:I"
    assert client.rows("SELECT 1".ljust(1023)) == [("1",)]


def test_upload_limit(client):
    client.rows("CREATE TABLE uploaded (a INT)")
    kilobyte = "1\n" * 512
    assert client.copy_in("COPY uploaded FROM STDIN", kilobyte, kilobyte, "1").brief == "G, E:54000, Z:I"
    assert client.copy_in("COPY uploaded FROM STDIN", kilobyte, kilobyte).brief == "G, C:COPY 1024, Z:I"


def test_held_rows_limit(client):
    large = "SELECT repeat('x', 60000)"
    client.rows(f"DECLARE a CURSOR WITH HOLD FOR {large}")
    assert client.query(f"DECLARE b CURSOR WITH HOLD FOR {large}").error["C"] == "54000"
    assert client.ask(parse(large), bind(), execute(limit=1), SYNC).error["C"] == "54000"
    assert len(client.rows(f"{large} FROM generate_series(1, 3)")) == 3
    assert len(client.rows(f"FETCH a; DECLARE b CURSOR WITH HOLD FOR {large}")) == 1
    assert len(client.rows(f"CLOSE b; DECLARE c CURSOR WITH HOLD FOR {large}; FETCH c")) == 1


def test_idle_in_transaction_timeout(client):
    assert_is_closed_with(client, query("SET idle_in_transaction_session_timeout = 10; BEGIN"), "25P03")


def test_login_and_idle_timeouts(start_server):
    port = start_server("--login-timeout", "500ms", "--idle-timeout", "200ms").port
    with Client(port, starts=False) as silent:
        for rest in (b"", query("SELECT 1")[:7]):
            with Client(port, starts=False) as client:
                assert_is_closed_with(client, startup(user="ann") + rest, "57P05")
        assert_is_closed_with(silent, b"", "57014")


def test_a_full_server_still_takes_a_cancel(start_server):
    port = start_server("--max-connections", "1").port
    with Client(port) as client:
        client.rows("CREATE TABLE t (a INT)")
        client.ask(query("SUBSCRIBE t"), until="T")
        with Client(port, starts=False) as other:
            assert_is_closed_with(other, startup(user="ann"), "53300")
        client.cancel()
        assert client.read().brief == "E:57014, Z:I"


def test_shutdown_is_announced(server):
    with Client(server.port) as idle, Client(server.port) as subscriber:
        idle.rows("CREATE TABLE t (a INT)")
        subscriber.ask(query("SUBSCRIBE t"), until="T")
        server.stop()
        assert idle.read("").brief == subscriber.read("").brief == "E:57P01"
