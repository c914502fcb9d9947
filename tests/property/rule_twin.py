"""What rules give, by brute force: every search goes through all events there have ever been, and nothing is freed.

An event is a dict with `ts`. An expression is a tuple:

    ("const", value)   ("own", attribute)   ("ref", event's name, attribute)   ("param", name)
    ("op", symbol, a, b)   ("listed", a, values)   ("aggregate", function, attribute, Pattern)
    ("bind", a, name), which is true and gives the parameter a's value
"""

import operator
from collections import deque
from dataclasses import dataclass, field

OPERATORS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "+": operator.add,
    "*": operator.mul,
    "%": operator.mod,  # Nothing is negative.
}
AGGREGATES = {"sum": sum, "min": min, "max": max, "avg": lambda values: sum(values) / len(values)}


class TooMuch(Exception):
    """The rules give more events than a test has time for."""


@dataclass
class Pattern:
    """`how` is terminator, each, last, first, not or aggregate, or `condition` for an item that is only that."""

    how: str
    type: str = ""
    name: str = ""
    conditions: list = field(default_factory=list)
    refs: tuple = ()  # One with `within`, or the two of BETWEEN.
    within: int = 0
    rank: int = 1


@dataclass
class Definition:
    rule: str
    items: list  # The terminator is the first.
    outputs: dict
    consuming: list
    period: int = 0  # Of a timer.


def mentions(thing):
    """The events and parameters that a pattern or an expression depends on."""
    if isinstance(thing, Pattern):
        return set(thing.refs).union(*map(mentions, thing.conditions))
    if not isinstance(thing, tuple) or not thing:
        return set()
    return {thing[1]} if thing[0] in ("ref", "param") else set().union(*map(mentions, thing[1:]))


def gives(item):
    """The names that an item makes known."""
    names = {item.name}
    parts = list(item.conditions)
    while parts:
        part = parts.pop()
        names |= {part[2]} if part[0] == "bind" else set()
        parts += part[2:] if part[0] == "op" else []
    return names


class Search:
    """One definition. `events` holds the events of each type in order of arrival."""

    def __init__(self, definition, events):
        self.definition = definition
        self.events = events
        self.consumed = set()
        items = definition.items
        self.negations = [[] for _ in items]  # By the item that each hangs on.
        for item in items:
            if item.how == "not":
                place = max(i for i, other in enumerate(items) if other.how != "not" and gives(other) & mentions(item))
                self.negations[place].append(item)

    def value(self, expr, own, known):
        match expr:
            case ("const", value):
                return value
            case ("own", attribute):
                return own[attribute]
            case ("ref", name, attribute):
                return known[name][attribute]
            case ("param", name):
                return known[name]
            case ("bind", inner, name):
                known[name] = self.value(inner, own, known)
                return known[name]
            case ("listed", inner, values):
                return self.value(inner, own, known) in values
            case ("op", symbol, left, right):
                a, b = self.value(left, own, known), self.value(right, own, known)
                return None if a is None or b is None else OPERATORS[symbol](a, b)
            case ("aggregate", function, attribute, pattern):
                found = self.matching(pattern, known)
                values = [event[attribute] for event in found if event[attribute] is not None] if attribute else found
                return len(values) if function == "count" else AGGREGATES[function](values) if values else None
        raise AssertionError(expr)

    def holds(self, conditions, own, known):
        return all(self.value(condition, own, known) or condition[0] == "bind" for condition in conditions)

    def in_span(self, pattern, known):
        """The oldest first."""
        times = sorted(known[name]["ts"] for name in pattern.refs)
        after, before = (times[0] - pattern.within, times[0]) if pattern.within else times
        found = [event for event in self.events[pattern.type] if after < event["ts"] < before]
        return sorted(found, key=lambda event: event["ts"])

    def matching(self, pattern, known):
        return [event for event in self.in_span(pattern, known) if self.holds(pattern.conditions, event, known)]

    def extend(self, place, known, terminator):
        """The partial matches that an item makes of one."""
        item = self.definition.items[place]
        if item.how == "not":
            return [known]
        passed = []
        for event in self.in_span(item, known) if item.refs else [terminator]:
            more = {**known, item.name: event}
            if (item.name, id(event)) in self.consumed or not self.holds(item.conditions, event, more):
                continue
            if not any(self.matching(negation, more) for negation in self.negations[place]):
                passed.append(more)
        if item.how == "last":
            passed.reverse()
        return passed[item.rank - 1 : item.rank] if item.how in ("last", "first") else passed

    def fire(self, terminator):
        matches = [{}]
        for place in range(len(self.definition.items)):
            matches = [more for known in matches for more in self.extend(place, known, terminator)]
            if len(matches) > 300:
                raise TooMuch
        self.consumed |= {(name, id(known[name])) for known in matches for name in self.definition.consuming}
        outputs = self.definition.outputs.items()
        return [
            {"ts": terminator["ts"], **{attribute: self.value(expr, None, known) for attribute, expr in outputs}}
            for known in matches
        ]


def run_together(definitions, events, first, last):
    """Adds the events of a rule, or of a cycle of rules, to `events`. A timer runs from `first` to `last`."""
    own = {definition.rule for definition in definitions}
    events.update({rule: [] for rule in own})
    searches = [Search(definition, events) for definition in definitions]
    outside = []
    for search in searches:
        period, type = search.definition.period, search.definition.items[0].type
        if period:
            outside += [(search, {"ts": time}) for time in range(first, last + 1) if time % period == 0]
        elif type not in own:
            outside += [(search, event) for event in events[type]]
    for firing in sorted(outside, key=lambda firing: firing[1]["ts"]):
        queue = deque([firing])
        while queue:
            search, terminator = queue.popleft()
            rule = search.definition.rule
            for event in search.fire(terminator):
                events[rule].append(event)
                queue += [(reader, event) for reader in searches if reader.definition.items[0].type == rule]
            if len(events[rule]) > 300:
                raise TooMuch
