"""What filters cost: a thousand that differ in a constant, and one whose best order changes half-way."""

import random
import string
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench.dataset import CORES, Dataset
from bench.report import Target
from bench.workload import Case

FILTERS = 1000
FIRST_AUCTION = 1000
AUCTIONS_PER_EVENT = 3 / 50

# The first half of the rows seldom passes the one, and the second half seldom passes the other.
# They cost far more than reading a row, or any order would be within the target.
CONDITIONS = (
    "translate(request, '-.', '  ') ~* '(checkout|payment)/[0-9]+'",
    "translate(agent, '-.', '  ') ~* '(crawler|spider)/[0-9]+'",
)
MARKS = ("Checkout/17", "Crawler/42")
RARE, COMMON = 0.02, 0.98
TEXT_BYTES = 60
EVENTS_PER_ROW = 4


def _run(binary: Path, script: str, folder: Path) -> tuple[float, str]:
    """The seconds that the whole process takes, and what it prints."""
    (folder / "script.sql").write_text(script)
    command = [str(binary), "run", "--format", "csv", "--threads", str(CORES), "script.sql"]
    start = time.perf_counter()
    output = subprocess.check_output(command, cwd=folder, text=True)
    return time.perf_counter() - start, output


def _time_in_turns(binary: Path, scripts: dict[str, str], folder: Path, rounds: int) -> dict[str, float]:
    """The best run of each."""
    times = [{name: _run(binary, script, folder)[0] for name, script in scripts.items()} for _ in range(rounds)]
    best = {name: min(each[name] for each in times) for name in scripts}
    print(", ".join(f"{name} {seconds:.3f} s" for name, seconds in best.items()), file=sys.stderr)
    return best


def _bids_by_auction(dataset: Dataset, auctions: list[int]) -> dict[int, list[str]]:
    """What each filter has to give, read from the files without Tailrace."""
    bids: dict[int, list[str]] = {auction: [] for auction in auctions}
    for path in sorted(dataset.folder("bid", "csv").iterdir()):
        with path.open() as lines:
            for auction, _, price, _ in (line.split(",", 3) for line in lines):
                if int(auction) in bids:
                    bids[int(auction)].append(f"{auction},{price}")
    return bids


def _many(binary: Path, dataset: Dataset, rounds: int, folder: Path) -> Iterator[Target]:
    stream = Case("q2").create_in_tailrace("bid", f"path = '{dataset.glob('bid', 'csv')}', header = false")
    all_auctions = range(FIRST_AUCTION, FIRST_AUCTION + max(FILTERS, int(dataset.events * AUCTIONS_PER_EVENT)))
    auctions = random.Random(1).sample(all_auctions, FILTERS)
    kinds = {"views": "MATERIALIZED VIEW a{0}", "sinks": "SINK a{0} WITH (path = 'a{0}.csv', header = false)"}

    def script(kind: str, count: int) -> str:
        create = f"CREATE {kinds[kind]} AS SELECT auction, price FROM bid WHERE auction = {{0}};\n"
        return stream + "".join(create.format(auction) for auction in auctions[:count])

    expected = _bids_by_auction(dataset, auctions)
    shown = _run(binary, script("views", FILTERS) + "".join(f"TABLE a{auction};" for auction in auctions), folder)[1]
    _run(binary, script("sinks", FILTERS), folder)
    in_views = [part.split() for part in shown.split("auction,price")[1:]]
    in_sinks = [(folder / f"a{auction}.csv").read_text().split() for auction in auctions]
    if not in_views == in_sinks == list(expected.values()):
        raise SystemExit("the standing filters do not give the bids that are in the files")

    for kind in kinds:
        scripts = {f"{count} {kind}": script(kind, count) for count in (FILTERS, 1)}
        many, one = _time_in_turns(binary, scripts, folder, rounds).values()
        what = f"cost of {FILTERS:,} {kind} on auction = constant against one"
        yield Target(what, f"{many / one:.2f} ({many:.3f} and {one:.3f} s)", "<= 3", many <= 3 * one)


def _write_half(path: Path, rows: int, selective: int) -> int:
    """Gives the number of rows that pass both conditions."""
    rng = random.Random(selective)
    fillers = ["".join(rng.choices(string.ascii_lowercase + "/-. ", k=TEXT_BYTES)) + "-" for _ in range(1000)]
    shares = [RARE if column == selective else COMMON for column in range(len(MARKS))]
    passing = 0
    with path.open("w") as file:
        for _ in range(rows):
            marks = [mark if rng.random() < share else "" for mark, share in zip(MARKS, shares, strict=True)]
            passing += all(marks)
            file.write(",".join(rng.choice(fillers) + mark for mark in marks) + "\n")
    return passing


def _flip(binary: Path, dataset: Dataset, rounds: int, folder: Path) -> Iterator[Target]:
    rows = dataset.events // EVENTS_PER_ROW
    passing = sum(_write_half(folder / f"half{half}.csv", rows // 2, half) for half in range(2))

    def count(files: str, first: int) -> str:
        return f"""CREATE OR REPLACE STREAM log (request TEXT, agent TEXT) WITH (path = '{files}.csv', header = false);
                   SELECT count(*) FROM log WHERE {CONDITIONS[first]} AND {CONDITIONS[1 - first]};"""

    fixed = "SET adaptive_filters = off;"
    scripts = {
        "adaptive": count("half*", 1),  # It starts in the wrong order.
        "best": fixed + count("half0", 0) + count("half1", 1),
        "worst": fixed + count("half0", 1) + count("half1", 0),
        "one way": fixed + count("half*", 0),
        "the other way": fixed + count("half*", 1),
    }
    for name, script in scripts.items():
        if sum(int(word) for word in _run(binary, script, folder)[1].split() if word.isdigit()) != passing:
            raise SystemExit(f"the filter does not pass {passing} rows in the order '{name}'")

    seconds = _time_in_turns(binary, scripts, folder, rounds)
    adaptive, best, worst = seconds["adaptive"], seconds["best"], seconds["worst"]
    unchanging = min(seconds["one way"], seconds["the other way"])
    what = "cost of a filter whose best order flips against the best order for each half"
    yield Target(what, f"{adaptive / best:.2f} ({adaptive:.3f} and {best:.3f} s)", "<= 1.3", adaptive <= 1.3 * best)
    what = "the same for the better fixed order, and for the wrong one in each half"
    yield Target(what, f"{unchanging / best:.2f} and {worst / best:.2f}", "> 1.3", unchanging > 1.3 * best)


def targets(binary: Path, dataset: Dataset, rounds: int) -> Iterator[Target]:
    for measure in (_many, _flip):
        with tempfile.TemporaryDirectory(prefix="tailrace-bench-") as scratch:
            yield from measure(binary, dataset, rounds, Path(scratch))
