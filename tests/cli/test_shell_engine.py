"""What goes on behind the prompt: cancelling, errors in the data, live input, and the end."""

import os
import signal

import pytest
from shell_session import paste
from terminal_session import CTRL_C, CTRL_D, ENTER

HUGE = "generate_series(1, 1000000000000) AS g(n)"
MANY = "generate_series(1, 300000)"
FOLLOWED = "CREATE STREAM s (n INTEGER) WITH (path = 'live.csv', header = false, follow = true);"


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def holds(path, text):
    return lambda: path.exists() and path.read_text() == text


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT count(*) FROM {HUGE};",
        f"SELECT n FROM {HUGE} ORDER BY md5(n::text) LIMIT 1;",
        f"SELECT count(*) FROM {MANY} AS a(x), {MANY} AS b(y);",
        f"SELECT * FROM {MANY} AS a(x) JOIN {MANY} AS b(y) ON x * 0.5 + y < 0;",
        f"SELECT * FROM {MANY} AS a(x) WHERE EXISTS (SELECT 1 FROM {MANY} AS b(y) WHERE x * 0.5 + y < 0);",
        "SET max_recursion = 1000000000000; SET max_recursion_mb = 100000;"
        "WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r) SELECT max(n) FROM r;",
        f"SELECT count(*) FROM 'one.csv', {HUGE};",
    ],
)
def test_ctrl_c_cancels_the_statement_and_the_rest_of_its_entry(shell, tailrace, query):
    tailrace.write("one.csv", "a\n1\n")
    s = shell("--threads", "2")
    s.keep_busy(query + " CREATE TABLE after (a INT);")
    s.cancel()
    assert s.ask("\\d") == ["name,kind"]


@pytest.mark.parametrize(
    "statement",
    [
        f"INSERT INTO t SELECT n FROM {HUGE} WHERE n % 1000 = 0;",
        f"INSERT INTO t SELECT n FROM 'one.csv', {HUGE} WHERE n % 1000 = a;",
        f"UPDATE t SET a = (SELECT max(n) FROM {HUGE});",
        f"CREATE TABLE u AS SELECT n FROM {HUGE} WHERE n % 1000 = 0;",
        f"CREATE MATERIALIZED VIEW w AS SELECT count(*) FROM t, LATERAL generate_series(a, {10**12}) AS g(n);",
        f"CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT count(*) FROM {HUGE};",
    ],
)
def test_a_cancelled_statement_changes_nothing(shell, tailrace, statement):
    tailrace.write("one.csv", "a\n1\n")
    s = shell()
    s.ask("CREATE TABLE t (a BIGINT); INSERT INTO t VALUES (1); CREATE MATERIALIZED VIEW v AS SELECT sum(a) FROM t;")
    s.keep_busy(statement)
    s.cancel()
    assert s.ask("\\d") == ["name,kind", "t,table", "v,materialized view"]
    assert s.ask("INSERT INTO t VALUES (2); TABLE v; SELECT count(*) FROM t;") == ["sum", "3", "count", "2"]


