"""Tailrace's figures other than throughput: latency, idle CPU, start-up, memory and build time."""

import os
import select
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from bench.dataset import CORES, Dataset
from bench.report import Target
from bench.tailrace_engine import Tailrace
from bench.workload import CASES

ROOT = Path(__file__).resolve().parent.parent
LATENCY_ROWS = 2000
PAUSE_SECONDS = 0.002  # Between rows: long enough for the engine's threads to go to sleep.
IDLE_SECONDS = 5


class Echo:
    """A running query that passes on the numbers written to its standard input."""

    SQL = "CREATE STREAM s (n BIGINT) WITH (path = '-', format = 'csv', header = false); SELECT n FROM s WHERE n >= 0"

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        self._pid = process.pid
        self._input = process.stdin.fileno()
        self._output = process.stdout.fileno()

    def round_trip(self, number: int) -> float:
        row, received = b"%d\n" % number, b""
        start = time.perf_counter()
        os.write(self._input, row)
        while not received.endswith(row):
            ready, _, _ = select.select([self._output], [], [], 10)
            if not ready or not (chunk := os.read(self._output, 4096)):
                raise SystemExit(f"row {number} went into the pipe and did not come out")
            received += chunk
        return time.perf_counter() - start

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self._pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@contextmanager
def _echo(binary: Path) -> Iterator[Echo]:
    command = [str(binary), "run", "--format", "csv", "-c", Echo.SQL]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            echo = Echo(process)
            echo.round_trip(0)
            yield echo
        finally:
            process.kill()


def latency(binary: Path) -> Target:
    milliseconds = []
    with _echo(binary) as echo:
        for number in range(LATENCY_ROWS):
            time.sleep(PAUSE_SECONDS)
            milliseconds.append(1000 * echo.round_trip(number))
    p99 = statistics.quantiles(milliseconds, n=100)[98]
    measured = f"{p99:.3f} ms (median {statistics.median(milliseconds):.3f})"
    return Target("a row through an idle pipe, p99", measured, "< 1 ms", p99 < 1)


def idle_cpu(binary: Path) -> Target:
    with _echo(binary) as echo:
        time.sleep(0.2)
        before = echo.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        used = echo.cpu_seconds() - before
    return Target(f"CPU time in {IDLE_SECONDS} idle seconds", f"{1000 * used:.0f} ms", "0", used == 0)


def start_up(binary: Path) -> Target:
    milliseconds = []
    for _ in range(51):
        start = time.perf_counter()
        subprocess.run([binary, "run", "-c", "SELECT 1"], stdout=subprocess.DEVNULL, check=True)
        milliseconds.append(1000 * (time.perf_counter() - start))
    median = statistics.median(milliseconds)
    return Target("SELECT 1 from start to exit, median", f"{median:.1f} ms", "< 20 ms", median < 20)


def memory(binary: Path, dataset: Dataset) -> Iterator[Target]:
    tenfold = replace(dataset, events=dataset.events * 10, files=1)
    try:
        for case in (case for case in CASES if case.windowed and case.format == "csv"):
            commands = (Tailrace(binary, each).command(case, "none") for each in (dataset, tenfold))
            small, large = map(_peak_megabytes, commands)
            what = f"peak memory of {case.name} at {dataset.events:,} and {tenfold.events:,} events"
            holds = max(small, large) < 150 and abs(large - small) <= small / 10
            yield Target(what, f"{small:.1f} and {large:.1f} MB", "< 150 MB, within 10%", holds)
    finally:
        shutil.rmtree(tenfold.root, ignore_errors=True)  # Too large to keep.


def _peak_megabytes(command: list[str]) -> float:
    """The median of three runs. A direct child would start from this process's own peak, hence GNU time."""
    timed = ["/usr/bin/time", "--format=%M", *command]
    runs = [subprocess.run(timed, capture_output=True, text=True, check=True) for _ in range(3)]
    return statistics.median(int(run.stderr.split()[-1]) for run in runs) * 1024 / 1e6


def build_time() -> Target:
    with tempfile.TemporaryDirectory(prefix="tailrace-build-") as folder:
        configure = ["cmake", "--preset", "release", "-B", folder]
        build = ["cmake", "--build", folder, "--target", "tailrace", "--parallel", str(CORES)]
        environment = os.environ | {"CCACHE_DISABLE": "1"}
        start = time.perf_counter()
        for command in (configure, build):
            subprocess.run(command, cwd=ROOT, env=environment, stdout=subprocess.DEVNULL, check=True)
        seconds = time.perf_counter() - start
    return Target(f"clean release build on {CORES} cores", f"{seconds:.0f} s", "< 240 s on 2", seconds < 240)
