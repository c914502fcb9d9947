"""What MATCH_RECOGNIZE means: from each start row, try every way through the pattern in order of preference.

Rows are dicts, and their time is the first key of the order.
"""

from dataclasses import dataclass, field
from itertools import permutations

import twin
from match_expressions import NotYet, Partition, Scope, reach


class TooLarge(Exception):
    """Backtracking takes too long."""


@dataclass
class Group:
    kind: str  # "sequence", "alternation", "permutation" or "exclusion".
    parts: list  # Each is a Group, a Repeat, a variable, "^" or "$".


@dataclass
class Repeat:
    body: object
    least: int
    most: int | None
    greedy: bool = True


@dataclass
class Repeated:
    """The point after `count` iterations, of which the last began when the match had `since` rows."""

    repeat: Repeat
    count: int
    since: int | None


def ways(pattern, takes, anchored, tick=lambda: None):
    """Yields each way to match, the preferred first, as each row's variable and whether the row is excluded.

    `takes(variables)` says whether the next row can be the last of those, and `anchored(anchor, count)` whether an
    anchor holds after that many rows. No row is asked for after `$`, so that is no time-out.
    """
    choices = [([(pattern, False)], (), (), False)]
    while choices:
        tick()
        remaining, variables, excluded, at_end = choices.pop()
        if not remaining:
            yield variables, excluded
            continue
        (node, hidden), *rest = remaining
        match node:
            case "^" | "$":
                options = [[]] if anchored(node, len(variables)) else []
                at_end |= node == "$"
            case str():
                variables, excluded = (*variables, node), (*excluded, hidden)
                options = [[]] if not at_end and takes(variables) else []
            case Group("sequence", parts):
                options = [parts]
            case Group("alternation", parts):
                options = [[part] for part in parts]
            case Group("permutation", parts):
                options = list(permutations(parts))
            case Group("exclusion", parts):
                options, hidden = [parts], True
            case Repeat():
                options = [[Repeated(node, 0, None)]]
            case Repeated(repeat, count, since):
                again = [repeat.body, Repeated(repeat, count + 1, len(variables))]
                if count < repeat.least:
                    options = [again]
                elif count == repeat.most or since == len(variables):
                    options = [[]]
                else:
                    options = [again, []] if repeat.greedy else [[], again]
        for option in reversed(options):
            choices.append(([(part, hidden) for part in option] + rest, variables, excluded, at_end))


@dataclass
class Key:
    column: str
    descending: bool = False
    nulls_first: bool = False


@dataclass
class Query:
    partition_by: list
    order_by: list
    pattern: object
    define: dict
    measures: dict
    subsets: dict = field(default_factory=dict)
    all_rows: bool = False
    option: str = ""  # What follows PER MATCH, such as "OMIT EMPTY MATCHES".
    skip: str = "PAST LAST ROW"  # Or "TO NEXT ROW"; or "TO", "TO FIRST" or "TO LAST", with a variable.
    skip_variable: str | None = None
    within: object = None

    def columns(self, input_columns):
        if not self.all_rows:
            return [*self.partition_by, *self.measures]
        keys = [*self.partition_by, *(key.column for key in self.order_by)]
        return [*keys, *self.measures, *(column for column in input_columns if column not in keys)]

    @property
    def starts_are_independent(self):
        numbered = any("MATCH_NUMBER" in str(each) for each in [*self.define.values(), *self.measures.values()])
        waits = numbered or self.option == "WITH UNMATCHED ROWS" or reach(self.measures.values())
        return self.skip == "TO NEXT ROW" and not waits


def ordered(rows, keys):
    """Ties keep their order."""
    for key in reversed(keys):
        nulls = [row for row in rows if row[key.column] is None]
        rest = [row for row in rows if row[key.column] is not None]
        rest.sort(key=lambda row, key=key: row[key.column], reverse=key.descending)
        rows = nulls + rest if key.nulls_first else rest + nulls
    return rows


