"""Random inputs and queries for MATCH_RECOGNIZE, and their SQL. Times fall on a coarse grid, so that many tie."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import twin
from match_expressions import Aggregate, Classifier, Column, Navigation, OfMatch
from match_twin import Group, Key, Query, Repeat, ordered
from random_match_expression import VALUES, Expressions, both, compare, constant, either, not_false, remainder

# The order is that of a table's ties. `id` is the position in the input.
COLUMNS = {"k": "TEXT", "g": "INTEGER", "i": "INTEGER", "ts": None, "d": "DECIMAL(8,2)", "x": "DOUBLE", "t": "TEXT"}
COLUMNS |= {"id": "INTEGER"}
VARIABLES = ["A", "B", "c", "D", '"Up"']
BOUNDS = [(0, None)] * 4 + [(1, None)] * 4 + [(0, 1)] * 3 + [(2, None), (1, 1), (2, 2), (0, 2), (1, 3), (2, 4)]
CLOCKS = {
    "TIMESTAMP": (datetime(1969, 12, 31, 23, 59, 50), timedelta(seconds=1)),
    "TIMESTAMPTZ": (datetime(2024, 2, 29, tzinfo=UTC), timedelta(microseconds=1)),
    "BIGINT": (2**40, 1),
    "INTEGER": (-10, 1),
}


def length_sql(length):
    return twin.interval(length) if isinstance(length, timedelta) else str(length)


@dataclass
class Input:
    is_table: bool
    time_type: str
    delay: object  # None if there is no watermark.
    rows: list

    @property
    def tick(self):
        return CLOCKS[self.time_type][1]

    def create(self, options=""):
        parts = [f"{name} {sql_type or self.time_type}" for name, sql_type in COLUMNS.items()]
        if self.delay is not None:
            parts.append(f"WATERMARK FOR ts AS ts - {length_sql(self.delay)}")
        return f"CREATE {'TABLE' if self.is_table else 'STREAM'} s ({', '.join(parts)}) {options}".strip()

    def seen(self):
        """The rows that a pattern sees, in the order that breaks ties."""
        if self.is_table:
            return ordered(self.rows, [Key(column) for column in COLUMNS])
        return twin.on_time(self.rows, self.delay)


def random_input(rng, long=False, watermark=False, time_types=tuple(CLOCKS)):
    time_type = rng.choice(time_types)
    now, tick = CLOCKS[time_type]
    is_table = not watermark and rng.random() < 0.25
    delay = tick * rng.choice([0, 2, 5]) if watermark or (not is_table and rng.random() < 0.85) else None
    keys = rng.sample([None, "", "a", "more-than-fifteen-bytes"], rng.choice([1, 1, 2] if long else [1, 2, 3]))
    disorder, nulls = rng.choice([0, 0, 2, 4]), rng.choice([0, 0.1, 0.2])
    rows = []
    for position in range(rng.randint(60, 200) if long else rng.choice([3, 10, 16, 24, 24, 32])):
        now += tick * rng.choice([0, 0, 1, 1, 1, 2] + ([] if long else [rng.choice([1, 9])]))
        row = {name: None if rng.random() < nulls else rng.choice(values) for name, values in VALUES.items()}
        row |= {"k": rng.choice(keys), "g": rng.choice([1, 1, 1, None]), "id": position}
        row["ts"] = now - tick * rng.randint(0, disorder)
        rows.append({name: row[name] for name in COLUMNS})
    return Input(is_table, time_type, delay, rows)


def random_pattern(rng, variables, depth):
    def parts(*counts):
        return [random_pattern(rng, variables, depth - 1) for _ in range(rng.choice(counts))]

    kinds = {"leaf": 2, "sequence": 6, "alternation": 3, "permutation": 1, "exclusion": 1}
    kind = rng.choices(list(kinds), list(kinds.values()))[0] if depth else "leaf"
    if kind == "leaf":
        node = rng.choice(["^", "$", Group("sequence", [])]) if rng.random() < 0.08 else rng.choice(variables)
    else:
        node = Group(kind, parts(1) if kind == "exclusion" else parts(2, 2, 3))
    if rng.random() < (0.45 if kind == "leaf" else 0.25):
        return Repeat(node, *rng.choice(BOUNDS), greedy=rng.random() < 0.7)
    return node


def long_pattern(rng, variables):
    """A head, loops that go on for long, and a tail with the last variable, which is to be rare."""
    *common, rare = variables

    def loop():
        one, other = rng.choice(common), rng.choice(common)
        pair = Group(rng.choice(["sequence", "alternation", "permutation"]), [one, other])
        body = rng.choice([one, one, one, pair, random_pattern(rng, common, 1)])
        bounds = rng.choice([(0, None), (0, None), (1, None), (1, None), (18, None), (3, 30), (20, 20)])
        return Repeat(body, *bounds, greedy=rng.random() < 0.6)

    head = [random_pattern(rng, common, 0) for _ in range(rng.choice([0, 1, 1, 2]))]
    tail = rng.choice([[rare]] * 4 + [[rare, random_pattern(rng, variables, 1)], [Group("alternation", [rare, "$"])]])
    pattern = Group("sequence", [*head, *(loop() for _ in range(rng.choice([1, 1, 1, 2]))), *tail])
    return Group("alternation", [pattern, random_pattern(rng, common, 1)]) if rng.random() < 0.25 else pattern


def nodes(pattern):
    yield pattern
    for part in [pattern.body] if isinstance(pattern, Repeat) else getattr(pattern, "parts", []):
        yield from nodes(part)


def long_condition(rng, expressions, rare):
    """A rare variable takes about one row in thirty, and any other nearly all."""
    place = remainder(Column(None, "id"), rng.randint(15, 45))
    if rare:
        length = compare(Aggregate("count", None, None), ">", constant(rng.randint(17, 40)))
        origin = compare(remainder(Navigation(Column(None, "id"), None, "FIRST"), 23), "=", constant(rng.randrange(23)))
        seldom = rng.choice([compare(place, "=", constant(7))] * 3 + [length, origin])
        return both(seldom, expressions.condition()) if rng.random() < 0.6 else seldom
    if rng.random() < 0.2:
        return not_false(expressions.condition())
    return either(compare(place, "<>", constant(3)), expressions.condition())


def random_order(rng, source):
    def key(column):
        descending = rng.random() < 0.5
        return Key(column, descending, descending != (rng.random() < 0.3))

    others = [key(column) for column in rng.sample([*VALUES, "id"], rng.choice([0, 0, 0, 1, 2]))]
    if source.delay is not None or rng.random() < 0.4:
        return [Key("ts"), *others]
    return rng.sample([key("ts"), *others], rng.randint(1, len(others) + 1))


def random_query(rng, source, long=False):
    variables = []
    while not variables:
        names = rng.sample(VARIABLES, rng.choice([2, 3, 3, 4]))
        pattern = long_pattern(rng, names) if long else random_pattern(rng, names, rng.choice([1, 2, 2, 2, 3]))
        variables = [name for name in names if name in nodes(pattern)]
    subsets = {name: rng.sample(variables, rng.randint(1, len(variables))) for name in "UV" if rng.random() < 0.3}
    history, looks_ahead = rng.choice([0, 0.3, 0.6, 1]), rng.random() < 0.4

    define = {}
    for name in variables:
        expressions = Expressions(rng, variables, subsets, name, history, looks_ahead)
        if name == variables[-1] or rng.random() < 0.8:
            define[name] = long_condition(rng, expressions, name == names[-1]) if long else expressions.condition()

    expressions = Expressions(rng, variables, subsets, looks_ahead=rng.random() < 0.3)
    measures = [expressions.measure() for _ in range(rng.randint(1, 4))]
    if rng.random() < 0.6:
        measures += [Navigation(Column(None, "id"), None, "FIRST"), Aggregate("string_agg", Classifier(), None)]

    partition_by = rng.choice([[], ["k"], ["k"], ["g"], ["k", "g"], ["g", "k"]] + [[]] * (3 * long))
    query = Query(partition_by, random_order(rng, source), pattern, define, {}, subsets, all_rows=rng.random() < 0.4)
    if query.order_by[0] == Key("ts"):
        measures += [OfMatch("MATCH_ROWTIME")] * (rng.random() < 0.3)
        if rng.random() < 0.45:
            query.within = source.tick * rng.choice([20, 30, 60] if long else [1, 2, 3, 5, 8, 15])
    if query.all_rows:
        excludes = any(isinstance(node, Group) and node.kind == "exclusion" for node in nodes(pattern))
        options = ["", "SHOW EMPTY MATCHES", "OMIT EMPTY MATCHES"] + ["WITH UNMATCHED ROWS"] * (0 if excludes else 2)
        query.option = rng.choice(options)
    elif query.within and rng.random() < 0.6:
        query.option = "SHOW TIMEOUT MATCHES"
        measures.append(OfMatch("TIMED_OUT"))
    query.skip = rng.choice(["PAST LAST ROW"] * 4 + ["TO NEXT ROW"] * 3 + ["TO", "TO FIRST", "TO LAST"])
    if "ROW" not in query.skip:
        query.skip_variable = rng.choice([*variables, *subsets])
    query.measures = {f"m{number}": measure for number, measure in enumerate(measures)}
    return query


def pattern_sql(node, binding=0):
    """`binding` is 1 in a sequence and 2 under a quantifier. Parentheses are written only where they are needed."""
    match node:
        case str():
            return " $ " if node == "$" else node  # A dollar sign could be part of a name.
        case Group("permutation", parts):
            return f"PERMUTE({', '.join(map(pattern_sql, parts))})"
        case Group("exclusion", [part]):
            return f"{{-{pattern_sql(part)}-}}"
        case Group("alternation", parts):
            sql, enclose = "|".join(map(pattern_sql, parts)), binding > 0
        case Group("sequence", parts):
            sql, enclose = " ".join(pattern_sql(part, 1) for part in parts), binding > 1 or not parts
        case Repeat(body, least, most, greedy):
            bounds = f"{{{least}}}" if least == most else f"{{{least or ''},{most or ''}}}"
            quantifier = {(0, None): "*", (1, None): "+", (0, 1): "?"}.get((least, most), bounds)
            sql, enclose = f"{pattern_sql(body, 2)}{quantifier}{'' if greedy else '?'}", binding > 1
    return f"({sql})" if enclose else sql


def key_sql(key):
    nulls = f" NULLS {'FIRST' if key.nulls_first else 'LAST'}" if key.nulls_first != key.descending else ""
    return f"{key.column}{' DESC' * key.descending}{nulls}"


def query_sql(query):
    def clause(keyword, items):
        return items and f"{keyword} {', '.join(items)}"

    is_default = not query.all_rows and not query.option and query.skip == "PAST LAST ROW"
    clauses = [
        clause("PARTITION BY", query.partition_by),
        clause("ORDER BY", [key_sql(key) for key in query.order_by]),
        clause("MEASURES", [f"{measure} AS {name}" for name, measure in query.measures.items()]),
        not is_default and f"{'ALL ROWS' if query.all_rows else 'ONE ROW'} PER MATCH {query.option}",
        not is_default and f"AFTER MATCH SKIP {query.skip} {query.skip_variable or ''}",
        f"PATTERN ({pattern_sql(query.pattern)})",
        query.within and f"WITHIN {length_sql(query.within)}",
        clause("SUBSET", [f"{name} = ({', '.join(members)})" for name, members in query.subsets.items()]),
        clause("DEFINE", [f"{name} AS {condition}" for name, condition in query.define.items()]),
    ]
    return "SELECT * FROM s MATCH_RECOGNIZE (" + "".join(f"\n  {line.strip()}" for line in clauses if line) + ")"
