"""The benchmark's Nexmark queries, run as the benchmark runs them, give PostgreSQL's answers on a small input."""

import csv
import io
import re
import subprocess
from collections import Counter

import postgres_windows
import pytest

from bench.workload import CASES, COLUMNS, PATTERN_QUERY, SIDE_INPUT

# Two minutes of event time, so that windows close.
GENERATOR = "connector = 'nexmark', events = 12000, events_per_second = 100, seed = 1"
REGEXP_EXTRACT = """
CREATE FUNCTION regexp_extract(s text, pattern text, n int) RETURNS text RETURN (regexp_match(s, pattern))[n];
"""
# PostgreSQL has no MATCH_RECOGNIZE. The top of a climb is the first bid that no higher one follows.
PEAKS = """
WITH neighbours AS (
    SELECT auction, dateTime, price, row_number() OVER bids AS place,
           lead(price) OVER bids AS next_price, lead(dateTime) OVER bids AS next_time
    FROM bid WINDOW bids AS (PARTITION BY auction ORDER BY dateTime, bidder, price)
), climbs AS (
    SELECT *, min(place) FILTER (WHERE next_price > price IS NOT TRUE)
              OVER (PARTITION BY auction ORDER BY place DESC) AS top
    FROM neighbours
)
SELECT c.auction, min(c.dateTime), t.next_time, min(c.price), t.price, t.next_price, count(*) - 1
FROM climbs c JOIN neighbours t ON t.auction = c.auction AND t.place = c.top
WHERE t.next_price < t.price AND t.next_time < c.dateTime + INTERVAL '10 seconds'
GROUP BY c.auction, t.place, t.next_time, t.price, t.next_price HAVING count(*) > 1
"""


def for_postgres(sql):
    """The same text, but for window table functions and the lookup join."""

    def spell_out(match):
        function, source, key = match[1], match[2], match[3]
        lengths = [int(seconds) for seconds in re.findall(r"'(\d+)' SECOND", match[4])]
        if function == "SESSION":
            return postgres_windows.session(source, key, "dateTime", lengths[0]) + " AS windows"
        return postgres_windows.hop(source, "dateTime", lengths[0], lengths[-1]) + " AS windows"

    sql = re.sub(
        r"TABLE\((\w+)\(TABLE (\w+)(?: PARTITION BY (\w+))?, DESCRIPTOR\(dateTime\), (.*?)\)\)", spell_out, sql
    )
    return sql.replace("FOR SYSTEM_TIME AS OF PROCTIME() ", "")


@pytest.fixture(scope="module")
def inputs(binary, postgres, tmp_path_factory):
    """A folder with a CSV file for each input. PostgreSQL has the same rows in the schema nexmark."""
    folder = tmp_path_factory.mktemp("nexmark")
    load = f"CREATE SCHEMA nexmark; SET search_path = nexmark; {REGEXP_EXTRACT}"
    for name, columns in COLUMNS.items():
        if name == SIDE_INPUT:
            text = "id,label\n" + "".join(f"{key},{key}\n" for key in range(0, 10_000, 2))
        else:
            script = f"CREATE STREAM s WITH ({GENERATOR}, table = '{name}'); SELECT * FROM s"
            text = subprocess.check_output([binary, "run", "-c", script], text=True)
        (folder / f"{name}.csv").write_text(text)
        load += f"CREATE TABLE {name} ({', '.join(map(' '.join, columns.items()))});\n"
        load += f"COPY {name} FROM STDIN (FORMAT csv, HEADER);\n{text}\\.\nANALYZE {name};\n"
    postgres.psql(load)
    return folder


@pytest.mark.parametrize("case", [case for case in CASES if case.format == "csv"], ids=lambda case: case.name)
def test_query(tailrace, postgres, inputs, case):
    sql = case.sql("tailrace")
    spelled = PEAKS if case.query == PATTERN_QUERY else for_postgres(sql)
    theirs = postgres.psql(f"SET search_path = nexmark;\n\\pset format csv\n{spelled};")
    expected = Counter(map(tuple, csv.reader(io.StringIO(theirs))))
    assert expected

    script = "".join(case.create_in_tailrace(name, f"path = '{inputs / name}.csv'") for name in case.inputs)
    script += f"SUBSCRIBE ({sql})" if case.updating else sql
    for flags in (["--threads", 1], ["--threads", 3, "--batch-rows", 500]):
        present = Counter()
        for row in list(csv.reader(io.StringIO(tailrace.run(script, *flags))))[1:]:
            _, diff, *cells = row if case.updating else [0, 1, *row]
            present[tuple(cells)] += int(diff)
        assert {row: count for row, count in present.items() if count} == expected
