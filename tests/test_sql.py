"""Runs the sqllogictest files of tests/sql. Results must not depend on batch size, threads, restarts or spilling."""

from pathlib import Path

import pytest

FILES = sorted((Path(__file__).parent / "sql").glob("*.slt"))
MODES = {
    "default": [],
    "tiny_batches": ["--batch-rows", 1],
    "threads": ["--threads", 3],
    "restarts": ["--restart-every-step"],
    "recoveries": ["--restart-every-statement"],
    "evictions": ["--evict-every-step", "--threads", 2],
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_file(tailrace, path, mode):
    done = tailrace.call("test", path, *MODES[mode])
    assert done.returncode == 0, done.stdout + done.stderr
