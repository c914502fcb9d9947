"""The same table gives the same answer, however it was saved."""

import csv
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from saving import COLUMNS, NAMES, SINGLE_WAYS, Style, by_csv_module, orders, random_style
from tables import query, read, stream

ROWS = orders(seed=4)


def values(rows, reverse=False):
    """As the model has them, whether a column was inferred as a float or a decimal, with a zone or without."""

    def convert(key, name, code, amount, units, time):
        instant = datetime.fromisoformat(time)
        instant = instant.astimezone(UTC).replace(tzinfo=None) if instant.tzinfo else instant
        return key, name, code, Decimal(amount), units, instant

    return [convert(*(row[::-1] if reverse else row)) for row in rows]


def check_every_way_of_reading(tailrace, style, rows):
    content = style.save(rows)
    assert values(read(tailrace, COLUMNS, "in.csv", content)) == rows
    assert values(query(tailrace, "SELECT * FROM 'in.csv'"), style.reverse) == rows
    statement = tailrace.run("DESCRIBE 'in.csv'")
    assert values(query(tailrace, statement + "SELECT * FROM input_in"), style.reverse) == rows, statement


@pytest.mark.parametrize("way", SINGLE_WAYS)
def test_one_way_at_a_time(tailrace, way):
    style = SINGLE_WAYS[way]
    check_every_way_of_reading(tailrace, style, ROWS)
    assert values(query(tailrace, stream(COLUMNS, "-") + "SELECT * FROM s", stdin=style.save(ROWS))) == ROWS
    assert values(query(tailrace, "SELECT * FROM '-'", stdin=style.save(ROWS)), style.reverse) == ROWS


@pytest.mark.parametrize("seed", range(60))
def test_several_ways_at_once(tailrace, seed):
    check_every_way_of_reading(tailrace, random_style(seed), orders(seed))


@pytest.mark.parametrize("seed", range(100, 104))
def test_a_file_of_many_blocks(tailrace, seed):
    rows = orders(seed, count=20_000)
    assert values(read(tailrace, COLUMNS, "in.csv", random_style(seed).save(rows))) == rows


@pytest.mark.parametrize("way", ["semicolons", "tabs", "pipes", "runs of spaces", "comments", "a trailing delimiter"])
def test_without_a_header(tailrace, way):
    check_every_way_of_reading(tailrace, Style(**{**vars(SINGLE_WAYS[way]), "header": None}), ROWS)


@pytest.mark.parametrize(
    "dialect",
    [
        {"dialect": "excel"},
        {"dialect": "excel-tab"},
        {"dialect": "unix"},
        {"quoting": csv.QUOTE_NONNUMERIC, "delimiter": ";"},
    ],
    ids=str,
)
def test_as_python_saves_it(tailrace, dialect):
    assert values(read(tailrace, COLUMNS, "in.csv", by_csv_module(ROWS, **dialect))) == ROWS


def test_each_file_of_a_glob_has_its_own_way(tailrace):
    ways = ["semicolons", "words", "reverse order", "UTF-16", "decimal commas", "month first", "day first"]
    for number, way in enumerate(ways):
        tailrace.write(f"part{number}.csv", SINGLE_WAYS[way].save(ROWS))
    assert values(query(tailrace, stream(COLUMNS, "part*.csv") + "SELECT * FROM s")) == ROWS * len(ways)
    assert values(query(tailrace, f"SELECT {', '.join(NAMES)} FROM 'part*.csv'")) == ROWS * len(ways)


def test_copy_and_tables_read_alike(tailrace):
    tailrace.write("in.csv", Style(delimiter=";", mark=",", encoding="cp1252", header=str.upper).save(ROWS))
    sql = f"""
        CREATE TABLE copied ({COLUMNS});
        COPY copied FROM 'in.csv';
        CREATE TABLE loaded ({COLUMNS}) WITH (path = 'in.csv');
        SELECT * FROM copied ORDER BY 1;
        SELECT * FROM loaded ORDER BY 1;
    """
    assert values(query(tailrace, sql)) == ROWS * 2


def test_describe_names_what_was_detected(tailrace):
    content = "Übersicht\n\nNr;Unit Price;order;day\n1;1.234,5;x;31.01.2024\n".encode("cp1252")
    assert tailrace.run(f"DESCRIBE '{tailrace.write('Sales 2024.csv', content)}'").splitlines() == [
        "CREATE STREAM sales_2024 (",
        "    Nr BIGINT,",
        '    "Unit Price" DOUBLE PRECISION,',
        '    "order" TEXT,',
        "    day DATE",
        ") WITH (",
        "    path = 'Sales 2024.csv',",
        "    format = 'csv',",
        "    encoding = 'windows-1252',",
        "    skip_rows = 2,",
        "    delimiter = ';',",
        "    header = true,",
        "    decimal_separator = ',',",
        "    timestamp_format = 'day_first'",
        ");",
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("it's.csv", '"a""); DROP TABLE t; --",check,"x\ny",primary,watermark\n1,2,3,4,5\n'),
        ("keys.jsonl", '{"a":1,"A":2,"a.b":3,"like":{"x":[4]}}\n'),
        ("2024.log", "first line, with a comma\nsecond line\n"),
    ],
)
def test_a_description_keeps_odd_names_as_they_are(tailrace, name, content):
    path = tailrace.write(name, content).replace("'", "''")
    statement = tailrace.run(f"DESCRIBE '{path}'")
    assert tailrace.run(f"{statement} SELECT * FROM {statement.split()[2]}") == tailrace.run(f"SELECT * FROM '{path}'")


def test_a_description_keeps_the_options_and_hides_secrets(tailrace, monkeypatch):
    monkeypatch.setenv("HIDDEN", tailrace.write("secret.csv", "ts,v\n1700000000,-999\n1700000060,2\n"))
    source = "read_csv('${HIDDEN}', null => '-999', timestamp_format => 'epoch_s', event_time => 'ts', delay => '5 s')"
    statement = tailrace.run(f"DESCRIBE {source}")
    assert "secret" not in statement and "WATERMARK FOR ts" in statement
    assert query(tailrace, statement + "SELECT * FROM hidden") == [
        ("2023-11-14 22:13:20", None),
        ("2023-11-14 22:14:20", 2),
    ]
