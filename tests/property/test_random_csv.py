"""Small clean tables full of text that could mislead detection come back as Python's csv module wrote them."""

import csv
import io
import json
import random

import pytest

HEADERS = ["id", "name", "Unit Price", "q1", "amount (EUR)", "#n", "First name"]
VALUES = [
    ["1", "25", "2019", "2020", "-4"],
    ["1.5", "0.25", "100.75"],
    ["2024-01-02", "2023-12-31"],
    ["red", "Bob", "Paris", "x"],
    ["a;b", "a|b|c", "a, b", "x\ty", "it's", "'q'", '5" disk', '"q"', "C:\\d\\", 'a\\"b', "1\n2", "1\r\n2", "a  b"],
    ["#tag", "---", "1;2;3", '{"a":1,"b":"x\\"y"}', "Room 12", "=1+1", "é", "[x]", "k=v a=b"],
]


@pytest.mark.parametrize("first_seed", range(0, 400, 100))
def test_a_clean_table_is_read_as_it_was_written(tailrace, first_seed):
    for seed in range(first_seed, first_seed + 100):
        rng = random.Random(seed)
        names = rng.sample(HEADERS, rng.randint(2, 5))
        columns = [rng.choice(VALUES) for _ in names]
        rows = [
            [rng.choice(values) if rng.random() > 0.15 else "" for values in columns] for _ in range(rng.randint(1, 5))
        ]
        rows = [row for row in rows if any(row)]
        text = io.StringIO()
        csv.writer(text, delimiter=rng.choice(",,;\t|")).writerows([names, *rows])
        output = tailrace.run(f"SELECT * FROM '{tailrace.write('in.csv', text.getvalue())}'", "--format", "jsonl")
        got = [json.loads(line, parse_int=str, parse_float=str) for line in output.split("\n")[:-1]]
        expected = [{name: value or None for name, value in zip(names, row, strict=True)} for row in rows]
        assert got == expected, f"seed {seed}: {text.getvalue()!r}"
