"""What the benchmark needs from an engine."""

from pathlib import Path
from typing import Protocol

from bench.workload import Case

# A result's column names and their DuckDB types.
Columns = dict[str, str]


class Engine(Protocol):
    version: str

    def time(self, case: Case) -> float:
        """Seconds to compute every column of the result and discard it."""

    def answer(self, case: Case, columns: Columns, scratch: Path) -> str:
        """A DuckDB query for the result's rows, or its changes, with a `weight` each. It may read from `scratch`."""
