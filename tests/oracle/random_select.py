"""Random queries that have one right answer, built recursively. Any form can give any list of column types."""

import itertools
from dataclasses import replace

from features import enabled
from random_aggregate import Aggregates
from random_from import Sources
from random_scalar import Scalars
from scope import BOOL, INT, Column, Relation, column_names


class Queries:
    def __init__(self, dice):
        self.dice = dice
        self.scalars = Scalars(dice, self)
        self.aggregates = Aggregates(dice, self.scalars)
        self.sources = Sources(dice, self.scalars, self)
        self.numbers = itertools.count(1)

    def name(self, prefix):
        return f"{prefix}{next(self.numbers)}"

    def query(self, scope, types=None, small=False):
        """A `small` one reads a single relation."""
        dice = self.dice
        scope = replace(scope, depth=max(scope.depth, 0))
        types = types or tuple(self.scalars.type() for _ in range(dice.randint(1, 4)))
        if small:
            return self.plain(scope, types, items=1)
        nests = scope.depth > 0
        form = dice.pick(
            (8, self.plain),
            (4, self.grouped, "group_by"),
            (1, self.whole, "group_by"),
            (1, self.distinct_on, "distinct_on"),
            (2, self.windowed, "over"),
            (1, self.top_n, "over", "top_n"),
            (3 * nests, self.set_operation, "set_operation"),
            (1.5 * nests, self.shared, "cte"),
            (1.5 * nests, self.recursive, "recursion"),
        )
        query = form(scope, types)
        if form != self.distinct_on and dice.chance(0.12, "limit"):
            return self.limited(query, dice.pick((6, f"LIMIT {dice.randint(1, 4)}"), (0.2, "LIMIT 0"), (1, "")))
        return query

    def single_row(self, scope, types):
        """A query of at most one row."""
        scope = replace(scope, depth=max(scope.depth, 0))
        if self.dice.chance(0.3, "limit"):
            form = self.dice.pick((2, self.plain), (1, self.grouped, "group_by"))
            return self.limited(form(scope, types), "LIMIT 1")
        return self.whole(scope, types)

    def limited(self, query, limit):
        offset = f"OFFSET {self.dice.randint(1, 2)}" if not limit or self.dice.chance(0.25) else ""
        sql = f"{query.sql} ORDER BY {self.scalars.total_order(query.names)} {limit} {offset}".strip()
        return Relation(sql, query.types, 1 if limit else query.degree)

    def project(self, columns, rest, degree, select="SELECT"):
        types = tuple(column.type for column in columns)
        items = ", ".join(f"{column.sql} AS {name}" for column, name in zip(columns, column_names(types), strict=True))
        return Relation(f"{select} {items} {rest}", types, degree)

    def values(self, scope, types):
        return [Column(self.scalars.value(scope, kind, self.dice.randint(0, 2)), kind) for kind in types]

    def plain(self, scope, types, items=None):
        source = self.sources.clause(scope, items)
        select = "SELECT DISTINCT" if self.dice.chance(0.15, "distinct") else "SELECT"
        return self.project(self.values(scope.over(source.columns), types), source.sql, source.degree, select)

    def distinct_on(self, scope, types):
        source = self.sources.clause(scope)
        inner = scope.over(source.columns)
        key = self.dice.choice(source.columns).sql
        order = f"{self.scalars.sort_key(key)}, {self.scalars.total_order(column_names(types))}"
        return self.project(
            self.values(inner, types), f"{source.sql} ORDER BY {order}", 1, f"SELECT DISTINCT ON ({key})"
        )

    def whole(self, scope, types):
        return self.grouped(scope, types, keyed=False)

    def grouped(self, scope, types, keyed=True):
        dice, source = self.dice, self.sources.clause(scope)
        rows = scope.over(source.columns)
        keys, group_by = self.grouping(rows) if keyed else ([], "")

        def aggregate(kind):
            return Column(self.aggregates.call(rows, kind), kind, plain=False)

        # Without keys only an aggregate that is shown makes the query one of groups.
        shown = [] if keyed else [aggregate(types[0])]
        for kind in types[len(shown) :]:
            fitting = [key for key in keys if key.type == kind and key not in shown]
            if fitting and dice.chance(0.6):
                shown.append(dice.choice(fitting))
            else:
                shown += (
                    [aggregate(kind)] if dice.chance(0.7) else self.values(rows.over([*keys, aggregate(kind)]), [kind])
                )
        having = ""
        if dice.chance(0.25 if keyed else 0.07):
            having = f" HAVING {self.scalars.condition(rows.over([*keys, aggregate(INT), aggregate(INT)]))}"
        return self.project(shown, source.sql + group_by + having, min(source.degree, 2) if keyed else 1)

    def grouping(self, scope):
        """What the groups show, and the clause."""
        dice = self.dice
        keys = dice.some(scope.own, 1, dice.choice([1, 2, 3]))
        listed = ", ".join(key.sql for key in keys)
        if dice.chance(0.25, "grouping_sets"):
            sets = (f"({', '.join(key.sql for key in dice.some(keys, 0, 2))})" for _ in range(dice.randint(1, 2)))
            clause = dice.choice(
                [f"ROLLUP ({listed})", f"CUBE ({listed})", f"GROUPING SETS (({listed}), {', '.join(sets)})"]
            )
            return [*keys, Column(f"grouping({listed})", INT, plain=False)], f" GROUP BY {clause}"
        if dice.chance(0.2):
            key = keys[0]
            keys[0] = (
                Column(f"({key.sql} % 2)", INT, False)
                if key.type == INT
                else Column(f"({key.sql} IS NULL)", BOOL, False)
            )
        return keys, f" GROUP BY {', '.join(key.sql for key in keys)}"

    def windowed(self, scope, types):
        source = self.sources.clause(scope)
        inner = scope.over(self.dice.some(source.columns, 2, 4)).flat()
        calls = self.aggregates.windows(inner, types)
        shown = [call if self.dice.chance(0.4) else self.values(inner, [call.type])[0] for call in calls[:-1]]
        return self.project(shown + calls[-1:], source.sql, source.degree)

    def top_n(self, scope, types):
        dice, source = self.dice, self.sources.clause(scope)
        inner = scope.over(dice.some(source.columns, 2, 4))
        ranked = self.project([*inner.own, Column(self.aggregates.ranking(inner), INT)], source.sql, source.degree)
        outer = self.sources.aliased(ranked, "({})")
        test = dice.choice(["= 1", "= 1", "<= 1", "<= 2", "<= 2", "< 4", "= 2", "BETWEEN 2 AND 3"])
        shown = self.values(scope.over(outer.columns if dice.chance(0.5) else outer.columns[:-1]).flat(), types)
        return self.project(shown, f"FROM {outer.sql} WHERE {outer.columns[-1].sql} {test}", min(source.degree, 2))

    def set_operation(self, scope, types):
        left, right = (self.query(scope.derived(), types) for _ in range(2))
        operator = self.dice.choice(["UNION", "INTERSECT", "EXCEPT"]) + self.dice.choice(["", " ALL"])
        return Relation(f"({left.sql}) {operator} ({right.sql})", types, max(left.degree, right.degree))

    def shared(self, scope, types):
        """A CTE and a query that reads it at least twice, but for the odd VALUES or table function."""
        definition = self.query(scope.derived())
        while definition.degree > 2:
            definition = self.query(scope.derived())
        cte = replace(definition, sql=self.name("w"))
        inner = replace(scope.derived(), relations=(cte,))
        if self.dice.chance(0.6, "join"):
            body = self.plain(inner, types, items=2)
        else:
            body = self.set_operation(inner, types) if enabled("set_operation") else self.plain(inner, types)
        return replace(body, sql=f"WITH {cte.sql} AS ({definition.sql}) {body.sql}")

    def recursive(self, scope, types):
        """Walks along the rows of a relation: with UNION over finitely many values, or with UNION ALL a few steps."""
        dice, scalars = self.dice, self.scalars
        inner = (scope if dice.chance(0.5, "correlated_recursion") else scope.alone()).derived()
        start, edges = self.sources.subquery(inner, 1), self.sources.item(inner, 1)
        walk = Relation(self.name("w"), (INT, INT, INT), degree=3)
        here = self.sources.aliased(walk, "{}")
        origin, node, steps = (column.sql for column in here.columns)
        tail, head = (scalars.column(edges.columns, INT) for _ in range(2))
        conditions = [f"({node} {dice.pick((5, '='), (1, '<'))} {tail})"]
        if dice.chance(0.25):
            conditions.append(scalars.condition(inner.over(here.columns + edges.columns).flat(), 0))
        if dice.chance(0.35):
            union, step = "UNION ALL", f"{steps} + 1"
            conditions.append(f"{steps} < 2")
        else:
            union, step = "UNION", dice.choice([steps, steps, f"({steps} + {tail}) % 3", f"least({steps} + 1, 3)"])

        def row(*cells):
            return ", ".join(f"({cell})::bigint" for cell in cells)

        first = (
            f"SELECT {row(scalars.column(start.columns, INT), scalars.column(start.columns, INT), 0)} FROM {start.sql}"
        )
        joined = " JOIN ".join(dice.sample([here.sql, edges.sql], 2))
        further = f"SELECT {row(origin, head, step)} FROM {joined} ON {' AND '.join(conditions)}"
        walked = replace(scope.flat(), relations=(walk,))
        body = self.whole(walked, types) if dice.chance(0.25, "group_by") else self.plain(walked, types, items=1)
        return replace(body, sql=f"WITH RECURSIVE {walk.sql}(i1, i2, i3) AS ({first} {union} {further}) {body.sql}")
