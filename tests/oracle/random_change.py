"""Random tables, and random statements that change them. Some fail, but none depends on the order of rows."""

from dataclasses import dataclass

from scope import BOOL, FLOAT, INT, TEXT, VALUES, Relation, Scope

# Tables that are thought to have this many rows mostly shrink.
FULL_ROWS = 10


@dataclass
class Table:
    relation: Relation
    key: list
    not_null: list  # Those of the key too.
    create: str
    rows: float = 0  # An estimate.

    @property
    def name(self):
        return self.relation.sql

    @property
    def types(self):
        return dict(zip(self.relation.names, self.relation.types, strict=True))


def random_table(dice, name):
    relation = Relation(name, (INT, INT, *dice.some([INT, TEXT, TEXT, FLOAT, BOOL], 1, 3)))
    key = dice.pick((4, []), (4, ["i1"]), (1, ["i1", "i2"]), (TEXT in relation.types, ["t1"]))
    not_null = [name for name in relation.names if name in key or dice.chance(0.1)]
    parts = []
    for column, kind in zip(relation.names, relation.types, strict=True):
        declared = dice.choice(["integer", "integer", "bigint"]) if kind == INT else kind
        default = f" DEFAULT {dice.choice(VALUES[kind])}" if dice.chance(0.2) else ""
        parts.append(f"{column} {declared}{' NOT NULL' * (column in not_null and column not in key)}{default}")
    if key:
        parts.append(f"PRIMARY KEY ({', '.join(key)})")
    return Table(relation, key, not_null, f"CREATE TABLE {name} ({', '.join(parts)})")


class Changes:
    def __init__(self, dice, queries, tables):
        self.dice, self.queries, self.scalars, self.tables = dice, queries, queries.scalars, tables

    def change(self, table):
        full = table.rows / FULL_ROWS
        grows = max(0.2, 1.3 - full)
        return self.dice.pick(
            ((2 if table.key else 6) * grows, self.insert),
            (6 * grows * bool(table.key), self.upsert, "upsert"),
            (0.7 * grows, self.insert_select, "insert_select"),
            (3 * min(full + 0.2, 1), self.update),
            (2.5 * full, self.delete),
            (0.1, self.truncate, "truncate"),
            (0.4, self.failure, "failure"),
        )(table)

    def scope(self, table):
        relations = tuple(each.relation for each in self.tables)
        return Scope(relations, depth=int(self.dice.chance(0.2)), own=table.relation.columns(table.name))

    def cell(self, table, column):
        kind = table.types[column]
        if table.key == [column] and kind == INT:
            return str(self.dice.randint(-1, 6))
        return "NULL" if column not in table.not_null and self.dice.chance(0.18) else self.dice.choice(VALUES[kind])

    def rows(self, table, count):
        rows = [{column: self.cell(table, column) for column in table.types} for _ in range(count)]
        return rows + rows[:1] if not table.key and self.dice.chance(0.2) else rows

    def insert_rows(self, table, rows):
        columns = [column for column in table.types if column in ("i1", *table.not_null) or self.dice.chance(0.93)]
        values = ", ".join(f"({', '.join(row[column] for column in columns)})" for row in rows)
        return f"INSERT INTO {table.name}({', '.join(columns)}) VALUES {values}"

    def fill(self, table):
        rows = self.rows(table, self.dice.randint(4, 8))
        table.rows += len(rows)
        return self.insert_rows(table, _unique(table, rows))

    def insert(self, table):
        rows = self.rows(table, self.dice.choice([1, 1, 1, 2, 3]))
        table.rows += len(rows) / (3 if table.key else 1)
        return self.insert_rows(table, rows)

    def upsert(self, table):
        dice, rows = self.dice, self.rows(table, self.dice.randint(1, 3))
        table.rows += len(rows) / 2
        target = f"({', '.join(table.key)}) "
        if dice.chance(0.3):
            return f"{self.insert_rows(table, rows)} ON CONFLICT {dice.choice(['', target])}DO NOTHING"
        both = Scope((), 0, table.relation.columns(table.name) + table.relation.columns("excluded"))
        where = f" WHERE {self.scalars.condition(both, 0)}" if dice.chance(0.2) else ""
        insert = self.insert_rows(table, _unique(table, rows))
        return f"{insert} ON CONFLICT {target}DO UPDATE SET {self.assignments(table, both)}{where}"

    def insert_select(self, table):
        table.rows += 1
        query = self.queries.single_row(self.scope(table).over(()), table.relation.types)
        cells = ", ".join(_tamed(f"q.{column}", kind) for column, kind in table.types.items())
        return f"INSERT INTO {table.name} SELECT {cells} FROM ({query.sql}) AS q"

    def assignments(self, table, scope):
        def value(column):
            kind = table.types[column]
            return self.cell(table, column) if self.dice.chance(0.5) else _tamed(self.scalars.value(scope, kind), kind)

        columns = self.dice.some([column for column in table.types if column not in table.key], 1, 2)
        return ", ".join(f"{column} = {value(column)}" for column in columns)

    def where(self, table):
        column = self.dice.choice(table.key or ["i1", "i2"])
        equal = f" WHERE {column} = {self.cell(table, column)}"
        return self.dice.pick((6, equal), (4, f" WHERE {self.scalars.condition(self.scope(table))}"), (0.3, ""))

    def update(self, table):
        if table.key and self.dice.chance(0.2):
            # PostgreSQL checks a key row by row, so only a constant is sure to fail or succeed in any order.
            assignments = f"{table.key[0]} = {self.cell(table, table.key[0])}"
        else:
            assignments = self.assignments(table, self.scope(table))
        return f"UPDATE {table.name} SET {assignments}{self.where(table)}"

    def delete(self, table):
        table.rows *= 0.65
        return f"DELETE FROM {table.name}{self.where(table)}"

    def truncate(self, table):
        table.rows = 0
        return f"TRUNCATE {table.name}"

    def failure(self, table):
        """Likely to fail, after it has dealt with some rows."""
        rows = self.rows(table, 2)
        options = [f"DELETE FROM {table.name} WHERE 6 / (i2 - {self.dice.randint(1, 2)}) <> 0"]
        if table.not_null:
            options.append(self.insert_rows(table, [rows[0], rows[1] | {self.dice.choice(table.not_null): "NULL"}]))
        if table.key:
            twice = self.insert_rows(table, rows + rows[:1])
            last = list(table.types)[-1]
            options += [twice, f"{twice} ON CONFLICT ({', '.join(table.key)}) DO UPDATE SET {last} = excluded.{last}"]
        return self.dice.choice(options)


def _unique(table, rows):
    return list({tuple(row[column] for column in table.key): row for row in rows}.values()) if table.key else rows


def _tamed(sql, kind):
    """Keeps values that are computed from each other from growing step after step."""
    forms = {INT: "({} % 4)", FLOAT: "(floor({} * 4)::bigint % 12 / 4::float8)", TEXT: "left({}, 2)", BOOL: "{}"}
    return forms[kind].format(sql)
