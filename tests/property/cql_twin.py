"""CQL the slow way: each window's rows at each instant from its definition, and the query from scratch in SQLite.

Times are integers. A stream's rows are (time, values) pairs, the oldest first.
"""

import math
import sqlite3
from collections import Counter
from dataclasses import dataclass, field

MOST_ROWS = 30_000  # In a relation or a derived stream.
MOST_WORK = 4_000  # Of one Twin, in units of 10,000 instructions of SQLite.


class TooLarge(Exception):
    """The query would take too long to be a test."""


@dataclass(eq=False)
class Source:
    name: str
    delay: int
    columns: tuple = ("ts", "k", "v")
    inputs = ()


@dataclass(eq=False)
class Table:
    name: str
    rows: list
    columns = ("k", "v")
    inputs = ()


@dataclass(eq=False)
class Mapped:
    """Each row of a stream, filtered and projected, perhaps after a lookup in a table. The stream is called `a`."""

    inputs: list
    columns: tuple
    select: str
    where: str = "true"


@dataclass(eq=False)
class Merged:
    """UNION ALL."""

    inputs: list
    columns: tuple


@dataclass(eq=False)
class Derived:
    operator: str
    relation: "Relation"

    @property
    def inputs(self):
        return [self.relation]

    @property
    def columns(self):
        return ("instant", *self.relation.columns)


