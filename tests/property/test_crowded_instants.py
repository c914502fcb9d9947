"""Instants that have more rows than a batch, among small ones, against the twin."""

import random

import pytest
from cql_twin import Derived, Relation, Source, Twin, Window

WINDOWS = {
    "[RANGE 3]": {"extent": 3},
    "[RANGE 5 SLIDE 2]": {"extent": 5, "slide": 2},
    "[ROWS 3000]": {"by_rows": True, "extent": 3000},
    "[ROWS 100 SLIDE 700]": {"by_rows": True, "extent": 100, "slide": 700},
}
LISTS = {
    "ISTREAM": ("k, count(*), min(v), max(v)", "GROUP BY k"),
    "DSTREAM": ("k, v", ""),
    "RSTREAM": ("count(*), sum(v)", ""),
}


@pytest.mark.parametrize("operator", LISTS)
@pytest.mark.parametrize("bracket", WINDOWS)
def test_crowded_instants(tailrace, bracket, operator):
    rng = random.Random(bracket + operator)
    sizes = [5000, 2048, 2049, 4100, *(rng.randrange(40) for _ in range(16))]
    rng.shuffle(sizes)
    rows = [(time, rng.randrange(20), rng.randrange(500)) for time, size in enumerate(sizes) for _ in range(size)]
    rows.sort(key=lambda row: row[0] + 2 * rng.random())
    tailrace.write("s.csv", "".join(f"{time},{k},{v}\n" for time, k, v in rows))

    select, grouping = LISTS[operator]
    source = Source("s", delay=2)
    relation = Relation([Window(source, **WINDOWS[bracket])], (), f"SELECT {select} FROM {{0}} {grouping}")
    expected = Twin({source: rows}).answer(Derived(operator, relation))
    assert expected

    script = f"""
        CREATE STREAM s (ts BIGINT, k INTEGER, v INTEGER, WATERMARK FOR ts AS ts - 2)
            WITH (path = 's.csv', header = false);
        SELECT {operator}({select}) FROM s {bracket} {grouping}"""
    for flags in (["--threads", 3], ["--threads", 1, "--batch-rows", 1500]):
        lines = tailrace.run(script, *flags).splitlines()[1:]
        assert lines == [",".join("" if cell is None else str(cell) for cell in row) for row in expected]
