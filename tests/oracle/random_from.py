"""Random FROM clauses: trees of joins over names, subqueries and table functions."""

from dataclasses import dataclass, replace

from features import enabled
from scope import INT, Column, Relation

# No FROM multiplies more tables than this, which keeps results small.
MOST_DEGREE = 4


@dataclass(frozen=True)
class Source:
    sql: str
    columns: tuple
    degree: int


class Sources:
    def __init__(self, dice, scalars, queries):
        self.dice, self.scalars, self.queries = dice, scalars, queries

    def clause(self, scope, items=None):
        """FROM and WHERE. A query inside another is mostly tied to it."""
        dice = self.dice
        items = items or dice.pick((6, 1), (3, 2, "join"), (scope.depth, 3, "join"), (scope.depth / 4, 4, "join"))
        conditions = []
        if items > 1 and dice.chance(0.25):
            source = self.item(scope, MOST_DEGREE - items + 1)
            for remaining in reversed(range(items - 1)):
                other = self.item(scope, MOST_DEGREE - source.degree - remaining)
                conditions.append(self.scalars.link(source.columns, other.columns))
                source = _combine(source, ", ", other)
        else:
            source = self.tree(scope, items, MOST_DEGREE if scope.depth else max(items, 2))
        for outer, probability in ((scope.parent, 0.75), (scope.ancestors, 0.5)):
            if outer and dice.chance(probability):
                conditions.append(self.scalars.link(source.columns, outer))
        if dice.chance(0.15 if conditions else 0.4):
            conditions.append(self.scalars.condition(scope.over(source.columns)))
        where = f" WHERE {' AND '.join(conditions)}" if conditions else ""
        return replace(source, sql=f"FROM {source.sql}{where}")

    def tree(self, scope, items, degree):
        dice = self.dice
        if items == 1:
            return self.item(scope, degree)
        on_right = dice.randint(1, items - 1) if dice.chance(0.3) else 1
        left = self.tree(scope, items - on_right, degree - on_right)
        if on_right == 1 and dice.chance(0.25, "lateral"):
            return self.lateral(scope, left, degree - left.degree)
        right = self.tree(scope, on_right, degree - left.degree)
        if on_right > 1:
            right = replace(right, sql=f"({right.sql})")
        if dice.chance(0.06):
            return _combine(left, " CROSS JOIN ", right)
        kind, condition = self.join_kind(), self.scalars.link(left.columns, right.columns)
        if dice.chance(0.25):
            both = scope.over(left.columns + right.columns)
            extra = self.scalars.condition(both if dice.chance(0.3, "subquery_in_on") else both.flat(), 0)
            condition += f" {dice.choice(['AND', 'AND', 'OR'])} {extra}"
        if kind == "FULL JOIN":  # PostgreSQL needs an equality to hash, so it gets one that always holds.
            zeros = (f"least(length({side.columns[0].sql}::text), 0)" for side in (left, right))
            condition = f"({condition})/*postgres: AND {' = '.join(zeros)}*/"
        return _combine(left, f" {kind} ", right, f" ON {condition}")

    def join_kind(self):
        outer = [(3, "LEFT JOIN", "outer_join"), (1, "RIGHT JOIN", "outer_join")]
        return self.dice.pick((4, "JOIN"), *outer, (2, "FULL JOIN", "outer_join", "full_join"))

    def lateral(self, scope, left, degree):
        dice, inner = self.dice, scope.over(left.columns)
        if dice.chance(0.35) and (function := self.table_function(inner)):
            right = function
        else:
            right = self.subquery(inner.correlated(), degree)
            right = replace(right, sql=f"LATERAL {right.sql}")
        if dice.chance(0.4):
            return _combine(left, " CROSS JOIN ", right)
        condition = "true" if dice.chance(0.7) else self.scalars.link(left.columns, right.columns)
        return _combine(left, " LEFT JOIN " if dice.chance(0.7, "outer_join") else " JOIN ", right, f" ON {condition}")

    def item(self, scope, degree):
        dice = self.dice
        if scope.depth > 0 and dice.chance(0.3):
            return self.subquery(scope.derived(), degree)
        if dice.chance(0.03) and (function := self.table_function(scope.over(()))):
            return function
        if dice.chance(0.03, "values"):
            types, alias = (INT, self.scalars.type()), self.queries.name("r")
            rows = ", ".join(f"({', '.join(map(self.scalars.literal, types))})" for _ in range(dice.randint(1, 3)))
            values = Relation(f"(VALUES {rows})", types)
            return Source(f"{values.sql} AS {alias}({', '.join(values.names)})", values.columns(alias), 1)
        if enabled("join") and enabled("using") and degree > 1 and dice.chance(0.06):
            return self.aliased(self.using(scope), "({})")
        return self.named(scope, degree)

    def named(self, scope, degree):
        fitting = [relation for relation in scope.relations if relation.degree <= degree]
        return self.aliased(self.dice.choice(fitting or scope.relations), "{}")

    def subquery(self, scope, degree):
        query = self.queries.query(scope)
        while query.degree > max(degree, 1):
            query = self.queries.query(scope.flat(), small=True)
        return self.aliased(query, "({})")

    def aliased(self, relation, form):
        alias = self.queries.name("r")
        return Source(f"{form.format(relation.sql)} AS {alias}", relation.columns(alias), relation.degree)

    def using(self, scope):
        """A query of its own, in which the merged columns can be named without a table."""
        left, right = self.named(scope, 1), self.named(scope, 1)
        types = {column.sql.split(".")[1]: column.type for column in left.columns}
        shared = [name for column in right.columns if (name := column.sql.split(".")[1]) in types]
        if not shared or self.dice.chance(0.25):
            join = f"NATURAL {self.join_kind() if shared else 'JOIN'} {right.sql}"
        else:
            shared = self.dice.some(shared, 1, 2)
            join = f"{self.join_kind()} {right.sql} USING ({', '.join(shared)})"
        shown = [Column(name, types[name]) for name in shared] + self.dice.some(left.columns + right.columns, 1, 2)
        return self.queries.project(shown, f"FROM {left.sql} {join}", left.degree + right.degree)

    def table_function(self, scope):
        dice, flat = self.dice, scope.flat()
        function = dice.pick((1, "unnest", "unnest"), (1, "generate_series", "generate_series"), (0.01, None))
        if function == "unnest":
            kind = self.scalars.type()
            arguments = f"ARRAY[{', '.join(self.scalars.value(flat, kind) for _ in range(dice.randint(1, 3)))}]"
        elif function == "generate_series":
            kind, arguments = INT, f"{dice.randint(0, 1)}, {self.scalars.value(flat, INT)} % 4"
        else:
            return None
        numbered = dice.chance(0.25)
        result = Relation(f"{function}({arguments}){' WITH ORDINALITY' * numbered}", (kind, INT)[: 1 + numbered])
        alias = self.queries.name("r")
        return Source(f"{result.sql} AS {alias}({', '.join(result.names)})", result.columns(alias), 1)


def _combine(left, joiner, right, condition=""):
    return Source(left.sql + joiner + right.sql + condition, left.columns + right.columns, left.degree + right.degree)
