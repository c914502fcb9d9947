"""Tailrace, timed as a whole process, start-up included."""

import os
import subprocess
import time
from pathlib import Path
from typing import IO

from bench.answers import read_csv
from bench.dataset import CORES, Dataset
from bench.engine import Columns
from bench.workload import STEP_ROWS, Case


class Tailrace:
    def __init__(self, binary: Path, dataset: Dataset, cores: int = CORES, flags: tuple[str, ...] = ()) -> None:
        self.version = subprocess.check_output([binary, "--version"], text=True).split()[-1]
        self._binary = binary
        self._dataset = dataset
        self._cores = cores
        self._flags = flags

    def time(self, case: Case) -> float:
        command = self.command(case, "none")
        start = time.perf_counter()
        _run(command, subprocess.DEVNULL)
        return time.perf_counter() - start

    def answer(self, case: Case, columns: Columns, scratch: Path) -> str:
        result = scratch / "result.csv"
        with result.open("wb") as file:
            _run(self.command(case, "csv"), file)
        if case.updating:
            return f"FROM {read_csv(str(result), {'step': 'BIGINT', 'weight': 'BIGINT'} | columns, header=True)}"
        return f"SELECT 1 AS weight, * FROM {read_csv(str(result), columns, header=True)}"

    def command(self, case: Case, output_format: str) -> list[str]:
        inputs = self.create_inputs(case)
        query = case.sql("tailrace")
        flags = ["--format", output_format, "--threads", str(self._cores), *self._flags]
        if case.updating:
            query = f"SUBSCRIBE ({query})"
            flags += ["--batch-rows", str(STEP_ROWS)]
        command = [str(self._binary), "run", *flags, "-c", f"{inputs}{query};"]
        if self._cores >= CORES:
            return command
        # Pinned, or helper threads would use the cores that --threads leaves free.
        cores = sorted(os.sched_getaffinity(0))[: self._cores]
        return ["taskset", "--cpu-list", ",".join(map(str, cores)), *command]

    def create_inputs(self, case: Case) -> str:
        return "".join(self._create(case, name) for name in case.inputs)

    def _create(self, case: Case, name: str) -> str:
        header = ", header = false" if case.format == "csv" else ""
        return case.create_in_tailrace(name, f"path = '{self._dataset.glob(name, case.format)}'{header}")


def _run(command: list[str], stdout: int | IO[bytes]) -> None:
    done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise SystemExit(f"tailrace ended with status {done.returncode} on\n{command[-1]}\n{done.stderr}")
