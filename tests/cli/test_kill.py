"""Runs with a data folder that are killed at random moments, or stopped, and started again."""

import collections
import gzip
import random
import subprocess
import time
from pathlib import Path

import pytest

PATIENCE = 30  # Seconds. Only a failing test waits that long.
SCRIPT = """
CREATE STREAM s (id INTEGER, k INTEGER, ts TIMESTAMP, WATERMARK FOR ts AS ts) WITH (path = 'in.csv', {});
CREATE SINK copy WITH (path = 'copy.csv.gz', header = false) AS SELECT id FROM s;
CREATE SINK parts WITH (path = 'parts/', partition_by = 'odd', roll_size = '8kB', header = false)
    AS SELECT id, id % 2 AS odd FROM s;
CREATE SINK minutes WITH (path = 'minutes.csv', header = false)
    AS SELECT min(id), count(DISTINCT k) FROM TUMBLE(s, ts, INTERVAL '1' MINUTE) GROUP BY window_start;
CREATE SINK sums WITH (path = 'sums.csv', header = false, envelope = 'changes') AS SELECT k, sum(id) FROM s GROUP BY k;
"""


class Job:
    """Row i has the id i, the key i * i % 101, and a time of i seconds."""

    def __init__(self, tailrace):
        self.tailrace = tailrace
        self.folder = tailrace.folder
        self.rows = 0
        tailrace.write("in.csv", "id,k,ts\n")

    def add(self, count):
        times = ((i, time.strftime("%F %T", time.gmtime(i))) for i in range(self.rows, self.rows + count))
        with (self.folder / "in.csv").open("a") as file:
            file.writelines(f"{i},{i * i % 101},{ts}\n" for i, ts in times)
        self.rows += count

    def check(self, closed):
        ids = list(range(self.rows))
        assert sorted(map(int, gzip.decompress((self.folder / "copy.csv.gz").read_bytes()).split())) == ids
        for odd in (0, 1):
            parts = self.folder.glob(f"parts/odd={odd}/*")
            assert sorted(int(line) for part in parts for line in part.read_text().split()) == ids[odd::2]
        starts = range(0, self.rows if closed else (self.rows - 1) // 60 * 60, 60)
        minutes = [f"{i},{len({j * j % 101 for j in ids[i : i + 60]})}" for i in starts]
        assert sorted((self.folder / "minutes.csv").read_text().split()) == sorted(minutes)
        sums, net = collections.Counter(), collections.Counter()
        for i in ids:
            sums[i * i % 101] += i
        for line in (self.folder / "sums.csv").read_text().split():
            diff, key, total = map(int, line.split(","))
            net[key, total] += diff
        assert {row: count for row, count in net.items() if count} == dict.fromkeys(sums.items(), 1)


@pytest.mark.parametrize("follow", [False, True])
def test_kills_leave_each_row_once(tailrace, follow):
    rng = random.Random(7)
    job = Job(tailrace)
    script = SCRIPT.format(f"follow = {follow}")
    kills = 10 if b"__asan_init" in Path(tailrace.binary).read_bytes() else 100
    flags = ["--data", "data", *([] if follow else ["--at-end", "hold"])]
    patience = 0.1  # How long a run may live. It follows the time that one needs, so that kills land all over it.
    while kills > 0:
        job.add(rng.randrange(400))
        varied = ["--threads", str(rng.randint(1, 4)), "--batch-rows", str(rng.choice([20, 100, 5000]))]
        varied += ["--checkpoint-interval", rng.choice(["1ms", "20ms", "10s"])]
        written = size_of(tailrace.folder / "sums.csv")
        with tailrace.start(script, *flags, *varied) as process:
            try:
                assert process.wait(rng.uniform(0, patience)) == 0, process.stderr.read()
            except subprocess.TimeoutExpired:
                process.kill()
                kills -= 1
        patience *= 0.8 if size_of(tailrace.folder / "sums.csv") > written else 1.2
    if follow:
        job.add(1)
        key = (job.rows - 1) ** 2 % 101
        last = f",{key},{sum(i for i in range(job.rows) if i * i % 101 == key)}\n"
        with tailrace.start(script, *flags) as process:
            wait_for(process, lambda: last.encode() in content_of(tailrace.folder / "sums.csv"))
            process.terminate()
            assert process.wait(PATIENCE) == 0
    else:
        tailrace.run(script, "--data", "data")
    job.check(closed=not follow)


def content_of(path):
    return path.read_bytes() if path.exists() else b""


def size_of(path):
    return path.stat().st_size if path.exists() else 0


def wait_for(process, condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if process.poll() is not None or time.monotonic() > deadline:
            process.kill()
            pytest.fail(process.stderr.read().decode())
        time.sleep(0.01)


@pytest.mark.parametrize("flags", [[], ["--data", "data"]])
def test_a_file_is_rolled_while_the_input_is_quiet(tailrace, flags):
    tailrace.write("in.csv", "n\n1\n")
    script = (
        "CREATE SINK k WITH (path = 'out/', roll_interval = '0.1 seconds') "
        "AS SELECT * FROM read_csv('in.csv', follow => true);"
    )
    with tailrace.start(script, *flags) as process:
        wait_for(process, lambda: content_of(tailrace.folder / "out/part-00000001.csv") == b"n\n1\n")
        process.kill()


def test_a_source_or_a_sink_file_that_was_changed_is_named(tailrace):
    job = Job(tailrace)
    job.add(100)
    script, flags = SCRIPT.format("follow = false"), ["--data", "data", "--at-end", "hold"]
    tailrace.run(script, *flags)
    job.add(100)
    for name, message in [("in.csv", '"in.csv" was replaced or shortened'), ("sums.csv", '"sums.csv", which a sink')]:
        content = content_of(tailrace.folder / name)
        tailrace.write(name, content[:50])
        assert message in tailrace.fail(script, *flags)
        assert content_of(tailrace.folder / name) == content[:50]
        tailrace.write(name, content)
    tailrace.run(script, *flags)
    job.check(closed=False)
