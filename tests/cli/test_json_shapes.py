"""JSON whose records are not flat objects with just the declared keys."""

import json
import math
import random
from decimal import Decimal

import pytest
from tables import SETTINGS, column_types, query, read, read_skipping, stream

NESTED = '{"id":1,"user":{"name":"ann","Home Town":"Bern","tags":["x",{"k":"}\\"]"}, 7 ],"name":"Ann"},"a.b":5}'


def inferred(tailrace, content):
    return query(tailrace, f"SELECT * FROM '{tailrace.write('in.json', content)}'")


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("c TEXT PATH '$.user.name'", "Ann"),
        ("c TEXT PATH '$.user.\"Home Town\"'", "Bern"),
        ("c TEXT PATH '$[\"user\"][''Home Town'']'", "Bern"),
        ("c TEXT PATH '$.user.tags[1].k'", '}"]'),
        ("c INTEGER PATH '$.user.tags[2]'", 7),
        ("c JSONB PATH '$.user.tags[1]'", {"k": '}"]'}),
        ("c INTEGER PATH '$.\"a.b\"'", 5),
        ("c JSONB PATH '$'", json.loads(NESTED)),
        ("c TEXT PATH '$.user.tags[3]'", None),
        ("c TEXT PATH '$.user.name.first'", None),
        ("c TEXT PATH '$.user[0]'", None),
        ("c TEXT PATH '$.User.name'", None),
        ("id TEXT PATH '$.nothing'", None),
        ('"user.name" TEXT', "Ann"),
        ('"User.home_town" TEXT', "Bern"),
        ('"a.b" INTEGER', 5),
    ],
)
@pytest.mark.parametrize("indent", [None, 1])
def test_paths(tailrace, column, expected, indent):
    content = NESTED if indent is None else json.dumps(json.loads(NESTED), indent=indent)
    assert read(tailrace, column, "in.json", content) == [(expected,)]


def test_a_dotted_name_prefers_its_key_then_the_nested_value(tailrace):
    content = '{"a.b":1,"a":{"b":2}}\n{"a":{"b":3},"a_b":4}\n{"a_b":5}\n{"a":6}'
    assert read(tailrace, '"a.b" INTEGER', "in.json", content) == [(1,), (3,), (5,), (None,)]


def test_random_paths_find_what_python_finds(tailrace):
    rng = random.Random(1)
    keys = ["a", "b", 'q"', "é"]

    def value(depth):
        kind = rng.randrange(4 if depth else 2)
        if kind < 2:
            return rng.choice([1, -20, True, None, "", "]},:", '\\"', "é"])
        if kind == 2:
            return [value(depth - 1) for _ in range(rng.randrange(3))]
        return {key: value(depth - 1) for key in rng.sample(keys, rng.randrange(5))}

    def find(item, steps):
        for step in steps:
            if isinstance(step, str):
                item = item.get(step) if isinstance(item, dict) else None
            else:
                item = item[step] if isinstance(item, list) and step < len(item) else None
        return item

    records = [{key: value(3) for key in keys} for _ in range(300)]
    paths = [[rng.choice(keys), *rng.choices([*keys, 0, 1], k=rng.randrange(3))] for _ in range(40)]
    columns = ", ".join(
        f"c{i} JSONB PATH '${''.join(f'[{json.dumps(step)}]' for step in steps)}'" for i, steps in enumerate(paths)
    )
    content = "\n".join(json.dumps(r, indent=rng.choice([None, 1]), ensure_ascii=rng.random() < 0.5) for r in records)
    assert read(tailrace, columns, "in.json", content) == [tuple(find(r, steps) for steps in paths) for r in records]


@pytest.mark.parametrize("path", ["a.b", "$.", "$..a", "$.a[*]", "$.a[-1]", "$.a[1", '$."a', "$.*", ""])
def test_a_malformed_path_is_refused_at_create(tailrace, path):
    assert "path" in tailrace.fail(stream(f"c TEXT PATH '{path}'", "absent.json"))


