"""Seeded, well-typed expressions over a table of awkward values."""

import random
import re

# Each type's SQL name and values.
VALUES = {
    "int": ("integer", ["0", "1", "-1", "2", "3", "-7", "12", "100"]),
    "big": ("bigint", ["0", "5", "-3", "4294967296", "-9000000000", "123456789"]),
    "dec": ("decimal(12,3)", ["0", "0.5", "-0.5", "2.5", "-1.005", "99.999", "123456.789"]),
    "float": ("double precision", ["0", "0.1", "-2.5", "3.5", "1e10", "1e-7", "NaN"]),
    "bool": ("boolean", ["true", "false"]),
    "text": ("text", ["", "a", "abc", " a b ", "Été", "a,b,,c", "日本語 abc", "http://x.org/a/b?id=42&q=A_b%"]),
    "date": ("date", ["2020-02-29", "1969-12-31", "2021-01-03", "2023-10-31", "2000-01-01"]),
    "ts": (
        "timestamp",
        ["2021-03-14 02:30", "2021-11-07 01:30", "1969-12-31 23:59:59.5", "2020-01-31 12:00:00.001"],
    ),
    "tz": ("timestamptz", ["2021-03-14 07:00Z", "2021-11-07 05:30Z", "2021-11-07 06:30Z", "2021-04-03 14:45:10.25Z"]),
    "span": ("interval", ["0", "1 day", "24 hours", "1 mon", "-1 mon 2 days", "90 min", "1 year -3 days 00:00:01.5"]),
}
# Choices that are written in place.
WORDS = {
    "order": ["=", "<>", "<", "<=", ">", ">="],
    "unit": ["'second'", "'minute'", "'hour'", "'day'", "'week'", "'month'", "'quarter'", "'year'", "'century'"],
    "field": ["minute", "hour", "day", "week", "month", "year", "dow", "doy", "isoyear", "second", "epoch"],
    "zone": ["'Europe/Berlin'", "'Asia/Kathmandu'", "'America/Sao_Paulo'"],
    "like": ["'a%'", "'%b%'", "'_'", "'%a_b%'", "'%c'", "'%\\%'", "'%t_'", "'%a%b%c%'", "'__語%'"],
    "regex": ["'^a'", "'[a-c]+'", "'(\\d+)&'", "'(&|^)q=([^&]*)'", "'b.*'", "'t.$'", "'\\s'", "'x*'"],
    "format": ["'YYYY-MM-DD'", "'HH24:MI'", "'Dy, FMDDth Mon'", "'IYYY-IW-ID HH12 am'", "'SS.MS OF'"],
}
FORMS = {
    "int": """{int} + {int}; {int} - {int}; {int} * {int}; {int} / nullif({int}, 0); {int} % 5; - {int}; abs({int});
        {int} & {int}; {int} # {int}; {int} >> 1; length({text}); strpos({text}, {text}); {date} - {date};
        {dec}::integer; {bool}::integer; ascii({text}); gcd({int}, {int}); regexp_count({text}, {regex})""",
    "big": "{big} + {int}; {int} - {big}; {big} * {int}; {big} / 7; {big} % nullif({int}, 0); {dec}::bigint",
    "dec": """{dec} + {dec}; {dec} - {int}; {dec} * {int}; {dec} * 0.908; {dec} % 0.7; round({dec}); round({dec}, 1);
        trunc({dec}, {int}); ceil({dec}); floor({dec}); - {dec}; abs({dec}); sign({dec}); {big}::decimal(20,2);
        extract({field} FROM {ts}); extract({field} FROM {tz}); extract(epoch FROM {span})""",
    "float": """{float} + {float}; {float} - {dec}; {float} * {int}; {float} / 3; round({float}); floor({float});
        sqrt(abs({float})); {big}::double precision; {float}::real::double precision; date_part({unit}, {tz})""",
    "bool": """{bool} AND {bool}; {bool} OR {bool}; NOT {bool}; {any} {order} {same}; {any} IS NULL;
        {int} {order} {dec}; {bool} IS NOT TRUE;
        {any} IS DISTINCT FROM {same}; {any} BETWEEN {same} AND {same}; {any} IN ({same}, {same});
        {any} NOT IN ({same}, {same}); {text} LIKE {like}; {text} ILIKE {like}; {text} ~ {regex}; {text} LIKE {text};
        {date} {order} {ts}; {ts} {order} {tz}; {big} {order} {float}; starts_with({text}, {text})""",
    "text": """{text} || {text}; {text} || {int}; lower({text}); upper({text}); initcap({text}); reverse({text});
        substr({text}, {int}); substr({text}, {int}, 3); left({text}, {int}); right({text}, {int}); md5({text});
        btrim({text}, {text}); lpad({text}, {int} % 20, {text}); replace({text}, {text}, {text}); {float}::text;
        split_part({text}, {text}, nullif({int}, 0)); translate({text}, {text}, {text}); concat({text}, {date});
        concat_ws({text}, {int}, {text}); substring({text} FROM {regex}); regexp_replace({text}, {regex}, '<\\&>', 'g');
        to_char({ts}, {format}); to_char({tz}, {format}); {span}::text; {tz}::text""",
    "date": "{date} + {int}; {date} - {int}; {ts}::date; {tz}::date",
    "ts": """{ts} + {span}; {ts} - {span}; {date} + {span}; date_trunc({unit}, {ts}); {tz} AT TIME ZONE {zone};
        {tz}::timestamp; date_bin('7 minutes', {ts}, TIMESTAMP '1900-01-01')""",
    "tz": """{tz} + {span}; {span} + {tz}; {tz} - {span}; date_trunc({unit}, {tz}); date_trunc({unit}, {tz}, {zone});
        {ts} AT TIME ZONE {zone}; {ts}::timestamptz; {date}::timestamptz""",
    "span": """{span} + {span}; {span} - {span}; - {span}; {span} * {int}; {span} * 1.5; {span} / 7; {ts} - {ts};
        {tz} - {tz}; age({ts}, {ts}); justify_hours({span}); justify_days({span}); justify_interval({span})""",
}
FORMS_OF_ANY_TYPE = "CASE WHEN {bool} THEN {own} ELSE {own} END; coalesce({own}, {own}); nullif({own}, {own}); "
FORMS_OF_ANY_TYPE += "greatest({own}, {own}); least({own}, {own})"


