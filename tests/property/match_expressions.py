"""The conditions and measures of MATCH_RECOGNIZE: each prints as SQL, and is evaluated from its definition.

A variable is a string, spelled as in the query. None stands for no variable, which covers all rows of the match.
"""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal

import twin


class NotYet(Exception):
    """The answer depends on a row that has not come."""

    def __init__(self, in_next=False):
        self.in_next = in_next


@dataclass
class Partition:
    rows: list
    ended: bool = True

    def has(self, position, in_next=False):
        if position >= len(self.rows) and not self.ended:
            raise NotYet(in_next)
        return 0 <= position < len(self.rows)


@dataclass
class Scope:
    """A match or the start of one, seen from one of its rows."""

    partition: Partition
    subsets: dict
    start: int
    variables: tuple  # One for each row, from `start` on.
    running: int  # How many of them RUNNING sees.
    number: int | None  # None for a time-out.
    rowtime: object = None

    def positions(self, variable, final=False):
        seen = self.variables if final else self.variables[: self.running]
        if variable is None:
            return range(self.start, self.start + len(seen))
        members = self.subsets.get(variable, [variable])
        return [position for position, name in enumerate(seen, self.start) if name in members]


# In `value(scope, at)`, `at` is the position that an enclosing navigation or aggregate has chosen.


@dataclass
class Column:
    variable: str | None
    name: str

    def __str__(self):
        return f"{self.variable}.{self.name}" if self.variable else self.name

    def value(self, scope, at=None):
        if at is None:
            return Navigation(self, self.variable).value(scope)
        return scope.partition.rows[at][self.name]


@dataclass
class Classifier:
    variable: str | None = None

    def __str__(self):
        return f"CLASSIFIER({self.variable or ''})"

    def value(self, scope, at=None):
        if at is None:
            return Navigation(self, self.variable).value(scope)
        if not 0 <= at - scope.start < len(scope.variables):
            return None
        return scope.variables[at - scope.start].strip('"')


@dataclass
class OfMatch:
    function: str

    def __str__(self):
        return f"{self.function}()"

    def value(self, scope, at=None):
        facts = {"MATCH_NUMBER": scope.number, "MATCH_ROWTIME": scope.rowtime, "TIMED_OUT": scope.number is None}
        return facts[self.function]


@dataclass
class Call:
    """Any scalar expression, or without arguments a constant."""

    template: str
    function: Callable
    arguments: tuple = ()
    strict: bool = True

    def __str__(self):
        return self.template.format(*self.arguments)

    def value(self, scope, at=None):
        values = [argument.value(scope, at) for argument in self.arguments]
        return None if self.strict and None in values else self.function(*values)


@dataclass
class Navigation:
    """PREV or NEXT around FIRST or LAST. Either may be left out, and so may its offset."""

    argument: object
    variable: str | None
    logical: str | None = None
    logical_offset: int | None = None
    physical: str | None = None
    physical_offset: int | None = None
    semantics: str = ""

    def __str__(self):
        def call(function, argument, offset):
            return f"{function}({argument}{'' if offset is None else f', {offset}'})"

        sql = str(self.argument)
        if self.logical:
            sql = f"{self.semantics} {call(self.logical, sql, self.logical_offset)}".strip()
        return call(self.physical, sql, self.physical_offset) if self.physical else sql

    @property
    def reads_row(self):
        return not isinstance(self.argument, Classifier)

    @property
    def shift(self):
        distance = 1 if self.physical_offset is None else self.physical_offset
        return {None: 0, "PREV": -distance, "NEXT": distance}[self.physical]

    def value(self, scope, at=None):
        positions = scope.positions(self.variable, self.semantics == "FINAL")
        offset = self.logical_offset or 0
        if offset >= len(positions):
            return None
        at = positions[offset if self.logical == "FIRST" else -1 - offset] + self.shift
        if self.reads_row and not scope.partition.has(at, in_next=True):
            return None
        return self.argument.value(scope, at)


@dataclass
class Aggregate:
    function: str
    argument: object  # None for a star.
    variable: str | None
    distinct: bool = False
    filter: object = None
    semantics: str = ""

    def __str__(self):
        argument = f"{'DISTINCT ' * self.distinct}{self.argument or Column(self.variable, '*')}"
        delimiter = ", '-'" if self.function == "string_agg" else ""
        only = f" FILTER (WHERE {self.filter})" if self.filter else ""
        return f"{self.semantics} {self.function}({argument}{delimiter}){only}".strip()

    def value(self, scope, at=None):
        positions = scope.positions(self.variable, self.semantics == "FINAL")
        if self.filter:
            positions = [at for at in positions if self.filter.value(scope, at)]
        if not self.argument:
            return len(positions)
        values = [self.argument.value(scope, at) for at in positions]
        if self.function == "array_agg":
            return values or None
        values = [value for value in values if value is not None]
        if self.distinct:
            values = list(set(values))
        if self.function == "string_agg":
            return "-".join(values) if values else None
        if self.function == "avg" and values:
            mean = twin.exact_sum(values) / len(values)
            return mean.quantize(Decimal("1e-10"), ROUND_HALF_UP) if isinstance(mean, Decimal) else mean
        return twin.aggregate(self.function, values)


def parts(expression):
    """The expression and all that is in it, but for the insides of navigations and aggregates."""
    yield expression
    for argument in getattr(expression, "arguments", ()):
        yield from parts(argument)


def reach(expressions):
    """How many rows NEXT may look ahead."""
    navigations = [part for each in expressions for part in parts(each) if isinstance(part, Navigation)]
    return max([0] + [navigation.shift for navigation in navigations if navigation.reads_row])
