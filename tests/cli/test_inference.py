"""An inferred type gives back what was written, or says how to declare one that does."""

import re

import pytest
from tables import column_types, query

ROWS_IN_THE_SAMPLE = 120_000


def column_of(values):
    return "id,v\n" + "".join(f'1234567,"{value}"\n' for value in values)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["1", "NA", "NULL", "\\N", "", "-2"], "bigint"),
        (["1", "2.5", "nan", "-inf", "1e300"], "double precision"),
        (["+5", "-3"], "bigint"),
        (["9007199254740993", "1"], "bigint"),
        (["9223372036854775808", "1"], "decimal(38,0)"),
        (["9007199254740993", "0.25"], "decimal(38,2)"),
        (["1.123456789012345678", "2"], "decimal(38,18)"),
        (["1 234", "12"], "bigint"),
        (["true", "NA"], "boolean"),
        (["5 May 2020", "NA"], "date"),
        (["NA", "NA"], "text"),
        (["NA", "EU"], "text"),
        (["12345", "01234"], "text"),
        (["-01", "2"], "text"),
        (["+4930123456", "12"], "text"),
        (["+49", "+1"], "text"),
        (["555 123 456"], "text"),
        (["192.168.100.200"], "text"),
        (["1.2.10", "1.3.11"], "text"),
        (["2024.1.2"], "text"),
        (["2024-031"], "text"),
        (["10-12-3456"], "text"),
        (["1,2,3"], "text"),
        (["1.5", "1,5"], "text"),
        (["1e999"], "text"),
        (["9" * 39], "text"),
    ],
    ids=str,
)
def test_types(tailrace, values, kind):
    assert column_types(tailrace, "in.csv", column_of(values))["v"] == kind


@pytest.mark.parametrize(
    ("usual", "odd", "kind"),
    [
        ("1", "2.5", "DOUBLE PRECISION"),
        ("1", "007", "TEXT"),
        ("1", "+4930123456", "TEXT"),
        ("1", "unknown", "TEXT"),
        ("1", "123456789012345678901", "DECIMAL(38,0)"),
        ("0.5", "9007199254740993", "DECIMAL(38,17)"),
        ("0.5", "00.5", "TEXT"),
        ("123456789012345678901", "123456789012345678901.5", "DECIMAL(38,1)"),
        ("true", "maybe", "TEXT"),
        ("2024-01-01", "2024-01-02 10:00:00", "TIMESTAMP"),
        ("2024-01-01 10:00:00", "soon", "TEXT"),
    ],
)
def test_a_misfit_far_into_the_file_gets_the_declaration_that_takes_it(tailrace, usual, odd, kind):
    tailrace.write("far.csv", column_of([usual] * ROWS_IN_THE_SAMPLE + [odd]))
    message = tailrace.fail("SELECT count(v) FROM 'far.csv'")
    assert f"far.csv line {ROWS_IN_THE_SAMPLE + 2}" in message and odd in message and f"v {kind})" in message
    declaration = re.search(r"CREATE STREAM .*;", message)[0]
    assert query(tailrace, f"{declaration} SELECT count(*) FROM far WHERE v = '{odd}'") == [(1,)]


def test_a_misfit_in_json_does_too(tailrace):
    tailrace.write("far.jsonl", '{"v": 1234567}\n' * ROWS_IN_THE_SAMPLE + '{"v": 0.5}\n')
    declaration = re.search(r"CREATE STREAM .*;", tailrace.fail("SELECT min(v) FROM 'far.jsonl'"))[0]
    assert query(tailrace, f"{declaration} SELECT min(v) FROM far") == [(0.5,)]


@pytest.mark.parametrize("gap", ["NA", ""])
def test_a_column_that_starts_without_values_is_typed_by_the_later_ones(tailrace, gap):
    tailrace.write("in.csv", column_of([gap] * ROWS_IN_THE_SAMPLE + ["9", "10"]))
    assert query(tailrace, "SELECT count(v), max(v) FROM 'in.csv'") == [(2, 10)]


def test_a_marker_may_first_come_far_into_the_file(tailrace):
    tailrace.write("in.csv", column_of(["1"] * ROWS_IN_THE_SAMPLE + ["NA", "NULL", "\\N", "1,000"]))
    assert query(tailrace, "SELECT count(*) - count(v), max(v) FROM 'in.csv'") == [(3, 1000)]
