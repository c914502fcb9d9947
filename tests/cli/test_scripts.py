"""How the statements of one script affect each other."""

import gzip
import time

STREAM = "CREATE STREAM s (k TEXT, ts TIMESTAMP, v INT, WATERMARK FOR ts AS ts)"
# The row of b is late, and the last one cannot be divided by.
ROWS = """k,ts,v
a,2024-01-01 00:00:01,1
a,2024-01-01 00:01:01,2
b,2024-01-01 00:00:05,4
a,2024-01-01 00:03:01,0
"""
MINUTES = "TUMBLE({}, ts, INTERVAL '1' MINUTE)"


def test_a_window_reports_the_late_rows_that_a_view_stored(tailrace):
    tailrace.write("t.csv", ROWS)
    query = f"CREATE MATERIALIZED VIEW m AS SELECT * FROM s; SELECT count(*) AS n FROM {MINUTES.format('m')};"
    out = tailrace.run(f"{STREAM} WITH (path = 't.csv'); {query} SELECT reason FROM tailrace.rejected")
    assert out.split() == ["n", "3", "reason", "late"]
    assert "late" in tailrace.fail(f"{STREAM} WITH (path = 't.csv', on_late = 'fail'); {query}")


def test_an_insert_fails_as_a_whole_even_when_errors_are_skipped(tailrace):
    tailrace.write("t.csv", ROWS)
    script = "CREATE STREAM n (a INT); SELECT * FROM n; INSERT INTO n SELECT 4 / v FROM 't.csv'"
    done = tailrace.call("run", "--on-error", "skip", "-c", script)
    assert (done.returncode, done.stdout) == (1, "a\n")
    assert "t.csv line 5: division by zero" in done.stderr


def test_rejected_rows_reach_their_sink_when_the_run_fails(tailrace):
    tailrace.write("t.csv", ROWS)
    tailrace.fail(f"""{STREAM} WITH (path = 't.csv');
        CREATE SINK dead WITH (path = 'dead.csv') AS SELECT position FROM tailrace.rejected;
        SELECT window_start, sum(4 / v) FROM {MINUTES.format("s")} GROUP BY 1""")
    assert (tailrace.folder / "dead.csv").read_text() == "position\nt.csv line 4\n"


def test_a_view_of_rejected_rows_waits_for_the_files(tailrace):
    tailrace.write("t.csv", ROWS)
    script = f"""{STREAM} WITH (path = 't.csv', on_error = 'skip');
        CREATE MATERIALIZED VIEW quotients AS SELECT 4 / v AS q FROM s;
        CREATE MATERIALIZED VIEW failures AS SELECT count(*) AS n FROM tailrace.rejected;
        SELECT * FROM failures"""
    assert tailrace.run(script) == "n\n1\n"


def test_a_sink_cannot_feed_its_own_source(tailrace):
    tailrace.write("a.csv", ROWS)
    script = f"{STREAM} WITH (path = '*.csv'); CREATE SINK o WITH (path = 'new.csv') AS SELECT * FROM s"
    assert "is an input" in tailrace.fail(script)


def test_a_replaced_sink_leaves_nothing_in_its_file(tailrace):
    tailrace.run("""CREATE STREAM s (k TEXT);
        CREATE SINK o WITH (path = 'o.csv.gz') AS SELECT k, md5(k) FROM s;
        INSERT INTO s VALUES ('a'), ('b');
        CREATE OR REPLACE SINK o WITH (path = 'o.csv.gz') AS SELECT k FROM s;
        INSERT INTO s VALUES ('c')""")
    assert gzip.decompress((tailrace.folder / "o.csv.gz").read_bytes()) == b"k\nc\n"


def test_a_bad_time_in_an_inferred_event_time_is_a_bad_row(tailrace):
    tailrace.write("t.csv", ROWS + "c,never,1\n")
    query = "SELECT count(ts) AS n FROM read_csv('t.csv', event_time => 'ts')"
    assert 't.csv line 6: column "ts"' in tailrace.fail(query)
    assert tailrace.run(query, "--on-error", "skip") == "n\n4\n"


def test_only_the_first_file_of_an_inferred_glob_needs_the_header(tailrace):
    tailrace.write("part1.csv", "a,b\n1,2\n")
    tailrace.write("part2.csv", "7,8\n9,10\n")
    assert tailrace.run("SELECT * FROM 'part*.csv'") == "a,b\n1,2\n7,8\n9,10\n"


def test_a_log_that_is_packed_after_rotation_is_not_read_again(tailrace):
    live, rotated = tailrace.folder / "a.log", tailrace.folder / "a.log.1"
    live.write_text("1\n")
    source = "CREATE STREAM s (line TEXT) WITH (path = 'a.log*', format = 'lines', follow = true)"
    with tailrace.start(f"{source}; SELECT * FROM s LIMIT 3") as process:
        assert [process.stdout.readline(), process.stdout.readline()] == [b"line\n", b"1\n"]
        live.rename(rotated)
        live.write_text("2\n")
        assert process.stdout.readline() == b"2\n"
        tailrace.write("a.log.1.gz", gzip.compress(b"1\n"))
        rotated.unlink()
        time.sleep(0.05)  # Lets the reader see the packed file first.
        with live.open("a") as file:
            file.write("3\n")
        assert process.communicate(timeout=60)[0] == b"3\n"
