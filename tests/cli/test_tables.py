"""Tables from the outside: files, COPY, steps, and the order in which several inputs are read."""

import csv
import io

import pytest

BATCHES = pytest.mark.parametrize("flags", [[], ["--batch-rows", 1], ["--batch-rows", 7, "--threads", 3]], ids=str)
CODES = "code,n\na,1\nb,x\na,3\nc,-4\nd,5\n"
LOADED = "CREATE TABLE t (code TEXT PRIMARY KEY, n INT CHECK (n > 0)) WITH (path = 'codes.csv'{});"


def steps(output):
    """The changes of a SUBSCRIBE, as a list for each step."""
    by_step = {}
    for step, *change in list(csv.reader(io.StringIO(output)))[1:]:
        by_step.setdefault(step, []).append(",".join(change))
    return list(by_step.values())


def test_a_table_from_a_file_follows_on_error(tailrace):
    tailrace.write("codes.csv", CODES)
    assert "codes.csv line 3" in tailrace.fail(LOADED.format(""))
    script = LOADED.format(", on_error = 'skip'") + "TABLE t; SELECT position FROM tailrace.rejected ORDER BY 1"
    assert tailrace.run(script) == "code,n\na,1\nd,5\nposition\n" + "".join(f"codes.csv line {n}\n" for n in (3, 4, 5))


def test_a_repeated_key_in_a_file_is_named_by_its_line(tailrace):
    tailrace.write("codes.csv", "code,n\na,1\na,1\n")
    assert 'codes.csv line 3: duplicate key value violates unique constraint "t_pkey"' in tailrace.fail(
        LOADED.format("")
    )


def test_a_table_from_a_file_cannot_change(tailrace):
    tailrace.write("codes.csv", CODES)
    for statement in ("DELETE FROM t", "INSERT INTO t VALUES ('e', 'f')", "TRUNCATE t"):
        assert "COPY" in tailrace.fail(f"CREATE TABLE t WITH (path = 'codes.csv'); {statement}")


def test_an_included_table_is_fed(tailrace):
    tailrace.write("job.sql", LOADED.format(""))
    records = ["include job.sql", "feed t\na,1\nb,x\na,2", "expect t\n+1 a 1", "statement ok\nDELETE FROM t"]
    test = "\n\n".join([*records, "expect t\n-1 a 1"])
    done = tailrace.call("test", tailrace.write("job.slt", test))
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.csv.gz"])
def test_copy_reads_what_it_wrote(tailrace, name):
    script = f"""CREATE TABLE a (k INT PRIMARY KEY, s TEXT); CREATE TABLE b (n INT DEFAULT 7, s TEXT, k INT);
        INSERT INTO a VALUES (1, ''), (2, NULL), (3, 'x,"y"');
        COPY a TO '{name}'; COPY b (k, s) FROM '{name}'; COPY (SELECT * FROM b ORDER BY k) TO STDOUT (HEADER)"""
    assert tailrace.run(script) == 'n,s,k\n7,"",1\n7,,2\n7,"x,""y""",3\n'


def test_copy_from_standard_input_into_a_stream_is_one_step(tailrace):
    script = (
        "CREATE STREAM s (a INT, b AS (a * 2)); SUBSCRIBE (SELECT sum(b) FROM s); COPY s FROM STDIN (DELIMITER ';')"
    )
    assert steps(tailrace.run(script, "--batch-rows", 1, stdin=b"1\n2\n3\n")) == [["1,"], ["-1,", "1,12"]]


def test_copy_fails_as_a_whole(tailrace):
    tailrace.write("codes.csv", "code,n\na,1\nb,-2\n")
    script = "CREATE TABLE t (code TEXT, n INT CHECK (n > 0)); SUBSCRIBE t; COPY t FROM 'codes.csv'"
    done = tailrace.call("run", "-c", script, "--batch-rows", 1, "--on-error", "skip")
    assert (done.returncode, steps(done.stdout)) == (1, [])
    assert 'codes.csv line 3: new row for relation "t" violates check constraint "t_n_check"' in done.stderr


def test_copy_does_not_overwrite_its_input(tailrace):
    tailrace.write("codes.csv", CODES)
    assert "is an input" in tailrace.fail("COPY (SELECT * FROM 'codes.csv') TO 'codes.csv'")
    assert (tailrace.folder / "codes.csv").read_text() == CODES


def test_an_open_transaction_is_rolled_back_at_the_end(tailrace):
    done = tailrace.call("run", "-c", "CREATE TABLE t (a INT); SUBSCRIBE t; BEGIN; INSERT INTO t VALUES (1)")
    assert (done.returncode, steps(done.stdout)) == (0, [])
    assert "rolled back" in done.stderr


def test_a_failing_row_stops_the_run_only_if_it_stays(tailrace):
    script = (
        "CREATE TABLE t (a INT); CREATE MATERIALIZED VIEW v AS SELECT 6 / a AS q FROM t; INSERT INTO t VALUES (0), (2);"
    )
    assert tailrace.run(script + "DELETE FROM t WHERE a = 0; TABLE v") == "q\n3\n"
    assert "division by zero" in tailrace.fail(script)


def test_check_reports_every_bad_write_and_touches_nothing(tailrace):
    script = """CREATE TABLE f (a INT) WITH (path = 'missing.csv'); CREATE TABLE t (a INT PRIMARY KEY);
        CREATE MATERIALIZED VIEW v AS SELECT a FROM t; CREATE INDEX ON v (a); COPY t TO 'out.csv'; COPY t FROM STDIN;
        BEGIN; UPDATE t SET b = 1; DELETE FROM t WHERE c = 1; INSERT INTO t VALUES (1), (1); COMMIT"""
    done = tailrace.call("check", "-c", script)
    assert (done.returncode, done.stderr.count("ERROR"), done.stderr.count("42703")) == (1, 2, 2)
    assert not (tailrace.folder / "out.csv").exists()


@BATCHES
def test_a_transaction_is_one_netted_step(tailrace, flags):
    script = """CREATE TABLE t (k INT PRIMARY KEY, v INT); SUBSCRIBE t; INSERT INTO t VALUES (1, 1), (2, 2);
        BEGIN; UPDATE t SET v = v + 1; UPDATE t SET v = 1 WHERE k = 1; INSERT INTO t VALUES (3, 3); COMMIT;
        UPDATE t SET v = v"""
    assert steps(tailrace.run(script, *flags)) == [["1,1,1", "1,2,2"], ["-1,2,2", "1,2,3", "1,3,3"]]


@pytest.mark.parametrize("threads", [1, 3])
def test_statements_of_several_waves(tailrace, threads):
    rows = 70_000
    tailrace.write("in.csv", "k,g\n" + "".join(f"{k},{k % 7}\n" for k in range(rows)))
    script = f"""CREATE TABLE t (k INT PRIMARY KEY, g INT); CREATE INDEX ON t (g);
        CREATE MATERIALIZED VIEW v AS SELECT k, g FROM t WHERE g > 0; CREATE INDEX ON v (g);
        COPY t FROM 'in.csv'; BEGIN; INSERT INTO t SELECT k + {rows}, g FROM t; DELETE FROM t WHERE g = 1; ROLLBACK;
        UPDATE t SET k = k + 1; DELETE FROM t WHERE k % 3 <> 1;
        SELECT sum(k) FROM t WHERE g = 1; SELECT sum(k) FROM v WHERE g = 1"""
    total = sum(k + 1 for k in range(rows) if k % 7 == 1 and k % 3 == 0)
    assert tailrace.run(script, "--threads", threads) == f"sum\n{total}\n" * 2
