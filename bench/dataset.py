"""The input files, which Tailrace generates and every engine reads."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tailrace"
CORES = len(os.sched_getaffinity(0))
EVENTS_PER_SECOND = 10_000
SEED = 1


@dataclass(frozen=True)
class Dataset:
    """The bids among the first `events` Nexmark events, without headers."""

    generator: Path
    events: int
    files: int = CORES

    @property
    def root(self) -> Path:
        return CACHE / "nexmark" / f"{self.events}-events-{self.files}-files"

    def folder(self, file_format: str) -> Path:
        """Holds the files, in time order by name. It is made on first use."""
        folder = self.root / file_format
        if not folder.exists():
            self._generate(file_format, folder)
        return folder

    def glob(self, file_format: str) -> str:
        return f"{self.folder(file_format)}/*.{file_format}"

    def _generate(self, file_format: str, folder: Path) -> None:
        # Renamed when complete, so that an interrupted run leaves nothing that looks usable.
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        whole = partial / f"whole.{file_format}"
        header = ", header = false" if file_format == "csv" else ""
        script = f"""
            CREATE STREAM bid WITH (connector = 'nexmark', table = 'bid', events = {self.events}, seed = {SEED},
                                    events_per_second = {EVENTS_PER_SECOND});
            CREATE SINK s WITH (path = '{whole.name}'{header}) AS SELECT * FROM bid;"""
        subprocess.run([self.generator, "run", "-c", script], cwd=partial, check=True)
        if self.files > 1:
            split = ["split", f"--number=l/{self.files}", "-d", "-a4", f"--additional-suffix=.{file_format}"]
            subprocess.run([*split, whole.name, "bid-"], cwd=partial, check=True)
            whole.unlink()
        os.sync()  # Write-back would otherwise compete with the first timed runs.
        partial.rename(folder)