@pytest.mark.parametrize("options", ["", " WITH (path = 'x', format = 'csv')", " WITH (connector = 'nexmark')"])
def test_a_path_needs_json(tailrace, options):
    assert "PATH needs a source of JSON" in tailrace.fail(f"CREATE STREAM s (c TEXT PATH '$.a'){options}")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('{"tripId":1}\n{"Trip ID":2}\n{"trip-id":3}', [1, 2, 3]),
        ('{"x":0}\n{"trip_id":1,"tripId":2}\n{"tripId":2,"TRIP_ID":3}\n{"TRIP_ID":3,"tripId":2}', [None, 1, 3, 3]),
        ('{"_trip_id":9,"trip_id":1}\n{"_trip_id":8}', [1, None]),
    ],
)
def test_keys_match_loosely_and_the_best_wins(tailrace, content, expected):
    assert read(tailrace, "trip_id INTEGER", "in.json", content) == [(value,) for value in expected]


def test_a_key_after_the_sample_gets_one_remark(tailrace):
    tailrace.write("in.jsonl", '{"id":1,"pad":"%s"}\n' % ("x" * 200) * 6000 + '{"id":2,"late":true}\n' * 30_000)
    done = tailrace.call("run", "-c", "SELECT count(id) FROM 'in.jsonl'")
    assert done.stdout.split() == ["count", "36000"]
    assert done.stderr.count("was not in the sample") == 1
    assert all(part in done.stderr for part in ["line 6001", '"late"', "CREATE STREAM"])


def test_a_misspelt_column_gets_a_remark(tailrace):
    tailrace.write("in.jsonl", '{"temperature":1,"station":{"id":2}}\n')
    sql = stream('temprature INTEGER, humidity INTEGER, "station.id" INTEGER', "in.jsonl") + "SELECT * FROM s"
    done = tailrace.call("run", "-c", sql)
    assert done.returncode == 0 and done.stderr.count("\n") == 1
    assert '"temprature"' in done.stderr and 'did you mean "temperature"' in done.stderr


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("[[1,2],[3],[]]", [[1, 2], [3], []]),
        ("[\n[1,\n2],\n[3]\n]\n", [[1, 2], [3]]),
        ("[1,2]\n[3]\n[]\n", [[1, 2], [3], []]),
        ('[[{"a":1}],[{"a":2},{"a":3}]]', [[{"a": 1}], [{"a": 2}, {"a": 3}]]),
        ('1\n"x"\nnull\n{"a":1}\n', [1, "x", None, {"a": 1}]),
        ("\x1e1\n\x1e[2]\n", [1, [2]]),
        ("{}", [{}]),
        ("[]", []),
    ],
)
def test_records_that_are_no_objects_are_one_column(tailrace, content, expected):
    assert inferred(tailrace, content) == [(value,) for value in expected]


@pytest.mark.parametrize("flags", SETTINGS, ids=" ".join)
def test_nested_arrays_are_records_in_any_block(tailrace, flags):
    pairs = [[i, [i + 1]] for i in range(40_000)]
    tailrace.write("in.json", json.dumps(pairs, indent=0))
    sql = stream("a INTEGER PATH '$[0]', b INTEGER PATH '$[1][0]'", "in.json") + "SELECT * FROM s"
    assert query(tailrace, sql, *flags) == [(a, b) for a, [b] in pairs]


def test_an_array_among_objects_is_one_bad_record(tailrace):
    rows, rejected = read_skipping(tailrace, "id INTEGER", "in.json", '[{"id":1},[{"id":2},3],[],{"id":4}]')
    assert rows == [(1,), (4,)]
    assert [record for _, _, record in rejected] == ['[{"id":2},3]', "[]"]


@pytest.mark.parametrize("content", ['{"id":1}\n7\n', '{"id":1}\n[{"id":2}]\n', "1,2\n3,4\n", "[1,2"])
def test_what_would_be_misread_is_an_error(tailrace, content):
    assert "in.json" in tailrace.fail(f"SELECT * FROM '{tailrace.write('in.json', content)}'")


