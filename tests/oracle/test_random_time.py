"""Random joins, windows and rankings in event time equal PostgreSQL's answers over the rows that are not late.

Each case runs again with --keep-state: what watermarks free must never have been needed.
docs/testing.md lists the variables that scale the test, switch features off and repeat a seed.
"""

import os
from collections import Counter

import pytest
from differential import RESTART, Step, ask
from features import Dice, enabled
from random_stream import random_stream
from random_time_query import TimeQueries
from shrink import check

FIRST_SEED = int(os.environ.get("TAILRACE_FIRST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("TAILRACE_SEEDS", "50")))
STATE_FLAGS = [[], ["--keep-state"]] if enabled("keep_state") else [[]]
LONG_AFTER = 100_000  # Seconds.


class Case:
    def __init__(self, purpose, seed):
        self.dice = Dice(f"{purpose} {seed}")
        self.streams = [random_stream(self.dice, name) for name in "abc"[: self.dice.randint(2, 3)]]
        self.query = TimeQueries(self.dice, self.streams).query()

    def flags(self):
        return ["--threads", self.dice.choice([1, 2, 3]), "--batch-rows", self.dice.choice([1, 1, 2, 5, 1000])]

    def answer(self, postgres):
        steps = [step for stream in self.streams for step in (stream.create(), stream.insert(stream.rows))]
        return Counter(ask(postgres, [*steps, Step(self.query.theirs, is_query=True)])[-1].rows)

    def outputs(self, tailrace, statement):
        """The rows that the statement gives from files, under several flags, each with a way to see them again."""
        script = ""
        for stream in self.streams:
            path = tailrace.write(f"{stream.name}.csv", stream.csv())
            script += stream.create(f" WITH (path = '{path}', header = false)").ours + ";\n"
        script += statement
        for flags in (self.flags(), self.flags()):
            for state in STATE_FLAGS:
                lines = tailrace.run(script, *flags, *state).splitlines()[1:]
                again = f"cd {tailrace.folder}; tailrace run script.sql {' '.join(map(str, flags + state))}\n{script}"
                yield [tuple(cell or "NULL" for cell in line.split(",")) for line in lines], again

    def history(self):
        """Feeds the streams in turns, some far ahead of others, and reads a view as it goes."""
        dice, query = self.dice, self.query
        final = query.becomes_final and dice.chance(0.3)
        create = f"CREATE MATERIALIZED VIEW m AS {query.ours}{' EMIT FINAL' * final}"
        steps = [stream.create() for stream in self.streams] + [Step(create, oracle=f"CREATE VIEW m AS {query.theirs}")]
        look = Step("SELECT * FROM m", is_query=True)
        waiting = [(stream, list(stream.rows)) for stream in self.streams]
        while waiting := [(stream, rows) for stream, rows in waiting if rows]:
            stream, rows = dice.choice(waiting)
            if dice.chance(0.12):
                steps.append(stream.advance(rows[0][1] + dice.randint(-3, 1)))
            else:
                count = dice.choice([1, 1, 2, 3, 8])
                steps.append(stream.insert(rows[:count]))
                del rows[:count]
            if dice.chance(0.05, "restart"):
                steps.append(Step(RESTART, oracle=""))
            if enabled("present") and not (final or query.waits):
                steps.append(look)
        return [*steps, *(stream.advance(LONG_AFTER, pinned=True) for stream in self.streams), look]


@pytest.mark.parametrize("seed", SEEDS)
def test_select(tailrace, postgres, seed):
    case = Case("select", seed)
    expected = case.answer(postgres)
    for rows, again in case.outputs(tailrace, case.query.ours):
        assert Counter(rows) == expected, again
        if case.query.ordered_by is not None:
            times = [row[case.query.ordered_by] for row in rows]
            assert times == sorted(times), again


@pytest.mark.parametrize("seed", SEEDS)
def test_subscribe(tailrace, postgres, seed):
    case = Case("subscribe", seed)
    expected = case.answer(postgres)
    final = case.query.becomes_final and case.dice.chance(0.4)
    for changes, again in case.outputs(tailrace, f"SUBSCRIBE ({case.query.ours}){' EMIT FINAL' * final}"):
        present = Counter()
        for _, diff, *row in changes:
            present[tuple(row)] += int(diff)
            assert present[tuple(row)] >= 0, f"{row} is deleted, but is not there\n{again}"
            assert int(diff) > 0 or not final, f"the final row {row} is taken back\n{again}"
        assert +present == expected, again


@pytest.mark.parametrize("seed", SEEDS)
def test_materialized_view(tailrace, postgres, seed):
    case = Case("view", seed)
    steps, flags = case.history(), case.flags()
    if case.dice.chance(0.2, "restart"):
        flags.append(case.dice.choice(["--restart-every-step", "--restart-every-statement"]))
    for state in STATE_FLAGS:
        check(tailrace, postgres, steps, flags + state, seed)
