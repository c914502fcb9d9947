"""Random rules must give what rule_twin.py gives, in the same order. TAILRACE_SEEDS=1000 runs more seeds."""

import os
import random
from datetime import datetime, timedelta

import pytest
from random_rules import LISTED, Speller, random_cycle, types_in
from rule_twin import TooMuch, run_together

FIRST_SEED = int(os.environ.get("TAILRACE_FIRST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("TAILRACE_SEEDS", "8")))
CASES_IN_A_SEED = 6
LISTED_TABLE = ["CREATE TABLE listed (x INT)", f"INSERT INTO listed VALUES {', '.join(f'({x})' for x in LISTED)}"]


def random_rows(rng, is_dense):
    """Out of order, with ties, NULLs and now and then a long gap."""
    rows, now = [], rng.randrange(-3, 6)
    keys = [1] if is_dense and rng.random() < 0.5 else [0, 0, 1, 1, 1, 2, None]
    for number in range(rng.randrange(30, 60) if is_dense else rng.randrange(1, 30)):
        now += rng.choice([0, 0, 0, 1] if is_dense else [0, 0, 1, 1, 1, 2, 3]) + (700 if rng.random() < 0.003 else 0)
        value = None if rng.random() < 0.07 else rng.randrange(5)
        rows.append({"ts": now - rng.choice([0, 0, 0, 1, 2, 4]), "k": rng.choice(keys), "v": value, "id": number})
    return rows


class Case:
    """Two streams, their union, and a few layers of rules, with the events of each. All names start with `name`."""

    def __init__(self, rng, name, advances):
        self.rng = rng
        self.has_units = rng.random() < 0.5
        self.key_type = rng.choice(["int", "string"])
        is_dense = rng.random() < 0.3
        self.rows = {f"{name}s{i}": random_rows(rng, is_dense) for i in range(2)}
        self.delays = {stream: rng.choice([0, 2, 4]) for stream in self.rows}
        # Where the watermarks are moved to, if the streams do not end.
        self.far_end = 15 + max(row["ts"] for rows in self.rows.values() for row in rows) if advances else None
        self.events = {stream: self.on_time(stream) for stream in self.rows}
        self.union = f"{name}u"
        self.streams_below = {stream: {stream} for stream in self.rows} | {self.union: set(self.rows)}
        # The rows of a union have no order of arrival.
        both = [row for rows in self.events.values() for row in rows]
        self.events[self.union] = sorted(both, key=lambda row: [(cell is None, cell) for cell in row.values()])

        self.cycles, self.rules = [], []
        streams = [self.union] * (rng.random() < 0.3) + list(self.rows)
        for layer in range(rng.choice([1, 2, 2, 3])):
            for _ in range(30):  # Most random rules never fire.
                cycle = random_cycle(rng, f"{name}r{layer}", streams + self.rules, 12 if is_dense else 8)
                if self.evaluate(cycle) >= rng.choice([0, *[3] * 12]):
                    self.cycles.append(cycle)
                    self.rules += sorted({definition.rule for definition in cycle})
                    break

    def on_time(self, stream):
        rows, delay = self.rows[stream], self.delays[stream]
        return [row for i, row in enumerate(rows) if all(row["ts"] >= before["ts"] - delay for before in rows[:i])]

    def evaluate(self, cycle):
        """How many events the quietest of the rules gives, or -1 for too many."""
        own = {definition.rule for definition in cycle}
        inputs = set().union(*map(types_in, cycle)) - own
        below = set().union(*(self.streams_below[type] for type in inputs))
        self.streams_below |= dict.fromkeys(own, below)
        times = [event["ts"] for type in inputs for event in self.events[type]]
        last = max(event["ts"] for stream in below for event in self.events[stream])
        try:
            run_together(cycle, self.events, *((min(times), self.far_end or last) if times else (1, 0)))
        except TooMuch:
            return -1
        return min(len(self.events[rule]) for rule in own)

    def time(self, time):
        return str(datetime(2024, 1, 1) + timedelta(seconds=time)) if self.has_units else str(time)

    def line(self, event, separator=",", null=""):
        cells = [null if event[name] is None else str(event[name]) for name in ("k", "v", "id")]
        return separator.join([self.time(event["ts"]), *cells])

    def statements(self, with_files):
        statements = []
        for stream, delay in self.delays.items():
            time, delay = ("TIMESTAMP", f"INTERVAL '{delay}' SECOND") if self.has_units else ("INT", delay)
            statements.append(
                f"CREATE STREAM {stream} (ts {time}, k {self.key_type}, v INT, id INT,"
                + f" WATERMARK FOR ts AS ts - {delay})"
                + (f" WITH (path = '{stream}.csv', header = false)" if with_files else "")
            )
        statements.append(f"CREATE VIEW {self.union} AS " + " UNION ALL ".join(f"TABLE {name}" for name in self.rows))
        speller = Speller(self.rng, self.key_type, self.has_units)
        later = []  # Definitions that are added to rules that others read already.
        for cycle in self.cycles:
            texts = [speller.definition(definition) for definition in cycle]
            if len(cycle) > 1 and self.rng.random() < 0.5:
                later.append(texts.pop())
            statements += texts
        return statements + later


@pytest.mark.parametrize("seed", SEEDS)
def test_select_from_files(tailrace, seed):
    rng = random.Random(seed)
    script, expected = list(LISTED_TABLE), []
    for number in range(CASES_IN_A_SEED):
        case = Case(rng, f"c{number}", advances=False)
        for stream, rows in case.rows.items():
            tailrace.write(f"{stream}.csv", "".join(case.line(row) + "\n" for row in rows))
        script += case.statements(with_files=True)
        for rule in case.rules:
            script.append(f"SELECT instant AS {rule}, k, v, id FROM {rule}")
            expected += [f"{rule},k,v,id", *map(case.line, case.events[rule])]
    for flags in ([], ["--batch-rows", rng.choice([1, 1, 3, 7])]):
        assert tailrace.run(";\n".join(script), *flags).splitlines() == expected, f"{flags} in {tailrace.folder}"


def look(case, before):
    """All that is earlier than every watermark has to be there."""
    bound = f"'{case.time(before)}'"
    return [
        f"query TTTT nosort\nSELECT * FROM {rule}_view WHERE instant < {bound}\n----"
        + "".join("\n" + case.line(event, " ", "NULL") for event in case.events[rule] if event["ts"] < before)
        for rule in case.rules
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_views_side_by_side_as_the_watermarks_move(tailrace, seed):
    rng = random.Random(f"views {seed}")
    records = [f"statement ok\n{statement}" for statement in LISTED_TABLE]
    for number in range(CASES_IN_A_SEED):
        case = Case(rng, f"c{number}", advances=True)
        views = [f"CREATE MATERIALIZED VIEW {rule}_view AS TABLE {rule}" for rule in case.rules]
        records += [f"statement ok\n{statement}" for statement in case.statements(with_files=False) + views]
        fed = dict.fromkeys(case.rows, 0)
        while waiting := [stream for stream, rows in case.rows.items() if fed[stream] < len(rows)]:
            stream = rng.choice(waiting)
            rows = case.rows[stream][fed[stream] :][: rng.choice([1, 2, 5, 40])]
            fed[stream] += len(rows)
            records.append("\n".join([f"feed {stream}", *map(case.line, rows)]))
            if all(fed.values()) and rng.random() < 0.3:
                marks = [max(row["ts"] for row in case.rows[one][: fed[one]]) - case.delays[one] for one in fed]
                records += look(case, min(marks))
        records += [f"statement ok\nADVANCE STREAM {stream} TO '{case.time(case.far_end)}'" for stream in case.rows]
        records += look(case, case.far_end)
    path = tailrace.write("case.slt", "\n\n".join(records) + "\n")
    for flags in (["--threads", rng.choice([2, 3, 5])], ["--threads", rng.choice([1, 2]), "--restart-every-step"]):
        done = tailrace.call("test", path, *flags)
        assert done.returncode == 0, f"{flags} in {tailrace.folder}\n{done.stdout}{done.stderr}"
