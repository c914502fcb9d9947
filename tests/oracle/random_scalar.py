"""Random typed expressions, subqueries included. None can fail, give -0 or round a float."""

from scope import BOOL, FLOAT, INT, TEXT, VALUES

COMPARISONS = ["=", "=", "<>", "<", "<=", ">", ">="]
# By the type of the result. Each initial in braces stands for an operand of that type.
OPERATIONS = {
    INT: ["({i} + {i})", "({i} - {i})", "({i} * 2)", "({i} % 2)", "({i} / 2)", "abs({i})", "length({t})", "({b})::int"],
    FLOAT: ["({f} + {f})", "({f} - {f})", "({f} * 2)", "({i})::float8"],
    TEXT: ["({t} || {t})", "upper({t})", "left({t}, 1)", "({i})::text"],
    BOOL: ["({b} AND {b})", "({b} OR {b})", "(NOT {b})", "({b} IS NOT TRUE)", "({i} BETWEEN {i} AND {i})"],
}


class Scalars:
    def __init__(self, dice, queries):
        self.dice, self.queries = dice, queries

    def type(self):
        return self.dice.pick((6, INT), (2, TEXT), (1, FLOAT), (0.5, BOOL))

    def literal(self, kind):
        return f"({'NULL' if self.dice.chance(0.1) else self.dice.choice(VALUES[kind])})::{kind}"

    def column(self, columns, kind):
        """One of the columns, converted if none has the type."""
        if fitting := [column for column in columns if column.type == kind]:
            return self.dice.choice(fitting).sql
        if not columns:
            return self.literal(kind)
        other = self.dice.choice(columns)
        if kind == BOOL:
            return f"({other.sql} {self.dice.choice(COMPARISONS)} {self.literal(other.type)})"
        return f"({other.sql})::text" if kind == TEXT else f"length(({other.sql})::text)::{kind}"

    def value(self, scope, kind, size=1):
        """An expression of at most `size` levels."""
        dice = self.dice
        if scope.depth > 0 and dice.chance(0.1, "subquery"):
            return self.subquery_test(scope) if kind == BOOL else self.scalar_subquery(scope, kind)
        if size > 0 and dice.chance(0.35):
            return self.condition(scope, size - 1) if kind == BOOL else self.operation(scope, kind, size - 1)
        if dice.chance(0.06):
            return self.literal(kind)
        outer = scope.parent + scope.ancestors
        return self.column(outer if outer and dice.chance(0.15) else scope.own, kind)

    def operation(self, scope, kind, size):
        same = f"{{{kind[0]}}}"
        generic = [f"{name}({same}, {same})" for name in ("coalesce", "nullif", "greatest")]
        generic += [f"(CASE WHEN {{b}} THEN {same} ELSE {same} END)", f"(CASE WHEN {{b}} THEN {same} END)"]
        first, *rest = self.dice.choice(OPERATIONS[kind] + generic).split("{")
        operands = {
            "i": lambda: self.value(scope, INT, size),
            "f": lambda: self.value(scope, FLOAT, size),
            "t": lambda: self.value(scope, TEXT, size),
            "b": lambda: self.condition(scope, size),
        }
        return first + "".join(operands[part[0]]() + part[2:] for part in rest)

    def condition(self, scope, size=1):
        dice = self.dice
        if scope.depth > 0 and dice.chance(0.35, "subquery"):
            return self.subquery_test(scope)
        if size > 0 and dice.chance(0.3):
            return self.operation(scope, BOOL, size - 1)
        kind = dice.choice(scope.own).type if scope.own else INT
        left = self.value(scope, kind, size)
        right = self.value(scope, kind, 0) if dice.chance(0.4) else dice.choice(VALUES[kind][:4])
        test = dice.pick(
            (4, f"{dice.choice(COMPARISONS[1:])} {right}"),
            (3, f"{dice.choice(['<>', '<=', '>='])} {right}"),  # These keep most rows.
            (0.7, "IS NULL"),
            (1, "IS NOT NULL"),
            (1, f"IS DISTINCT FROM {right}"),
            (1, f"{dice.choice(['IN', 'NOT IN'])} ({right}, {self.literal(kind)})"),
        )
        return f"({left} {test})"

    def link(self, left, right):
        """A condition between two sets of columns."""
        dice = self.dice

        def compare(operator):
            types = {column.type for column in right}
            column = dice.choice([column for column in left if column.type in types] or left)
            kind = FLOAT if column.type == INT and dice.chance(0.05) else column.type
            shift = " + 1" if kind == INT and dice.chance(0.15) else ""
            return f"({column.sql} {operator} {self.column(right, kind)}{shift})"

        first, second, unequal = compare("="), compare("="), compare(dice.choice(COMPARISONS[2:]))
        return dice.pick(
            (9, first),
            (1, f"({first} AND {second})"),
            (2, f"({first} AND {unequal})"),
            (2, unequal),
            (2, f"({first} OR {dice.choice([second, unequal])})"),
            (1, compare("IS NOT DISTINCT FROM")),
        )

    def scalar_subquery(self, scope, kind):
        return f"({self.queries.single_row(scope.correlated(), (kind,)).sql})"

    def subquery_test(self, scope):
        dice, inner = self.dice, scope.correlated()
        form = dice.pick((3, "exists", "exists"), (3, "in", "in"), (2, "quantified", "any_all"), (2, "scalar"))
        negation = dice.choice(["", "NOT "])
        if form == "exists":
            return f"({negation}EXISTS ({self.queries.query(inner).sql}))"
        types = (self.type(), self.type()) if form == "in" and dice.chance(0.15) else (self.type(),)
        left = ", ".join(self.value(scope.flat(), kind) for kind in types)
        if form == "scalar":
            return f"({left} {dice.choice(COMPARISONS)} {self.scalar_subquery(scope, types[0])})"
        operator = f"{negation}IN" if form == "in" else f"{dice.choice(COMPARISONS)} {dice.choice(['ANY', 'ALL'])}"
        return f"(({left}) {operator} ({self.queries.query(inner, types).sql}))"

    def sort_key(self, sql):
        return sql + self.dice.choice(["", "", " DESC"]) + self.dice.choice(["", "", "", " NULLS FIRST", " NULLS LAST"])

    def total_order(self, keys):
        return ", ".join(map(self.sort_key, self.dice.sample(keys, len(keys))))
