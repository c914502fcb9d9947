"""The nexmark connector follows the reference generator's rules, and repeats itself."""

import csv
import io
import math
import re
from collections import Counter
from datetime import datetime, timedelta
from statistics import mean

import pytest

EVENTS = 50_000
START = datetime(2025, 1, 1)
MILLISECOND = timedelta(milliseconds=1)
SLOTS = {"person": range(1), "auction": range(1, 4), "bid": range(4, 50)}
COLUMNS = {
    "person": "id name emailAddress creditCard city state dateTime extra",
    "auction": "id itemName description initialBid reserve dateTime expires seller category extra",
    "bid": "auction bidder price channel url dateTime extra",
}


def generate(tailrace, table, *flags, events=EVENTS, options="seed = 1", select="*"):
    stream = f"CREATE STREAM s WITH (connector = 'nexmark', table = '{table}', events = {events}, {options})"
    return list(csv.DictReader(io.StringIO(tailrace.run(f"{stream}; SELECT {select} FROM s;", *flags))))


def numbered(rows, table):
    """Each row with the number of its event."""
    events = (event for event in range(10**9) if event % 50 in SLOTS[table])
    return list(zip(events, rows, strict=False))


def assert_share(flags, expected):
    flags = list(flags)
    assert mean(flags) == pytest.approx(expected, abs=5 * math.sqrt(expected * (1 - expected) / len(flags)))


def assert_uniform(values, choices):
    values = list(values)
    assert set(values) == set(choices)
    for choice in choices:
        assert_share((value == choice for value in values), 1 / len(choices))


def assert_padding(extra, used, target):
    missing = target - used
    spread = round(missing / 5)
    assert re.fullmatch("[a-z]+", extra) and missing - spread <= len(extra) < missing + spread


def assert_people(events_and_people, hot_offset):
    hot = []
    for event, person in events_and_people:
        newest = event // 50
        hot.append(person == newest // 100 * 100 + hot_offset)
        assert hot[-1] or max(newest - 999, 0) <= person <= newest + 10
    assert_share(hot, 3 / 4)


def assert_prices(prices):
    assert min(prices) >= 100 and max(prices) <= 10**8
    assert_uniform((min(len(str(price)), 8) for price in prices), range(3, 9))


@pytest.mark.parametrize("table", SLOTS)
@pytest.mark.parametrize("rate", [7, 10_000])
def test_columns_counts_and_times(tailrace, table, rate):
    rows = generate(tailrace, table, events=1002, options=f"events_per_second = {rate}")
    assert list(rows[0]) == COLUMNS[table].split()
    assert len(rows) == sum(event % 50 in SLOTS[table] for event in range(1002))
    for event, row in numbered(rows, table):
        assert datetime.fromisoformat(row["dateTime"]) == START + event * 1000 // rate * MILLISECOND


def test_people(tailrace):
    rows = generate(tailrace, "person")
    assert [int(row["id"]) for row in rows] == list(range(1000, 1000 + EVENTS // 50))
    assert_uniform((row["state"] for row in rows), ["AZ", "CA", "ID", "OR", "WA", "WY"])
    assert len({row["city"] for row in rows}) == 10
    assert [len(set(part)) for part in zip(*(row["name"].split() for row in rows), strict=True)] == [11, 9]
    for row in rows:
        assert re.fullmatch(r"[a-z ]{0,6}@[a-z ]{0,4}\.com", row["emailAddress"])
        assert re.fullmatch(r"\d{4}( \d{4}){3}", row["creditCard"])
        text = sum(len(row[name]) for name in ("name", "emailAddress", "creditCard", "city", "state"))
        assert_padding(row["extra"], 8 + text, 200)


def test_auctions(tailrace):
    rows = generate(tailrace, "auction")
    assert [int(row["id"]) for row in rows] == list(range(1000, 1000 + 3 * EVENTS // 50))
    assert_uniform((int(row["category"]) for row in rows), range(10, 15))
    assert_people(((event, int(row["seller"]) - 1000) for event, row in numbered(rows, "auction")), hot_offset=0)
    assert_prices([int(row["initialBid"]) for row in rows])
    assert_prices([int(row["reserve"]) - int(row["initialBid"]) for row in rows])
    time = datetime.fromisoformat
    lengths = [(time(row["expires"]) - time(row["dateTime"])) // MILLISECOND for row in rows]
    assert min(lengths) >= 1 and max(lengths) <= 2 * 167 and mean(lengths) == pytest.approx(167, abs=10)
    assert_share((letter == " " for row in rows for letter in row["description"][5:-5]), 1 / 13)
    for row in rows:
        for name, limit in (("itemName", 20), ("description", 100)):
            assert re.fullmatch("[a-z ]*", row[name]) and row[name] == row[name].strip() and len(row[name]) < limit
        assert_padding(row["extra"], 48 + len(row["itemName"]) + len(row["description"]), 500)


def test_bids(tailrace):
    rows = generate(tailrace, "bid")
    assert_people(((event, int(row["bidder"]) - 2000) for event, row in numbered(rows, "bid")), hot_offset=1)
    assert_prices([int(row["price"]) for row in rows])
    assert_uniform((len(row["extra"]) for row in rows), range(54, 82))
    assert_uniform("".join(row["extra"] for row in rows[:200]), "abcdefghijklmnopqrstuvwxyz")
    hot = []
    for event, row in numbered(rows, "bid"):
        newest, auction = event // 50 * 3 + 2, int(row["auction"]) - 1000
        assert max(newest - 100, 0) <= auction <= newest + 10
        hot.append(auction == newest // 100 * 100)
    assert_share(hot, 1 / 2 + 1 / 2 / 111)  # An ordinary choice can fall on the hot auction too.


def test_channels(tailrace):
    rows = generate(tailrace, "bid", select="channel, url")
    names = [row["channel"] for row in rows]
    assert_share((name.startswith("channel-") for name in names), 1 / 2)
    assert_uniform((name for name in names if "-" not in name), ["Google", "Facebook", "Baidu", "Apple"])
    urls = {(row["channel"], row["url"]) for row in rows}
    assert set(Counter(name for name, _ in urls).values()) == {1}
    tagged = []
    for name, url in urls:
        base, _, channel_id = url.partition("&channel_id=")
        assert re.fullmatch(r"https://www\.nexmark\.com/([a-z_]{3,4}/){3}item\.htm\?query=1", base)
        if name.startswith("channel-"):
            number = int(name.removeprefix("channel-"))
            reversed_bits = int(f"{number:032b}"[::-1], 2)
            assert number < 10_000 and channel_id in ("", str(min(reversed_bits, 2**32 - reversed_bits)))
            tagged.append(channel_id != "")
        else:
            assert not channel_id
    assert_share(tagged, 0.9)


@pytest.mark.parametrize("table", SLOTS)
def test_values_depend_only_on_seed_and_event(tailrace, table):
    rows = generate(tailrace, table, events=2000)
    assert generate(tailrace, table, "--threads", 3, "--batch-rows", 7, events=2000) == rows
    assert generate(tailrace, table, events=1000) == rows[: len(rows) // 2]
    for name in COLUMNS[table].split():
        assert generate(tailrace, table, events=2000, select=name) == [{name: row[name]} for row in rows]
    other = generate(tailrace, table, events=2000, options="seed = 2")
    assert not {row["extra"] for row in rows} & {row["extra"] for row in other}
