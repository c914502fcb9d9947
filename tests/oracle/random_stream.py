"""Random streams with disorder and late rows. PostgreSQL keeps a log of each, and works out for itself what is late.

Times are whole seconds, so that ties and rows exactly on a bound are common. `id` rises with a row's position.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from differential import Step

START = datetime(2024, 1, 1)
COLUMNS = "id INTEGER, ts TIMESTAMP, k INTEGER, v INTEGER"


def moment(second):
    return str(START + timedelta(seconds=second))


@dataclass(frozen=True)
class Stream:
    name: str
    delay: int
    rows: list  # (id, second, k, v)

    def create(self, options=""):
        """In PostgreSQL, NAME_all has every row and NAME_on_time those that are not late."""
        name, delay = self.name, f"INTERVAL '{self.delay}' SECOND"
        watermark = f"max(coalesce(advanced, ts - {delay})) OVER (ORDER BY position)"
        oracle = (
            f"CREATE TABLE {name} ({COLUMNS}, advanced TIMESTAMP, position SERIAL); "
            f"CREATE VIEW {name}_all AS SELECT id, ts, k, v FROM {name} WHERE advanced IS NULL; "
            f"CREATE VIEW {name}_on_time AS SELECT id, ts, k, v "
            f"FROM (SELECT *, {watermark} AS watermark FROM {name}) AS log WHERE ts >= watermark"
        )
        return Step(f"CREATE STREAM {name} ({COLUMNS}, WATERMARK FOR ts AS ts - {delay}){options}", oracle=oracle)

    def insert(self, rows):
        values = (f"({id}, '{moment(second)}', {k}, {v})".replace("None", "NULL") for id, second, k, v in rows)
        return Step(f"INSERT INTO {self.name}(id, ts, k, v) VALUES {', '.join(values)}")

    def advance(self, second, pinned=False):
        to = f"TIMESTAMP '{moment(second)}'"
        oracle = f"INSERT INTO {self.name}(advanced) VALUES ({to})"
        return Step(f"ADVANCE STREAM {self.name} TO {to}", oracle=oracle, pinned=pinned)

    def csv(self):
        return "".join(f"{id},{moment(second)},{k},{v}\n".replace("None", "") for id, second, k, v in self.rows)


def random_stream(dice, name):
    disorder, keys = dice.choice([0, 2, 6]), dice.randint(1, 3)
    now, rows = dice.randint(-3, 3), []
    for id in range(1, dice.pick((1, 1), (3, 10), (8, 24)) + 1):
        now += dice.choice([0, 0, 1, 1, 1, 2, 3]) if dice.chance(0.97) else 12
        k, v = (None if dice.chance(0.12) else dice.randrange(count) for count in (keys, 5))
        rows.append((id, now - dice.randint(0, disorder), k, v))
    return Stream(name, dice.choice([0, 1, 3, 6]), rows)
