"""What patterns do on a live pipe, and what a run says of them."""

import pytest

STREAM = "CREATE STREAM s (t BIGINT, k TEXT, WATERMARK FOR t AS t) WITH (path = '-', format = 'csv', header = false);"


def match(measures, rest):
    return f"{STREAM} SELECT * FROM s MATCH_RECOGNIZE (PARTITION BY k ORDER BY t MEASURES {measures} {rest});"


@pytest.mark.parametrize(
    ("measures", "rest", "grows"),
    [
        ("B.t", "PATTERN (A B)", True),
        ("B.t", "PATTERN (A B) WITHIN 5", False),
        ("B.t", "PATTERN (A B) WITHIN 5 DEFINE B AS t > PREV(t)", False),
        ("B.t", "PATTERN (A B) WITHIN 5 DEFINE B AS t > PREV(t, 2)", True),
        ("B.t", "PATTERN (^A B) WITHIN 5", True),
        ("B.t", "PATTERN (A B$) WITHIN 5", True),
        ("NEXT(B.t)", "PATTERN (A B) WITHIN 5", True),
        ("MATCH_NUMBER()", "PATTERN (A B) WITHIN 5", True),
    ],
)
def test_state_that_nothing_frees_gives_a_notice(tailrace, measures, rest, grows):
    done = tailrace.call("run", "-c", match(measures, rest), stdin=b"1,a\n")
    assert done.returncode == 0
    assert ("without bound" in done.stderr) == grows, done.stderr


def test_a_quiet_key_times_out_while_the_pipe_is_open(tailrace):
    query = match("A.t, TIMED_OUT()", "ONE ROW PER MATCH SHOW TIMEOUT MATCHES PATTERN (A B) WITHIN 5")
    with tailrace.start(query) as process:
        process.stdin.write(b"1,quiet\n6,other\n")
        assert [process.stdout.readline() for _ in range(2)] == [b"k,t,timed_out\n", b"quiet,1,true\n"]
        process.stdin.close()
        assert process.stdout.read() == b"other,6,true\n"


def test_a_pattern_past_its_budget_leaves_the_other_sinks_whole(tailrace):
    script = f"""{STREAM}
        CREATE SINK subsets WITH (path = 'subsets.csv') AS SELECT * FROM s MATCH_RECOGNIZE (
            PARTITION BY k ORDER BY t PATTERN ((A|B)* C) DEFINE C AS sum(1::bigint << A.t::int) < 0);
        CREATE SINK copy WITH (path = 'copy.csv', header = false) AS TABLE s;"""
    rows = "".join(f"{t},k7\n" for t in range(40))
    done = tailrace.call("run", "-c", script, "--batch-rows", 5, stdin=rows.encode())
    assert done.returncode == 1
    assert "max_pattern_states" in done.stderr and "k7" in done.stderr
    assert (tailrace.folder / "copy.csv").read_text() == rows


def test_a_pattern_that_has_to_wait_for_the_end_says_why(tailrace):
    query = "SELECT * FROM read_csv('-') MATCH_RECOGNIZE (ORDER BY t MEASURES B.t PATTERN (A B))"
    done = tailrace.call("run", "-c", query, stdin=b"t\n2\n1\n")
    assert done.stdout == "t\n2\n"
    assert "gives no rows until its input ends" in done.stderr and "ORDER BY starts with an event time" in done.stderr


@pytest.mark.parametrize("flags", [["--batch-rows", 1], ["--threads", 1], ["--threads", 3]])
@pytest.mark.parametrize(
    ("condition", "problem"),
    [("sum(1::bigint << (A.t - 3000)::int) < 0", "k = '0'"), ("1 / (t - 3001) > 9", "division")],
)
def test_the_matches_before_an_error_come_out(tailrace, flags, condition, problem):
    tailrace.write(
        "s.csv",
        "".join(f"{t},{t % 2}\n" for t in range(3000)) + "".join(f"{t // 2},{t % 2}\n" for t in range(6000, 6080)),
    )
    query = match("Z.t", f"PATTERN (Z | Y (A|B)* C) DEFINE Z AS t < 3000, C AS {condition}").replace("'-'", "'s.csv'")
    done = tailrace.call("run", "-c", "SET max_pattern_states = 300;" + query, *flags)
    assert done.returncode == 1 and problem in done.stderr
    assert done.stdout.splitlines()[1:] == [f"{t % 2},{t}" for t in range(3000)]


def test_a_match_that_holds_time_back_is_named_as_the_cause(tailrace):
    with tailrace.start(match("MATCH_ROWTIME()", "PATTERN (A+)")) as process:
        process.stdin.write(b"1,quiet\n50,other\n")
        assert b"without bound" in process.stderr.readline()
        assert b"a match that has got to 1 is not settled" in process.stderr.readline()
