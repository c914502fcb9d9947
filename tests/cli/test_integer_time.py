"""Watermarks on integers in files: inference, messages, overflow and the order of reading."""

import pytest

BAND = "Select count(*) From A, B Where A.a-1 <= B.b and A.a+1 > B.b"


def streams(tailrace, a, b, kind="BIGINT"):
    return "".join(
        f"CREATE STREAM {name.upper()} ({name} {kind}, WATERMARK FOR {name} AS {name})"
        f" WITH (path = '{tailrace.write(f'{name}.csv', ''.join(f'{n}{chr(10)}' for n in rows))}', header = false);"
        for name, rows in (("a", a), ("b", b))
    )


def test_a_band_join_is_no_cross_product(tailrace):
    """That would have 40 billion pairs."""
    numbers = range(200_000)
    assert tailrace.run(streams(tailrace, numbers, numbers) + BAND) == f"count\n{2 * len(numbers) - 1}\n"


def test_explain_says_what_frees_both_sides(tailrace):
    plan = tailrace.run(streams(tailrace, [1], [1]) + f"EXPLAIN {BAND}")
    assert "freed by their a as the right watermark passes" in plan
    assert "freed by their b as the left watermark passes" in plan


@pytest.mark.parametrize(("kind", "bits"), [("INTEGER", 32), ("BIGINT", 64)])
def test_a_bound_overflows_only_where_the_condition_does(tailrace, kind, bits):
    least, most = -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
    assert tailrace.run(streams(tailrace, [least + 1, most - 1], [least, most - 1, most], kind) + BAND) == "count\n2\n"
    assert tailrace.run(streams(tailrace, [least, most], [], kind) + BAND) == "count\n0\n"
    assert "out of range" in tailrace.fail(streams(tailrace, [most], [most], kind) + BAND)


@pytest.mark.parametrize(
    ("rows", "advice"),
    [
        ([10, 7, 3], "a watermark delay of 7 would have kept them all"),
        ([2**63 - 1, -(2**63)], f"the event time {-(2**63)} is late: the watermark is at {2**63 - 1}"),
    ],
)
def test_the_summary_of_late_rows_speaks_in_integers(tailrace, rows, advice):
    assert advice in tailrace.call("run", "-c", streams(tailrace, rows, []) + "SELECT a FROM A ORDER BY a").stderr


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("CREATE STREAM s (WATERMARK FOR n AS n - 0) WITH (path = 'n.csv'); SELECT n FROM s", "1700000000"),
        ("CREATE STREAM s (WATERMARK FOR n AS n) WITH (path = 'n.csv'); SELECT n FROM s", "2023-11-14 22:13:20"),
        ("SELECT n FROM read_csv('n.csv', event_time => 'n')", "2023-11-14 22:13:20"),
    ],
)
def test_an_inferred_number_counts_from_1970_unless_its_delay_is_an_integer(tailrace, source, value):
    tailrace.write("n.csv", "n\n1700000000\n")
    assert tailrace.run(source) == f"n\n{value}\n"


@pytest.mark.parametrize("time", [-(2**63), 2**63 - 1])
@pytest.mark.parametrize("bracket", ["ROWS 1", "RANGE 4 SLIDE 2"])
def test_a_bracket_refuses_a_time_that_leaves_no_room_for_its_window(tailrace, bracket, time):
    query = f"SELECT ISTREAM(count(*)) FROM A [{bracket}]"
    assert "out of range for a window" in tailrace.fail(streams(tailrace, [time], []) + query)
