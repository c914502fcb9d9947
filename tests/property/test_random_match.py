"""Random MATCH_RECOGNIZE queries must agree with a twin that backtracks.

A seed is one input and several queries. TAILRACE_SEEDS=1000 runs more of them, from TAILRACE_FIRST_SEED on. A failure
is cut down to one query and few rows, and leaves a script that runs alone, with the twin's answers.
"""

import os
import random
from collections import Counter
from dataclasses import replace
from datetime import timedelta
from functools import cache

import pytest
import twin
from match_expressions import Column, Navigation, OfMatch, reach
from match_twin import TooLarge, Twin
from random_match import COLUMNS, length_sql, nodes, query_sql, random_input, random_query
from test_random_cql import shrink, statement

DEFAULT_COUNT = 16
COUNT = int(os.environ.get("TAILRACE_SEEDS", DEFAULT_COUNT))
FIRST = int(os.environ.get("TAILRACE_FIRST_SEED", "0"))


def seeds(share=1):
    return pytest.mark.parametrize("seed", range(FIRST, FIRST + max(1, COUNT // share)))


def text(value):
    if isinstance(value, list):
        return "{" + ",".join('""' if element == "" else text(element) for element in value) + "}"
    return str(value).lower() if isinstance(value, bool) else twin.text(value)


def csv_lines(rows):
    special = {"NULL": "", "(empty)": '""'}
    return [",".join(special.get(cell, cell) for cell in map(text, row.values())) for row in rows]


def lines(rows, columns):
    return sorted(" ".join(text(row[column]) for column in columns) for row in rows)


def look(sql, rows, columns):
    return "\n".join([f"query {'T' * len(columns)} rowsort", sql, "----", *lines(rows, columns)])


@cache
def random_case(purpose, seed, long=False, **input_options):
    """An input, and the twins of queries on it. Those that backtrack too much are passed over, and most dull ones."""
    rng = random.Random(f"{purpose} {seed}")
    source, twins = random_input(rng, long, **input_options), []
    while len(twins) < (3 if long else 10):
        try:
            answer = Twin(random_query(rng, source, long), source.seen(), steps=25_000 if long else 4000)
        except TooLarge:
            continue
        is_dull = not answer.matches or answer.longest <= (20 if long else 3)
        if not is_dull or rng.random() < 0.15:
            twins.append(answer)
    return source, twins


def definition(tailrace, source):
    """Of an input that ends."""
    if source.is_table:
        values = [", ".join("NULL" if v is None else f"'{v}'" for v in row.values()) for row in source.rows]
        return f"{source.create()}; INSERT INTO s VALUES ({'), ('.join(values)})"
    tailrace.write("s.csv", "".join(f"{line}\n" for line in csv_lines(source.rows)))
    return source.create("WITH (path = 's.csv', header = false)")


def check(tailrace, records_for, source, queries, settings):
    """`records_for` makes a script of any input and queries."""

    def run(flags, source, queries):
        return tailrace.call("test", tailrace.write("case.slt", "\n\n".join(records_for(source, queries))), *flags)

    tailrace.write("case.slt", "\n\n".join(records_for(source, queries)))
    for flags in settings:
        done = tailrace.call("test", "case.slt", *flags)
        if done.returncode != 0:
            break
    else:
        return
    if "max_pattern_states" in done.stdout:
        pytest.skip("the engine keeps attempts that the twin never comes to, and has passed its budget")

    def fails(rows, queries):
        return run(flags, replace(source, rows=rows), queries).returncode != 0

    def fewer(query, clause):
        items = list(getattr(query, clause).items())
        items = shrink(items, lambda some: some and fails(rows, [replace(query, **{clause: dict(some)})]))
        return replace(query, **{clause: dict(items)})

    queries = next(([query] for query in queries if fails(source.rows, [query])), queries)
    rows = shrink(source.rows, lambda some: some and fails(some, queries))
    if len(queries) == 1:
        queries = [fewer(queries[0], "measures")]
    done = run(flags, replace(source, rows=rows), queries)
    command = f"cd {tailrace.folder}; tailrace test case.slt {' '.join(map(str, flags))}"
    report = [command, source.create(), *csv_lines(rows), query_sql(queries[0]), done.stdout + done.stderr]
    pytest.fail("\n".join(report), pytrace=False)


def check_select(tailrace, seed, source, twins):
    known = {id(answer.query): answer for answer in twins}

    def records_for(some, queries):
        yield statement(definition(tailrace, some))
        for query in queries:
            answer = (some is source and known.get(id(query))) or Twin(query, some.seen())
            if some.is_table and answer.bad_skips:
                yield f"query error SKIP\n{query_sql(query)}"
            else:
                yield look(query_sql(query), answer.result, query.columns(COLUMNS))

    settings = [["--threads", 1], ["--threads", 3, "--batch-rows", 1 + seed % 5, "--restart-every-step"]]
    check(tailrace, records_for, source, [answer.query for answer in twins], settings)

    queries = [query_sql(answer.query) for answer in twins if not (source.is_table and answer.bad_skips)]
    script = ";\n".join([definition(tailrace, source), *queries])
    first, *others = (
        tailrace.run(script, "--on-error", "skip", "--threads", threads, "--batch-rows", rows)
        for threads, rows in [(1, 1000), (2, 1), (4, 7)]
    )
    assert others == [first, first], f"the order of the output differs\n{script}"


@seeds()
def test_select(tailrace, seed):
    check_select(tailrace, seed, *random_case("select", seed))


@seeds(share=8)
def test_select_with_many_attempts_alive(tailrace, seed):
    check_select(tailrace, seed, *random_case("long", seed, long=True))


@seeds(share=4)
def test_a_run_fails_if_and_only_if_a_skip_does(tailrace, seed):
    source, twins = random_case("select", seed)
    create = definition(tailrace, source)
    tailrace.run(";\n".join([create, *(query_sql(answer.query) for answer in twins if not answer.bad_skips)]))
    for answer in twins:
        if answer.bad_skips:
            assert "SKIP" in tailrace.fail(f"{create};\n{query_sql(answer.query)}")


def test_the_cases_are_worth_running():
    twins = [answer for seed in range(DEFAULT_COUNT) for answer in random_case("select", seed)[1]]
    assert sum(answer.matches > 1 for answer in twins) > 0.7 * len(twins)
    assert sum(answer.longest > 3 for answer in twins) > 0.4 * len(twins)
    assert sum(answer.timeouts > 0 for answer in twins) >= 5
    assert sum(answer.bad_skips > 0 for answer in twins) >= 5
    long = [answer for seed in range(DEFAULT_COUNT // 8) for answer in random_case("long", seed, long=True)[1]]
    assert sum(answer.longest > 20 for answer in long) > 0.6 * len(long)


def pieces(source, seed):
    """Yields records that feed the stream or move its watermark, with the rows on time so far and the watermark."""
    rng = random.Random(seed)
    rows, kept, watermark = source.rows, [], source.rows[0]["ts"] - source.delay
    while rows:
        count = rng.choice([1, 1, 2, 5]) * (1 + len(source.rows) // 12)
        some, rows = rows[:count], rows[count:]
        for row in some:
            if row["ts"] >= watermark:
                kept.append(row)
                watermark = max(watermark, row["ts"] - source.delay)
        yield "\n".join(["feed s", *csv_lines(some)]), kept, watermark
        for ticks in [rng.randint(1, 3)] * (rng.random() < 0.2) if rows else [1, 2, 3, 5, 1000]:
            watermark += source.tick * ticks
            literal = watermark if isinstance(watermark, int) else f"{source.time_type} '{text(watermark)}'"
            yield statement(f"ADVANCE STREAM s TO {literal}"), kept, watermark


def check_pieces(tailrace, seed, source, twins):
    def records_for(source, queries):
        yield statement(source.create())
        for number, query in enumerate(queries):
            yield statement(f"CREATE MATERIALIZED VIEW v{number} AS {query_sql(query)}")
        for record, rows, watermark in pieces(source, seed):
            yield record
            for number, query in enumerate(queries):
                certain = Twin(query, rows, watermark)
                due = Twin(query, rows, watermark, patient=True) if may_wait(query) else certain
                # A NEXT that stops the twin need not stop the engine, as in `false AND NEXT(i) > 0`.
                if due.result == certain.result and not certain.stopped_in_next:
                    yield look(f"SELECT * FROM v{number}", certain.result, query.columns(COLUMNS))
                else:
                    yield f"query T\nSELECT count(*) >= {len(due.result)} FROM v{number}\n----\ntrue"

    settings = [["--threads", 1], ["--threads", 3, "--restart-every-step"]]
    check(tailrace, records_for, source, [answer.query for answer in twins], settings)


def may_wait(query):
    """Whether it can need a row beyond those that it maps, which the passing of time does not bring."""
    return reach([*query.define.values(), *query.measures.values()]) > 0 or "$" in nodes(query.pattern)


@seeds(share=4)
def test_a_match_comes_out_once_it_is_certain(tailrace, seed):
    check_pieces(tailrace, seed, *random_case("pieces", seed, watermark=True))


@seeds(share=16)
def test_a_match_comes_out_once_it_is_certain_with_many_attempts_alive(tailrace, seed):
    check_pieces(tailrace, seed, *random_case("long pieces", seed, long=True, watermark=True))


TIMES = {
    "rowtime": OfMatch("MATCH_ROWTIME"),
    "began": Navigation(Column(None, "ts"), None, "FIRST"),
    "reached": Column(None, "ts"),
    "ended": Navigation(Column(None, "ts"), None, "LAST", semantics="FINAL"),
}


@seeds(share=4)
def test_windows_over_the_times_of_matches(tailrace, seed):
    """If the result's watermark ran ahead of a match, a window would lose it or come out twice."""
    source, twins = random_case("windows", seed, watermark=True, time_types=("TIMESTAMP", "TIMESTAMPTZ"))
    size = source.tick * (1 + seed % 4)

    def windows(query, rows, column):
        rows = twin.fixed_windows(rows, column, lambda time: twin.hop(time, size, size, timedelta()))
        counts = Counter(row["window_end"] for row in rows)
        sql = f"SELECT window_end, count(*) FROM TUMBLE(({query_sql(query)}), {column}, {length_sql(size)})"
        return f"{sql} GROUP BY window_start, window_end", [{"end": end, "n": n} for end, n in counts.items()]

    def records_for(source, queries):
        yield statement(definition(tailrace, source))
        for query in queries:
            query = replace(query, measures=query.measures | TIMES)
            rows = Twin(query, source.seen()).result
            for column in [*TIMES, *["ts"] * query.all_rows]:
                if all(row[column] is not None for row in rows):
                    yield look(*windows(query, rows, column), ["end", "n"])

        # With WITHIN, time alone settles every match and closes every window.
        fed = list(pieces(source, seed))
        _, kept, watermark = fed[-1]
        yield statement(f"DROP STREAM s; {source.create()}")
        looks = []
        for number, query in enumerate(queries):
            if query.within and not may_wait(query) and query.option != "WITH UNMATCHED ROWS":
                query = replace(query, measures=query.measures | TIMES)
                sql, rows = windows(query, Twin(query, kept, watermark).result, "rowtime")
                yield statement(f"CREATE SINK o{number} WITH (path = 'o{number}.csv') AS {sql}")
                looks.append("\n".join([f"expect o{number}", "----", *lines(rows, ["end", "n"])]))
        yield from [record for record, _, _ in fed] + looks

    settings = [["--threads", 1 + seed % 3, "--batch-rows", 1]]
    check(tailrace, records_for, source, [answer.query for answer in twins], settings)
