"""What rules do with many rows, or in a whole run."""

import pytest

STREAM = "CREATE STREAM e (t BIGINT, k INT, v INT, WATERMARK FOR t AS t) WITH (path = 'e.csv', header = false);"


def write_events(tailrace, rows):
    tailrace.write("e.csv", "".join(f"{t},{k},{v}\n" for t, k, v in rows))


def test_matches_that_multiply_come_in_pieces(tailrace):
    """There are 10^12, and the first three are wanted."""
    write_events(tailrace, [(t, 0, t) for t in range(1001)])
    items = "".join(f" AND EACH e AS {name} WITHIN 2000 FROM e0" for name in "abcd")
    rule = f"DEFINE r(a: int, d: int) FROM e(t = 1000) AS e0 {items} WHERE a = a.v, d = d.v;"
    assert tailrace.run(STREAM + rule + "SELECT a, d FROM r LIMIT 3") == "a,d\n0,0\n0,1\n0,2\n"


@pytest.mark.parametrize("consuming", ["", "CONSUMING x"])
def test_threads_keep_the_order_of_a_large_output(tailrace, consuming):
    rows = [(t, t * t % 7, int(t % 5 == 0 and t % 1500 > 1200)) for t in range(4500)]
    rows += [(4500 + i, i % 7, 1) for i in range(2100)]
    write_events(tailrace, rows)
    expected, taken = ["instant,x"], set()
    for t, k, v in rows:
        found = [x for x, key, value in rows[max(t - 1299, 0) : t] if key == k and not value] if v else []
        expected += [f"{t},{x}" for x in found if x not in taken]
        taken.update(found if consuming else [])
    rule = f"""DEFINE r(x: int) FROM e(k = $k, v = 1) AND EACH e(k = $k, v = 0) AS x WITHIN 1300 FROM e
               WHERE x = x.t {consuming};"""
    assert tailrace.run(STREAM + rule + "TABLE r", "--threads", 3).splitlines() == expected


@pytest.mark.parametrize("flags", [[], ["--batch-rows", 1]])
def test_a_failure_stops_the_run_after_the_rows_before_it(tailrace, flags):
    write_events(tailrace, [(1, 0, 5), (2, 0, 2), (3, 0, 0), (4, 0, 1), (5, 1, 10)])
    rule = "DEFINE r(q: int) FROM e(k = 1) AND EACH e AS x WITHIN 9 FROM e WHERE q = e.v / x.v;"
    done = tailrace.call("run", "-c", STREAM + rule + "TABLE r", *flags)
    assert (done.returncode, done.stdout) == (1, "instant,q\n5,2\n5,5\n")
    assert "division by zero" in done.stderr and "e(t = 5, v = 10)" in done.stderr
    assert tailrace.run(STREAM + rule + "TABLE r", "--on-error", "skip", *flags) == "instant,q\n5,2\n5,5\n5,10\n"


def test_a_stream_waits_for_the_file_that_it_looks_up(tailrace):
    write_events(tailrace, [(t, t % 3, t) for t in range(6)])
    tailrace.write("least.csv", "k,v\n" + "".join(f"{k},3\n" for k in range(50, 0, -1)))
    table = "CREATE TABLE least (k INT, v INT) WITH (path = 'least.csv');"
    rule = """DEFINE r(v: int) FROM e(k = $k, k IN (SELECT k FROM 'least.csv'), v > (SELECT v FROM least WHERE k = $k))
              WHERE v = e.v;"""
    for flags in ([], ["--batch-rows", 1]):
        assert tailrace.run(STREAM + table + rule + "TABLE r", *flags) == "instant,v\n4,4\n5,5\n"


def test_a_timer_stops_at_the_last_event_of_input_that_ends(tailrace):
    write_events(tailrace, [(9, 0, 1), (15, 0, 1), (39, 0, 1)])
    rule = "DEFINE r(n: int) FROM Timer(EVERY 10) WHERE n = Count(e WITHIN 10 FROM Timer);"
    assert tailrace.run(STREAM + rule + "TABLE r") == "instant,n\n10,1\n20,1\n30,0\n"


def test_check_reads_no_input(tailrace):
    script = tailrace.write("job.sql", STREAM + "DEFINE r(v: int) FROM e AS x WHERE v = x.w; TABLE r")
    done = tailrace.call("check", script)
    assert done.returncode == 1 and 'column "w" does not exist' in done.stderr
    script = tailrace.write("job.sql", STREAM + "DEFINE r(v: int) FROM e AS x WHERE v = x.v; TABLE r")
    assert tailrace.call("check", script).returncode == 0


@pytest.mark.parametrize(
    "rule",
    [
        "DEFINE r FROM e AND 0 < " + "Count(e(v > " * 2000 + "0" + ") WITHIN 2 FROM e)" * 2000,
        "DEFINE r FROM e(v = $p0" + "".join(f", $p{i}{' + 1' * 900} = $p{i + 1}" for i in range(9)) + ")",
        "DEFINE r FROM e;" * 101,
    ],
    ids=["events", "parameters", "definitions"],
)
def test_too_much_is_refused(tailrace, rule):
    write_events(tailrace, [])
    assert "54001" in tailrace.fail(STREAM + rule)


def test_a_parameter_that_is_written_once_gives_a_notice(tailrace):
    write_events(tailrace, [])
    done = tailrace.call(
        "run", "-c", STREAM + "DEFINE r FROM e(k = $key, v = $v) AND LAST e(k = $kye, v = $v) AS x WITHIN 9 FROM e"
    )
    assert "$key" in done.stderr and "$kye" in done.stderr and "$v" not in done.stderr
