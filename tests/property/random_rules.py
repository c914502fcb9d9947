"""Random rules for rule_twin.py, and their text in random spellings.

Every type of event has a key `k`, a small value `v`, and an `id` by which an output shows what was chosen.
"""

from rule_twin import Definition, Pattern

COMPARISONS = ["=", "<>", "<", "<=", ">", ">="]
LISTED = (0, 2, 3)  # The rows of the table `listed`.


class DefinitionMaker:
    def __init__(self, rng, types, longest):
        self.rng = rng
        self.types = types
        self.longest = longest
        self.ties_all = rng.random() < 0.5  # One parameter is in every item.
        self.chosen = []
        self.with_values = []  # The chosen events but for a timer.
        self.keys = []  # Parameters.
        self.numbers = []
        self.streams = []  # The types whose events can look a table up.

    def number(self, depth):
        """One that does not depend on the event being tested."""
        rng = self.rng
        choices = [("const", rng.randrange(5))]
        choices += [("ref", name, "v") for name in self.with_values] + [("param", name) for name in self.numbers]
        if depth < 2 and self.chosen and rng.random() < 0.25:
            return self.aggregate(rng.choice(["count", "sum", "min", "max", "avg"]), depth + 1)
        value = rng.choice(choices)
        return ("op", "+", value, ("const", 1)) if rng.random() < 0.2 else value

    def aggregate(self, function, depth):
        attribute = None if function == "count" and self.rng.random() < 0.6 else self.rng.choice(["v", "v", "id"])
        return ("aggregate", function, attribute, self.pattern("aggregate", self.rng.choice(self.types), depth))

    def pattern(self, how, type, depth=0):
        rng = self.rng
        is_chosen = how not in ("not", "aggregate")
        pattern = Pattern(how, type, f"e{len(self.chosen)}" if is_chosen else "")
        if how in ("last", "first"):
            pattern.rank = rng.choice([1, 1, 1, 2, 3])
        if len(self.chosen) > 1 and rng.random() < (0.1 if is_chosen else 0.35):
            pattern.refs = tuple(rng.sample(self.chosen, 2))
        elif self.chosen:
            pattern.refs, pattern.within = (rng.choice(self.chosen),), rng.randint(2, self.longest)
        if is_chosen:
            self.chosen.append(pattern.name)
        if self.keys and (self.ties_all or rng.random() < 0.4):
            pattern.conditions.append(("op", "=", ("own", "k"), ("param", rng.choice(self.keys))))
        elif is_chosen and (self.ties_all or rng.random() < 0.5):
            self.keys.append(f"$k{len(self.keys)}")
            pattern.conditions.append(("bind", ("own", "k"), self.keys[-1]))
        for _ in range(rng.choice([0, 0, 0, 1, 1, 2])):
            pattern.conditions.append(("op", rng.choice(COMPARISONS), ("own", "v"), self.number(depth)))
        if type in self.streams and rng.random() < 0.08:
            pattern.conditions.append(("listed", ("own", "v"), LISTED))
        if is_chosen and rng.random() < 0.3:
            self.numbers.append(f"$n{len(self.numbers)}")
            pattern.conditions.append(("bind", ("own", "v"), self.numbers[-1]))
        if is_chosen:
            self.with_values.append(pattern.name)
        return pattern

    def condition(self):
        rng = self.rng
        other, value = self.number(2), self.aggregate(rng.choice(["count", "sum", "max"]), 1)
        if rng.random() < 0.5:
            self.numbers.append(f"$n{len(self.numbers)}")
            value = ("bind", value, self.numbers[-1])
        return Pattern("condition", conditions=[("op", rng.choice(["<", "<=", "<>", ">="]), other, value)])

    def outputs(self):
        rng = self.rng
        mark = ("const", 1)
        for name in self.with_values:
            mark = ("op", "%", ("op", "+", ("op", "*", mark, ("const", 31)), ("ref", name, "id")), ("const", 997))
        if rng.random() < 0.4:
            value = ("op", "%", self.aggregate(rng.choice(["count", "sum", "min", "max"]), 1), ("const", 7))
        else:
            value = self.number(2)
        keys = [("param", name) for name in self.keys[:1] * 3] + [("ref", name, "k") for name in self.with_values]
        return {"k": rng.choice(keys or [("const", 1)]), "v": value, "id": mark}

    def definition(self, rule, terminator, required, cycle):
        """`required` is a type that it has to read. A terminator of the cycle counts up to an end."""
        rng = self.rng
        period = rng.choice([1, 2, 3, 5]) if terminator == "Timer" else 0
        if period:
            self.chosen.append("e0")
        items = [Pattern("terminator", "Timer", "e0") if period else self.pattern("terminator", terminator)]
        types = rng.choices(self.types, k=rng.choice([0, 1, 1, 1, 2, 2, 3])) + [required] * (required != terminator)
        for type in types:
            items.append(self.pattern(rng.choice(["each", "last", "last", "first", "not", "not"]), type))
            if rng.random() < 0.15:
                items.append(self.condition())
        outputs = self.outputs()
        if terminator in cycle:
            items[0].conditions.append(("op", "<", ("own", "v"), ("const", 3)))
            outputs["v"] = ("op", "+", ("ref", "e0", "v"), ("const", 1))
        consuming = [name for name in self.chosen if rng.random() < 0.35]
        return Definition(rule, items, outputs, consuming, period)


