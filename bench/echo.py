"""A Tailrace process that stays alive, so that it can be probed."""

import os
import select
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class Echo:
    """A running query that passes on the numbers written to its standard input."""

    SQL = "CREATE STREAM s (n BIGINT) WITH (path = '-', format = 'csv', header = false); SELECT n FROM s WHERE n >= 0"

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        self._pid = process.pid
        self._input = process.stdin.fileno()
        self._output = process.stdout.fileno()

    def round_trip(self, number: int, timeout: float = 10) -> float:
        row, received = b"%d\n" % number, b""
        start = time.perf_counter()
        os.write(self._input, row)
        while not received.endswith(row):
            ready, _, _ = select.select([self._output], [], [], timeout)
            if not ready or not (chunk := os.read(self._output, 4096)):
                raise SystemExit(f"row {number} went into the pipe and did not come out")
            received += chunk
        return time.perf_counter() - start

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self._pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def resident_bytes(self) -> int:
        return int(Path(f"/proc/{self._pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@contextmanager
def echo(binary: Path, after: str = "") -> Iterator[Echo]:
    """Gives the process once it has run the statements `after` and passed on a first row."""
    command = [str(binary), "run", "--format", "csv", "-c", after + Echo.SQL]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            running = Echo(process)
            running.round_trip(0, timeout=300)
            yield running
        finally:
            process.kill()
