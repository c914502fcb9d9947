"""Random CQL queries, each as a tree for the twin and as text for Tailrace.

Everything has the integer columns k and v, and perhaps times before them, so any piece fits on any other. Orders are
total but for equal rows, so each query has one right answer.
"""

from cql_twin import Derived, Mapped, Merged, Relation, Table, Window, is_ordered
from random_cql_input import random_values

KV = ("k", "v")
AGGREGATES = [
    "count(*)",
    "count(a.v)",
    "count(DISTINCT a.v)",
    "sum(a.v)",
    "sum(DISTINCT a.v)",
    "min(a.v)",
    "max(a.v)",
    "max(a.v) - min(a.k)",
    "CAST(floor(avg(a.v) * 4) AS INTEGER)",
    "count(*) FILTER (WHERE a.v > 2)",
]
FILTERS = ["a.v > 2", "a.k = 1", "a.k <> 0 AND a.v < 5", "a.v IS NOT NULL", "a.k IS NULL OR a.v % 2 = 0"]
VALUES = ["a.v", "a.v", "a.v % 2", "coalesce(a.v, a.k)", "a.k + a.v"]
LINKS = ["a.k = b.k"] * 4 + ["a.k = b.k AND a.v < b.v", "a.v = b.k", "a.v > b.v + 2", "a.k IS NOT DISTINCT FROM b.k"]


def time_of(node):
    return node.columns[0] if node.columns != KV else None