@dataclass(eq=False)
class Window:
    """With `rows` or `by_rows` it counts rows, and else it measures time. An extent of None is unbounded."""

    stream: object
    by_rows: bool = False
    extent: int | None = None
    slide: int | None = None
    partition: tuple = ()

    @property
    def inputs(self):
        return [self.stream]

    @property
    def columns(self):
        return self.stream.columns

    @property
    def slides_in_time(self):
        return self.slide is not None and not self.by_rows

    def step_after(self, time):
        return (time // self.slide + 1) * self.slide

    def holds(self, rows, now):
        if self.slides_in_time:
            edge = now // self.slide * self.slide
            return [row for time, row in rows if edge - (self.extent or math.inf) <= time < edge]
        if not self.by_rows:
            return [row for time, row in rows if now - (self.extent or math.inf) < time <= now]
        arrived = [row for time, row in rows if time <= now]
        if self.slide:
            arrived = arrived[: len(arrived) // self.slide * self.slide]
        held, seen = [], Counter()
        for row in reversed(arrived):
            key = tuple(row[self.columns.index(name)] for name in self.partition)
            seen[key] += 1
            if seen[key] <= (self.extent or math.inf):
                held.append(row)
        return held

    def speaks_at(self, rows, end):
        """The instants up to `end` that it contributes to RSTREAM."""
        times = [time for time, _ in rows]
        if self.slides_in_time:
            return set(range(self.step_after(times[0]), end + 1, self.slide)) if times else set()
        step = self.slide or 1
        return {time for time in times[step - 1 :: step] if time <= end}

    def may_change_at(self, rows, end):
        leaves = not self.by_rows and self.extent is not None
        return self.speaks_at(rows, end) | {
            time + self.extent for time, _ in rows if leaves and time + self.extent <= end
        }


@dataclass(eq=False)
class Relation:
    """`sql` is in SQLite's dialect, with {0}, {1} and so on for the inputs: windows, tables and relations."""

    inputs: list
    columns: tuple
    sql: str


def find(node, kind):
    """The topmost nodes of a kind at or below `node`, each once."""
    if isinstance(node, kind):
        return [node]
    return list(dict.fromkeys(found for below in node.inputs for found in find(below, kind)))


def is_ordered(stream):
    """Whether its rows of one time have an order of arrival."""
    return not isinstance(stream, Merged) and (not isinstance(stream, Mapped) or is_ordered(stream.inputs[0]))


def ascending(row):
    return [(value is None, value or 0) for value in row]


@dataclass
class Twin:
    """The answers for the input so far: rows by source, each with its time first, in the order in which they came."""

    input: dict
    ended: bool = True
    advanced_to: float = -math.inf
    _database: sqlite3.Connection = field(default_factory=lambda: sqlite3.connect(":memory:"))
    _loaded: dict = field(default_factory=dict)
    _work: int = 0

    def __post_init__(self):
        self._database.create_function("floor", 1, lambda value: None if value is None else math.floor(value))
        self._database.set_progress_handler(self._is_tired, 10_000)

    def answer(self, query):
        """The rows of a derived stream in their order, or the present rows of a relation in any."""
        if isinstance(query, Derived):
            return [row for _, row in self.rows_of(query)]
        arrivals = {window: self.rows_of(window.stream) for window in find(query, Window)}
        newest = self._newest(query, arrivals)
        if newest is None:
            return self._compute(query, dict.fromkeys(arrivals, []))
        stops = {window: self._stop(window, newest) if self.ended else newest for window in arrivals}
        return self._compute(query, {window: window.holds(arrivals[window], stops[window]) for window in arrivals})

    def rows_of(self, stream):
        match stream:
            case Source():
                rows, greatest = [], -math.inf
                for row in self.input[stream]:
                    greatest = max(greatest, row[0])
                    if row[0] >= greatest - stream.delay:
                        rows.append((row[0], row))
            case Mapped():
                rows = self._map(stream)
            case Merged():
                rows = [row for each in stream.inputs for row in self.rows_of(each)]
            case Derived():
                rows = self._derive(stream)
        return sorted(rows, key=lambda row: (row[0], [] if is_ordered(stream) else ascending(row[1])))

    def _map(self, stream):
        below, *tables = stream.inputs
        rows = [(*row, time) for time, row in self.rows_of(below)]
        items = [f"{self._load(stream, (*below.columns, 'arrival'), rows)} a"]
        items += [f"{self._load(table, table.columns, table.rows)} b" for table in tables]
        sql = f"SELECT arrival, {stream.select} FROM {', '.join(items)} WHERE {stream.where} ORDER BY a.rowid"
        return [(row[0], row[1:]) for row in self._run(sql)]

    def _derive(self, stream):
        arrivals = {window: self.rows_of(window.stream) for window in find(stream.relation, Window)}
        if self.ended:
            newest = self._newest(stream, arrivals)
            stops = {window: -math.inf if newest is None else self._stop(window, newest) for window in arrivals}
        else:
            stops = dict.fromkeys(arrivals, min(map(self._watermark, find(stream, Source))) - 1)
        if -math.inf in stops.values():
            return []
        instants_of = Window.speaks_at if stream.operator == "RSTREAM" else Window.may_change_at
        instants = set().union(*(instants_of(window, arrivals[window], stops[window]) for window in arrivals))

        result = []
        before = Counter(self._compute(stream.relation, dict.fromkeys(arrivals, [])))
        for instant in sorted(instants):
            held = {window: window.holds(arrivals[window], min(instant, stops[window])) for window in arrivals}
            now = Counter(self._compute(stream.relation, held))
            said = {"ISTREAM": now - before, "DSTREAM": before - now, "RSTREAM": now}[stream.operator]
            result += [(instant, (instant, *row)) for row in sorted(said.elements(), key=ascending)]
            before = now
            if len(result) > MOST_ROWS:
                raise TooLarge
        return result

    def _newest(self, query, arrivals):
        times = [row[0] for source in find(query, Source) for row in self.input[source]]
        times += [time for rows in arrivals.values() for time, _ in rows]
        return max(times + ([] if self.advanced_to == -math.inf else [self.advanced_to - 1]), default=None)

    @staticmethod
    def _stop(window, newest):
        return window.step_after(newest) if window.slides_in_time else newest

    def _watermark(self, source):
        return max([self.advanced_to] + [row[0] - source.delay for row in self.input[source]])

    def _compute(self, relation, held):
        def item(node):
            if isinstance(node, Relation):
                return f"({node.sql.format(*map(item, node.inputs))})"
            return self._load(node, node.columns, node.rows if isinstance(node, Table) else held[node])

        return self._run(f"SELECT * FROM {item(relation)}")

    def _load(self, node, columns, rows):
        """The name of a table that holds the rows."""
        name = f"t{id(node)}"
        if node not in self._loaded:
            self._run(f"CREATE TABLE {name} ({', '.join(columns)})")
        if self._loaded.get(node) != rows:
            self._run(f"DELETE FROM {name}")
            self._run(f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})", rows)
            self._loaded[node] = rows
        return name

    def _run(self, sql, parameters=None):
        try:
            cursor = self._database.execute(sql) if parameters is None else self._database.executemany(sql, parameters)
            rows = cursor.fetchmany(MOST_ROWS)
        except sqlite3.OperationalError as error:
            raise (TooLarge() if self._work > MOST_WORK else RuntimeError(sql)) from error
        if len(rows) == MOST_ROWS:
            raise TooLarge
        return rows

    def _is_tired(self):
        self._work += 1
        return self._work > MOST_WORK
