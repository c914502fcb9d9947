"""Queries of the shapes that Grafana's PostgreSQL data source sends, for its editor and from its macros."""

import datetime as dt

import pytest
from databases import connect

# Grafana takes the search path apart in SQL.
ON_SEARCH_PATH = """
    quote_ident(table_schema) IN (
        SELECT CASE WHEN trim(parts[i]) = '"$user"' THEN user ELSE trim(parts[i]) END
        FROM generate_series(array_lower(string_to_array(current_setting('search_path'), ','), 1),
                             array_upper(string_to_array(current_setting('search_path'), ','), 1)) AS i,
             string_to_array(current_setting('search_path'), ',') parts)"""
IN_RANGE = "at BETWEEN '2024-05-01T10:00:00.123456789Z' AND '2024-05-01T11:00:00Z'"
TEN_O_CLOCK = int(dt.datetime(2024, 5, 1, 10, tzinfo=dt.UTC).timestamp())


@pytest.fixture
def ask(database):
    with connect(database, autocommit=True) as connection:
        connection.execute("""
            CREATE TABLE "Readings" (at TIMESTAMPTZ, host TEXT, load DOUBLE PRECISION);
            INSERT INTO "Readings" VALUES ('2024-05-01 10:00Z', 'a', 9), ('2024-05-01 10:01Z', 'a', 1),
                ('2024-05-01 10:04Z', 'a', 2), ('2024-05-01 10:06Z', 'b', 4), ('2024-05-01 11:01Z', 'b', 9)""")
        connection.execute("-- ping")
        yield lambda sql: connection.execute(sql).fetchall()


def test_the_version_and_extensions(ask):
    assert ask("SELECT current_setting('server_version_num')::int/100 AS version") == [(1500,)]
    assert ask("SELECT extversion FROM pg_extension WHERE extname = 'timescaledb'") == []


def test_the_table_picker(ask):
    found = ask(f"""
        SELECT CASE WHEN {ON_SEARCH_PATH} THEN quote_ident(table_name)
                    ELSE quote_ident(table_schema) || '.' || quote_ident(table_name) END AS "table"
        FROM information_schema.tables
        WHERE quote_ident(table_schema) NOT IN ('information_schema', 'pg_catalog', '_timescaledb_cache')
        ORDER BY CASE WHEN {ON_SEARCH_PATH} THEN 0 ELSE 1 END, 1""")
    # PostgreSQL leaves materialized views out.
    assert [name for (name,) in found if name != "stock"] == ['"Readings"', "cheap", "items", "samples", "slow"]


@pytest.mark.parametrize("table", ['"Readings"', 'public."Readings"'])
def test_the_column_picker(ask, table):
    found = ask(f"""
        SELECT quote_ident(column_name) AS "column", data_type AS "type" FROM information_schema.columns
        WHERE CASE WHEN array_length(parse_ident('{table}'), 1) = 2
                   THEN quote_ident(table_schema) = (parse_ident('{table}'))[1]
                        AND table_name = (parse_ident('{table}'))[2]
                   ELSE quote_ident(table_name) = '{table}' AND {ON_SEARCH_PATH} END""")
    assert sorted(found) == [("at", "timestamp with time zone"), ("host", "text"), ("load", "double precision")]


def test_time_series(ask):
    grouped = f"""
        SELECT floor(extract(epoch from at)/300)*300 AS "time", host AS metric, avg(load)
        FROM "Readings" WHERE {IN_RANGE} AND host IN ('a','b') GROUP BY 1, 2 ORDER BY 1, 2"""
    assert ask(grouped) == [(TEN_O_CLOCK, "a", 1.5), (TEN_O_CLOCK + 300, "b", 4)]
    raw = f'SELECT extract(epoch from at) as "time", load FROM "Readings" WHERE {IN_RANGE} ORDER BY time DESC LIMIT 1'
    assert ask(raw) == [(TEN_O_CLOCK + 360, 4)]


def test_a_variable(ask):
    found = ask('SELECT DISTINCT host AS __text, upper(host) AS __value FROM "Readings" ORDER BY 1')
    assert found == [("a", "A"), ("b", "B")]
