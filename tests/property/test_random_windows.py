"""Random windowed queries must agree with the twin, however their results are shown.

TAILRACE_SEEDS=5000 runs more of them. A failure's seed is in the name of the test, and its files stay in tmp_path.
"""

import os
import random
from collections import Counter, defaultdict
from datetime import timedelta

import pytest
import twin
from random_input import random_stream
from random_query import random_query

SEEDS = int(os.environ.get("TAILRACE_SEEDS", "90"))


class Case:
    def __init__(self, purpose, seed, rows=None, watermark=False):
        self.rng = random.Random(f"{purpose} {seed}")
        self.stream = random_stream(self.rng, rows or self.rng.choice([1, 8, 30, 60, 60]), watermark)
        self.query = random_query(self.rng, self.stream)

    def script(self, tailrace, statement):
        tailrace.write("s.csv", "".join(line + "\n" for line in self.stream.csv_lines()))
        return self.stream.create("WITH (path = 's.csv', header = false)") + f";\n{statement};\n"

    def expected(self, count=None, final=False):
        """The bag of result rows, as text, for the first `count` input rows."""
        rows = self.stream.rows[:count]
        result = self.query.compute(twin.on_time(rows, self.stream.delay))
        if final:
            watermark = max(row["ts"] for row in rows) - self.stream.delay
            result = [row for row in result if self.query.closed(row, watermark)]
        return Counter(tuple(map(twin.text, row.values())) for row in result)


def parse(output):
    """No value holds a comma or a quote."""
    special = {"": "NULL", '""': "(empty)"}
    return [tuple(special.get(cell, cell) for cell in line.split(",")) for line in output.splitlines()[1:]]


def check_select(tailrace, case, settings):
    script, expected = case.script(tailrace, case.query.sql), case.expected()
    for flags in settings:
        rows = parse(tailrace.run(script, *flags))
        assert Counter(rows) == expected, f"{flags}\n{script}"
        if case.query.ordered_by:
            ends = [row[list(case.query.kinds).index(case.query.ordered_by)] for row in rows]
            assert ends == sorted(ends), f"{flags}\n{script}"


@pytest.mark.parametrize("seed", range(SEEDS))
def test_select(tailrace, seed):
    check_select(
        tailrace, Case("select", seed), [[], ["--threads", 1, "--batch-rows", 1], ["--threads", 3, "--batch-rows", 7]]
    )


@pytest.mark.parametrize("seed", range(SEEDS // 15))
def test_select_from_enough_rows_to_share_among_threads(tailrace, seed):
    check_select(tailrace, Case("large", seed, rows=6000), [["--threads", 4], ["--threads", 2, "--batch-rows", 1500]])


def changes_by_step(output):
    steps = defaultdict(list)
    for step, diff, *row in parse(output):
        steps[int(step)].append((int(diff), tuple(row)))
    assert list(steps) == sorted(steps)
    for changes in steps.values():
        assert len({row for _, row in changes}) == len(changes), "a row changes twice in a step"
        assert all(diff != 0 for diff, _ in changes)
        assert changes == sorted(changes, key=lambda change: change[0] > 0), "deletions come first"
    return steps


def net_result(steps, last_step=None):
    result = Counter()
    for step, changes in steps.items():
        if last_step is None or step <= last_step:
            for diff, row in changes:
                result[row] += diff
    return Counter({row: count for row, count in result.items() if count})


@pytest.mark.parametrize("seed", range(SEEDS))
def test_each_step_of_subscribe_is_the_answer_for_a_prefix(tailrace, seed):
    case = Case("subscribe", seed)
    size = max(1, len(case.stream.rows) // case.rng.randint(2, 12))
    script = case.script(tailrace, f"SUBSCRIBE ({case.query.sql})")
    steps = changes_by_step(tailrace.run(script, "--batch-rows", size, "--threads", case.rng.choice([1, 3])))
    for step in range(1, len(case.stream.rows) // size + 1):
        assert net_result(steps, step) == case.expected(step * size), f"step {step} of {size} rows\n{script}"
    assert net_result(steps) == case.expected(), script


@pytest.mark.parametrize("seed", range(SEEDS // 2))
def test_final_rows_are_never_taken_back(tailrace, seed):
    case = Case("final", seed, watermark=True)
    script = case.script(tailrace, f"SUBSCRIBE ({case.query.sql}) EMIT FINAL")
    steps = changes_by_step(tailrace.run(script, "--batch-rows", 3))
    assert all(diff > 0 for changes in steps.values() for diff, _ in changes), script
    assert net_result(steps) == case.expected(), script


@pytest.mark.parametrize("final", [False, True], ids=["present", "final"])
@pytest.mark.parametrize("seed", range(SEEDS // 2))
def test_materialized_view_survives_restarts(tailrace, seed, final):
    case = Case("view", seed, watermark=final)
    stream = case.stream
    while final and not case.query.times:
        case.query = random_query(case.rng, stream)

    def look(rows):
        lines = [" ".join(row) for row in sorted(rows.elements())]
        return "\n".join([f"query {'T' * len(case.query.kinds)} rowsort", "SELECT * FROM v", "----", *lines])

    records = [
        f"statement ok\n{stream.create()}",
        f"statement ok\nCREATE MATERIALIZED VIEW v AS {case.query.sql}{' EMIT FINAL' if final else ''}",
    ]
    lines, fed = stream.csv_lines(), 0
    while fed < len(lines):
        count = case.rng.choice([1, 2, 5, 15])
        records.append("\n".join(["feed s", *lines[fed : fed + count]]))
        fed += count
        if not final or case.query.closed:
            records.append(look(case.expected(fed, final)))
    if stream.delay is not None:
        far = max(row["ts"] for row in stream.rows) + timedelta(days=1000)
        records.append(f"statement ok\nADVANCE STREAM s TO {stream.time_type} '{twin.text(far)}'")
        records.append(look(case.expected()))

    done = tailrace.call("test", tailrace.write("view.slt", "\n\n".join(records) + "\n"), "--restart-every-step")
    assert done.returncode == 0, f"{done.stdout}{done.stderr}\n{case.query.sql}"
