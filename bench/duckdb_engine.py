"""DuckDB, which computes each query's final answer as one batch."""

import time
from pathlib import Path

import duckdb

from bench.answers import read_csv, read_json
from bench.dataset import CORES, Dataset
from bench.engine import Columns
from bench.workload import COLUMNS, Case


class DuckDb:
    def __init__(self, dataset: Dataset) -> None:
        self.version: str = duckdb.__version__
        self._dataset = dataset
        self._connection = duckdb.connect(config={"threads": CORES, "preserve_insertion_order": False})

    def time(self, case: Case) -> float:
        # EXPLAIN ANALYZE runs the whole plan and drops its output, where count(*) would prune the columns.
        sql = f"EXPLAIN ANALYZE {self._query(case)}"
        start = time.perf_counter()
        self._connection.execute(sql).fetchall()
        return time.perf_counter() - start

    def answer(self, case: Case, columns: Columns, scratch: Path) -> str:
        return f"SELECT 1 AS weight, * FROM ({self._query(case)})"

    def columns(self, case: Case) -> Columns:
        described = self._connection.execute(f"DESCRIBE {self._query(case)}").fetchall()
        return {name: type_name for name, type_name, *_ in described}

    def _query(self, case: Case) -> str:
        read = read_csv if case.format == "csv" else read_json
        inputs = (
            f"{name} AS NOT MATERIALIZED (FROM {read(self._dataset.glob(name, case.format), COLUMNS[name])})"
            for name in case.inputs
        )
        return f"WITH {', '.join(inputs)} FROM ({case.sql('duckdb')})"
