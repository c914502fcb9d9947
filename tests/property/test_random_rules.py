"""Random rules must give what rule_twin.py gives, in the same order. TAILRACE_SEEDS=1000 runs more seeds."""

import os
import random
from datetime import datetime, timedelta

import pytest
from random_rules import LISTED, Speller, random_cycle, types_in
from rule_twin import TooMuch, run_together

FIRST_SEED = int(os.environ.get("TAILRACE_FIRST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("TAILRACE_SEEDS", "12")))
CASES_IN_A_SEED = 6
LISTED_TABLE = ["CREATE TABLE listed (x INT)", f"INSERT INTO listed VALUES {', '.join(f'({x})' for x in LISTED)}"]


def random_rows(rng, is_dense):
    """Out of order, with ties, NULLs and now and then a long gap."""
    rows, now = [], rng.randrange(-3, 6)
    keys = [1] if is_dense and rng.random() < 0.5 else [0, 0, 1, 1, 1, 2, None]
    for number in range(rng.randrange(30, 60) if is_dense else rng.randrange(25)):
        now += rng.choice([0, 0, 0, 1] if is_dense else [0, 0, 1, 1, 1, 2, 3]) + (700 if rng.random() < 0.003 else 0)
        value = None if rng.random() < 0.07 else rng.randrange(5)
        rows.append({"ts": now - rng.choice([0, 0, 0, 1, 2, 4]), "k": rng.choice(keys), "v": value, "id": number})
    return rows


class Case:
    """Two streams, their union, and a few layers of rules. All names start with `name`."""

    def __init__(self, rng, name):
        self.rng = rng
        self.has_units = rng.random() < 0.5
        self.key_type = rng.choice(["int", "string"])
        is_dense = rng.random() < 0.3
        self.rows = {f"{name}s{i}": random_rows(rng, is_dense) for i in range(2)}
        self.delays = {stream: rng.choice([0, 2, 4]) for stream in self.rows}
        self.union = f"{name}u"
        types = [self.union] * (rng.random() < 0.3) + list(self.rows)
        self.cycles = []
        for layer in range(rng.choice([1, 2, 2, 3])):
            self.cycles.append(random_cycle(rng, f"{name}r{layer}", list(types), 12 if is_dense else 8))
            types += sorted({definition.rule for definition in self.cycles[-1]})
        self.rules = [type for type in types if type.startswith(f"{name}r")]

    def on_time(self, stream):
        rows, delay = self.rows[stream], self.delays[stream]
        return [row for i, row in enumerate(rows) if all(row["ts"] >= before["ts"] - delay for before in rows[:i])]

    def evaluate(self, until=None):
        """The events of each type. Timers run up to `until`, or else to the last event of their streams."""
        events = {stream: self.on_time(stream) for stream in self.rows}
        streams = {stream: {stream} for stream in self.rows} | {self.union: set(self.rows)}
        # The rows of a union have no order of arrival.
        both = [row for stream in self.rows for row in events[stream]]
        events[self.union] = sorted(both, key=lambda row: [(cell is None, cell) for cell in row.values()])
        for cycle in self.cycles:
            own = {definition.rule for definition in cycle}
            inputs = set().union(*map(types_in, cycle)) - own
            below = set().union(*(streams[type] for type in inputs))
            streams |= dict.fromkeys(own, below)
            times = [event["ts"] for type in inputs for event in events[type]]
            last = max((event["ts"] for stream in below for event in events[stream]), default=0)
            run_together(cycle, events, *((min(times), last if until is None else until) if times else (1, 0)))
        return events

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
                f"CREATE STREAM {stream} (ts {time}, k {self.key_type}, v INT, id INT, WATERMARK FOR ts AS ts - {delay})"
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


def cases_of(seed, until=None):
    """With their events."""
    rng, cases = random.Random(seed), []
    while len(cases) < CASES_IN_A_SEED:
        case = Case(rng, f"c{len(cases)}")
        try:
            cases.append((case, case.evaluate(until and until(case))))
        except TooMuch:
            continue
    return rng, cases


@pytest.mark.parametrize("seed", SEEDS)
def test_select_from_files(tailrace, seed):
    rng, cases = cases_of(seed)
    script, expected = list(LISTED_TABLE), []
    for case, events in cases:
        for stream, rows in case.rows.items():
            tailrace.write(f"{stream}.csv", "".join(case.line(row) + "\n" for row in rows))
        script += case.statements(with_files=True)
        for rule in case.rules:
            script.append(f"SELECT instant AS {rule}, k, v, id FROM {rule}")
            expected += [f"{rule},k,v,id", *map(case.line, events[rule])]
    for flags in ([], ["--batch-rows", rng.choice([1, 1, 3, 7])]):
        assert tailrace.run(";\n".join(script), *flags).splitlines() == expected, f"{flags} in {tailrace.folder}"


def far_end(case):
    return max([0] + [row["ts"] for rows in case.rows.values() for row in rows]) + 15


def look(case, events, before):
    """All that is earlier than every watermark has to be there."""
    bound = f"'{case.time(before)}'"
    return [
        f"query TTTT nosort\nSELECT * FROM {rule}_view WHERE instant < {bound}\n----"
        + "".join("\n" + case.line(event, " ", "NULL") for event in events[rule] if event["ts"] < before)
        for rule in case.rules
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_views_side_by_side_as_the_watermarks_move(tailrace, seed):
    rng, cases = cases_of(-seed - 1, far_end)
    records = [f"statement ok\n{statement}" for statement in LISTED_TABLE]
    for case, events in cases:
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
                records += look(case, events, min(marks))
        records += [f"statement ok\nADVANCE STREAM {stream} TO '{case.time(far_end(case))}'" for stream in case.rows]
        records += look(case, events, far_end(case))
    path = tailrace.write("case.slt", "\n\n".join(records) + "\n")
    for flags in (["--threads", rng.choice([2, 3, 5])], ["--threads", rng.choice([1, 2]), "--restart-every-step"]):
        done = tailrace.call("test", path, *flags)
        assert done.returncode == 0, f"{flags} in {tailrace.folder}\n{done.stdout}{done.stderr}"
