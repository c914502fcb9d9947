#!/usr/bin/python3
"""Records a folder in the present format. See README.md."""

import random
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def events(numbers, chance):
    for i in numbers:
        amount = "many" if i == 100 else chance.randrange(1, 20)
        second = max(0, 7 * i - chance.choice([0, 0, 0, 9, 60]))
        yield f"k{chance.randrange(4)},2024-01-01 00:{second // 60:02}:{second % 60:02},{amount}\n"


def main(binary, script, version):
    folder = HERE / version
    folder.mkdir()
    shutil.copy(script, folder / "job.sql")
    strict = (folder / "job.sql").read_text().replace("on_error = 'skip'", "on_error = 'fail'")
    command = [Path(binary).resolve(), "run", "-c", strict, "--data", "d", "--at-end", "hold", "--batch-rows", "8"]
    chance = random.Random(1)
    with open(folder / "in.csv", "w") as file:
        for header, numbers, status in [("k,ts,n\n", range(70), 0), ("", range(70, 140), 1)]:
            file.write(header + "".join(events(numbers, chance)))
            file.flush()
            assert subprocess.run(command, cwd=folder).returncode == status


if __name__ == "__main__":
    main(*sys.argv[1:])
