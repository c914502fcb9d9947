#!/usr/bin/python3
"""Runs clang-tidy on every translation unit, except those that passed before with the same inputs."""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Unit:
    source: Path
    compiler: str
    flags: list[str]

    def files(self) -> list[Path]:
        """Itself, and if it is a batch, the sources in it."""
        included = re.findall(r'^#include "(.+\.cc)"$', self.source.read_text(), re.MULTILINE)
        return [self.source.resolve(), *(ROOT / "src" / name for name in included)]


def read_units(build: Path) -> list[Unit]:
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        compiler, *words = shlex.split(entry["command"])
        flags = [word for word in words[: words.index("-o")] if not word.startswith("--param=")]  # Those tune GCC.
        units.append(Unit(Path(entry["file"]), compiler, flags))
    # Largest first, so that the workers finish together.
    return sorted(units, key=lambda unit: -sum(path.stat().st_size for path in unit.files()))


@functools.cache
def file_hash(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def fingerprint(unit: Unit, version: str) -> str | None:
    """Covers all that the verdict depends on, but not where the checkout is. None if a header is missing."""
    rule = subprocess.run([unit.compiler, *unit.flags, "-M", unit.source], capture_output=True, text=True)
    if rule.returncode != 0:
        return None
    dependencies = shlex.split(rule.stdout.replace("\\\n", " "))[1:]
    configs = [str(folder / ".clang-tidy") for folder in unit.source.parents if folder.is_relative_to(ROOT)]
    files = [*dependencies, *filter(os.path.exists, configs), str(Path(__file__).resolve())]
    inputs = [version, *unit.flags, *(f"{path} {file_hash(path)}" for path in files)]
    return hashlib.sha256("\n".join(inputs).replace(str(ROOT), "").encode()).hexdigest()


def check(unit: Unit, cache: Path, version: str) -> str:
    key = fingerprint(unit, version)
    if key and (cache / key).exists():
        return "cached"
    # The compiler's own warnings are the build's business.
    command = ["clang-tidy", "--quiet", str(unit.source), "--", *unit.flags, "-w"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != 0:
        print(done.stdout, end="", flush=True)
        return "failed"
    if key:
        (cache / key).touch()
    return "passed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", type=Path, help="files or folders; default: all")
    parser.add_argument("--build", type=Path, default=ROOT / "build/release", help="holds compile_commands.json")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/tailrace/clang-tidy")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()

    only = [path.resolve() for path in args.only] or [ROOT]
    units = [u for u in read_units(args.build) if any(f.is_relative_to(path) for f in u.files() for path in only)]
    if not units:
        parser.error("no translation unit to check")
    described = subprocess.check_output(["clang-tidy", "--version"], text=True)
    version = next(line for line in described.splitlines() if "version" in line)
    args.cache.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(args.jobs) as pool:
        verdicts = list(pool.map(lambda unit: check(unit, args.cache, version), units))
    print("clang-tidy:", ", ".join(f"{verdicts.count(word)} {word}" for word in ("cached", "passed", "failed")))
    return 1 if "failed" in verdicts else 0


if __name__ == "__main__":
    sys.exit(main())
