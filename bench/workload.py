"""The queries that are measured."""

from dataclasses import dataclass
from pathlib import Path

QUERIES = Path(__file__).resolve().parent / "queries"

BID_COLUMNS = {
    "auction": "BIGINT",
    "bidder": "BIGINT",
    "price": "BIGINT",
    "channel": "VARCHAR",
    "url": "VARCHAR",
    "dateTime": "TIMESTAMP",
    "extra": "VARCHAR",
}
WATERMARK = "WATERMARK FOR dateTime AS dateTime - INTERVAL '4' SECOND"
# Updating queries must show their changes at least this often, in input rows.
STEP_ROWS = 50_000


@dataclass(frozen=True)
class Case:
    """One query over one file format."""

    query: str
    format: str = "csv"
    windowed: bool = False
    updating: bool = False

    @property
    def name(self) -> str:
        return self.query if self.format == "csv" else f"{self.query}-{self.format}"

    def sql(self, engine: str) -> str:
        """QUERY.sql, unless the engine has a spelling of its own in QUERY.ENGINE.sql."""
        own = QUERIES / f"{self.query}.{engine}.sql"
        return (own if own.exists() else QUERIES / f"{self.query}.sql").read_text()

    def declarations(self) -> str:
        """The bid stream's columns. A watermark makes an engine decode the time, so only windows get one."""
        columns = [f"{name} {type_name}" for name, type_name in BID_COLUMNS.items()]
        return ", ".join([*columns, WATERMARK] if self.windowed else columns)


CASES = [
    Case("q0"),
    Case("q1"),
    Case("q2"),
    Case("q5", windowed=True),
    Case("q11", windowed=True),
    Case("q12", windowed=True),
    Case("q15", updating=True),
    Case("q17", updating=True),
    Case("q21"),
    Case("q22"),
    Case("q0", "jsonl"),
    Case("q2", "jsonl"),
    Case("q12", "jsonl", windowed=True),
]