def test_a_cancelled_copy_changes_nothing(shell, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    s = shell()
    s.ask("CREATE TABLE t (a INT);")
    with open(os.open(tmp_path / "pipe", os.O_RDWR), "wb") as pipe:
        s.type("COPY t FROM 'pipe' WITH (format = 'csv', header = false);\r")
        pipe.write(b"1234567\n" * 400_000)  # More than the pipe holds, so some has been read.
        pipe.flush()
        s.cancel()
    assert s.ask("SELECT count(*) FROM t;") == ["count", "0"]


def test_views_are_right_after_their_loading_was_cancelled_again_and_again(shell, tailrace):
    rows = range(6000)
    tailrace.write("in.csv", "".join(f"{n}\n" for n in rows))
    s = shell("--batch-rows", "100")
    s.keep_busy(
        """CREATE STREAM s (n BIGINT) WITH (path = 'in.csv', header = false);
        CREATE MATERIALIZED VIEW a AS SELECT n, count(*) AS c FROM s, generate_series(n, n + 4999) GROUP BY n;
        CREATE MATERIALIZED VIEW b AS SELECT sum(n * c) AS total FROM a;
        SELECT count(*) FROM s, generate_series(n, 1000000000000);"""
    )
    s.cancel()
    for _ in range(5):
        prompts = s.prompts()
        s.type(paste(f"SELECT count(*) FROM b, {HUGE};") + ENTER)
        s.wait_until(lambda: s.raw.rfind(b"\x1b[?2004l") > s.raw.rfind(b"\x1b[?2004h"))
        s.type(CTRL_C)
        s.wait_for_prompt(prompts)
    assert s.ask("TABLE b;")[-2:] == ["total", str(5000 * sum(rows))]


def test_a_view_that_never_ends_its_step_is_set_aside_if_one_insists(shell):
    s = shell()
    s.ask(
        """CREATE TABLE t (a BIGINT);
        CREATE MATERIALIZED VIEW slow AS SELECT count(*) FROM t, generate_series(1, a);
        CREATE MATERIALIZED VIEW quick AS SELECT count(*) FROM t;"""
    )
    s.keep_busy("INSERT INTO t VALUES (1000000000000);")
    prompts = s.prompts()
    # The signal and not the key, which also makes the terminal drop output that has not been read.
    s.wait_until(lambda: s.prompts() > prompts or s.process.send_signal(signal.SIGINT))
    s.wait_until(lambda: s.type("SELECT 6 * 7;\r") or "\n42\n" in s.text())
    assert b"another Ctrl-C sets it aside" in s.raw and b"slow was set aside" in s.raw
    s.type("\\dm\rTABLE quick;\r")
    s.wait_for("quick,materialized view\nslow,materialized view (set aside)")
    s.wait_for("count\n1\n")


@pytest.mark.parametrize("query", ["SELECT n * 11 FROM s;", "SUBSCRIBE SELECT max(n) * 11 FROM s;"])
def test_a_query_on_endless_input_runs_until_ctrl_c_and_is_then_gone(shell, tmp_path, query):
    live = tmp_path / "live.csv"
    live.write_text("70\n")
    s = shell()
    s.ask(FOLLOWED + "CREATE SINK k WITH (path = 'out.csv') AS SELECT n FROM s;")
    s.type(query + ENTER)
    s.wait_for("770")
    append(live, "80\n")
    s.wait_for("880")
    s.cancel()
    append(live, "90\n")
    s.wait_until(holds(tmp_path / "out.csv", "n\n70\n80\n90\n"))
    assert s.ask("SELECT 1 AS n;") == ["n", "1"] and "990" not in s.text()


def test_the_prompt_answers_beside_a_generator_that_never_pauses(shell):
    s = shell()
    s.ask(
        "CREATE STREAM bid WITH (connector = 'nexmark', table = 'bid');"
        "CREATE MATERIALIZED VIEW v AS SELECT count(*) AS c FROM bid;"
    )
    s.wait_until(lambda: s.ask("SELECT c > 0 AS begun FROM v;") == ["begun", "true"])
    s.keep_busy("SELECT auction FROM bid WHERE price % 2 = 7;")
    s.cancel()
    s.type(CTRL_D)
    assert s.finish() == 0


def test_output_at_the_prompt_leaves_the_entry_whole(shell, tmp_path):
    live = tmp_path / "live.csv"
    live.write_text("")
    s = shell("--on-error", "fail")
    s.ask(FOLLOWED + "CREATE MATERIALIZED VIEW v AS SELECT 1 / n FROM s;")
    s.type("CREATE SINK k WITH (path = '-', header = false) AS SELECT n FROM s;\rSELECT 1\r+ 2")
    s.expect_entry("tailrace> SELECT 1", "     ...> + 2")
    append(live, "5\n")
    s.expect_entry("5", "tailrace> SELECT 1", "     ...> + 2")
    append(live, "0\n")
    s.wait_until(lambda: "0" in s.lines() and any(line.startswith("NOTICE: v was set aside") for line in s.lines()))
    s.expect_entry("tailrace> SELECT 1", "     ...> + 2")
    assert s.text().count("+ 2") == 1
    assert s.press(" AS n;\r")[-2:] == ["n", "3"]


def test_a_bad_row_fails_only_what_reads_it(shell, tailrace):
    tailrace.write("bad.csv", "n\n1\nx\n3\n")
    s = shell()
    s.ask(
        """CREATE STREAM s (n INTEGER) WITH (path = 'bad.csv'); CREATE TABLE t (a INTEGER);
        CREATE MATERIALIZED VIEW total AS SELECT sum(a) FROM t;"""
    )
    for statement in ["SELECT sum(n) FROM s;", "INSERT INTO t SELECT n FROM s;", "COPY t FROM 'bad.csv' (header);"] * 2:
        assert any(line.startswith("ERROR 22P02") for line in s.ask(statement))
    assert "v was set aside" in "".join(s.ask("CREATE MATERIALIZED VIEW v AS SELECT sum(n) FROM s; TABLE v;"))
    assert s.ask("INSERT INTO t VALUES (2), (3); TABLE total;") == ["sum", "5"]
    tailrace.write("bad.csv", "n\n1\n2\n3\n")
    assert s.ask("CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT sum(n) FROM s; TABLE v;") == ["sum", "6"]


def test_a_failed_expression_sets_aside_its_view_and_no_other(shell):
    s = shell()
    s.ask(
        """CREATE STREAM s (n INTEGER);
        CREATE MATERIALIZED VIEW first AS SELECT count(*) FROM s;
        CREATE MATERIALIZED VIEW inverse AS SELECT 6 / n AS q FROM s;
        CREATE MATERIALIZED VIEW above AS SELECT sum(q) FROM inverse;
        CREATE MATERIALIZED VIEW last AS SELECT count(*) FROM s;"""
    )
    said = s.ask("INSERT INTO s VALUES (1), (0), (2);")
    assert [line.split()[1] for line in said] == ["inverse", "above"]
    assert s.ask("INSERT INTO s VALUES (3); TABLE first; TABLE last;") == ["count", "4"] * 2
    assert s.ask("TABLE above;")[0].startswith("ERROR 22012: above was set aside")


def test_a_sink_does_not_go_on_in_a_file_that_a_failed_replacement_has_emptied(shell, tmp_path):
    s = shell()
    s.ask(
        "CREATE STREAM s (n INT); CREATE SINK k WITH (path = 'out.csv') AS SELECT n FROM s; INSERT INTO s VALUES (1);"
    )
    s.keep_busy(f"CREATE OR REPLACE SINK k WITH (path = './out.csv') AS SELECT n FROM {HUGE} WHERE n < 0;")
    s.cancel()
    assert s.ask("INSERT INTO s VALUES (2); \\dk") == ["name,kind", "k,sink (set aside)"]
    assert "2" not in (tmp_path / "out.csv").read_text()


def test_a_table_that_redraws_itself_stays_on_the_screen_after_ctrl_c(shell, tmp_path):
    live = tmp_path / "live.csv"
    live.write_text("700\n")
    s = shell()
    s.type(f"\\format table\r{FOLLOWED} SELECT sum(n) FROM s;\r")
    s.wait_for("700")
    append(live, "77\n")
    s.wait_for("777")
    s.cancel()
    assert s.text().count("777") == 1 and "700" not in s.text()


def test_a_transaction_sees_views_stand_still(shell, tmp_path):
    live = tmp_path / "live.csv"
    live.write_text("1\n")
    s = shell()
    s.ask(FOLLOWED + "CREATE MATERIALIZED VIEW v AS SELECT sum(n) FROM s;")
    s.wait_until(lambda: s.ask("TABLE v;") == ["sum", "1"])
    s.ask("BEGIN;")
    append(live, "2\n")
    assert s.ask("TABLE v;") == s.ask("TABLE v; COMMIT;") == ["sum", "1"]
    s.wait_until(lambda: s.ask("TABLE v;") == ["sum", "3"])


def test_quitting_finishes_the_sinks_that_can_end_and_closes_no_live_window(shell, tailrace, tmp_path):
    tailrace.write("in.csv", "ts\n2024-01-01 00:00:01\n2024-01-01 00:01:01\n")
    timed = "(ts TIMESTAMP, WATERMARK FOR ts AS ts)"
    s = shell()
    s.ask(
        f"""CREATE STREAM file {timed} WITH (path = 'in.csv'); CREATE STREAM typed {timed};
        CREATE STREAM live {timed} WITH (path = 'in.csv', follow = true);"""
    )
    sink = """CREATE SINK {0}_out WITH (path = '{0}.csv') AS
        SELECT count(*) FROM TUMBLE({0}, ts, INTERVAL '1' MINUTE) GROUP BY window_start;"""
    s.ask(sink.format("live") + sink.format("typed") + "INSERT INTO typed SELECT * FROM file;")
    s.wait_until(holds(tmp_path / "live.csv", "count\n1\n"))
    s.type(paste(sink.format("file") + "\n\\q") + ENTER)
    assert s.finish() == 0
    written = [(tmp_path / f"{name}.csv").read_text() for name in ["file", "typed", "live"]]
    assert written == ["count\n1\n1\n", "count\n1\n1\n", "count\n1\n"]


def test_a_row_that_fails_in_a_shared_operator_meets_the_policy_of_each_query(shell):
    s = shell()
    s.ask(
        """CREATE STREAM lenient (n INT) WITH (on_error = 'skip');
        CREATE STREAM strict (n INT) WITH (on_error = 'fail');
        CREATE VIEW total AS SELECT sum(10 / n) AS n FROM lenient;
        CREATE MATERIALIZED VIEW stops AS TABLE total UNION ALL TABLE strict;
        CREATE MATERIALIZED VIEW stays AS TABLE total;"""
    )
    assert s.ask("SELECT queries FROM tailrace.operators WHERE operator LIKE 'Aggregate%';") == ["queries", "2"]
    s.ask("INSERT INTO lenient VALUES (5), (0), (2);")
    assert b"stops was set aside" in s.raw
    assert s.ask("INSERT INTO lenient VALUES (1); TABLE stays;") == ["n", "17"]


def test_a_cancelled_view_leaves_the_index_that_it_widened_to_the_others(shell):
    s = shell()
    s.ask(
        """CREATE TABLE t (k BIGINT); CREATE TABLE u (k BIGINT, a BIGINT, b BIGINT);
        INSERT INTO t VALUES (1); INSERT INTO u VALUES (1, 5, 1000000000000);
        CREATE MATERIALIZED VIEW v AS SELECT sum(a) FROM t JOIN u USING (k);"""
    )
    s.keep_busy("CREATE MATERIALIZED VIEW w AS SELECT count(*) FROM t JOIN u USING (k), generate_series(1, b);")
    s.cancel()
    assert s.ask("INSERT INTO t VALUES (1); INSERT INTO u VALUES (1, 2, 0); TABLE v;") == ["sum", "14"]
