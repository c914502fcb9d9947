"""Times in any usual spelling. Python's datetime writes them, and says what they are."""

import random
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from tables import column_types, query, read, stream

RNG = random.Random(5)
TIMES = [datetime(1981, 1, 1, tzinfo=UTC) + timedelta(seconds=RNG.randrange(50 * 365 * 86400)) for _ in range(200)]
ZONES = [timezone(timedelta(minutes=minutes)) for minutes in (0, 60, 330, -480, -210, 765)]


def column(tailrace, texts, options="", kind="TIMESTAMP"):
    content = "t\tn\n" + "".join(f"{text}\t1\n" for text in texts)
    return [datetime.fromisoformat(text) for (text,) in read(tailrace, f"t {kind}", "in.tsv", content, options)]


def in_utc(times):
    return [time.astimezone(UTC).replace(tzinfo=None) for time in times]


WITHOUT_A_FORMAT = [
    "%Y-%m-%dT%H:%M:%S%z",
    "%Y-%m-%d %H:%M:%S %z",
    "%Y-%m-%dT%H:%M:%S,000%z",
    "%Y%m%dT%H%M%S%z",
    "%Y-%jT%H:%M:%S%z",
    "%G-W%V-%uT%H:%M:%S%z",
    "%Y-%m-%dT%H:%M:%S%z[Some/Zone]",
    "%Y-%m-%d %H:%M:%S %z UTC",
    "%Y-%m-%d %H:%M:%S %Z",
    "%Y/%m/%d %H:%M:%S",
    "%Y-%m-%d-%H.%M.%S.000000",
    "%Y-%b-%d %H:%M:%S",
    "%d/%m/%Y %H:%M:%S",
    "%d-%m-%Y %H:%M:%S",
    "%d.%m.%y %H:%M:%S",
    "%-d.%-m.%Y, %H:%M:%S",
    "%m/%d/%Y %I:%M:%S %p",
    "%-m/%-d/%y, %-I:%M:%S\u202f%P",
    "%d-%b-%y %I.%M.%S %p",
    "%-d %B %Y %H:%M:%S",
    "%B %-d, %Y at %-I:%M:%S%p",
    "%A, %B %-d, %Y %H:%M:%S",
    "%a, %d %b %Y %H:%M:%S %z",
    "%a %b %e %H:%M:%S %Y",
    "%a %b %d %H:%M:%S %z %Y",
    "%a %b %d %Y %H:%M:%S GMT%z (Some Standard Time)",
    "%d/%b/%Y:%H:%M:%S %z",
    "[%d/%b/%Y:%H:%M:%S %z]",
]


@pytest.mark.parametrize("pattern", WITHOUT_A_FORMAT)
def test_without_a_format(tailrace, pattern):
    zones = ZONES if "%z" in pattern.lower() else [UTC]
    texts = [time.astimezone(zones[n % len(zones)]).strftime(pattern) for n, time in enumerate(TIMES)]
    assert column(tailrace, texts) == in_utc(TIMES)
    assert column_types(tailrace, "in.tsv", "\n".join(texts))["column1"] == (
        "timestamp" if len(zones) == 1 else "timestamptz"
    )


@pytest.mark.parametrize(
    ("zone", "name"), [("Europe/Berlin", "%Z"), ("America/New_York", "%Z"), ("Asia/Tokyo", "Asia/Tokyo")]
)
def test_zones_by_name(tailrace, zone, name):
    texts = [time.astimezone(ZoneInfo(zone)).strftime(f"%a %b %d %H:%M:%S {name} %Y") for time in TIMES]
    assert column(tailrace, texts) == in_utc(TIMES)


def test_an_abbreviation_with_several_meanings_needs_the_session_zone(tailrace):
    sql = stream("t TIMESTAMP", tailrace.write("in.csv", "2024-01-01 12:00:00 CST\n")) + "SELECT * FROM s"
    assert "CST" in tailrace.fail(sql)
    assert query(tailrace, "SET TIME ZONE 'Asia/Shanghai';" + sql) == [("2024-01-01 04:00:00",)]
    assert query(tailrace, "SET TIME ZONE 'America/Chicago';" + sql) == [("2024-01-01 18:00:00",)]


@pytest.mark.parametrize("digits", range(1, 10))
def test_fractions(tailrace, digits):
    fraction = "123456389"[:digits]
    expected = datetime(2024, 1, 1, microsecond=int(fraction.ljust(6, "0")[:6]))
    assert (
        column(tailrace, [f"2024-01-01T00:00:00.{fraction}Z", f"1 Jan 2024 01:00:00,{fraction} +01"]) == [expected] * 2
    )


@pytest.mark.parametrize(("unit", "per_second"), [("s", 1), ("ms", 10**3), ("us", 10**6), ("ns", 10**9)])
def test_epochs(tailrace, unit, per_second):
    counts = [int(time.timestamp()) * per_second for time in TIMES]
    option = f"timestamp_format = 'epoch_{unit}'"
    assert column(tailrace, counts, option) == column(tailrace, counts) == in_utc(TIMES)
    assert column(tailrace, [0, -per_second, 1.5 * per_second], option) == [
        datetime(1970, 1, 1) + timedelta(seconds=seconds) for seconds in (0, -1, 1.5)
    ]


def test_an_epoch_is_an_instant_and_a_spreadsheet_number_is_not(tailrace):
    def first(number, name):
        source = stream("t TIMESTAMPTZ", tailrace.write("in.csv", number), f"timestamp_format = '{name}'")
        return query(tailrace, f"SET TIME ZONE 'Europe/Berlin'; {source} SELECT * FROM s")[0][0]

    assert first("1704067200", "epoch_s") == "2024-01-01 01:00:00+01"
    assert first("45292.3333333333", "spreadsheet") == "2024-01-01 08:00:00+01"


