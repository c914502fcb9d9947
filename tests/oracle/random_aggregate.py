"""Random calls of aggregates and window functions, whose values do not depend on how ties fall."""

from scope import BOOL, FLOAT, INT, TEXT, Column

BOUNDS = ["UNBOUNDED PRECEDING", "{} PRECEDING", "CURRENT ROW", "{} FOLLOWING", "UNBOUNDED FOLLOWING"]


def on_grid(sql):
    """Hides the last digits, and makes the value add exactly. No simple fraction falls on an edge."""
    return f"floor(({sql})::float8 * 64 + 0.3137) / 64::float8"


class Aggregates:
    def __init__(self, dice, scalars):
        self.dice, self.scalars = dice, scalars

    def call(self, scope, kind, over=""):
        dice = self.dice

        def argument(of):
            # An aggregate of outer columns alone would belong to the outer query.
            if scope.parent and dice.chance(0.1):
                return f"coalesce({self.scalars.column(scope.own, of)}, {self.scalars.column(scope.parent, of)})"
            return self.scalars.value(scope.alone().flat(), of)

        x, y, anything = argument(kind), argument(dice.choice([INT, FLOAT])), argument(dice.choice([INT, TEXT, FLOAT]))
        distinct = "DISTINCT " if not over and dice.chance(0.2) else ""
        end = f" FILTER (WHERE {self.scalars.condition(scope.alone().flat(), 0)})" if dice.chance(0.2) else ""
        end += over
        ordered = 0 if over else 1  # These cannot be window functions.

        def within(function, value):
            return f"{function} WITHIN GROUP (ORDER BY {value}{dice.choice(['', ' DESC'])}){end}"

        fraction = dice.choice([0, 0.25, 0.5, 0.5, 1])
        options = [
            (3 * (kind != BOOL), f"{dice.choice(['min', 'max'])}({x}){end}"),
            (ordered / 2, within("mode()", x), "ordered_aggregate"),
            (ordered / 2, within(f"percentile_disc({fraction})", x), "ordered_aggregate"),
        ]
        if kind == INT:
            options += [(2, f"count(*){end}"), (2, f"count({distinct}{anything}){end}")]
            options += [(3, f"(sum({distinct}{x}){end})::bigint")]  # The sum of BIGINTs is a decimal.
        elif kind == FLOAT:
            spread = dice.choice(["var_pop", "var_samp", "stddev_pop", "stddev_samp"])
            pair = dice.choice(["corr", "covar_pop", "covar_samp"])
            options += [
                (3, f"sum({distinct}{x}){end}"),
                (2, f"({on_grid(f'avg({distinct}{y}){end}')})"),
                (1, f"({on_grid(f'{spread}({distinct}{y}){end}')})"),
                (2, f"({on_grid(f'{pair}({x}, {y}){end}')})", "statistics"),
                (2 * ordered, within(f"percentile_cont({fraction})", y), "ordered_aggregate"),
            ]
        elif kind == TEXT:
            text_order, any_order = self.scalars.sort_key(x), self.scalars.sort_key(anything)
            joined = f"string_agg({distinct}{x}, '/' ORDER BY {text_order}){end}"
            listed = f"(array_agg({distinct}{anything} ORDER BY {any_order}){end})::text"
            options += [(2 * ordered, f"left({text}, 60)", "ordered_aggregate") for text in (joined, listed)]
        else:
            options += [
                (3, f"{dice.choice(['bool_and', 'bool_or'])}({x}){end}", "statistics"),
                (1, f"(count(*){end} > 1)"),
            ]
        return dice.pick(*options)

    def windows(self, scope, types):
        """Calls of window functions. The query may show no other columns than those of `scope`.

        Functions that tell peers apart all share one order, by every column, so that only equal rows tie.
        """
        total = self.window(scope, total=True)
        calls = []
        for kind in types:
            by_position = self.dice.chance(0.5)
            calls.append(
                Column(self.by_position(scope, kind, total) if by_position else self.by_peers(scope, kind), kind, False)
            )
        return calls

    def partition(self, scope):
        keys = [column.sql for column in self.dice.some(scope.own, 0, self.dice.choice([1, 1, 2]))]
        return f"PARTITION BY {', '.join(keys)} " if keys else ""

    def window(self, scope, total):
        keys = [column.sql for column in (scope.own if total else self.dice.some(scope.own, 1, 2))]
        return f"{self.partition(scope)}ORDER BY {self.scalars.total_order(keys)}"

    def ranking(self, scope):
        function = self.dice.pick((3, "row_number"), (1, "rank"), (1, "dense_rank"))
        return f"{function}() OVER ({self.window(scope, total=function == 'row_number')})"

    def frame(self, unit):
        dice = self.dice
        start = dice.randint(0, 3)
        bounds = (BOUNDS[index].format(dice.randint(0, 2)) for index in (start, dice.randint(max(start, 1), 4)))
        excluded = f" EXCLUDE {dice.choice(['CURRENT ROW', 'GROUP', 'TIES'])}" if dice.chance(0.1, "exclude") else ""
        return f" {unit} BETWEEN {' AND '.join(bounds)}{excluded}"

    def by_position(self, scope, kind, window):
        dice, x = self.dice, self.scalars.column(scope.own, kind)
        framed = f" OVER ({window}{self.frame('ROWS') if dice.chance(0.85, 'rows_frame') else ''})"
        shift = dice.choice(["", ", 2", ", 0", f", 1, {self.scalars.literal(kind)}"])
        return dice.pick(
            (4, self.call(scope, kind, framed)),
            (2, f"{dice.choice(['lag', 'lead'])}({x}{shift}) OVER ({window})"),
            (2, dice.choice([f"first_value({x})", f"last_value({x})", f"nth_value({x}, 2)"]) + framed),
            (2 * (kind == INT), f"{dice.choice(['row_number()', 'ntile(3)'])} OVER ({window})"),
            (2 * (kind == TEXT), f"left(string_agg({x}, '/'){framed}, 60)", "ordered_aggregate"),
        )

    def by_peers(self, scope, kind):
        dice, window = self.dice, self.window(scope, total=False)
        if kind in (INT, FLOAT) and dice.chance(0.3):
            if kind == INT:
                return f"{dice.choice(['rank', 'dense_rank'])}() OVER ({window})"
            return "(" + on_grid(f"{dice.choice(['percent_rank', 'cume_dist'])}() OVER ({window})") + ")"
        number = self.scalars.sort_key(self.scalars.column(scope.own, dice.choice([INT, INT, FLOAT])))
        window = dice.pick(
            (1, self.partition(scope).strip()),
            (1, window),
            (2, f"{self.partition(scope)}ORDER BY {number}{self.frame('RANGE')}", "range_frame"),
            (1, window + self.frame("GROUPS"), "groups_frame"),
        )
        return self.call(scope, kind, f" OVER ({window})")
