"""Random materialized views over random tables equal PostgreSQL's answers after every random change.

docs/testing.md lists the variables that scale the test, switch features off and repeat a seed.
"""

import os

import pytest
from differential import RESTART, Step
from features import Dice, enabled
from random_change import Changes, random_table
from random_select import Queries
from scope import Relation, Scope
from shrink import check

STEPS_PER_SEED = 50
FIRST_SEED = int(os.environ.get("TAILRACE_FIRST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + -(-int(os.environ.get("TAILRACE_STEPS", "2500")) // STEPS_PER_SEED))


class History:
    """A script. A step is one change or one transaction, after which every view is read."""

    def __init__(self, dice):
        self.dice = dice
        self.queries = Queries(dice)
        self.tables = [random_table(dice, name) for name in "abc"[: dice.choice([1, 2, 2, 3, 3])]]
        self.changes = Changes(dice, self.queries, self.tables)
        self.views = {}  # The relation and the query of each, oldest first.
        self.steps = [Step(table.create) for table in self.tables]

        early = dice.randint(0, 3) if enabled("late_view") else 4
        for _ in range(early):
            self.create_view()
        self.steps += [Step(self.changes.fill(table)) for table in self.tables]
        for _ in range(4 - early):
            self.create_view()
        self.look()
        for _ in range(STEPS_PER_SEED):
            self.step()

    def step(self):
        dice, table = self.dice, self.dice.choice(self.tables)
        if dice.chance(0.12, "transaction"):
            self.transaction()
        else:
            self.steps.append(Step(self.changes.change(table)))
        if dice.chance(0.03, "late_view"):
            if dice.chance(0.6, "drop"):  # Nothing depends on the newest.
                name = self.views.popitem()[0].sql
                self.steps.append(Step(f"DROP MATERIALIZED VIEW {name}", oracle=f"DROP VIEW {name}"))
            self.create_view()
        if dice.chance(0.03, "index"):
            indexed = dice.choice([table.relation, dice.choice(list(self.views))])
            self.steps.append(
                Step(f"CREATE INDEX ON {indexed.sql} ({', '.join(dice.some(indexed.names, 1, 2))})", oracle="")
            )
        if dice.chance(0.04, "restart"):
            self.steps.append(Step(RESTART, oracle=""))
        self.read(table.relation)
        self.look()

    def transaction(self):
        self.steps.append(Step("BEGIN"))
        for table in self.dice.choices(self.tables, k=self.dice.randint(1, 4)):
            self.steps.append(Step(self.changes.change(table)))
            if self.dice.chance(0.4):
                self.read(table.relation)
        self.steps.append(Step(self.dice.choice(["COMMIT", "COMMIT", "ROLLBACK"])))

    def create_view(self):
        relations = [table.relation for table in self.tables]
        if self.dice.chance(0.4, "view_on_view"):
            relations += [view for view in self.views if view.degree <= 2]
        query = self.queries.query(Scope(tuple(relations), depth=self.dice.choice([0, 1, 1, 1, 2, 2, 2, 3])))
        view = Relation(self.queries.name("v"), query.types, query.degree)
        self.views[view] = query
        self.steps.append(Step(f"CREATE MATERIALIZED VIEW {view.sql} AS {query.sql}"))

    def read(self, relation, where=""):
        self.steps.append(Step(f"SELECT * FROM {relation.sql}{where}", is_query=True))

    def look(self):
        for view, query in self.views.items():
            self.read(view)
            if self.dice.chance(0.04, "one_off"):
                self.steps.append(Step(query.sql, is_query=True))
            if self.dice.chance(0.02):
                self.read(view, f" WHERE {view.names[0]} = {self.queries.scalars.literal(view.types[0])}")


@pytest.mark.parametrize("seed", SEEDS)
def test_views_equal_postgres_after_every_step(tailrace, postgres, seed):
    dice = Dice(f"views {seed}")
    steps = History(dice).steps
    flags = ["--threads", dice.choice([1, 1, 2, 3]), *dice.pick((3, []), (1, ["--batch-rows", dice.randint(1, 3)]))]
    if dice.chance(0.1, "restart"):
        flags.append(dice.choice(["--restart-every-step", "--restart-every-statement"]))
    check(tailrace, postgres, steps, flags, seed)
