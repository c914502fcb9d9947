"""psycopg 3."""

import datetime as dt
import threading
from contextlib import closing
from decimal import Decimal
from uuid import UUID

import psycopg
import pytest
from databases import REPEATS, connect, only_tailrace, run
from psycopg import errors
from psycopg.pq import TransactionStatus
from psycopg.types import TypeInfo
from psycopg.types.json import Jsonb

SAMPLE = (
    True,
    -32768,
    2147483647,
    -9007199254740993,
    1.5,
    -2.25e100,
    Decimal("-12345678901234567890.00012"),
    'it\'s "żółw" \\ 🐢',
    b"\x00\xff\\'",
    dt.date(1999, 12, 31),
    dt.time(23, 59, 58, 123456),
    dt.datetime(1969, 7, 20, 20, 17, 40, 500000),
    dt.datetime(2024, 2, 29, 6, 30, 0, 250000, dt.UTC),
    dt.timedelta(days=3, hours=4, minutes=5, seconds=6.5),
    UUID("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
    {"a": [1, None], "b": "é"},
    [1, None, -3],
    ["a,b", "", "NULL", '"q"'],
)
SAMPLE_TO_SEND = [Jsonb(value) if isinstance(value, dict) else value for value in SAMPLE]
NULLS = (None,) * len(SAMPLE)
NEW_ITEM = "INSERT INTO items VALUES (4, 'screw', 0.20)"


@pytest.fixture
def connection(database):
    with closing(connect(database)) as connection:
        yield connection


def ids(connection):
    return [id for (id,) in connection.execute("SELECT id FROM items ORDER BY id")]


def test_queries_with_parameters(connection):
    query = "SELECT name, price FROM items WHERE id = ANY(%s) AND name LIKE %s AND price < %s ORDER BY id LIMIT %s"
    for _ in range(REPEATS):
        cursor = connection.execute(query, [[1, 2, 3], "%t", 1, 5])
        assert cursor.fetchall() == [("bolt", Decimal("0.10")), ("nut", Decimal("0.05"))]
    assert (cursor.description[1].name, cursor.description[1].type_display) == ("price", "numeric(8,2)")
    assert connection.execute("UPDATE items SET price = price + %s WHERE id < %s", [1, 3]).rowcount == 2
    assert connection.execute("DELETE FROM items WHERE id = %s RETURNING name", [3]).fetchall() == [("washer",)]


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("placeholder", ["%s", "%t", "%b"])
def test_all_types(connection, binary, placeholder):
    insert = f"INSERT INTO samples VALUES ({', '.join([placeholder] * len(SAMPLE))}) RETURNING *"
    for _ in range(REPEATS):
        assert connection.execute(insert, SAMPLE_TO_SEND, binary=binary).fetchall() == [SAMPLE]
        assert connection.execute("SELECT DISTINCT * FROM samples", binary=binary).fetchall() == [SAMPLE]
    assert connection.execute(insert, NULLS, binary=binary).fetchall() == [NULLS]


def test_the_time_zone_follows_set(connection):
    connection.execute("SET TIME ZONE 'Asia/Kolkata'")
    for binary in (False, True):
        (instant,) = connection.execute("SELECT instant FROM samples", binary=binary).fetchone()
        assert instant.isoformat() == "2024-02-29T12:00:00.250000+05:30"


def test_transactions(database, connection):
    with connect(database, autocommit=True) as other:
        connection.execute(NEW_ITEM)
        assert (ids(connection), ids(other)) == ([1, 2, 3, 4], [1, 2, 3])
        connection.rollback()
        with connection.transaction():
            connection.execute("DELETE FROM items WHERE id = 1")
            with pytest.raises(errors.UniqueViolation), connection.transaction():
                connection.execute("DELETE FROM items WHERE id = 2")
                connection.execute("INSERT INTO items VALUES (3, 'again')")
            connection.execute(NEW_ITEM)
        assert ids(other) == [2, 3, 4]


def test_definitions_in_a_transaction(connection):
    connection.execute("CREATE TABLE drafts (n INTEGER)")
    connection.execute("INSERT INTO drafts VALUES (%s)", [7])
    assert connection.execute("SELECT n FROM drafts").fetchall() == [(7,)]
    connection.rollback()
    with pytest.raises(errors.UndefinedTable):
        connection.execute("SELECT n FROM drafts")


def test_a_lost_update_is_refused(database, connection):
    connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
    (price,) = connection.execute("SELECT price FROM items WHERE id = 1").fetchone()
    run(database, "UPDATE items SET price = price + 1 WHERE id = 1")
    with pytest.raises(errors.SerializationFailure):
        connection.execute("UPDATE items SET price = %s WHERE id = 1", [price + 2])
        connection.commit()


def test_errors(connection):
    for sql, state in [
        ("SELEC 1", "42601"),
        ("SELECT * FROM nowhere", "42P01"),
        ("SELECT nothing FROM items", "42703"),
        ("SELECT 1 / (id - 1) FROM items", "22012"),
        ("SELECT 'x'::integer", "22P02"),
        ("INSERT INTO items VALUES (1, 'again')", "23505"),
        ("INSERT INTO items VALUES (9, NULL)", "23502"),
        ("INSERT INTO items VALUES (9, 'debt', -1)", "23514"),
    ]:
        with pytest.raises(psycopg.Error) as caught:
            connection.execute(sql)
        assert caught.value.sqlstate == state, sql
        assert connection.info.transaction_status == TransactionStatus.INERROR
        with pytest.raises(errors.InFailedSqlTransaction):
            connection.execute("SELECT 1")
        connection.rollback()
    with pytest.raises(errors.UndefinedColumn) as caught:
        connection.execute("SELECT 'é', nothing FROM items")
    assert caught.value.diag.statement_position == "13"


def test_notices(connection):
    notices = []
    connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    connection.execute("DROP TABLE IF EXISTS nowhere")
    assert len(notices) == 1 and "nowhere" in notices[0]


def test_a_pipeline_fails_as_a_whole(connection):
    connection.autocommit = True
    insert = "INSERT INTO items (id, name) VALUES (%s, 'many')"
    with pytest.raises(errors.UniqueViolation):
        connection.cursor().executemany(insert, [(4,), (5,), (1,), (6,)])
    connection.cursor().executemany(insert, [(id,) for id in range(10, 30)])
    assert ids(connection) == [1, 2, 3, *range(10, 30)]


@pytest.mark.parametrize("format", ["", "(FORMAT BINARY)"])
def test_copy(connection, format):
    types = [column.type_code for column in connection.execute("SELECT * FROM samples").description]
    with connection.cursor().copy(f"COPY samples FROM STDIN {format}") as copy:
        copy.set_types(types)
        copy.write_row(SAMPLE_TO_SEND)
        copy.write_row(NULLS)
    with connection.cursor().copy(f"COPY (SELECT * FROM samples ORDER BY flag) TO STDOUT {format}") as copy:
        copy.set_types(types)
        assert list(copy.rows()) == [SAMPLE, SAMPLE, NULLS]


def test_a_copy_that_the_client_gives_up_writes_nothing(connection):
    connection.autocommit = True
    with pytest.raises(ZeroDivisionError), connection.cursor().copy("COPY items FROM STDIN") as copy:
        copy.write_row((4, "screw", 1))
        raise ZeroDivisionError
    assert ids(connection) == [1, 2, 3]


def test_named_cursors_and_streaming(connection):
    query = "SELECT n FROM generate_series(1, %s::integer) AS g(n) ORDER BY n"
    with connection.cursor("numbers") as cursor:
        cursor.execute(query, [250])
        assert cursor.fetchmany(2) == [(1,), (2,)]
        cursor.scroll(3)
        assert list(cursor) == [(n,) for n in range(6, 251)]
    assert list(connection.cursor().stream(query, [3])) == [(1,), (2,), (3,)]


def test_cancel(connection):
    connection.autocommit = True
    ended = threading.Event()

    def cancel():  # One that comes before the query has no effect.
        while not ended.wait(0.05):
            connection.cancel_safe()

    thread = threading.Thread(target=cancel)
    thread.start()
    try:
        with pytest.raises(errors.QueryCanceled):
            connection.execute("SELECT * FROM slow")
    finally:
        ended.set()
        thread.join()
    assert ids(connection) == [1, 2, 3]


def test_metadata(connection):
    assert connection.info.server_version // 10000 == 15
    assert connection.info.encoding == "utf-8"
    found = TypeInfo.fetch(connection, "uuid")
    assert (found.oid, found.array_oid) == (2950, 2951)
    assert TypeInfo.fetch(connection, "hstore") is None


def test_login(guarded_database):
    with connect(guarded_database, require_auth="scram-sha-256") as connection:
        assert connection.pgconn.ssl_in_use
        assert connection.execute("SELECT current_user").fetchall() == [("tailrace",)]
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        connect(guarded_database, password="wrong")


@only_tailrace
def test_subscribe_by_copy(database, connection):
    with pytest.raises(errors.QueryCanceled), connection.cursor().copy("COPY (SUBSCRIBE stock) TO STDOUT") as copy:
        assert copy.read_row()[1:] == ("1", "3")
        run(database, NEW_ITEM)
        assert [copy.read_row()[1:] for _ in range(2)] == [("-1", "3"), ("1", "4")]
        connection.cancel_safe()
        copy.read_row()


@only_tailrace
def test_subscribe_by_cursor(database, connection):
    def fetch(timeout):
        return [row[1:] for row in connection.execute(f"FETCH ALL changes WITH (timeout = '{timeout}')")]

    connection.execute("DECLARE changes CURSOR FOR SUBSCRIBE (SELECT name FROM items WHERE id > %s)", [2])
    assert fetch("30s") == [(1, "washer")]
    assert fetch("10ms") == []
    run(database, NEW_ITEM)
    assert fetch("30s") == [(1, "screw")]


@only_tailrace
def test_subscribe_by_streaming(database, connection):
    connection.autocommit = True
    with closing(connection.cursor().stream("SUBSCRIBE stock")) as changes:
        assert next(changes)[1:] == (1, 3)
        run(database, NEW_ITEM)
        assert [next(changes)[1:] for _ in range(2)] == [(-1, 3), (1, 4)]
    assert ids(connection) == [1, 2, 3, 4]