class Generator:
    def __init__(self, rng, clock, sources):
        self.rng, self.clock, self.sources = rng, clock, sources
        self.table = Table("t", [(key, random_values(rng, 1)[1]) for key in rng.sample([None, 0, 1, 2, 3], 3)])
        self.views = []  # The statements that create them.
        self.text = {source: source.name for source in (*sources, self.table)}  # Of each node, as an item of FROM.
        self.statement = {}  # Of each derived stream and relation, as a query.
        self._parts = {}  # The select list of a relation and what follows it, if ISTREAM can stand between them.
        self._streams = []

    def query(self):
        depth = self.rng.choice([0, 1, 1, 2])
        return self._derived(depth) if self.rng.random() < 0.75 else self._relation(depth, bracketed=True)

    def limited(self, query):
        """A clause that applies to a derived stream and not to its relation, and what it does to the rows."""
        count = self.rng.randint(1, 12)
        if not self.statement[query].startswith(f"SELECT {query.operator}") or " LIMIT " in query.relation.sql:
            return "", lambda rows: rows
        if self.rng.random() < 0.5:
            return f" LIMIT {count}", lambda rows: rows[:count]
        order = ", ".join(f"{name} DESC" for name in query.columns)
        return f" ORDER BY {order} LIMIT {count}", lambda rows: rows[::-1][:count]

    def _name(self, node, statement):
        self.statement[node] = statement
        self.text[node] = f"({statement})"
        if self.rng.random() < 0.3:
            self.text[node] = f"view{len(self.views)}"
            self.views.append(f"CREATE VIEW {self.text[node]} AS {statement}")
        return node

    def _ticks(self, *choices):
        return self.clock.tick * self.rng.choice(choices)

    # Streams

    def _stream(self, depth):
        chance = self.rng.random()
        if chance < 0.6:
            return self.rng.choice(self.sources)
        if chance < 0.7 and self._streams:
            return self.rng.choice(self._streams)
        if chance < 0.83 and depth > 0:
            stream = self._derived(depth - 1)
        elif chance < 0.96:
            stream = self._mapped(self._stream(depth), self.rng.random() < 0.5)
        else:
            keeps_time = self.rng.random() < 0.5
            parts = [self._mapped(self.rng.choice(self.sources), keeps_time) for _ in range(2)]
            stream = self._name(Merged(parts, parts[0].columns), " UNION ALL ".join(map(self.statement.get, parts)))
        self._streams.append(stream)
        return stream

    def _mapped(self, stream, keeps_time):
        times = [f"a.{time_of(stream)} AS ts"] if keeps_time and time_of(stream) else []
        where = self.rng.choice([*FILTERS, "true"])
        inputs, value, join = [stream], self.rng.choice(VALUES), ""
        if self.rng.random() < 0.15:
            inputs, value = [stream, self.table], "a.v + b.v"
            join = " JOIN t FOR SYSTEM_TIME AS OF PROCTIME() AS b ON a.k = b.k"
        select = ", ".join([*times, "a.k", f"{value} AS v"])
        mapped = Mapped(inputs, ("ts",) * len(times) + KV, select, f"({where}) AND a.k = b.k" if join else where)
        return self._name(mapped, f"SELECT {select} FROM {self.text[stream]} a{join} WHERE {where}")

    def _derived(self, depth):
        operator = self.rng.choice(["ISTREAM", "ISTREAM", "DSTREAM", "RSTREAM"])
        relation = self._relation(depth, bracketed=False)
        statement = f"{operator}({self.statement[relation]})"
        if relation in self._parts and self.rng.random() < 0.6:
            statement = "SELECT {}({}) {}".format(operator, *self._parts[relation])
        return self._name(Derived(operator, relation), statement)

    # Windows

    def _window(self, depth, bracketed):
        stream = self._stream(depth)
        forms = self._time_brackets(stream) + self._row_brackets(stream)
        if not bracketed and not isinstance(stream, Mapped | Merged):
            forms += [("", Window(stream))] * 2
        if bracketed and not is_ordered(stream):  # There a view of ROWS with a SLIDE waits for the watermark.
            forms = [(text, window) for text, window in forms if not (window.by_rows and window.slide)]
        bracket, window = self.rng.choice(forms)
        self.text[window] = self.text[stream] + (bracket and f" [{bracket}]")
        return window

    def _time_brackets(self, stream):
        extent, slide = self._ticks(1, 2, 3, 5, 8, 20), self._ticks(1, 2, 3, 4, 7)
        d, s = self.clock.length(self.rng, extent), self.clock.length(self.rng, slide)
        return [
            *[(f"RANGE {d}", Window(stream, extent=extent))] * 4,
            *[(f"RANGE {d} SLIDE {s}", Window(stream, extent=extent, slide=slide))] * 2,
            ("NOW", Window(stream, extent=1)),
            ("RANGE UNBOUNDED", Window(stream)),
            (f"RANGE UNBOUNDED SLIDE {s}", Window(stream, slide=slide)),
            (f"SLIDE {s}", Window(stream, extent=slide, slide=slide)),
            (f"PARTITION BY k RANGE {d}", Window(stream, extent=extent)),
        ]

    def _row_brackets(self, stream):
        n, m, key = self.rng.choice([1, 2, 3, 7]), self.rng.choice([1, 2, 3, 5]), self.rng.choice([("k",), ("k",), KV])
        return [
            *[(f"ROWS {n}", Window(stream, True, n))] * 2,
            *[(f"ROWS {n} SLIDE {m}", Window(stream, True, n, m))] * 2,
            *[(f"PARTITION BY {', '.join(key)} ROWS {n}", Window(stream, True, n, partition=key))] * 2,
            ("ROWS UNBOUNDED", Window(stream, True)),
        ]

    # Relations. A form gives its select list, the rest, and SQLite's text if that differs.

    def _relation(self, depth, bracketed):
        def operand():
            nests = depth > 0 and self.rng.random() < 0.45
            return self._relation(depth - 1, bracketed) if nests else self._window(depth, bracketed)

        unary = [self._project, self._project, self._group, self._group, self._group, self._rank, self._over]
        form = self.rng.choice([*unary, self._join, self._join, self._join, self._subquery, self._set_operation])
        inputs = [operand()]
        if form not in unary:
            chance = self.rng.random()
            inputs.append(self.table if chance < 0.15 else inputs[0] if chance < 0.2 else operand())
            self.rng.shuffle(inputs)
        select, rest, *theirs = form(*inputs)
        columns = ("at", *KV) if " AS at" in select else KV
        limit = ""
        if self.rng.random() < 0.15:
            limit = f" ORDER BY {self._order(columns)} LIMIT {self.rng.choice(['1', '2', '4', '2 OFFSET 1'])}"
        ours = f"SELECT {select} {rest}{limit}"
        span = self._ticks(1, 3)
        sql = (f"{theirs[0]}{limit}" if theirs else ours).replace("{span}", str(span))
        relation = Relation(inputs, columns, sql)

        def fill(text):
            return text.format(*map(self.text.get, inputs), span=self.clock.interval(span))

        if form != self._set_operation and not select.startswith("DISTINCT"):
            self._parts[relation] = fill(select), fill(rest + limit)
        return self._name(relation, fill(ours))

    def _order(self, columns):
        ways = ["NULLS FIRST", "NULLS LAST", "DESC NULLS FIRST", "DESC NULLS LAST"]
        return ", ".join(f"{name} {self.rng.choice(ways)}" for name in self.rng.sample(columns, len(columns)))

    def _order_within(self, a):
        if time_of(a) and self.rng.random() < 0.5:
            return f"a.{time_of(a)} NULLS LAST, {self._order(['a.k', 'a.v'])}"
        return self._order(["a.k", "a.v"])

    def _where(self):
        return f" WHERE {self.rng.choice(FILTERS)}" if self.rng.random() < 0.4 else ""

    def _time(self, a, expression="a.{}"):
        """Now and then, a start for the select list."""
        return f"{expression.format(time_of(a))} AS at, " if time_of(a) and self.rng.random() < 0.3 else ""

    def _link(self, a, b):
        if time_of(a) and time_of(b) and self.rng.random() < 0.3:
            x, y = f"a.{time_of(a)}", f"b.{time_of(b)}"
            return self.rng.choice([f"{x} = {y}", f"a.k = b.k AND {x} < {y}", f"{y} BETWEEN {x} AND {x} + {{span}}"])
        return self.rng.choice(LINKS)

    def _project(self, a):
        distinct = self.rng.choice(["", "", "DISTINCT "])
        return f"{distinct}{self._time(a)}a.k, {self.rng.choice(VALUES)} AS v", f"FROM {{0}} a{self._where()}"

    def _group(self, a):
        first, second, third = (self.rng.choice(AGGREGATES) for _ in range(3))
        rest = f"FROM {{0}} a{self._where()}"
        having = f" HAVING {third} {self.rng.choice(['> 1', '< 3'])}" if self.rng.random() < 0.25 else ""
        newest = self._time(a, self.rng.choice(["min(a.{})", "max(a.{})"]))
        chance = self.rng.random()
        if chance < 0.3:
            return f"{newest}{first} AS k, {second} AS v", rest + having
        if chance < 0.4 and time_of(a):
            return f"{self._time(a)}{first} AS k, {second} AS v", f"{rest} GROUP BY a.{time_of(a)}{having}"
        return f"{newest}a.k, {first} AS v", f"{rest} GROUP BY a.k{having}"

    def _rank(self, a):
        function = self.rng.choice(["row_number", "row_number", "rank", "dense_rank"])
        call = f"{function}() OVER ({self.rng.choice(['PARTITION BY a.k ', ''])}ORDER BY {self._order_within(a)})"
        ranked = f"(SELECT a.k, a.v, {call} AS place FROM {{0}} a{self._where()})"
        value, places = self.rng.choice(["a.v", "a.v + 10 * a.place"]), self.rng.choice(["= 1", "<= 2", "= 2"])
        return f"a.k, {value} AS v", f"FROM {ranked} a WHERE a.place {places}"

    def _over(self, a):
        partition, order = self.rng.choice(["PARTITION BY a.k ", ""]), f"ORDER BY {self._order_within(a)}"
        calls = [
            f"sum(a.v) OVER ({partition})",
            f"count(*) OVER ({partition}{order})",
            f"max(a.v) OVER ({partition}{order} ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING)",
            f"{self.rng.choice(['lag', 'lead'])}(a.v) OVER ({partition}{order})",
            f"rank() OVER ({partition}{order})",
        ]
        return f"a.k, {self.rng.choice(calls)} AS v", f"FROM {{0}} a{self._where()}"

    def _join(self, a, b):
        kind, link = (
            self.rng.choice([",", "JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "CROSS JOIN"]),
            self._link(a, b),
        )
        if kind == ",":
            rest = f"FROM {{0}} a, {{1}} b WHERE {link} AND ({self.rng.choice([*FILTERS, 'true'])})"
        else:
            rest = f"FROM {{0}} a {kind} {{1}} b{'' if kind == 'CROSS JOIN' else f' ON {link}'}{self._where()}"
        if self.rng.random() < 0.25:
            return f"b.k AS k, {self.rng.choice(AGGREGATES)} AS v", f"{rest} GROUP BY b.k"
        values = ["a.k AS k, b.v AS v", "coalesce(a.k, b.k) AS k, a.v + b.v AS v", "a.v AS k, b.v AS v"]
        return self._time(a) + self.rng.choice(values), rest

    def _subquery(self, a, b):
        linked, negation = f"FROM {{1}} b WHERE {self._link(a, b)}", self.rng.choice(["", "NOT "])
        aggregate = self.rng.choice(["count(*)", "max(b.v)", "sum(b.v)"])
        scalar = f"(SELECT {aggregate} {self.rng.choice([linked, 'FROM {1} b'])})"
        test = self.rng.choice(
            [f"{negation}EXISTS (SELECT 1 {linked})", f"a.v {negation}IN (SELECT b.v FROM {{1}} b)", f"a.v < {scalar}"]
        )
        return self.rng.choice(
            [
                *[("a.k, a.v", f"FROM {{0}} a WHERE {test}")] * 2,
                (f"a.k, CASE WHEN {test} THEN 1 WHEN NOT ({test}) THEN 0 END AS v", "FROM {0} a"),
                (f"a.k, {scalar} AS v", "FROM {0} a"),
            ]
        )

    def _set_operation(self, a, b):
        operator, bags = self.rng.choice(["UNION", "INTERSECT", "EXCEPT"]), self.rng.choice(["", " ALL"])
        ours = "k, v", f"FROM {{0}} a {operator}{bags} SELECT k, v FROM {{1}} b"
        if operator == "UNION" or not bags:
            return ours
        # SQLite has these for sets only, so the copies of a row are numbered.
        numbered = "SELECT k, v, row_number() OVER (PARTITION BY k, v) FROM"
        return *ours, f"SELECT k, v FROM ({numbered} {{0}} {operator} {numbered} {{1}})"