def literal(rng, kind):
    name, values = VALUES[kind]
    return f"CAST('{rng.choice(values)}' AS {name})"


def expression(rng, kind, depth):
    if depth == 0 or (depth < 3 and rng.random() < 0.3):
        return literal(rng, kind) if rng.random() < 0.2 else f"{kind}{rng.randrange(2)}"
    any_kind = rng.choice(list(VALUES))

    def fill(match):
        name = {"any": any_kind, "same": any_kind, "own": kind}.get(match[1], match[1])
        return rng.choice(WORDS[name]) if name in WORDS else expression(rng, name, depth - 1)

    form = rng.choice(re.split(r";\s+", FORMS[kind] if rng.random() < 0.85 else FORMS_OF_ANY_TYPE))
    return "(" + re.sub(r"\{(\w+)\}", fill, form) + ")"


def random_queries(seed, count):
    """Queries of one column, v."""
    rng = random.Random(seed)
    queries = []
    for _ in range(count):
        text = expression(rng, rng.choice([*VALUES, "bool", "text"]), 3)
        columns = sorted(set(re.findall(rf"\b({'|'.join(VALUES)})([01])\b", text))) or [("int", "0")]
        rows = [
            ", ".join("NULL" if row > 0 and rng.random() < 0.12 else literal(rng, kind) for kind, _ in columns)
            for row in range(8)
        ]
        queries.append(f"SELECT {text} AS v FROM (VALUES ({'), ('.join(rows)})) t({', '.join(map(''.join, columns))})")
    return queries
