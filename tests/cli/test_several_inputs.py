"""Queries on several inputs: what a step shows of them, and the order in which they are read."""

from datetime import datetime, timedelta

import pytest
from test_tables import BATCHES, steps


@BATCHES
def test_a_diamond_of_views_shows_one_change_for_a_step(tailrace, flags):
    script = """CREATE TABLE t (v INT); INSERT INTO t VALUES (1);
        CREATE MATERIALIZED VIEW high AS SELECT max(v) AS v FROM t;
        CREATE MATERIALIZED VIEW copied AS SELECT v FROM t;
        CREATE MATERIALIZED VIEW low AS SELECT min(v) AS v FROM copied;
        SUBSCRIBE (SELECT high.v, low.v, t.v FROM high, low, t); UPDATE t SET v = 2; UPDATE t SET v = 3"""
    assert steps(tailrace.run(script, *flags)) == [["1,1,1,1"], ["-1,1,1,1", "1,2,2,2"], ["-1,2,2,2", "1,3,3,3"]]


@BATCHES
def test_a_stream_waits_for_the_file_that_it_is_joined_to(tailrace, flags):
    tailrace.write("left.csv", "k\n29\n30\n")
    tailrace.write("right.csv", "k,v\n" + "".join(f"{k},{k * k}\n" for k in range(30)))
    query = "SUBSCRIBE (SELECT k, v FROM {} LEFT JOIN 'right.csv' USING (k));"
    for script in (
        query.format("'left.csv'"),
        f"CREATE STREAM s (k BIGINT); {query.format('s')} INSERT INTO s VALUES (29), (30)",
    ):
        assert sorted(sum(steps(tailrace.run(script, *flags)), [])) == ["1,29,841", "1,30,"]


@BATCHES
def test_files_that_wait_for_each_other_are_read_all_the_same(tailrace, flags):
    tailrace.write("a.csv", "k\n1\n2\n3\n")
    script = """CREATE STREAM a WITH (path = 'a.csv'); CREATE STREAM b WITH (path = 'a.csv');
        CREATE MATERIALIZED VIEW ab AS SELECT k FROM a LEFT JOIN b USING (k);
        CREATE MATERIALIZED VIEW ba AS SELECT k FROM b LEFT JOIN a USING (k);
        CREATE MATERIALIZED VIEW aa AS SELECT k FROM a LEFT JOIN a x USING (k);
        SELECT count(*) FROM aa; SELECT count(*) FROM ab, ba"""
    assert tailrace.run(script, *flags).split() == ["count", "3", "count", "9"]


def test_files_are_read_in_step_by_event_time(tailrace):
    script = ""
    for name, gap in (("dense", 1), ("sparse", 100)):
        times = [datetime(2024, 1, 1) + timedelta(seconds=second) for second in range(0, 1000, gap)]
        tailrace.write(f"{name}.csv", "ts\n" + "".join(f"{time}\n" for time in times))
        script += f"CREATE STREAM {name} (ts TIMESTAMP, WATERMARK FOR ts AS ts) WITH (path = '{name}.csv');"
    script += "SUBSCRIBE (SELECT ts FROM TUMBLE((TABLE dense UNION ALL TABLE sparse), ts, INTERVAL '1' HOUR))"
    times = [datetime.fromisoformat(step[-1][2:]) for step in steps(tailrace.run(script, "--batch-rows", 1))]
    assert len(times) >= 1000
    assert max(earlier - later for earlier, later in zip(times, times[1:], strict=False)) <= timedelta(seconds=100)


def test_a_query_on_a_file_reads_tables_and_views_as_they_are(tailrace):
    tailrace.write("a.csv", "k\n1\n2\n2\n")
    script = """CREATE TABLE t (k INT); INSERT INTO t VALUES (2); CREATE STREAM a WITH (path = 'a.csv');
        CREATE MATERIALIZED VIEW n AS SELECT count(*) AS n FROM a; SELECT k, n FROM a JOIN t USING (k), n"""
    assert tailrace.run(script).split() == ["k,n", "2,3", "2,3"]


def test_an_endless_query_on_a_table_that_can_change_is_refused(tailrace):
    tailrace.write("a.csv", "k\n1\n")
    script = "CREATE TABLE t (k INT); SELECT * FROM read_csv('a.csv', follow => true) JOIN t USING (k)"
    said = tailrace.fail(script)
    assert "SUBSCRIBE" in said and "AS OF PROCTIME()" in said


@pytest.mark.parametrize(("left", "right", "status"), [("", "", 1), ("", "skip", 0), ("fail", "skip", 1)])
def test_a_stated_error_policy_of_any_input_counts(tailrace, left, right, status):
    tailrace.write("a.csv", "k\n0\n")
    script = "".join(
        f"CREATE STREAM {name} WITH (path = 'a.csv'{policy and f', on_error = {policy}'});"
        for name, policy in (("l", left), ("r", right))
    )
    assert tailrace.call("run", "-c", script + "SELECT l.k / r.k FROM l, r").returncode == status


def test_views_on_a_file_share_only_within_one_pass_and_with_the_same_columns(tailrace):
    tailrace.write("s.csv", "k,a,b\n1,10,5\n1,20,bad\n")
    join = "FROM t JOIN s USING (k)"
    sql = f"""
        CREATE STREAM s (k INT, a INT, b INT) WITH (path = 's.csv', on_error = 'skip');
        CREATE TABLE t (k INT); INSERT INTO t VALUES (1);
        CREATE MATERIALIZED VIEW total AS SELECT sum(a) AS n {join};
        CREATE MATERIALIZED VIEW large AS SELECT count(*) AS n {join} WHERE a > 15;
        CREATE MATERIALIZED VIEW with_b AS SELECT sum(a + b) AS n {join};
        SELECT (TABLE total) AS total, (TABLE large) AS large, (TABLE with_b) AS with_b;
        CREATE MATERIALIZED VIEW again AS SELECT sum(a) AS n {join};
        INSERT INTO t VALUES (1);
        SELECT (TABLE total) AS total, (TABLE again) AS again;
        SELECT object, queries FROM tailrace.operators WHERE operator LIKE 'Index (k, a%' ORDER BY object;"""
    lines = tailrace.run(sql).splitlines()
    assert lines[:4] == ["total,large,with_b", "30,1,15", "total,again", "60,60"]
    assert lines[4:] == ["object,queries", "again,1", "total,2", "with_b,1"]