@pytest.mark.parametrize(
    "content",
    [
        '[{"id":1}]\n[{"id":2},{"id":3}][]',
        '{\n "id": 1\n}{"id":2} {"id":3}',
        '\x1e{"id":1}\n\x1e{\n"id":2}\n\x1e{"id":3}\n',
    ],
)
def test_documents_in_a_row(tailrace, content):
    assert query(tailrace, "SELECT * FROM '-'", stdin=content.encode()) == [(1,), (2,), (3,)]


def test_a_record_separator_ends_a_record_that_was_cut_off(tailrace):
    rows, rejected = read_skipping(tailrace, "id INTEGER", "in.json", '\x1e{"id":"1\x1e{"id":2}\n')
    assert (rows, len(rejected)) == ([(2,)], 1)


def test_a_log_line_in_brackets_opens_no_array(tailrace):
    rows, rejected = read_skipping(tailrace, "id INTEGER", "in.json", '[INFO] starting\n{"id":2}\n')
    assert (rows, [record for _, _, record in rejected]) == ([(2,)], ["[INFO] starting"])


def test_keys_that_sql_cannot_spell_get_names(tailrace):
    sql = f"SELECT column1, b FROM '{tailrace.write('in.json', json.dumps({'': 1, 'b': 2}))}'"
    done = tailrace.call("run", "-c", sql)
    assert (done.stdout, done.stderr) == ("column1,b\n1,2\n", "")


@pytest.mark.parametrize("number", [str(2**64), "9" * 38, "1" + "0" * 40 + "1", "1e999", "-1e-999"])
def test_large_numbers_keep_their_digits(tailrace, number):
    [(value, nested)] = inferred(tailrace, f'{{"n":{number},"nested":[{number}]}}')
    assert Decimal(value) == Decimal(nested[0]) == Decimal(number)


def test_what_jsonb_cannot_hold_is_inferred_as_text(tailrace):
    assert inferred(tailrace, r'{"a":["\u0000"],"b":["\\u0000"]}') == [(r'["\u0000"]', [r"\u0000"])]


def test_nan_and_infinity_as_python_writes_them(tailrace):
    values = [1.5, math.nan, math.inf, -math.inf]
    content = "".join(json.dumps({"x": x}) + "\n" for x in values) + json.dumps({"x": 0, "all": values})
    spelled = [Decimal("1.5"), "NaN", "Infinity", "-Infinity"]
    assert column_types(tailrace, "in.json", content) == {"x": "double precision", "all": "jsonb"}
    assert inferred(tailrace, content) == [*((x, None) for x in spelled), (0, spelled)]
    assert read(tailrace, '"all" DOUBLE[]', "in.json", content)[-1] == (spelled,)
    assert "jsonb" in tailrace.fail("SELECT '[NaN]'::JSONB")


def test_a_value_of_another_kind_after_the_sample_is_kept_or_reported(tailrace):
    sample = '{"s":"%s","n":1,"j":[]}\n' % ("x" * 200) * 6000
    tailrace.write("in.jsonl", sample + '{"s":{"a":[1]},"j":"text"}\n{"s":1.50,"j":2,"n":{"a":1}}\n')
    rows = query(tailrace, "SELECT s, j FROM 'in.jsonl' WHERE s NOT LIKE 'x%'")
    assert rows == [('{"a":[1]}', "text"), ("1.50", 2)]
    assert "line 6002" in tailrace.fail("SELECT sum(n) FROM 'in.jsonl'")


def test_a_document_that_wraps_its_records(tailrace):
    tailrace.write("page.json", json.dumps({"next": None, "data": [{"id": 1}, {"id": 2}]}, indent=2))
    sql = "SELECT (item->>'id')::BIGINT AS id FROM 'page.json' AS page, jsonb_array_elements(page.data) AS item"
    assert query(tailrace, sql) == [(1,), (2,)]