class Twin:
    """The result of a query on rows that are not late, with their ties in order.

    With a watermark the input has not ended, and the result is what is certain so far. A `patient` twin waits even if
    that cannot change anything: at each row for all that any NEXT could reach from it, and at each `$` for a row.
    """

    def __init__(self, query, rows, watermark=None, patient=False, steps=float("inf")):
        self.query, self.watermark, self.patient, self.steps = query, watermark, patient, steps
        self.time = query.order_by[0].column
        self.ahead = reach([*query.define.values(), *query.measures.values()]) if patient else 0
        self.result, self.matches, self.timeouts, self.bad_skips = [], 0, 0, 0
        self.longest = 0  # The most rows that an attempt asked for.
        self.stopped_in_next = False
        if watermark is not None:
            rows = [row for row in rows if row[self.time] < watermark]
        for members in twin.groups(rows, query.partition_by).values():
            self.scan(Partition(ordered(members, query.order_by), ended=watermark is None))

    def tick(self):
        self.steps -= 1
        if self.steps < 0:
            raise TooLarge

    def scan(self, partition):
        start, number, covered = 0, 1, 0
        while start < len(partition.rows):
            try:
                way, partial = self.search(partition, start, number)
                if way:
                    self.result += self.match_rows(self.scope(partition, start, way[0], number), way[1])
                elif partial:
                    scope = self.scope(partition, start, partial, None)
                    scope.rowtime = partition.rows[start][self.time] + self.query.within
                    self.result.append(self.row(scope, start))
                    self.timeouts += 1
                elif start >= covered and self.query.option == "WITH UNMATCHED ROWS":
                    self.result.append(partition.rows[start] | dict.fromkeys(self.query.measures))
            except NotYet as stop:
                self.stopped_in_next |= stop.in_next
                if not self.query.starts_are_independent:
                    return
                way = None
            if way:
                covered = max(covered, start + len(way[0]))
                start = self.next_start(self.scope(partition, start, way[0], number))
                number, self.matches = number + 1, self.matches + 1
            else:
                start += 1

    def scope(self, partition, start, variables, number):
        rowtime = partition.rows[start + max(len(variables) - 1, 0)][self.time]
        return Scope(partition, self.query.subsets, start, variables, len(variables), number, rowtime)

    def search(self, partition, start, number):
        """The preferred way to match, or else the variables of the time-out to show. Either may be None."""
        rows, partial, asked_for_end = partition.rows, None, False
        deadline = None if self.query.within is None else rows[start][self.time] + self.query.within

        def available(position):
            if deadline is not None and position < len(rows) and rows[position][self.time] >= deadline:
                return False
            if deadline is not None and position == len(rows) and (partition.ended or self.watermark >= deadline):
                return False
            partition.has(position + self.ahead)
            return partition.has(position)

        def takes(variables):
            nonlocal partial
            position = start + len(variables) - 1
            self.longest = max(self.longest, len(variables))
            if not available(position):
                partial = partial or variables[:-1]
                return False
            condition = self.query.define.get(variables[-1])
            return condition is None or condition.value(self.scope(partition, start, variables, number)) is True

        def anchored(anchor, count):
            nonlocal asked_for_end
            if anchor == "^":
                return start + count == 0
            if self.patient:
                partition.has(start + count + self.ahead)
            asked_for_end |= start + count == len(rows)
            return partition.ended and start + count == len(rows)

        partition.has(start + self.ahead)
        way = next(ways(self.query.pattern, takes, anchored, self.tick), None)
        outcome = way, partial if partial and not way and self.query.option == "SHOW TIMEOUT MATCHES" else None
        if asked_for_end and not partition.ended and outcome != self.search(Partition(rows), start, number):
            raise NotYet
        return outcome

    def row(self, scope, position):
        measures = {name: measure.value(scope) for name, measure in self.query.measures.items()}
        return scope.partition.rows[position] | measures

    def match_rows(self, scope, excluded):
        if not self.query.all_rows:
            return [self.row(scope, scope.start)]
        if not scope.variables:
            return [] if self.query.option == "OMIT EMPTY MATCHES" else [self.row(scope, scope.start)]
        rows = []
        for index, hidden in enumerate(excluded):
            self.tick()
            scope.running = index + 1
            if not hidden:
                rows.append(self.row(scope, scope.start + index))
        return rows

    def next_start(self, scope):
        if not scope.variables or self.query.skip == "TO NEXT ROW":
            return scope.start + 1
        if self.query.skip == "PAST LAST ROW":
            return scope.start + len(scope.variables)
        positions = scope.positions(self.query.skip_variable) or [scope.start]
        target = positions[0 if self.query.skip == "TO FIRST" else -1]
        self.bad_skips += target == scope.start
        return max(target, scope.start + 1)
