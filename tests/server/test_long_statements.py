"""A long statement lets others go on, sees one step all the same, and can be cancelled."""

import contextlib
import select
import threading

import pytest
from pg_client import Client, query

ROWS = 110_000  # More than a view loads without pausing.
CANCELLED = "57014"


def is_answered_soon(client):
    return bool(select.select([client.socket], [], [], 0.05)[0])


@contextlib.contextmanager
def writing(port, statement):
    """Runs statement(0), statement(1) and so on, from before the block until after it."""
    started, ending, errors = threading.Event(), threading.Event(), []

    def write():
        with Client(port) as client:
            count = 0
            while not ending.is_set():
                errors.extend(client.query(statement(count)).of("E"))
                count += 1
                started.set()

    thread = threading.Thread(target=write)
    thread.start()
    started.wait()
    try:
        yield
    finally:
        ending.set()
        thread.join()
    assert errors == []


def test_endless_statements_stop_nobody(start_server, tmp_path):
    (tmp_path / "n.csv").write_text("n\n" + "1\n" * 1000)
    server = start_server("--allow-folder", tmp_path)
    endless = "FROM t a, generate_series(1, 3000) b(i), generate_series(1, 3000) c(j), t d WHERE a.k + i + j + d.k > 0"
    with Client(server.port) as slow, Client(server.port) as other:
        other.rows("CREATE TABLE t AS SELECT k FROM generate_series(1, 2000) AS g(k); CREATE STREAM s (n INT)")
        other.rows("CREATE MATERIALIZED VIEW counted AS SELECT count(*) FROM s")
        inserted = 0
        for statement in [
            f"SELECT count(*) {endless}",
            f"SELECT count(*) {endless.replace('FROM', f'''FROM '{tmp_path}/n.csv', ''')}",
            f"CREATE MATERIALIZED VIEW v AS SELECT count(*) {endless}",
            f"CREATE TABLE v AS SELECT count(*) {endless}",
            f"SUBSCRIBE (SELECT count(*) {endless})",
            f"INSERT INTO t SELECT count(*) {endless}",
        ]:
            slow.send(query(statement))
            assert not is_answered_soon(slow), slow.read().brief
            for _ in range(10):
                inserted += 1
                assert other.rows("INSERT INTO s VALUES (1); TABLE counted") == [(str(inserted),)]
            # A cancel that comes before its statement has begun is ignored.
            assert any(slow.cancel() or is_answered_soon(slow) for _ in range(1000))
            assert slow.read().error["C"] == CANCELLED
        assert other.query("TABLE v").error["C"] == "42P01"
        assert slow.query(f"SET statement_timeout = 20; SELECT count(*) {endless}").error["C"] == CANCELLED


@pytest.mark.parametrize("flags", [(), ("--data", "d")])
def test_views_and_queries_load_while_rows_change(start_server, flags):
    views = {
        "sums": "SELECT g, sum(v) AS v, max(k) AS k FROM t GROUP BY g",
        "joined": "SELECT name, sum(v) AS v FROM t JOIN names USING (g) GROUP BY name",
    }

    def move(i):
        a, b = i * 7919 % ROWS + 1, i * 104729 % ROWS + 1
        return (
            f"UPDATE t SET v = v - 1, g = {i % 10} WHERE k = {a}; UPDATE t SET v = v + 1 WHERE k = {b};"
            f"UPDATE names SET name = {i % 3} WHERE g = {i % 10}"
        )

    server = start_server(*flags)
    with Client(server.port) as client:
        client.rows(
            "CREATE TABLE t (k INT PRIMARY KEY, g INT, v INT); CREATE TABLE names (g INT PRIMARY KEY, name INT)"
        )
        client.rows(f"INSERT INTO t SELECT i, i % 10, 1 FROM generate_series(1, {ROWS}) AS s(i)")
        client.rows("INSERT INTO names SELECT i, 0 FROM generate_series(0, 9) AS s(i)")
        with writing(server.port, move):
            for name, sql in views.items():
                client.rows(f"CREATE MATERIALIZED VIEW {name} AS {sql}")
            totals = ", ".join(f"(SELECT sum(v) FROM {name})" for name in ["t", *views])
            assert client.rows(f"SELECT {totals}") == [(str(ROWS),) * 3]
        if flags:
            server.kill()
            server = start_server(*flags)
    with Client(server.port) as client:
        client.rows(move(1))
        for name, sql in views.items():
            assert client.rows(f"TABLE {name} ORDER BY 1") == client.rows(f"{sql} ORDER BY 1")


