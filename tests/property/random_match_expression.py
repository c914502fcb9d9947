"""Random conditions and measures. Values come from few choices, so that comparisons go both ways."""

import operator
from decimal import Decimal

from match_expressions import Aggregate, Call, Classifier, Column, Navigation, OfMatch

# The columns that expressions read. Sums of the doubles show any rounding before the end.
VALUES = {
    "i": [0, 1, 2, 3, 4],
    "d": [Decimal(text) for text in ("-1.25", "0.00", "0.10", "1.50", "7.33")],
    "x": [0.1, 0.2, 0.3, 2.5, 1e16, -1e16],
    "t": ["", "a", "b", "żółć", "more-than-fifteen-bytes"],
}
KINDS = ["i", "i", "i", "d", "x", "t"]
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "<>": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


def constant(value):
    template = {str: "'{}'", float: "({}::DOUBLE)"}.get(type(value), "({})" if str(value).startswith("-") else "{}")
    return Call(template.format(value), lambda: value)


def compare(left, sign, right):
    return Call(f"({{}} {sign} {{}})", COMPARISONS[sign], (left, right))


def both(left, right):
    return Call("({} AND {})", lambda a, b: False if False in (a, b) else a and b, (left, right), strict=False)


def either(left, right):
    return Call("({} OR {})", lambda a, b: True if True in (a, b) else b if a is False else a, (left, right), False)


def not_false(condition):
    return Call("({} IS NOT FALSE)", lambda value: value is not False, (condition,), strict=False)


def remainder(value, divisor):
    """Of a value that is not negative."""
    return Call(f"({{}} % {divisor})", lambda value: value % divisor, (value,))


class Expressions:
    """Makes the condition of the variable `defined`, or without one, measures. A kind is a key of VALUES."""

    def __init__(self, rng, variables, subsets, defined=None, history=0.5, looks_ahead=True):
        self.rng, self.variables, self.subsets = rng, variables, subsets
        self.defined, self.history, self.looks_ahead = defined, history, looks_ahead

    def chance(self, probability):
        return self.rng.random() < probability

    def variable(self):
        return self.rng.choice([None, *self.variables, *self.subsets])

    def semantics(self):
        return self.rng.choice(["", "", "RUNNING"] + ([] if self.defined else ["FINAL", "FINAL"]))

    def constant(self, kind):
        return constant(self.rng.choice(VALUES[kind]))

    def combined(self, kind, operand):
        """An operand, or a function of some. Several give a value even if an operand is NULL."""
        match self.rng.randrange(14):
            case 0:
                arguments = (operand(), self.constant(kind))
                return Call("coalesce({}, {})", lambda a, b: b if a is None else a, arguments, strict=False)
            case 1:
                arguments = (operand(), self.constant(kind), operand())
                template = "CASE WHEN {} IS NULL THEN {} ELSE {} END"
                return Call(template, lambda a, b, c: b if a is None else c, arguments, strict=False)
            case 2:
                return Call(f"({{}} {'||' if kind == 't' else '+'} {{}})", operator.add, (operand(), operand()))
        return operand()

    def of_row(self, kind, variable):
        return self.combined(kind, lambda: Column(variable, kind))

    def navigation(self, argument, variable):
        node = Navigation(argument, variable)
        if self.chance(0.65):
            node.logical, node.semantics = self.rng.choice(["FIRST", "LAST"]), self.semantics()
            node.logical_offset = self.rng.choice([None, None, None, 0, 1, 1, 2, 3])
        if not node.logical or self.chance(0.3):
            node.physical = self.rng.choice(["PREV", "NEXT"]) if self.looks_ahead else "PREV"
            node.physical_offset = self.rng.choice([None, None, None, 0, 1, 2, 3])
        return node

    def classifier(self):
        variable = self.rng.choice([None, None, *self.subsets, self.rng.choice(self.variables)])
        if self.chance(0.3):
            return Classifier(variable)
        node = self.navigation(Classifier(variable), variable)
        if self.defined and node.physical:
            return Navigation(Classifier(), None, physical="PREV", physical_offset=node.physical_offset)
        return node

    def aggregate(self, function, kind):
        """With no kind, it counts rows."""
        variable = self.variable()
        node = Aggregate(function, kind and self.of_row(kind, variable), variable, semantics=self.semantics())
        if kind == "t" and self.chance(0.3):
            node.argument = Classifier(variable)
        node.distinct = bool(kind) and not function.endswith("_agg") and self.chance(0.2)
        if self.chance(0.2):
            other = self.rng.choice(KINDS)
            node.filter = self.comparison(self.of_row(other, variable), self.constant(other))
        return node

    def of_match(self, kind):
        variable = self.variable()
        match self.rng.randrange(10), kind:
            case (0 | 1, _):
                return Column(variable, kind)
            case (2 | 3, "i"):
                return self.aggregate("count", self.rng.choice([None, None, None, *VALUES]))
            case (2 | 3, "t"):
                return self.classifier()
            case (4 | 5, "t"):
                return self.aggregate(self.rng.choice(["min", "max", "string_agg"]), kind)
            case (4 | 5, _):
                return self.aggregate(self.rng.choice(["min", "max", "sum", "sum"]), kind)
            case (6, "i") if self.chance(0.3):
                return remainder(OfMatch("MATCH_NUMBER"), 3)
        return self.navigation(self.of_row(kind, variable), variable)

    def comparison(self, left, right):
        return compare(left, self.rng.choice(["<", "<=", "<=", "=", "<>", "<>", ">=", ">=", ">"]), right)

    def local_test(self, kind):
        """It does not depend on how other rows were mapped."""
        own = self.rng.choice([None, self.defined])
        other = self.constant(kind)
        if self.chance(0.35):
            other = self.navigation(self.of_row(kind, own), own)
            other.logical, other.logical_offset, other.physical = None, None, other.physical or "PREV"
        return self.comparison(self.of_row(kind, own), other)

    def test(self):
        kind = self.rng.choice(KINDS)
        if not self.chance(self.history):
            return self.local_test(kind)
        if self.chance(0.1):
            name = self.rng.choice(self.variables)
            test = compare(self.classifier(), self.rng.choice(["=", "<>", "<>"]), constant(name.strip('"')))
        else:
            left = self.combined(kind, lambda: self.of_match(kind))
            if kind != "t" and self.chance(0.1):
                left = self.aggregate("avg", kind)
            rights = [Column(self.defined, kind), Column(None, kind), self.constant(kind), self.of_match(kind)]
            test = self.comparison(left, self.rng.choice(rights))
        return not_false(test) if self.chance(0.6) else test

    def condition(self):
        match self.rng.randrange(10):
            case 0:
                return both(self.test(), self.test())
            case 1 | 2:
                return either(self.test(), self.test())
            case 3:
                return Call("(NOT {})", operator.not_, (self.test(),))
        return self.test()

    def measure(self):
        kind = self.rng.choice(KINDS)
        match self.rng.randrange(14):
            case 0:
                return self.aggregate("avg", self.rng.choice("idx"))
            case 1:
                return self.aggregate("array_agg", kind)
            case 2:
                return self.classifier()
            case 3:
                return OfMatch("MATCH_NUMBER")
            case 4:
                return self.comparison(self.of_match(kind), self.of_match(kind))
            case 5 | 6:
                variable = self.variable()
                return self.navigation(Column(variable, self.rng.choice(["id", "id", "ts", "k"])), variable)
        return self.combined(kind, lambda: self.of_match(kind))
