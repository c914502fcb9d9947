"""The input files, which Tailrace generates and every engine reads."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from bench.workload import SIDE_INPUT, SIDE_INPUT_ROWS

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tailrace"
CORES = len(os.sched_getaffinity(0))
EVENTS_PER_SECOND = 10_000
SEED = 1


@dataclass(frozen=True)
class Dataset:
    """The first `events` Nexmark events, each kind in files of its own, without headers."""

    generator: Path
    events: int
    files: int = CORES
    events_per_second: int = EVENTS_PER_SECOND

    @property
    def root(self) -> Path:
        pace = "" if self.events_per_second == EVENTS_PER_SECOND else f"-{self.events_per_second}-a-second"
        return CACHE / "nexmark" / f"{self.events}-events-{self.files}-files{pace}"

    def folder(self, source: str, file_format: str) -> Path:
        """Holds the files, in time order by name. It is made on first use."""
        folder = self.root / f"{source}-{file_format}"
        if not folder.exists():
            # Renamed when complete, so that an interrupted run leaves nothing that looks usable.
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            if source == SIDE_INPUT:
                (partial / "whole.csv").write_text("".join(f"{key},{key}\n" for key in range(SIDE_INPUT_ROWS)))
            else:
                self._generate(source, file_format, partial)
            partial.rename(folder)
        return folder

    def glob(self, source: str, file_format: str) -> str:
        return f"{self.folder(source, file_format)}/*.{file_format}"

    def _generate(self, source: str, file_format: str, folder: Path) -> None:
        whole = folder / f"whole.{file_format}"
        header = ", header = false" if file_format == "csv" else ""
        script = f"""
            CREATE STREAM events WITH (connector = 'nexmark', table = '{source}', events = {self.events},
                                       seed = {SEED}, events_per_second = {self.events_per_second});
            CREATE SINK s WITH (path = '{whole.name}'{header}) AS SELECT * FROM events;"""
        subprocess.run([self.generator, "run", "-c", script], cwd=folder, check=True)
        if self.files > 1:
            split = ["split", f"--number=l/{self.files}", "-d", "-a4", f"--additional-suffix=.{file_format}"]
            subprocess.run([*split, whole.name, f"{source}-"], cwd=folder, check=True)
            whole.unlink()
        os.sync()  # Write-back would otherwise compete with the first timed runs.