def test_a_reader_that_stalls_keeps_its_rows_and_delays_only_a_drop(server):
    with Client(server.port) as slow, Client(server.port) as other:
        other.rows(f"CREATE TABLE t AS SELECT k, 'old' AS v FROM generate_series(1, {ROWS}) AS g(k)")
        slow.ask(query("COPY (SELECT v, repeat('x', 200) FROM t) TO STDOUT"), until="H")
        other.rows("UPDATE t SET v = 'new'")
        other.rows("DELETE FROM t")
        other.send(query("DROP TABLE t"))
        with Client(server.port) as third:
            third.rows("CREATE TABLE unrelated (k INT)")
        assert slow.read().copied == (b"old\t" + b"x" * 200 + b"\n") * ROWS
        assert other.read().brief == "C:DROP TABLE, Z:I"


@pytest.mark.parametrize("what", ["v", "(SELECT f(k) FROM s)", "(SELECT s.k FROM s JOIN v USING (k))"])
def test_a_subscription_ends_with_what_it_reads(server, what):
    with Client(server.port) as subscriber, Client(server.port) as other:
        other.rows("CREATE TABLE t AS SELECT 1 AS k, 'wide' AS w; CREATE MATERIALIZED VIEW v AS TABLE t")
        other.rows("CREATE TABLE s AS SELECT 1 AS k; CREATE MATERIALIZED VIEW j AS SELECT w FROM s JOIN v USING (k)")
        other.rows("CREATE FUNCTION f(x INT) RETURNS INT RETURN (SELECT max(k) FROM v)")
        subscriber.ask(query(f"SUBSCRIBE {what}"), until="D")
        other.rows("DROP TABLE t CASCADE")
        assert "was dropped" in subscriber.read().error["M"]


def test_a_select_always_ends(server):
    with Client(server.port) as client:
        client.rows("CREATE STREAM s (n INT); CREATE STREAM kept (n INT) WITH (retain = '1 hour')")
        client.rows("CREATE STREAM bid WITH (connector = 'nexmark', table = 'bid', rate = 1000)")
        for name in ("s", "bid"):
            assert "SUBSCRIBE" in client.query(f"SELECT * FROM {name}").error["H"]
        assert client.rows("INSERT INTO kept VALUES (7); TABLE kept") == [("7",)]
        assert len(client.rows("SELECT price FROM bid LIMIT 3")) == 3


def test_subscribers_come_and_go_on_one_view(server):
    with contextlib.ExitStack() as stack:
        writer, first, second, third = (stack.enter_context(Client(server.port)) for _ in range(4))
        writer.rows(
            "CREATE TABLE t (k INT, v TEXT); CREATE MATERIALIZED VIEW v AS TABLE t; INSERT INTO t VALUES (1, 'a')"
        )

        def fetch(client):
            return [row[1:] for row in client.rows("FETCH ALL c WITH (timeout = '1 minute')")]

        first.rows("BEGIN; DECLARE c CURSOR FOR SUBSCRIBE v")
        writer.rows("UPDATE t SET k = 2")
        second.rows("BEGIN; DECLARE c CURSOR FOR SUBSCRIBE v")
        third.rows("BEGIN; DECLARE c CURSOR FOR SUBSCRIBE (SELECT v, k FROM v)")
        assert fetch(first) == [("1", "1", "a"), ("-1", "1", "a"), ("1", "2", "a")]
        assert (fetch(second), fetch(third)) == ([("1", "2", "a")], [("1", "a", "2")])
        first.rows("COMMIT")
        writer.rows("DELETE FROM t")
        assert (fetch(second), fetch(third)) == ([("-1", "2", "a")], [("-1", "a", "2")])
