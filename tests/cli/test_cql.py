"""The examples of the CQL papers over files, and what the planner makes of brackets."""

import pytest

STREAMS = """
CREATE STREAM Sensors (id INTEGER, temp INTEGER, rain INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts)
    WITH (path = 'sensors.csv');
CREATE STREAM Faulty (id INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts) WITH (path = 'faulty.csv');
CREATE VIEW S1 AS SELECT temp AS A FROM Sensors;
CREATE VIEW S2 AS SELECT 49 + id AS A FROM Faulty;
CREATE VIEW F1 AS SELECT * FROM S1;
CREATE VIEW F2 AS SELECT * FROM S2;
"""
SENSORS = """id,temp,rain,ts
1,45,20,2024-01-01 09:00:00
2,50,5,2024-01-01 10:00:00
1,-3,30,2024-01-01 10:00:30
"""
FAULTY = """id,ts
1,2024-01-01 09:59:20
2,2024-01-01 10:00:10
"""


@pytest.fixture
def run(tailrace):
    tailrace.write("sensors.csv", SENSORS)
    tailrace.write("faulty.csv", FAULTY)
    return lambda query: tailrace.run(STREAMS + query).splitlines()[1:]


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT temp FROM Sensors [Range 1 hour] WHERE temp > 42", ["50"]),
        ("SELECT * FROM S1 [Rows 1000], S2 [Range 2 mins] WHERE S1.A = S2.A AND S1.A > 42", ["50,50"]),
        (
            "SELECT S.id, S.rain FROM Sensors [Rows 10] as S, Faulty [Range 1 day] as F "
            "WHERE S.rain > 10 AND F.id != S.id",
            ["1,20", "1,30"],
        ),
        (
            "Select IStream(Count(*)) From F1 [Range 1 Minute] Where F1.A > 0",
            ["2024-01-01 09:00:00,1", "2024-01-01 09:01:00,0", "2024-01-01 10:00:00,1"],
        ),
        ("Select DStream(*) From F1[Rows 5], F2[Range 1 Minute] Where F1.A = F2.A", ["2024-01-01 10:00:20,50,50"]),
    ],
)
def test_the_papers_queries_run_as_written(run, query, rows):
    assert sorted(run(query)) == rows


def operators(run, query):
    """From the result down."""
    lines = [line.strip(' "') for line in run("EXPLAIN " + query)]
    return [line for line in lines if not line.startswith("|")]


def place(lines, text):
    return next(i for i, line in enumerate(lines) if text in line)


def test_a_filter_sinks_below_a_range_but_not_below_rows(run):
    in_time = operators(run, "SELECT ISTREAM(id) FROM Sensors [RANGE 1 HOUR] WHERE temp > 42")
    assert place(in_time, "temp > 42") > place(in_time, "Timeline")
    in_rows = operators(run, "SELECT ISTREAM(id) FROM Sensors [ROWS 5] WHERE temp > 42")
    assert place(in_rows, "temp > 42") < place(in_rows, "Window [ROWS 5]")


def test_an_aggregate_over_a_slide_keeps_no_rows(run):
    lines = operators(run, "SELECT ISTREAM(id, max(temp)) FROM Sensors [RANGE 1 HOUR SLIDE 1 MIN] GROUP BY id")
    assert any("over slices" in line for line in lines)
    assert not any("Timeline" in line for line in lines)


def test_max_over_a_window_knows_the_order_of_leaving(run):
    assert any(
        "first in first out" in line for line in operators(run, "SELECT ISTREAM(max(temp)) FROM Sensors [ROWS 9]")
    )
    joined = operators(run, "SELECT ISTREAM(max(temp)) FROM Sensors [ROWS 9] JOIN Faulty [ROWS 2] USING (id)")
    assert not any("first in first out" in line for line in joined)


def test_explain_says_that_a_window_frees_state(run):
    query = "SELECT ISTREAM(id, count(*)) FROM Sensors [ROWS 9] JOIN Faulty [NOW] USING (id) GROUP BY id"
    notes = [line for line in run("EXPLAIN " + query) if "state:" in line]
    assert sum("leave the window" in note for note in notes) == 3
    assert not any("nothing frees" in note for note in notes)


def test_a_derived_stream_of_a_derived_stream_has_distinct_names(run):
    views = """CREATE VIEW once AS SELECT ISTREAM(id) FROM Faulty [NOW];
               CREATE VIEW twice AS SELECT DSTREAM(*) FROM once [ROWS 1];"""
    assert run(views + "SELECT instant, instant_1, id FROM twice") == ["2024-01-01 10:00:10,2024-01-01 09:59:20,1"]


def test_a_range_on_a_file_without_event_time_gets_a_notice(tailrace):
    tailrace.write("faulty.csv", FAULTY)
    assert "event_time" in tailrace.call("run", "-c", "SELECT * FROM 'faulty.csv' [RANGE 1 HOUR]").stderr
    assert tailrace.call("run", "-c", "SELECT * FROM 'faulty.csv' [ROWS 1]").stderr == ""


@pytest.mark.parametrize("batch_rows", [1, 100])
@pytest.mark.usefixtures("run")
def test_what_ends_and_has_no_instants_is_whole_before_time_starts(tailrace, batch_rows):
    tailrace.write("names.csv", "id,name\n1,old\n2,two\n1,one\n")
    script = """CREATE MATERIALIZED VIEW readings AS SELECT id, count(*) AS n FROM Sensors GROUP BY id;
        CREATE MATERIALIZED VIEW faults AS SELECT ISTREAM(name, n) FROM Faulty [NOW]
            JOIN 'names.csv' [PARTITION BY id ROWS 1] USING (id) JOIN readings USING (id);
        SELECT name, n FROM faults"""
    assert tailrace.run(STREAMS + script, "--batch-rows", batch_rows).splitlines()[1:] == ["one,2", "two,1"]
