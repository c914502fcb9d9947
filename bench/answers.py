"""Reduces a result to a digest that depends on every cell, but not on row order or on changes that cancel."""

from dataclasses import dataclass

import duckdb

from bench.engine import Columns


@dataclass(frozen=True)
class Digest:
    rows: int
    checksum: int


def digest(weighted_rows: str, columns: Columns) -> Digest:
    # Hashing the row as one text keeps equal values in two columns from cancelling.
    row = f"CAST(row({', '.join(columns)}) AS VARCHAR)"
    sums = f"SELECT sum(weight), sum(weight * CAST(hash({row}) AS HUGEINT)) FROM ({weighted_rows})"
    with duckdb.connect() as connection:
        [(rows, checksum)] = connection.execute(sums).fetchall()
    return Digest(rows or 0, checksum or 0)


def read_csv(glob: str, columns: Columns, header: bool = False, null: str = "") -> str:
    """A quoted empty field is the empty string, as in the other engines; by default DuckDB takes it for NULL."""
    options = f"columns = {columns}, header = {header}, auto_detect = false, quote = '\"', escape = '\"'"
    return f"read_csv('{glob}', {options}, nullstr = '{null}', allow_quoted_nulls = false)"


def read_json(glob: str, columns: Columns) -> str:
    return f"read_json('{glob}', columns = {columns}, format = 'newline_delimited')"