def test_the_unit_picks_the_inferred_column(tailrace):
    tailrace.write("in.jsonl", '{"id":1600000000000,"n":5,"created_at":1704067200123}\n')
    sql = "SELECT * FROM read_json('in.jsonl', timestamp_format => 'epoch_ms')"
    assert query(tailrace, sql) == [(1600000000000, 5, "2024-01-01 00:00:00.123")]
    sql = "SELECT created_at FROM read_json('in.jsonl', event_time => 'created_at')"
    assert query(tailrace, sql) == [("2024-01-01 00:00:00.123",)]


@pytest.mark.parametrize(
    ("written", "stated"),
    [
        ("%y%m%d %H%M%S", "%y%m%d %H%M%S"),
        ("%y%m%d %H%M%S", "YYMMDD HH24MISS"),
        ("%y-%m-%d %H:%M:%S", "yy-MM-dd HH:mm:ss"),
        ("%Y-%d-%m %H:%M:%S", "%Y-%d-%m %T"),
        ("%H:%M:%S on day %j of %Y", "%H:%M:%S on day %j of %Y"),
        ("%H:%M:%S on day %j of %Y", 'HH24:MI:SS "on day" DDD "of" YYYY'),
        ("%I:%M:%S.000 %p %d %b %Y", "HH12:MI:SS.MS AM DD Mon YYYY"),
        ("%I:%M:%S.000 %p %d %b %Y", "hh:mm:ss.SSS a dd MMM yyyy"),
        ("%d|%m|%YT%H:%M:%S%z", "dd|MM|yyyy''T''HH:mm:ssXXX"),
        ("%d|%m|%Y %H:%M:%S.%f %z", "%d|%m|%Y %H:%M:%S.%f %z"),
    ],
)
def test_format_strings(tailrace, written, stated):
    texts = [time.astimezone(ZONES[2] if "%z" in written else UTC).strftime(written) for time in TIMES]
    assert column(tailrace, texts, f"timestamp_format = '{stated}'") == in_utc(TIMES)
    inferred = query(tailrace, f"SELECT t::TIMESTAMP FROM read_csv('in.tsv', timestamp_format => '{stated}')")
    assert [datetime.fromisoformat(text) for (text,) in inferred] == in_utc(TIMES)


@pytest.mark.parametrize(
    ("stated", "month"),
    [("day_first", 2), ("month_first", 1), ("%d/%m/%Y", 2), ("MM/DD/YYYY", 1), ("DD/MM/YYYY HH24:MI", 2)],
)
def test_day_and_month_are_never_guessed(tailrace, stated, month):
    tailrace.write("in.csv", "day,n\n01/01/2024,1\n01/02/2024,2\n")
    for source in ["SELECT * FROM 'in.csv'", stream("day DATE", "in.csv") + "SELECT * FROM s"]:
        message = tailrace.fail(source)
        assert all(part in message for part in ["in.csv line 3", "01/02/2024", "timestamp_format"]), message
    assert "timestamp_format" in tailrace.run("DESCRIBE 'in.csv'")
    assert query(tailrace, "SELECT sum(n) FROM 'in.csv'") == [(3,)]
    sql = f"SELECT max(day) FROM read_csv('in.csv', timestamp_format => '{stated}')"
    assert query(tailrace, sql) == [(f"2024-{month:02}-{3 - month:02}",)]


def test_json_strings_are_settled_alike(tailrace):
    content = '{"t":"01/02/2024 10:00"}\n{"t":"01/13/2024 10:00"}\n'
    assert query(tailrace, f"SELECT min(t) FROM '{tailrace.write('in.jsonl', content)}'") == [("2024-01-02 10:00:00",)]


@pytest.mark.parametrize(
    ("texts", "options", "parts"),
    [
        (["13/01/2024", "01/13/2024", "01/02/2024"], "", ["line 3", "timestamp_format"]),
        (["01/13/2024"], "timestamp_format = 'day_first'", ["line 1", "day first"]),
        (["15/01/24", "15/02/24 10:00"], "timestamp_format = '%y/%m/%d'", ["line 2", "timestamp_format"]),
        (["2024-02-01 10:00"], "timestamp_format = '%Y-%d-%m'", ["timestamp_format"]),
        (["31/02/2024"], "", ["31/02/2024"]),
        (["Jan 31 10:00:00"], "", ["timestamp_format"]),
        (["24-01-31"], "", ["timestamp_format"]),
        (["45292"], "", ["spreadsheet"]),
        (["2024013115"], "", ["timestamp_format"]),
        (["1704067200000"], "timestamp_format = 'epoch_s'", ["epoch_ms"]),
        (["31|01|2024 and more"], "timestamp_format = '%d|%m|%Y'", ["and more"]),
        (["1"], "timestamp_format = 'epoch_sec'", ['Did you mean "epoch_s"']),
        (["1"], "timestamp_format = '%b %d %H:%M'", ["whole date"]),
        (["1"], "timestamp_format = '%Y-%m-%d %Q'", ["%Q"]),
    ],
)
def test_what_is_no_time_is_refused(tailrace, texts, options, parts):
    message = tailrace.fail(
        stream("t TIMESTAMP", tailrace.write("in.csv", "\n".join(texts)), options) + "SELECT * FROM s"
    )
    assert all(part in message for part in parts), message
