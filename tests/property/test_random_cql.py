"""Random CQL queries must agree with a twin that recomputes the relation at each instant.

TAILRACE_SEEDS=5000 runs more of them, from TAILRACE_FIRST_SEED on. A failure drops rows for as long as it goes on
failing, and leaves a script that runs alone, with the twin's answers.
"""

import os
import random
from collections import Counter

import pytest
from cql_twin import Derived, TooLarge, Twin
from random_cql_input import random_clock, random_input
from random_cql_query import Generator

COUNT = int(os.environ.get("TAILRACE_SEEDS", "150"))
FIRST = int(os.environ.get("TAILRACE_FIRST_SEED", "0"))
SHRINK_ATTEMPTS = 150


def seeds(share=1):
    return pytest.mark.parametrize("seed", range(FIRST, FIRST + max(1, COUNT // share)))


class Case:
    def __init__(self, tailrace, purpose, seed, queries=1, large=False):
        self.tailrace = tailrace
        self.rng = random.Random(f"{purpose} {seed}")
        self.clock = random_clock(self.rng)
        self.input = random_input(self.rng, self.clock, large)
        while True:
            self.generator = Generator(self.rng, self.clock, list(self.input))
            self.queries = [self.generator.query() for _ in range(queries)]
            try:
                answers = [Twin(self.input).answer(query) for query in self.queries]
            except TooLarge:
                continue
            if any(answers) or self.rng.random() < 0.2:
                break

    def lines(self, source, rows):
        return [",".join(self.clock.cells(source.columns, row, "")) for row in rows]

    def definitions(self, files=None):
        """With `files`, the streams read those rows and end."""
        statements = []
        for source in self.input:
            options = ""
            if files is not None:
                text = "".join(f"{line}\n" for line in self.lines(source, files[source]))
                options = f"WITH (path = '{self.tailrace.write(f'{source.name}.csv', text)}', header = false)"
            statements.append(self.clock.create(source, options))
        table = self.generator.table
        values = ", ".join(f"({', '.join(self.clock.cells(table.columns, row, 'NULL'))})" for row in table.rows)
        statements += ["CREATE TABLE t (k INTEGER, v INTEGER)", f"INSERT INTO t VALUES {values}"]
        return statements + self.generator.views

    def look(self, sql, query, rows, in_order=False):
        cells = [self.clock.cells(query.columns, row, "NULL") for row in rows]
        head = f"query {'T' * len(query.columns)} {'nosort' if in_order else 'rowsort'}"
        return "\n".join([head, sql, "----", *map(" ".join, cells if in_order else sorted(cells))])

    def check(self, records_for, events, settings):
        """`records_for` makes a script of any part of `events`, which are (source, row) pairs."""

        def run(flags, name):
            return self.tailrace.call("test", name, *flags)

        def write(some):
            return self.tailrace.write("case.slt", "\n\n".join(records_for(some)) + "\n")

        name = write(events)
        flags = next((flags for flags in settings if run(flags, name).returncode != 0), None)
        if flags is None:
            return
        done = run(flags, write(shrink(events, lambda some: run(flags, write(some)).returncode != 0)))
        script = (self.tailrace.folder / name).read_text()
        command = f"cd {self.tailrace.folder}; tailrace test {name} {' '.join(map(str, flags))}"
        pytest.fail(f"{command}\n{done.stdout}{done.stderr}\n{script[:4000]}", pytrace=False)

    def by_source(self, events):
        return {source: [row for origin, row in events if origin is source] for source in self.input}

    def events(self):
        """The rows of all sources, mixed at random, each source's in their order."""
        turns = [source for source, rows in self.input.items() for _ in rows]
        self.rng.shuffle(turns)
        rows = {source: iter(rows) for source, rows in self.input.items()}
        return [(source, next(rows[source])) for source in turns]


def shrink(items, fails):
    size, attempts = len(items) // 2, 0
    while size > 0:
        start = 0
        while start < len(items) and (attempts := attempts + 1) <= SHRINK_ATTEMPTS:
            fewer = items[:start] + items[start + size :]
            items, start = (fewer, start) if fails(fewer) else (items, start + size)
        size //= 2
    return items


def statement(sql):
    return f"statement ok\n{sql}"


def check_select(case, settings):
    (query,) = case.queries
    is_stream = isinstance(query, Derived)
    clause, limit = case.generator.limited(query) if is_stream and case.rng.random() < 0.1 else ("", list)

    def records_for(events):
        files = case.by_source(events)
        look = case.look(case.generator.statement[query] + clause, query, limit(Twin(files).answer(query)), is_stream)
        return [*map(statement, case.definitions(files)), look]

    case.check(records_for, case.events(), settings)


@seeds()
def test_select(tailrace, seed):
    settings = [
        ["--threads", 1],
        ["--threads", 1, "--batch-rows", 1],
        ["--threads", 3, "--batch-rows", 2 + seed % 7, "--restart-every-step"],
    ]
    check_select(Case(tailrace, "select", seed), settings)


@seeds(share=30)
def test_select_from_enough_rows_for_several_batches(tailrace, seed):
    check_select(Case(tailrace, "large", seed, large=True), [["--threads", 3], ["--threads", 2, "--batch-rows", 700]])


@seeds(share=3)
def test_views_side_by_side_after_each_insert(tailrace, seed):
    case = Case(tailrace, "views", seed, queries=1 + seed % 3)

    def records_for(events):
        rng = random.Random(seed)
        views = {f"m{number}": query for number, query in enumerate(case.queries)}
        records = list(map(statement, case.definitions()))
        for name, query in views.items():
            records.append(statement(f"CREATE MATERIALIZED VIEW {name} AS {case.generator.statement[query]}"))

        def look(twin):
            records.extend(case.look(f"SELECT * FROM {name}", q, twin.answer(q)) for name, q in views.items())

        fed = []
        look(Twin(case.by_source(fed), ended=False))
        while len(fed) < len(events):
            some = events[len(fed) : len(fed) + rng.choice([1, 3, 8, 20])]
            for source, rows in case.by_source(some).items():
                if rows:
                    values = (
                        f"('{line}')".replace(",", "', '").replace("''", "NULL") for line in case.lines(source, rows)
                    )
                    records.append(statement(f"INSERT INTO {source.name} VALUES {', '.join(values)}"))
                    fed += [(source, row) for row in rows]
                    look(Twin(case.by_source(fed), ended=False))
            if len(views) > 1 and rng.random() < 0.1:
                records.append(statement(f"DROP MATERIALIZED VIEW {min(views)}"))
                del views[min(views)]

        # Rows go on leaving as the watermarks pass the last of them.
        time = max([case.clock.start] + [row[0] for _, row in fed]) + case.clock.tick * rng.choice([1, 6])
        records += [statement(f"ADVANCE STREAM {source.name} TO {case.clock.literal(time)}") for source in case.input]
        look(Twin(case.by_source(fed), ended=False, advanced_to=time))
        return records

    case.check(records_for, case.events(), [["--threads", 1], ["--threads", 3, "--restart-every-step"]])


@seeds(share=4)
def test_the_changes_of_subscribe_add_up_to_the_answer(tailrace, seed):
    case = Case(tailrace, "subscribe", seed)
    (query,) = case.queries
    script = ";\n".join([*case.definitions(case.input), f"SUBSCRIBE ({case.generator.statement[query]})"])
    rows = Counter()
    for line in tailrace.run(script, "--batch-rows", case.rng.choice([1, 4, 100])).splitlines()[1:]:
        _, diff, *cells = line.split(",")
        rows[tuple(cells)] += int(diff)
        assert rows[tuple(cells)] >= 0 and (int(diff) > 0 or not isinstance(query, Derived)), script
    expected = Counter(tuple(case.clock.cells(query.columns, row, "")) for row in Twin(case.input).answer(query))
    assert +rows == expected, script