def random_cycle(rng, prefix, outside, longest):
    """The definitions of one rule, or of two that read each other. Each reads only what is defined before it."""

    def define(rule, inside, required):
        types = outside + inside * rng.choice([0, 1, 2])
        maker = DefinitionMaker(rng, types, longest)
        maker.streams = outside
        terminator = rng.choice([required] * 3 + [rng.choice(outside)] * 2 + ["Timer"])
        return maker.definition(rule, terminator, required, [a, b])

    a, b = f"{prefix}a", f"{prefix}b"
    definitions = [define(a, [a], rng.choice(outside[-2:]))]
    shape = rng.choice(["one", "one", "one", "sum", "self", "pair"])
    if shape == "pair":
        return [*definitions, define(b, [a, b], a), define(a, [a, b], b)]
    return (
        definitions if shape == "one" else [*definitions, define(a, [a], a if shape == "self" else rng.choice(outside))]
    )


def types_in(thing):
    """The types of event that a definition reads."""
    if isinstance(thing, Definition):
        return types_in((*thing.items, *thing.outputs.values())) - {"", "Timer"}
    if isinstance(thing, Pattern):
        return {thing.type} | types_in(tuple(thing.conditions))
    return set().union(*map(types_in, thing)) if isinstance(thing, tuple) else set()


class Speller:
    def __init__(self, rng, key_type, has_units):
        self.rng = rng
        self.key_type = key_type
        self.has_units = has_units

    def length(self, length):
        forms = [f"{length} sec.", f"{length} seconds", f"{1000 * length} ms", f"INTERVAL '{length}' SECOND"]
        return self.rng.choice(forms) if self.has_units else str(length)

    def expr(self, expr, is_whole=False):
        match expr:
            case ("const", value) | ("own", value) | ("param", value):
                return str(value)
            case ("ref", name, attribute):
                return f"{name}.{attribute}"
            case ("bind", inner, name):
                return (
                    f"{self.expr(inner)} {self.rng.choice(['=', '=>'])} {name}"
                    if is_whole
                    else f"{name} = {self.expr(inner)}"
                )
            case ("listed", inner, _):
                return f"{self.expr(inner)} IN (SELECT x FROM listed)"
            case ("op", symbol, left, right):
                text = f"{self.expr(left)} {symbol} {self.expr(right)}"
                return text if is_whole else f"({text})"
            case ("aggregate", function, attribute, pattern):
                argument = self.event(pattern) + (f".{attribute}" if attribute else "")
                return f"{function.title()}({argument} {self.span(pattern)})"
        raise AssertionError(expr)

    def event(self, pattern):
        conditions = self.rng.choice([" and ", ", "]).join(self.expr(one, is_whole=True) for one in pattern.conditions)
        return f"{pattern.type}({conditions})" if conditions or self.rng.random() < 0.5 else pattern.type

    def span(self, pattern):
        if pattern.within:
            return f"within {self.length(pattern.within)} from {pattern.refs[0]}"
        return "between " + " and ".join(pattern.refs)

    def item(self, item):
        if item.how == "condition":
            return self.expr(item.conditions[0], is_whole=True)
        how = item.how if item.rank == 1 else self.rng.choice([f"{item.rank}-{item.how}", f"{item.how}({item.rank})"])
        return f"{how} {self.event(item)}{' as ' + item.name if item.name else ''} {self.span(item)}"

    def definition(self, definition):
        rng, period = self.rng, definition.period
        terminator = self.event(definition.items[0])
        if period:
            by_attribute = self.has_units and rng.random() < 0.5
            terminator = f"Timer(S % {period} == 0)" if by_attribute else f"Timer(EVERY {self.length(period)})"
        items = [f"{terminator} as e0", *map(self.item, definition.items[1:])]
        outputs = [f"{name} {rng.choice(['=', ':='])} {self.expr(expr)}" for name, expr in definition.outputs.items()]
        return (
            f"DEFINE {definition.rule}(k: {self.key_type}, v: int, id: int)\nFROM "
            + "\n  and ".join(items)
            + f"\nWHERE {rng.choice([' and ', ', ']).join(outputs)}"
            + (f"\nCONSUMING {', '.join(definition.consuming)}" if definition.consuming else "")
        )
